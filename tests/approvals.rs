//! Asks that wait for a person.

mod notifier;
mod prompts;

use std::time::Duration;

use serde_json::{Value, json};

use crate::hooks::cursor;
use crate::support::{Machine, Ran, reason, said};

fn with_approvals(settings: &str) -> Machine {
    let machine = Machine::new();
    machine.write(
        "state/policy.toml",
        format!("extends = 'balanced'\n[[rule]]\nverdict = 'ask'\nmcp = '*/*'\n[approvals]\n{settings}"),
    );
    machine
}

fn verdict(machine: &Machine, command: &str) -> String {
    said(&machine.hook(&machine.payload(command))).into()
}

fn with(mut payload: Value, key: &str, value: impl Into<Value>) -> Value {
    payload[key] = value.into();
    payload
}

#[test]
fn exactly_the_approved_call_runs_once() {
    let machine = with_approvals("mode = 'queue'");
    let push = machine.payload("git push");
    let replies = [machine.hook(&push), machine.hook(&push)];
    let request = machine.answer(&["approve"]);
    for reply in replies {
        assert!(
            said(&reply) == "deny"
                && reason(&reply).contains(&format!("callgate approvals approve {} ", request["id"].as_str().unwrap())),
            "{reply}"
        );
    }
    for other in [
        machine.payload("git push origin"),
        with(push.clone(), "session_id", "s2"),
        with(push.clone(), "cwd", machine.path("project/src")),
    ] {
        assert_eq!(said(&machine.hook(&other)), "deny", "{other}");
    }
    let retry =
        with(with(push, "tool_use_id", "t2"), "tool_input", json!({"description": "Push it", "command": "git push"}));
    let calls = [retry.clone(), retry.clone(), with(retry, "tool_name", "Monitor")];
    assert_eq!(calls.map(|call| said(&machine.hook(&call)).to_owned()), ["allow", "deny", "deny"]);
    let allowed = &machine.ledger(&["--verdict", "allow"])[0];
    assert!(allowed["request"] == request["id"] && allowed["by"].is_string(), "{allowed}");
    assert_eq!(
        machine.ledger(&[]).iter().filter(|entry| entry["kind"] == "approval" && entry["status"] == "approved").count(),
        1
    );
    machine.run(&["ledger", "verify"]).ok();
}

#[test]
fn a_held_call_names_the_shell_escape_and_the_model_cannot_use_it() {
    let machine = with_approvals("mode = 'queue'");
    let reply = machine.hook(&machine.payload("git push"));
    let approve = format!("callgate approvals approve {}", machine.pending()[0]["id"].as_str().unwrap());
    assert!(reason(&reply).contains(&format!("they can type it here: !{approve} \n")), "{reply}");
    assert!(reply["systemMessage"].as_str().unwrap().ends_with(&format!("Approve it: !{approve}")), "{reply}");
    for command in [approve.clone(), format!("!{approve}"), format!("! {approve}")] {
        assert!(reason(&machine.hook(&machine.payload(&command))).contains("Only a person may approve"), "{command}");
    }
}

#[test]
fn of_64_racing_processes_exactly_one_passes() {
    let machine = with_approvals("mode = 'queue'");
    let race = || {
        let hooks: Vec<_> = (0..64)
            .map(|_| machine.start(&["hook", "--deadline", "120"], machine.payload("git push").to_string()))
            .collect();
        hooks.into_iter().map(|hook| Ran::of(hook).json()).filter(|reply| said(reply) == "allow").count()
    };
    assert_eq!(race(), 0);
    machine.answer(&["approve"]);
    assert_eq!((race(), machine.pending().len()), (1, 1));
}

