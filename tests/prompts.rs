//! How the agents' own prompts ended. The lines have the shapes that `external/test_answers.py` gets from the real ones.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Machine, said, said_by_model};

const ASKED: &str = "git push";
const PASSED: &str = "make";
const TRANSCRIPT: &str = "home/s1.jsonl";
const COPILOTS: &str = "home/.copilot/session-state/s1/events.jsonl";

fn machine() -> Machine {
    let machine = Machine::new();
    let rules = "rule = [{ id = 'push', verdict = 'ask', run = 'git push' }, { verdict = 'allow', run = 'ls' }]";
    machine.write("state/policy.toml", format!("default = 'pass'\n{rules}"));
    machine.write(TRANSCRIPT, said_by_model("m1", "claude-sonnet-4-5", 1, &json!([])));
    machine.write(COPILOTS, "");
    machine
}

fn claudes(machine: &Machine, id: &str, command: &str) -> Value {
    let mut payload = machine.payload(command);
    payload["tool_use_id"] = id.into();
    payload["transcript_path"] = machine.path(TRANSCRIPT).into();
    payload
}

/// Claude Code's line for a call's result, with these members too.
fn result(id: &str, is_error: bool, mut members: Value) -> String {
    let block = json!({"type": "tool_result", "tool_use_id": id, "is_error": is_error, "content": "text"});
    members["type"] = "user".into();
    members["message"] = json!({"content": [block]});
    format!("{members}\n")
}

fn decided(decision: &str, source: &str) -> Value {
    json!({"permissionDecision": {"decision": decision, "source": source}})
}

fn yes(id: &str) -> String {
    result(id, false, decided("accept", "user_temporary"))
}

fn no(id: &str) -> String {
    result(id, true, json!({"toolUseResult": "User rejected tool use", "toolDenialByPerson": true}))
}

/// Of each ending: the entries that it ends, its status and who gave it.
fn endings(machine: &Machine) -> Value {
    let entries = machine.ledger(&[]).into_iter().filter(|entry| entry["kind"] == "prompt");
    entries.map(|entry| json!([entry["decisions"], entry["status"], entry["by"]])).collect()
}

#[test]
fn claude_code_is_taken_at_its_word_and_no_further() {
    let interrupted = json!({"toolUseResult": "User rejected tool use", "toolCallEnded": "stopped_during_run"});
    let of_old_version = json!({"toolUseResult": "User rejected tool use"});
    let quoting = json!({"toolUseResult": {"stdout": no("t1")}});
    let cases = [
        (ASKED, yes("t1"), json!(["approved", "person"])),
        (ASKED, result("t1", true, decided("accept", "user_permanent")), json!(["approved", "person"])),
        (ASKED, no("t1"), json!(["denied", "person"])),
        (ASKED, result("t1", true, of_old_version.clone()), json!(["denied", "person"])),
        (ASKED, result("t1", false, decided("accept", "hook")), json!(["approved", "agent"])),
        (ASKED, result("t1", true, decided("reject", "config")), json!(["denied", "agent"])),
        (ASKED, result("t1", false, decided("accept", "a new word")), json!(["approved", null])),
        (ASKED, result("t1", true, interrupted.clone()), json!(["approved", null])),
        (ASKED, result("t1", true, quoting), Value::Null),
        (ASKED, yes("t10"), Value::Null),
        (PASSED, yes("t1"), json!(["approved", "person"])),
        (PASSED, no("t1"), json!(["denied", "person"])),
        (PASSED, result("t1", false, decided("accept", "config")), Value::Null),
        (PASSED, result("t1", true, interrupted), Value::Null),
        (PASSED, result("t1", true, of_old_version), Value::Null),
    ];
    let machine = machine();
    for (command, line, expected) in cases {
        machine.hook(&claudes(&machine, "t1", command));
        machine.append(TRANSCRIPT, &line);
        let last = machine.ledger(&["-n", "1"]).remove(0);
        let seen = if last["kind"] == "prompt" { json!([last["status"], last["by"]]) } else { Value::Null };
        assert_eq!(seen, expected, "{command}: {line}");
        fs::remove_dir_all(machine.path("state/prompts")).unwrap();
    }
}

