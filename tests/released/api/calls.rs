//! Each part of a call reaches the engine and the ledger.

use callgate::{Call, Verdict};
use serde_json::{Value, json};

use crate::released::gate;
use crate::support::Machine;

/// What the ledger says of a call.
fn recorded(call: &Call) -> Value {
    let machine = Machine::new();
    let gate = gate(&machine);
    gate.decide(call);
    let entry = gate.ledger(0, 1).unwrap().remove(0);
    json!({
        "rule": entry["rule"], "agent": entry["agent"], "session": entry["session"],
        "transcript": entry["transcript"], "call": entry["call"],
    })
}

#[test]
fn methods_and_json_make_the_same_call() {
    let expected = json!({
        "rule": "post", "agent": "mine", "session": "s1", "transcript": "/srv/s1.jsonl",
        "call": {
            "id": "c1", "tool": "post", "server": "slack", "args": {"channel": "#all"},
            "cwd": "/srv/app/src", "workspace": ["/srv/app", "/srv/lib"],
        },
    });
    let built = Call::new("post", json!({"channel": "#all"}))
        .server("slack")
        .agent("mine")
        .session("s1")
        .id("c1")
        .transcript("/srv/s1.jsonl")
        .cwd("/srv/app/src")
        .workspace("/srv/app")
        .workspace("/srv/lib");
    assert_eq!(recorded(&built), expected);

    let fields = json!({
        "tool": "post", "args": {"channel": "#all"}, "server": "slack", "agent": "mine", "session": "s1", "id": "c1",
        "transcript": "/srv/s1.jsonl", "cwd": "/srv/app/src", "workspace": ["/srv/app", "/srv/lib"],
    });
    assert_eq!(recorded(&Call::from_json(fields.to_string().as_bytes()).unwrap()), expected);
}

#[test]
fn a_shell_command_is_a_call_of_bash() {
    let expected = recorded(&Call::new("Bash", r#"{"command":"ls"}"#).workspace("/srv/app"));
    assert_eq!(expected["rule"], "look");
    assert_eq!(recorded(&Call::shell("ls").workspace("/srv/app")), expected);
    assert_eq!(recorded(&Call::from_json(br#"{"command": "ls", "workspace": "/srv/app"}"#).unwrap()), expected);
}

#[test]
fn a_sessions_first_call_fixes_its_workspace() {
    let machine = Machine::new();
    let gate = gate(&machine);
    gate.decide(&Call::shell("ls").session("s1").cwd(machine.path("project/src")));
    gate.decide(&Call::shell("ls").session("s1").cwd("/srv/elsewhere"));
    let second = gate.ledger(1, 1).unwrap().remove(0);
    assert_eq!(second["call"]["workspace"], json!([machine.path("project")]));
}

#[test]
fn unreadable_arguments_are_denied() {
    let machine = Machine::new();
    let decision = gate(&machine).decide(&Call::new("Bash", "{").workspace("/srv/app"));
    assert_eq!(decision.verdict, Verdict::Deny);
    assert_eq!(decision.rule, "error");
}