#[test]
fn one_call_through_two_hooks_spends_one_grant() {
    let machine = with_approvals("mode = 'queue'");
    let (cwd, patch) = (machine.path("project"), "*** Begin Patch\n*** Add File: /srv/a\n+x\n*** End Patch");
    let codex = |tool: &str, command: &str| with(with(machine.payload(command), "turn_id", "t"), "tool_name", tool);
    let pairs = [
        [
            cursor(
                &machine,
                "preToolUse",
                json!({"tool_name": "Shell", "tool_input": {"command": "git push a", "cwd": "", "timeout": 30000}}),
            ),
            cursor(&machine, "beforeShellExecution", json!({"command": "git push a", "cwd": cwd})),
        ],
        [
            cursor(&machine, "preToolUse", json!({"tool_name": "MCP:post", "tool_input": {"a": 1, "b": 2}})),
            cursor(
                &machine,
                "beforeMCPExecution",
                json!({"tool_name": "post", "mcp_server_name": "s", "tool_input": "{\"b\":2,\"a\":1}"}),
            ),
        ],
        [
            json!({"sessionId": "p", "cwd": cwd, "toolName": "bash", "toolArgs": {"command": "git push b"}}),
            json!({"session_id": "p", "cwd": cwd, "hook_event_name": "PreToolUse", "timestamp": "", "tool_name": "Bash", "tool_input": {"command": "git push b"}}),
        ],
        [codex("Bash", &format!("apply_patch <<'EOF'\n{patch}\nEOF")), codex("apply_patch", patch)],
    ];
    for pair in pairs {
        let pass = |payload: &Value| said(&machine.hook(payload)) != "deny";
        assert!(!pass(&pair[0]));
        machine.answer(&["approve"]);
        assert_eq!([pass(&pair[0]), pass(&pair[1]), pass(&pair[0])], [true, true, false], "{}", pair[0]);
        machine.answer(&["revoke"]);
    }
}

#[test]
fn codexs_own_prompt_is_answered_only_for_a_persons_grant() {
    let machine = Machine::new();
    let codex = |event: &str, command: &str| {
        machine.hook(&with(with(machine.payload(command), "turn_id", "t"), "hook_event_name", event))
    };
    assert_eq!([codex("PermissionRequest", "ls"), codex("PermissionRequest", "git push")], [json!({}), json!({})]);
    assert!(machine.pending().is_empty());
    assert_eq!(said(&codex("PreToolUse", "git push")), "deny");
    machine.answer(&["approve"]);
    assert_eq!(codex("PreToolUse", "git push"), json!({}));
    let allow =
        json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}});
    assert_eq!([codex("PermissionRequest", "git push"), codex("PermissionRequest", "git push")], [allow, json!({})]);
}

#[test]
fn a_session_grant_repeats_and_a_lease_covers_only_what_it_may() {
    let mut machine = with_approvals("mode = 'queue'");
    machine.env.push((
        "CALLGATE_ADMIN_POLICY",
        machine.write("admin.toml", "[[rule]]\nverdict = 'ask'\nrun = 'deploy'").into(),
    ));
    verdict(&machine, "git push");
    machine.answer(&["approve", "--session"]);
    assert_eq!(
        ["git push", "git push", "npm publish"].map(|command| verdict(&machine, command)),
        ["allow", "allow", "deny"]
    );
    machine.answer(&["skip"]);
    verdict(&machine, "sudo ls");
    let lease = machine.answer(&["approve", "--lease"]);
    assert_eq!(verdict(&machine, "cargo publish"), "allow");
    for command in ["npm publish", "git push -f"] {
        assert!(verdict(&machine, command) == "deny" && machine.pending().is_empty(), "{command}");
    }
    for command in ["$x", "git push $flag", "deploy"] {
        assert_eq!(verdict(&machine, command), "deny", "{command}");
        machine
            .run(&["approvals", "approve", "--lease", machine.pending()[0]["id"].as_str().unwrap()])
            .fails_with("no lease can cover");
        machine.answer(&["revoke"]);
    }
    let write = with(with(machine.payload(""), "tool_name", "Write"), "tool_input", json!({"file_path": "/srv/a"}));
    assert_eq!(said(&machine.hook(&write)), "deny");
    machine.run(&["approvals", "revoke", lease["id"].as_str().unwrap()]).ok();
    assert_eq!(verdict(&machine, "cargo publish"), "deny");
}

