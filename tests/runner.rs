//! Runner mode, against the runner's recorded and corrected behaviour.

use std::fs;

use callgate::runner::{build_state, merge_policies};
use serde_json::{Value, json};

use crate::library::gate;
use crate::support::{Machine, cases, json_lines};

/// The reply, and the lines of the denial ledger.
fn hook(machine: &Machine, state: Option<&str>, request: &str) -> (Value, Vec<Value>) {
    let _ = fs::remove_file(machine.path("state.json"));
    state.map(|state| machine.write("state.json", state));
    let args =
        ["hook", "cursor", "--state", &machine.path("state.json"), "--denials", &machine.write("denials.jsonl", "")];
    (machine.feed(&args, request).json(), json_lines(&machine.read("denials.jsonl")))
}

fn replay(name: &str) {
    let machine = Machine::new();
    for case in cases(name) {
        let state = case["state_raw"]
            .as_str()
            .map(String::from)
            .or_else(|| (!case["state"].is_null()).then(|| case["state"].to_string()));
        let (reply, denials) = hook(&machine, state.as_deref(), case["stdin"].as_str().unwrap());
        let (expected, name) = (case.get("stdout").unwrap_or(&case), &case["name"]);
        assert_eq!(reply["permission"], expected["permission"], "{name}");
        assert_eq!(denials.len(), usize::from(reply["permission"] == "deny"), "{name}");
        if let Some(message) = expected.get("user_message") {
            assert_eq!(&reply["user_message"], message, "{name}");
        }
        if let Some(marker) = expected["agent_message"].as_str() {
            assert!(reply["agent_message"].as_str().unwrap().starts_with(marker), "{name}");
        }
        if let Some(ledger) = case.get("ledger") {
            let approvals = denials.iter().filter(|line| line["kind"] == "approval");
            assert_eq!(
                &approvals.map(|line| json!({"toolName": line["toolName"], "token": line["token"]})).collect::<Value>(),
                ledger,
                "{name}"
            );
        }
    }
}

#[test]
fn recorded_behaviour_holds() {
    replay("hook.jsonl");
}

#[test]
fn known_faults_are_corrected() {
    replay("hook-corrected.jsonl");
}

#[test]
fn two_byte_order_marks_change_no_reply() {
    let machine = Machine::new();
    let cases = cases("hook.jsonl");
    for permission in ["allow", "deny"] {
        let case = cases.iter().find(|case| case["state"].is_object() && case["stdout"]["permission"] == permission);
        let (state, request) = case.map(|case| (case["state"].to_string(), case["stdin"].as_str().unwrap())).unwrap();
        let marked = hook(&machine, Some(&state), &format!("\u{feff}\u{feff}{request}\r\n"));
        assert_eq!(marked.0["permission"], permission);
        assert_eq!(marked, hook(&machine, Some(&state), request));
    }
}

#[test]
fn policies_merge_server_by_server() {
    let machine = Machine::new();
    let entry = |name: &str, message: &str| json!({"toolName": name, "message": message});
    let servers = json!([
        {
            "slug": "cloud",
            "toolApprovals": [entry("apply", "Apply?"), entry("drop", "Drop?"), entry("", "x")],
            "pinnedToolApprovals": [entry("apply", ""), entry("scale", "")],
            "overrides": [{"toolName": "drop", "requiresApproval": false}, {"toolName": "list", "requiresApproval": false}],
        },
        {"slug": "db", "toolApprovals": [entry("drop", "")]},
    ]);
    let gated = |message: &str| json!({"requiresApproval": true, "message": message});
    let expected = json!({"cloud/apply": gated("Apply?"), "cloud/scale": gated("Execute tool: scale"), "db/drop": gated("Execute tool: drop")});
    assert_eq!(merge_policies(&gate(&machine), &servers, false).unwrap(), expected);
    assert_eq!(merge_policies(&gate(&machine), &servers, true).unwrap(), json!({}));
}

#[test]
fn a_persons_decisions_open_exactly_what_they_name() {
    let machine = Machine::new();
    let decisions = json!([
        {"toolName": "write", "args": {"path": "a", "content": "one"}, "action": "APPROVE"},
        {"toolName": "shell", "args": {"command": "ls"}, "action": "APPROVE_ALL"},
        {"toolName": "shell", "args": {"command": "reboot"}, "action": "SKIP"},
        {"toolName": "drop", "mcpServerSlug": "db", "args": {"table": "t"}, "action": "APPROVE"},
    ]);
    let turn =
        build_state(&gate(&machine), &json!({"db/drop": {"requiresApproval": true}}), &decisions, false).unwrap();
    assert!(!turn.rejected);
    turn.save(machine.path("saved.json")).unwrap();
    for (tool, input, expected) in [
        ("Write", json!({"file_path": "a", "content": "one"}), "allow"),
        ("Write", json!({"file_path": "a", "content": "two"}), "deny"),
        ("Shell", json!({"command": "pwd"}), "allow"),
        ("Shell", json!({"command": "reboot"}), "deny"),
        ("Delete", json!({"file_path": "a"}), "deny"),
        ("MCP:drop", json!({"table": "t"}), "allow"),
        ("MCP:drop", json!({"table": "u"}), "deny"),
    ] {
        let request = json!({"tool_name": tool, "tool_input": input}).to_string();
        assert_eq!(hook(&machine, Some(&machine.read("saved.json")), &request).0["permission"], expected, "{request}");
    }
    assert!(
        build_state(&gate(&machine), &json!({}), &json!([{"toolName": "shell", "action": "REJECT"}]), false)
            .unwrap()
            .rejected
    );
}
