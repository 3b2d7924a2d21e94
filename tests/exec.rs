//! What holds of `callgate exec` on any machine. `tests/external` has what needs a kernel that confines.

use callgate::{Call, Verdict};

use crate::support::{Machine, said};

#[test]
fn a_fault_in_the_policy_or_the_ticket_runs_nothing() {
    let machine = Machine::new();
    let faulty = machine.write("faulty.toml", "extends = ['confined']\nrule = [");
    let missing = machine.path("missing");
    for options in [["--policy", &faulty], ["--policy", "no-such"], ["--ticket", &faulty], ["--ticket", &missing]] {
        let ran = machine.run(&[&["exec"], &options[..], &["--", "echo", "ran"]].concat());
        assert_eq!((ran.code, ran.out.as_str()), (125, ""), "{ran:?}");
    }
}

#[test]
fn to_run_unconfined_takes_an_approval_of_that_very_call() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "default = 'allow'\napprovals.mode = 'queue'");
    let unconfined = machine.payload("callgate exec --unconfined -- echo ran");
    assert_eq!(said(&machine.hook(&unconfined)), "deny");
    let id = machine.pending()[0]["id"].as_str().unwrap().to_owned();
    assert_ne!(machine.run(&["approvals", "approve", &id, "--lease"]).code, 0);
    machine.answer(&["approve"]);
    assert_eq!(said(&machine.hook(&unconfined)), "allow");
    assert_eq!(machine.run(&["exec", "--unconfined", "--", "echo", "ran"]).ok(), "ran\n");
}

#[test]
fn an_embedder_cannot_confine_and_so_gets_a_pass() {
    let machine = Machine::new();
    let gate = machine.builder().policy("confined").build().unwrap();
    let verdict = |command| gate.decide(&Call::shell(command).workspace(machine.path("project"))).verdict;
    assert_eq!(["pytest", "python3 x.py", "ls"].map(verdict), [Verdict::Pass, Verdict::Pass, Verdict::Allow]);
}