#[test]
fn a_denial_reaches_the_model_and_cannot_be_decided_again() {
    let machine = with_approvals("mode = 'queue'");
    verdict(&machine, "git push");
    let request = machine.answer(&["deny", "--note", "Open a pull request."]);
    assert!(reason(&machine.hook(&machine.payload("git push"))).ends_with("Their note: Open a pull request."));
    assert!(machine.pending().is_empty());
    machine.run(&["approvals", "approve", request["id"].as_str().unwrap()]).fails_with("was already denied");
    for id in ["abcdef", "../policy", ""] {
        machine.run(&["approvals", "approve", id]).fails_with("there is no request");
    }
}

#[test]
fn requests_grants_and_denials_expire() {
    let machine = with_approvals("mode = 'queue'\ngrant_seconds = 1");
    for (command, answer) in [("git push a", "approve"), ("git push b", "deny")] {
        verdict(&machine, command);
        machine.answer(&[answer]);
    }
    machine.write("state/policy.toml", "extends = 'balanced'\napprovals = { mode = 'queue', request_seconds = 1 }");
    verdict(&machine, "git push c");
    let id = machine.ledger(&["-n", "1"])[0]["request"].clone();
    std::thread::sleep(Duration::from_millis(1_100));
    machine.run(&["approvals", "approve", id.as_str().unwrap()]).fails_with("has expired");
    for command in ["git push a", "git push b"] {
        assert!(reason(&machine.hook(&machine.payload(command))).contains("waits for a person"));
    }
}

#[test]
fn each_mode_treats_an_ask_its_own_way() {
    let machine = with_approvals("");
    machine.write("project/.callgate/policy.toml", "approvals.mode = 'deny'");
    assert!(verdict(&machine, "git push") == "ask" && machine.pending().is_empty());

    let machine = with_approvals("mode = 'deny'");
    assert!(
        reason(&machine.hook(&machine.payload("git push"))).contains("nobody is there") && machine.pending().is_empty()
    );

    let machine = with_approvals("mode = 'wait'");
    let held = machine.start(&["hook", "--deadline", "60", "--hold", "120"], machine.payload("git push").to_string());
    machine.answer(&["approve"]);
    assert_eq!(said(&Ran::of(held).json()), "allow");
    let reply =
        machine.feed(&["hook", "--deadline", "60", "--hold", "0.5"], machine.payload("git push").to_string()).json();
    assert!(said(&reply) == "deny" && reason(&reply).contains("approvals approve"), "{reply}");
}

#[test]
fn a_request_shows_the_whole_call_and_its_context_as_text() {
    let mut machine = with_approvals("mode = 'queue'");
    machine.env.push(("CALLGATE_TASK", "T-7".into()));
    let said = json!({"type": "assistant", "message": {"content": [{"type": "text", "text": format!("{}I will edit it.", "é".repeat(600))}]}});
    let transcript = machine.write("home/t.jsonl", format!("{said}\n{{\"type\":\"user\"}}\n{{\"cut"));
    let file = machine.write("project/.envrc", "one\ntwo\n");
    let write = with(
        with(machine.payload(""), "tool_name", "Write"),
        "tool_input",
        json!({"file_path": file, "content": "one\n2\x1b[2K\r\n"}),
    );
    machine.hook(&with(write, "transcript_path", transcript));
    let request = &machine.pending()[0];
    assert_eq!((request["message"].as_str().unwrap().chars().count(), &request["task"]), (500, &json!("T-7")));
    let shown = machine.run(&["approvals", "show", request["id"].as_str().unwrap()]).ok();
    assert!(
        shown.contains("[agent-settings]")
            && shown.contains("I will edit it.")
            && shown.ends_with("  │  one\n  │ -two\n  │ +2\\u{1b}[2K\\r\n"),
        "{shown}"
    );
    assert!(!machine.run(&["approvals", "list"]).ok().contains('\x1b'));
}

#[test]
fn the_last_message_is_found_in_each_agents_transcript() {
    for agent in ["claude", "codex", "gemini", "copilot"] {
        let machine = with_approvals("mode = 'queue'");
        let transcript = crate::support::case_file(&format!("streams/{agent}.jsonl"));
        machine.hook(&with(machine.payload("git push"), "transcript_path", transcript.to_str().unwrap()));
        assert_eq!(machine.pending()[0]["message"], "Done.", "{agent}");
    }
}
