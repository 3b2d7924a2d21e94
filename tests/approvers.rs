//! Asks that only named approvers may approve, on the machine that makes the call.

use std::cell::RefCell;
use std::io::{BufRead, BufReader};

use callgate::{Answer, Call, Error, Extent, Refusal, Verdict};
use callgate_core::entry::Event;
use callgate_core::gate::{Asks, Door, Immediate, Options, Remote};
use callgate_core::queue::{Change, Changed, LocalQueue, Queue, Request};
use callgate_core::{Places, State};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::server::Serving;
use crate::support::{Machine, reason, said};

fn policy(approvers: &str) -> String {
    format!("extends = 'balanced'\n[[rule]]\nid = 'deploy'\nverdict = 'ask'\nrun = 'deploy'\n{approvers}\n")
}

fn machine() -> Machine {
    let machine = Machine::new();
    machine.write("state/policy.toml", policy("approvers = ['ann', 'group:ops']"));
    machine
}

fn state(machine: &Machine) -> State {
    State::new(Places::with(Some(machine.root.join("state")), Some(machine.root.join("home"))))
}

fn deploy(machine: &Machine) -> Value {
    machine.hook(&machine.payload("deploy"))
}

fn newest_id(machine: &Machine) -> String {
    machine.pending().pop().unwrap()["id"].as_str().unwrap().into()
}

/// As a server does once it has checked the approver's token.
fn approve_as_server(machine: &Machine, extent: Extent) -> Result<Changed, Error> {
    let approval = Change::Answer { answer: Answer::Approve(extent), by: "ann".into(), note: None };
    LocalQueue::for_server(&state(machine)).change(&newest_id(machine), &approval)
}

#[test]
fn it_goes_to_the_queue_where_only_a_server_can_approve_it() {
    let machine = machine();
    assert_eq!(said(&machine.hook(&machine.payload("git push"))), "ask");
    let reply = deploy(&machine);
    assert_eq!(said(&reply), "deny");
    assert!(reason(&reply).contains("Only ann or group:ops (rule deploy) may approve it"), "{reply}");
    assert!(!reason(&reply).contains("callgate allow"), "{reply}");
    let request = machine.pending().remove(0);
    assert_eq!(request["approvers"], json!([{"rule": "deploy", "names": ["ann", "group:ops"]}]));
    assert_eq!([&request["lease"], &request["remedy"]], [&Value::Null; 2]);

    let id = newest_id(&machine);
    for words in [&["approvals", "list"][..], &["approvals", "show", &id]] {
        assert!(machine.run(words).ok().contains("ann or group:ops (rule deploy)"), "{words:?}");
    }
    machine.run(&["approvals", "approve", &id]).fails_with("needs a team server's approver");
    machine.run(&["approvals", "approve", "--session", &id]).fails_with("needs a team server's approver");
    machine.run(&["allow", "deploy"]).fails_with("names who may approve");
    assert!(matches!(
        approve_as_server(&machine, Extent::Lease),
        Err(Error::Request { refusal: Refusal::NoLease, .. })
    ));
    approve_as_server(&machine, Extent::Once).unwrap();
    assert_eq!([said(&deploy(&machine)), said(&deploy(&machine))], ["allow", "deny"]);
}

#[test]
fn it_can_be_denied_skipped_and_revoked_here() {
    for (answer, told) in [("deny", "Denied by"), ("skip", "Skipped by"), ("revoke", "Only ann")] {
        let machine = machine();
        deploy(&machine);
        machine.answer(&[answer]);
        assert!(reason(&deploy(&machine)).contains(told), "{answer}");
    }
}

#[test]
fn no_request_grant_or_lease_with_fewer_demands_stands_in() {
    for answer in [&[][..], &["approve"], &["approve", "--session"], &["approve", "--lease"]] {
        let machine = Machine::new();
        machine.write("state/policy.toml", format!("approvals.mode = 'queue'\n{}", policy("")));
        deploy(&machine);
        let earlier = newest_id(&machine);
        if !answer.is_empty() {
            machine.answer(answer);
        }
        machine.write("state/policy.toml", policy("approvers = 'ann'"));
        assert_eq!(said(&deploy(&machine)), "deny", "{answer:?}");
        assert_ne!(newest_id(&machine), earlier, "{answer:?}");
    }
}

#[test]
fn a_grant_follows_the_rule_as_it_is_now() {
    let machine = machine();
    deploy(&machine);
    approve_as_server(&machine, Extent::Session).unwrap();
    let another = "approvers = ['ann', 'group:ops']\n[[rule]]\nverdict = 'ask'\nrun = 'deploy'\napprovers = 'bob'";
    for (approvers, expected) in
        [("approvers = ['cy', 'group:ops', 'ann']", "allow"), ("approvers = 'ann'", "deny"), (another, "deny")]
    {
        machine.write("state/policy.toml", policy(approvers));
        assert_eq!(said(&deploy(&machine)), expected, "{approvers}");
    }
}

