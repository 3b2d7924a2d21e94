//! The `Gate`, as a Rust program uses it.

use std::time::Duration;

use callgate::{Call, Error, Gate, Verdict};
use serde_json::json;

use crate::support::Machine;

pub(crate) fn gate(machine: &Machine) -> Gate {
    machine.builder().build().unwrap()
}

#[test]
fn threads_and_tasks_share_one_gate_and_one_ledger() {
    let machine = Machine::new();
    let gate = gate(&machine);
    let work = move |gate: Gate| {
        for (command, verdict) in [("ls", Verdict::Allow), ("git push", Verdict::Ask), ("cat .env", Verdict::Deny)] {
            let decision = gate.decide(&Call::shell(command).workspace("/srv/app").agent("mine"));
            assert_eq!((decision.verdict, decision.unrecorded), (verdict, None));
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(|| work(gate.clone())))));
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let tasks: Vec<_> = std::iter::repeat_n(gate, 8).map(|gate| tokio::spawn(async move { work(gate) })).collect();
        for task in tasks {
            task.await.unwrap();
        }
    });
    assert_eq!(machine.run(&["ledger", "verify", "--json"]).json()["entries"], 48);
}

#[test]
fn a_fault_in_a_policy_is_a_typed_error() {
    let error = Machine::new().builder().policy_text("inline", "\ndefault = 'maybe'").build().unwrap_err();
    assert!(matches!(&error, Error::Policy { file, line: 2, .. } if file == "inline"), "{error}");
}

#[test]
fn an_edited_policy_applies_without_a_restart() {
    let machine = Machine::new();
    let gate = gate(&machine);
    let call = Call::new("post", json!({"channel": "#all"})).server("slack").workspace("/srv/app");
    assert_eq!(gate.check(&call).verdict, Verdict::Pass);
    machine.write("state/policy.toml", "[[rule]]\nverdict = 'deny'\nmcp = 'slack/*'");
    std::thread::sleep(Duration::from_millis(1_100));
    let findings = gate.explain(&call).unwrap();
    assert_eq!(
        (findings[0].action.as_str(), findings[0].decision.verdict, findings[0].line),
        ("call slack/post", Verdict::Deny, 1)
    );
}