#[test]
fn the_next_call_records_an_answer_once_and_it_is_shown_and_counted() {
    let machine = machine();
    // The call passes two hooks.
    for _ in 0..2 {
        assert_eq!(said(&machine.hook(&claudes(&machine, "t1", ASKED))), "ask");
    }
    let answer = no("t1").replace('\n', "\r\n");
    let (start, rest) = answer.split_at(40);
    machine.append(TRANSCRIPT, start);
    assert_eq!(endings(&machine), json!([]));
    machine.append(TRANSCRIPT, rest);
    machine.hook(&claudes(&machine, "t2", "ls"));
    assert!(machine.read("state/ledger/ledger.jsonl").lines().nth(2).unwrap().contains("\"kind\":\"prompt\""));

    assert_eq!(endings(&machine), json!([[[1, 2], "denied", "person"]]));
    let shown = machine.run(&["ledger", "show", "--rule", "push"]).ok();
    assert!(shown.ends_with("claude's prompt for Bash in entry 1 was denied by a person\n"), "{shown}");
    let report = machine.run(&["report", "--json", &machine.path(TRANSCRIPT)]).json();
    assert_eq!(report["decisions"]["prompts"], json!({"approved": 0, "denied": 1, "other": 0}));
    assert_eq!(machine.run(&["ledger", "verify", "--json"]).json()["entries"], 4);
}

#[test]
fn a_sub_agents_answer_is_in_its_own_transcript() {
    let machine = machine();
    let mut payload = claudes(&machine, "t1", ASKED);
    payload["agent_id"] = "a7".into();
    machine.hook(&payload);
    machine.write("home/s1/subagents/agent-a7.jsonl", yes("t1"));
    assert_eq!(endings(&machine), json!([[[1], "approved", "person"]]));
}

#[test]
fn with_no_transcript_a_hook_after_the_tool_shows_only_that_it_ran() {
    let machine = machine();
    let mut payload = machine.payload(ASKED);
    machine.hook(&payload);
    payload["hook_event_name"] = "PostToolUse".into();
    for id in ["another", "t1", "t1"] {
        payload["tool_use_id"] = id.into();
        assert_eq!(machine.hook(&payload), json!({}));
    }
    assert_eq!(endings(&machine), json!([[[1], "approved", null]]));
}

#[test]
fn an_answer_outlasts_a_ledger_that_fails_and_no_fault_here_changes_a_verdict() {
    let machine = machine();
    machine.hook(&claudes(&machine, "t1", ASKED));
    machine.append(TRANSCRIPT, yes("t1"));
    let lock = machine.path("state/ledger/lock");
    fs::remove_file(&lock).unwrap();
    fs::create_dir(&lock).unwrap();
    assert!(machine.run(&["ledger", "show"]).err.contains("is not in the ledger yet"));
    fs::remove_dir(&lock).unwrap();
    assert_eq!(endings(&machine), json!([[[1], "approved", "person"]]));

    fs::remove_dir_all(machine.path("state/prompts")).unwrap();
    machine.write("state/prompts", "a file where the folder should be");
    assert_eq!(said(&machine.hook(&claudes(&machine, "t2", ASKED))), "ask");
}

fn in_seconds(seconds: i64) -> Timestamp {
    Timestamp::now() + SignedDuration::from_secs(seconds)
}

fn copilot_starts(id: &str) -> String {
    let data = json!({"toolCallId": id, "arguments": {"description": "Push", "command": ASKED}});
    format!("{}\n", json!({"type": "tool.execution_start", "timestamp": in_seconds(-60), "data": data}))
}

fn copilot_is_told(id: &str, kind: &str, seconds: i64) -> String {
    let data = json!({"toolCallId": id, "result": {"kind": kind}, "decisionSource": "human_response"});
    format!("{}\n", json!({"type": "permission.completed", "timestamp": in_seconds(seconds), "data": data}))
}

