//! The exact bytes that the ledger gets, with the keys in their order. Other programs read and hash them.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{LEAK, POLICY, fixture_path, fixture_text};
use crate::support::Machine;

/// The fields that hold a random id, or a digest of something that varies.
const VARYING: [&str; 5] = ["chain", "prev", "hash", "request", "module"];

/// Hides what varies in a line, and keeps its length and its form. No other byte changes.
fn steadied(line: &str) -> String {
    let entry: Value = serde_json::from_str(line).unwrap();
    let mut line = line.to_owned();
    let mut hide = |field: &str, varies: fn(char) -> bool| {
        if let Some(value) = entry[field].as_str() {
            let hidden = value.replace(varies, "x");
            line = line.replace(&format!("\"{field}\":\"{value}\""), &format!("\"{field}\":\"{hidden}\""));
        }
    };
    hide("time", |letter| letter.is_ascii_digit());
    for field in VARYING {
        hide(field, |letter| matches!(letter, '0'..='9' | 'a'..='f'));
    }
    line
}

/// Leaves out the links that the system has, such as `/tmp` and `/etc` on macOS.
fn without_system_links(line: &str) -> String {
    let entry: Value = serde_json::from_str(line).unwrap();
    let Some(paths) = entry["paths"].as_array() else { return line.into() };
    let own: Vec<_> = paths.iter().filter(|answer| answer["path"].as_str().unwrap().starts_with("{root}")).collect();
    if own.len() == paths.len() {
        return line.into();
    }
    let kept = if own.is_empty() { String::new() } else { format!(",\"paths\":{}", json!(own)) };
    line.replace(&format!(",\"paths\":{}", json!(paths)), &kept)
}

/// Takes out the fields that have been added since, and no other byte. `tests/attribution.rs` has their values.
fn without_added_fields(line: &str) -> String {
    let entry: Value = serde_json::from_str(line).unwrap();
    let mut added = vec!["person", "repository"];
    if entry["kind"] == "approval" {
        added.extend(["tool", "subject"]);
    }
    let mut line = line.to_owned();
    for field in added {
        line = line.replacen(&format!(",\"{field}\":{}", entry[field]), "", 1);
    }
    line
}

fn hook(machine: &Machine, flags: &[&str], payload: &Value) {
    machine.feed(&[&["hook", "--deadline", "600"], flags].concat(), payload.to_string()).ok();
}

fn run(machine: &Machine, command: &str) {
    hook(machine, &[], &machine.payload(command));
}

fn use_tool(machine: &Machine, tool: &str, input: Value) {
    let mut payload = machine.payload("");
    payload["tool_name"] = tool.into();
    payload["tool_input"] = input;
    hook(machine, &[], &payload);
}

fn each_verdict(machine: &Machine) {
    for command in ["ls", "true", "git push", "reboot"] {
        run(machine, command);
    }
}

fn observe_mode(machine: &Machine) {
    run(machine, "make");
    let policy = machine.write("observing.toml", format!("observe = true\n{POLICY}"));
    hook(machine, &["--policy", &policy], &machine.payload("reboot"));
}

/// The spending is long past and there is one call, so that today's totals do not depend on when midnight comes.
fn a_spent_budget(machine: &Machine) {
    let message = json!({"id": "m1", "model": "own-model", "content": [], "usage": {"output_tokens": 5}});
    let line = json!({"type": "assistant", "sessionId": "s2", "timestamp": "2001-01-01T12:00:00Z", "message": message});
    let prices = json!({"own-model": {"input_cost_per_token": 0, "output_cost_per_token": 0.5}});
    let prices = machine.write("prices.json", prices.to_string());
    let policy = machine.write("budget.toml", format!("{POLICY}\n[budget]\nsession_usd = {{ deny = 2 }}"));
    let mut payload = machine.payload("ls");
    payload["session_id"] = "s2".into();
    payload["transcript_path"] = machine.write("s2.jsonl", format!("{line}\n")).into();
    hook(machine, &["--policy", &policy, "--prices", &prices], &payload);
}

fn a_masked_secret(machine: &Machine) {
    run(machine, "PASSWORD=hunter2hunter2 reboot");
}

fn a_linked_path(machine: &Machine) {
    symlink(machine.write("project/private.txt", ""), machine.path("project/link")).unwrap();
    use_tool(machine, "Read", json!({"file_path": machine.path("project/link")}));
}

fn a_tool_of_an_mcp_server(machine: &Machine) {
    let mut payload = machine.payload("");
    payload["tool_name"] = "mcp__slack__post".into();
    payload["tool_input"] = json!({"text": "Héllo \"all\"\n", "channel": "#all", "count": 1.5});
    payload["mcp_server"] = json!({"name": "slack"});
    hook(machine, &[], &payload);
}

fn an_unreadable_payload(machine: &Machine) {
    machine.feed(&["hook", "--deadline", "600"], "[]");
}

fn an_approval_and_its_retry(machine: &Machine) {
    let policy = machine.write("queue.toml", format!("approvals.mode = 'queue'\n{POLICY}"));
    let push = || hook(machine, &["--policy", &policy], &machine.payload("git push"));
    push();
    machine.answer(&["approve", "--note", "Fine."]);
    push();
}

fn a_rule_module(machine: &Machine) {
    machine.run(&["module", "add", fixture_path("rule.wasm").to_str().unwrap(), "--name", "scan"]).ok();
    run(machine, LEAK);
    machine.run(&["module", "remove", "scan"]).ok();
}

#[test]
fn a_scenario_writes_the_released_bytes() {
    let mut machine = Machine::new();
    machine.env.push(("USER", "ada".into()));
    machine.write("state/policy.toml", POLICY);

    each_verdict(&machine);
    observe_mode(&machine);
    a_spent_budget(&machine);
    a_masked_secret(&machine);
    a_linked_path(&machine);
    a_tool_of_an_mcp_server(&machine);
    an_unreadable_payload(&machine);
    a_rule_module(&machine);
    machine.env.push(("CALLGATE_TASK", "t7".into()));
    run(&machine, "ls");
    an_approval_and_its_retry(&machine);

    assert_eq!(machine.run(&["ledger", "verify", "--json"]).json()["ok"], true);
    let written = machine.read("state/ledger/ledger.jsonl").replace(machine.root.to_str().unwrap(), "{root}");
    let as_released = |line| steadied(&without_system_links(&without_added_fields(line)));
    let written: Vec<_> = written.split_inclusive('\n').map(as_released).collect();
    let released = fixture_text("ledger.jsonl");
    let released: Vec<_> = released.split_inclusive('\n').collect();
    for (written, released) in written.iter().zip(&released) {
        assert_eq!(written, released);
    }
    assert_eq!(written.len(), released.len());
}