#[test]
fn a_call_whose_rule_has_dropped_its_approvers_can_be_approved_here() {
    let machine = machine();
    deploy(&machine);
    machine.write("state/policy.toml", format!("approvals.mode = 'queue'\n{}", policy("")));
    deploy(&machine);
    machine.run(&["approvals", "approve", &newest_id(&machine)]).ok();
    assert_eq!(said(&deploy(&machine)), "allow");
}

#[test]
fn an_embedder_can_queue_it_but_neither_take_nor_approve_it() {
    let machine = machine();
    let gate = machine.builder().build().unwrap();
    let call = Call::shell("deploy").workspace(machine.path("project")).session("s1");
    assert_eq!([gate.check(&call).verdict, gate.decide(&call).verdict], [Verdict::Ask, Verdict::Deny]);
    let id = gate.submit(&call).request.unwrap();
    let refusal = gate.try_answer(&id, Answer::Approve(Extent::Once), "ann", None);
    assert!(matches!(refusal, Err(Error::Request { refusal: Refusal::NeedsApprover, .. })), "{refusal:?}");
}

/// The queue of a server that knows no approvers.
struct Forgetful;

impl Queue for Forgetful {
    fn requests(&self, _: Timestamp, _: Option<&str>) -> Result<Vec<Request>, Error> {
        Ok(Vec::new())
    }

    fn submit(&self, mut request: Request, _: Timestamp) -> Result<Request, Error> {
        request.approvers.clear();
        Ok(request)
    }

    fn change(&self, id: &str, _: &Change) -> Result<Changed, Error> {
        Err(Error::Input(format!("there is no request {id}")))
    }
}

#[test]
fn a_remote_call_is_named_by_its_door_and_is_denied_if_the_queue_drops_its_approvers() {
    let machine = machine();
    let gate = callgate_core::Gate::open(&state(&machine), Options::default(), None).unwrap();
    let recorded = RefCell::new(Vec::new());
    let record = |event: &Event| {
        recorded.borrow_mut().push(json!([event.person(), event.repository()]));
        Ok(())
    };
    let remote = Some(Remote { queue: &Forgetful, record: &record });
    let call = Call::shell("deploy").workspace(machine.path("project"));
    let returning = Door { remote, ..Door::default() };
    assert_eq!(gate.admit(&call, &returning, &mut Immediate).decision.verdict, Verdict::Ask);

    let repository = Some("git@example.com:acme/api.git".into());
    let settling = Door { asks: Asks::Settle, person: Some("bob".into()), repository, ..returning };
    let decision = gate.admit(&call, &settling, &mut Immediate).decision;
    assert!(decision.verdict == Verdict::Deny && decision.reason.contains("cannot enforce that"), "{decision:?}");
    assert_eq!(recorded.take(), [json!([null, null]), json!(["bob", "example.com/acme/api"])]);
}

#[test]
fn rules_that_share_an_id_give_only_the_approvers_that_they_share() {
    let approvers_of = |projects: &str, id| {
        let machine = machine();
        machine.write("project/.callgate/policy.toml", policy(projects));
        let gate = callgate_core::Gate::open(&state(&machine), Options::default(), None).unwrap();
        gate.policies().current(&[machine.path("project")]).unwrap().approvers_of(id)
    };
    assert_eq!(approvers_of("", "deploy").unwrap(), ["ann", "group:ops"]);
    assert_eq!(approvers_of("", "push").unwrap(), [""; 0]);
    assert_eq!(approvers_of("approvers = ['bob', 'ann']", "deploy").unwrap(), ["ann"]);
    assert!(approvers_of("approvers = 'bob'", "deploy").unwrap_err().to_string().contains("share no approver"));
}

#[test]
fn under_a_servers_floor_only_the_named_token_lets_the_call_through() {
    let server = Machine::new();
    let runner = Machine::new();
    let token = |name, role| server.write(name, server.run(&["token", "add", name, "--role", role]).ok());
    let [ci, ann, bob] = [token("ci", "runner"), token("ann", "approver"), token("bob", "approver")];
    let floor = "floor = true\nrule = { verdict = 'ask', run = 'deploy', approvers = 'ann' }";
    let floor = server.write("floor.toml", floor);
    let mut serving = Serving(server.start(&["serve", "--listen", "127.0.0.1:0", "--policy", &floor], ""));
    let mut log = BufReader::new(serving.0.stderr.take().unwrap()).lines();
    let ready = log.next().unwrap().unwrap();
    let url = ready.rsplit(' ').next().unwrap();
    runner.run(&["connect", url, "--token-file", &ci]).ok();
    runner.expect(&[], &[("allow", "ls"), ("deny", "cat .env"), ("ask", "deploy")]);

    assert_eq!(said(&deploy(&runner)), "deny");
    let id = newest_id(&runner);
    let approve = |token| server.run(&["approvals", "approve", &id, "--server", url, "--token-file", token]);
    approve(&bob).fails_with("ann");
    assert_eq!(said(&deploy(&runner)), "deny");
    approve(&ann).ok();
    assert_eq!([said(&deploy(&runner)), said(&deploy(&runner))], ["allow", "deny"]);
}