#[test]
fn copilots_call_is_not_taken_for_its_twin() {
    let earlier = copilot_starts("c1") + &copilot_is_told("c1", "approved", -30);
    for (twin, expected) in [(earlier, json!([[[1], "denied", "person"]])), (copilot_starts("c1"), json!([]))] {
        let machine = machine();
        let args = json!({"command": ASKED, "description": "Push"});
        machine.hook(&json!({"sessionId": "s1", "cwd": machine.path("project"), "toolName": "bash", "toolArgs": args}));
        // It writes its events late.
        machine.append(COPILOTS, twin + &copilot_starts("c2"));
        machine.append(COPILOTS, copilot_is_told("c2", "denied-interactively-by-user", 1));
        assert_eq!(endings(&machine), expected);
    }
}

#[test]
fn gemini_shows_only_a_refusal() {
    let refused = json!({"error": "[Operation Cancelled] Reason: User denied execution."});
    for (status, response, seconds, expected) in [
        ("cancelled", refused.clone(), 1, json!([[[1], "denied", "person"]])),
        ("cancelled", refused, -60, json!([])),
        ("cancelled", json!({"error": "[Operation Cancelled] Reason: User cancelled operation"}), 1, json!([])),
        ("success", json!({"output": ""}), 1, json!([])),
    ] {
        let machine = machine();
        let mut payload = claudes(&machine, "", PASSED);
        payload["hook_event_name"] = "BeforeTool".into();
        machine.hook(&payload);
        let call = json!({
            "id": "g1", "args": {"command": PASSED}, "status": status, "timestamp": in_seconds(seconds),
            "result": [{"functionResponse": {"response": response}}],
        });
        machine.append(TRANSCRIPT, format!("{}\n", json!({"type": "gemini", "toolCalls": [call]})));
        assert_eq!(endings(&machine), expected, "{status} {response}");
    }
}

#[test]
fn codex_is_followed_only_where_it_announces_a_prompt() {
    let event = |seconds, payload: Value| {
        format!("{}\n", json!({"timestamp": in_seconds(seconds), "type": "event_msg", "payload": payload}))
    };
    let ended = |command: &str, status: &str, seconds| {
        let item =
            json!({"type": "CommandExecution", "id": "t1", "command": ["bash", "-lc", command], "status": status});
        event(seconds, json!({"type": "item_completed", "item": item}))
    };
    let aborted = |seconds| event(seconds, json!({"type": "turn_aborted", "reason": "interrupted"}));
    for (is_announced, lines, expected) in [
        (true, ended("ls", "declined", 600) + &ended(PASSED, "failed", 600), json!([[[1], "approved", null]])),
        (true, ended(PASSED, "declined", 600) + &aborted(600), json!([[[1], "denied", "person"]])),
        (true, ended(PASSED, "declined", 600) + &aborted(700), json!([[[1], "denied", null]])),
        (true, aborted(600) + &ended(PASSED, "completed", 700), json!([])),
        (false, ended(PASSED, "completed", 600), json!([])),
    ] {
        let machine = machine();
        let mut payload = claudes(&machine, "t1", PASSED);
        payload["turn_id"] = "1".into();
        machine.hook(&payload);
        if is_announced {
            payload["hook_event_name"] = "PermissionRequest".into();
            payload.as_object_mut().unwrap().remove("tool_use_id");
            machine.hook(&payload);
        }
        machine.append(TRANSCRIPT, &lines);
        assert_eq!(endings(&machine), expected, "{lines}");
    }
}

#[test]
fn a_run_counts_the_answers_to_its_last_calls() {
    let machine = machine();
    let payload = machine.write("push.json", claudes(&machine, "t1", ASKED).to_string());
    for (line, code, approved) in [(yes("t1"), 0, 1), (no("t1"), 81, 0)] {
        let script =
            format!("{} hook < {payload}; printf %s \"$0\" >> {}", crate::support::BINARY, machine.path(TRANSCRIPT));
        let options = ["run", "--json", "--approvals", "prompt", "--fail-on", "denied", "--agent", "claude"];
        let ran = machine.run(&[&options[..], &["--", "sh", "-c", &script, &line]].concat());
        let summary: Value = serde_json::from_str(&ran.err).unwrap();
        assert_eq!(summary["prompts"], json!({"approved": approved, "denied": 1 - approved, "other": 0}));
        assert_eq!((ran.code, &summary["blocked"]), (code, &json!(1 - approved)));
    }
}
