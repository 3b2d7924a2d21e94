//! `callgate hook`, in each agent's dialect.

use serde_json::{Value, json};

use crate::support::{Machine, Ran, cases, reason, said};

fn claude(verdict: &str, reason: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": verdict, "permissionDecisionReason": reason}})
}

#[test]
fn every_recorded_payload_gets_its_agents_exact_reply() {
    let machine = Machine::of_cases();
    // What each agent is told for allow, pass, ask and deny.
    let agents = [
        ("claude", ["allow", "pass", "ask", "deny"]),
        ("codex", ["pass", "pass", "deny", "deny"]),
        ("gemini", ["pass", "pass", "deny", "deny"]),
        ("copilot", ["allow", "pass", "ask", "deny"]),
    ];
    for (agent, told) in agents {
        for (verdict, told) in ["allow", "pass", "ask", "deny"].into_iter().zip(told) {
            let policy = machine.write(&format!("{verdict}.toml"), format!("default = '{verdict}'"));
            for payload in cases(&format!("payloads/{agent}.jsonl")) {
                // The payload's shape wins over the name.
                let reply = machine.feed(&["hook", "cursor", "--policy", &policy], payload.to_string()).json();
                let why = reason(&reply);
                let expected = match agent {
                    _ if told == "pass" => json!({}),
                    "gemini" if verdict == "ask" => {
                        json!({"decision": told, "reason": why, "systemMessage": reply["systemMessage"].as_str().unwrap()})
                    }
                    "gemini" => json!({"decision": told, "reason": why}),
                    "copilot" if payload.get("toolName").is_some() => {
                        json!({"permissionDecision": told, "permissionDecisionReason": why})
                    }
                    _ => claude(told, why),
                };
                assert_eq!(reply, expected, "{verdict}: {payload}");
                assert!(told == "pass" || why.contains("[default]"), "{why}");
            }
        }
        assert_eq!(machine.ledger(&["--agent", agent]).len(), 4 * cases(&format!("payloads/{agent}.jsonl")).len());
    }
}

#[test]
fn balanced_adds_no_prompt_to_the_recorded_sessions() {
    let machine = Machine::of_cases();
    for agent in ["claude", "codex", "gemini", "copilot"] {
        cases(&format!("payloads/{agent}.jsonl")).iter().for_each(|payload| drop(machine.hook(payload)));
    }
    assert_eq!(machine.ledger(&["--verdict", "ask,deny"]), Vec::<Value>::new());
}

pub(crate) fn cursor(machine: &Machine, event: &str, fields: Value) -> Value {
    let mut payload = json!({"cursor_version": "1", "hook_event_name": event, "conversation_id": "c", "cwd": "", "workspace_roots": [machine.path("project")]});
    payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    payload
}

#[test]
fn cursor_on_windows_sends_two_byte_order_marks() {
    let machine = Machine::new();
    for (command, expected) in [("ls", "allow"), ("cat .env", "deny")] {
        let payload = cursor(&machine, "beforeShellExecution", json!({"command": command}));
        let reply = machine.feed(&["hook", "cursor"], format!("\u{feff}\u{feff}{payload}\r\n")).json();
        assert_eq!((said(&reply), &reply), (expected, &machine.hook(&payload)));
    }
}

#[test]
fn cursors_asks_all_go_to_the_queue() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "extends = 'balanced'\n[[rule]]\nverdict = 'ask'\nmcp = 'slack/post'\nargs.to = 'all'\nreason = 'Post to {{args.to}}?'");
    let mcp = |server, to| json!({"tool_name": "post", "mcp_server_name": server, "tool_input": json!({"to": to}).to_string(), "command": "git push -f"});
    for (event, fields, expected) in [
        ("beforeShellExecution", json!({"command": "git push"}), "deny"),
        ("beforeShellExecution", json!({"command": "echo x > a"}), "allow"),
        ("preToolUse", json!({"tool_name": "Shell", "tool_input": {"command": "git push", "cwd": ""}}), "deny"),
        ("preToolUse", json!({"tool_name": "Task", "tool_input": {}}), "pass"),
        ("beforeReadFile", json!({"file_path": ".env", "content": "KEY=1"}), "deny"),
        ("beforeMCPExecution", mcp("slack", "all"), "deny"),
        ("beforeMCPExecution", mcp("slack", "me"), "pass"),
        ("beforeMCPExecution", mcp("mail", "all"), "pass"),
        ("afterFileEdit", json!({"file_path": ".env"}), "pass"),
    ] {
        let reply = machine.hook(&cursor(&machine, event, fields));
        let why = reason(&reply);
        let exact = match expected {
            "pass" => json!({}),
            "allow" => json!({"permission": "allow"}),
            _ => json!({"permission": expected, "user_message": why, "agent_message": why}),
        };
        assert_eq!(reply, exact, "{event}");
    }
    assert_eq!(machine.ledger(&["--tool", "post"])[0]["reason"], "Post to all?");
    assert_eq!(machine.ledger(&["--verdict", "ask"]).len(), 3);
    assert_eq!(machine.pending().len(), 2);
}

#[test]
fn an_allow_lifts_neither_plan_mode_nor_the_sandbox() {
    let machine = Machine::new();
    for (mode, expected) in [("default", "allow"), ("acceptEdits", "allow"), ("plan", "pass"), ("somethingNew", "pass")]
    {
        let (mut touch, mut push) = (machine.payload("touch a"), machine.payload("git push -f"));
        (touch["permission_mode"], push["permission_mode"]) = (json!(mode), json!(mode));
        assert_eq!((said(&machine.hook(&touch)), said(&machine.hook(&push))), (expected, "deny"), "{mode}");
    }
    let mut payload = machine.payload("ls");
    payload["tool_input"]["dangerouslyDisableSandbox"] = json!(true);
    assert_eq!(machine.hook(&payload), json!({}));
}

#[test]
fn an_unreadable_payload_exits_2_and_says_why() {
    let machine = Machine::new();
    let whole = machine.payload("ls").to_string();
    let payloads: [(Vec<u8>, &str); 8] = [
        (Vec::new(), "is empty"),
        (whole.as_bytes()[..40].into(), "cut short"),
        (b"hello".into(), "not a JSON object"),
        (b"[]".into(), "not a JSON object"),
        (b"{}".into(), "`tool_name` is missing"),
        ([whole.as_bytes(), b"{}"].concat(), "not valid JSON"),
        (b"\xff\xfe{\0}\0".into(), "UTF-16"),
        (vec![b' '; (32 << 20) + 1], "larger than 32 MiB"),
    ];
    for (payload, cause) in payloads {
        let ran = machine.feed(&["hook", "gemini"], payload);
        assert!(ran.code == 2 && ran.out.is_empty() && ran.err.contains(cause), "{cause}: {ran:?}");
    }
    assert_eq!(machine.ledger(&["--verdict", "deny", "--rule", "error"]).len(), 8);
    assert_eq!(said(&machine.feed(&["hook"], format!("\u{feff}{whole}\r\n")).json()), "allow");
    assert_eq!(machine.run(&["hook", "nobody"]).code, 2);
}

#[test]
fn a_malformed_call_is_never_let_through() {
    let machine = Machine::new();
    for (key, value, expected) in [
        ("tool_name", json!(7), "deny"),
        ("tool_input", json!([1]), "deny"),
        ("cwd", json!({}), "deny"),
        ("hook_event_name", json!("PreToolUseV2"), "deny"),
        ("tool_input", json!({"command": 7}), "ask"),
        ("tool_input", json!(null), "ask"),
    ] {
        let mut payload = machine.payload("ls");
        payload[key] = value;
        assert_eq!(said(&machine.hook(&payload)), expected, "{payload}");
    }
}

#[test]
fn a_broken_policy_denies_with_its_file_and_line() {
    let machine = Machine::new();
    let file = machine.write("state/policy.toml", "version = 1\n[[rule]]\nverdcit = 'deny'\n");
    let reply = machine.hook(&machine.payload("ls"));
    assert_eq!(
        reply,
        claude(
            "deny",
            &format!("callgate blocked this call [error]: {file}:3: unknown key `verdcit`. Did you mean `verdict`?")
        )
    );
    assert_eq!(machine.ledger(&[])[0]["call"]["args"]["command"], "ls");
}

#[test]
fn the_watchdog_blocks_while_the_payload_is_late() {
    let machine = Machine::new();
    let mut child = machine.command(&["hook", "--deadline", "0.2"]).spawn().unwrap();
    let _never_closed = child.stdin.take();
    let ran = Ran::of(child);
    assert!(ran.code == 2 && ran.err.contains("did not arrive"), "{ran:?}");
}

#[test]
fn the_workspace_is_pinned_and_never_follows_the_cwd() {
    let machine = Machine::new();
    machine.write("home/other/.git/HEAD", "");
    let verdict = |session: &str, cwd: &str| {
        let mut payload = machine.payload("touch a");
        (payload["session_id"], payload["cwd"]) = (json!(session), json!(machine.path(cwd)));
        said(&machine.hook(&payload)).to_owned()
    };
    assert_eq!(
        [verdict("../../x", "project/src"), verdict("../../x", "project"), verdict("../../x", "home/other")],
        ["allow", "allow", "ask"]
    );
    assert_eq!([verdict("second", "home/other"), verdict("third", "home")], ["allow", "ask"]);
}

/// A project that denies `make`, beside another repository.
fn with_two_repositories() -> Machine {
    let machine = Machine::new();
    machine.write("project/.callgate/policy.toml", "[[rule]]\nid = 'no-make'\nverdict = 'deny'\nrun = 'make'");
    machine.write("project/nested/.git/HEAD", "");
    machine.write("home/other/.git/HEAD", "");
    machine
}

fn last_verdict(machine: &Machine) -> Value {
    machine.ledger(&[]).pop().unwrap()["verdict"].take()
}

#[test]
fn codexs_workspace_is_where_its_hook_starts_and_not_the_first_workdir() {
    let machine = with_two_repositories();
    for folder in ["home/other", "project/nested", "home", "home/missing"] {
        let verdict = |command: &str| {
            let mut payload = machine.payload(command);
            payload["turn_id"] = json!("t");
            payload["session_id"] = json!(folder);
            payload["cwd"] = json!(machine.path(folder));
            machine.hook(&payload);
            last_verdict(&machine)
        };
        assert_eq!(verdict("make"), "deny", "{folder}");
        assert_eq!(verdict("touch a"), if folder == "project/nested" { "allow" } else { "ask" }, "{folder}");
    }
}

#[test]
fn codex_may_reach_its_folder_through_a_link() {
    let machine = with_two_repositories();
    std::os::unix::fs::symlink(machine.path("project"), machine.path("home/link")).unwrap();
    for (command, expected) in [("touch a", "allow"), ("make", "deny"), ("touch ../.callgate/policy.toml", "deny")] {
        let mut payload = machine.payload(command);
        payload["turn_id"] = json!("t");
        payload["cwd"] = json!(machine.path("home/link/nested"));
        machine.hook(&payload);
        assert_eq!(last_verdict(&machine), expected, "{command}");
    }
}

#[test]
fn claude_codes_workspace_is_its_project_though_the_session_began_after_a_cd() {
    let mut machine = with_two_repositories();
    machine.env.push(("CLAUDE_PROJECT_DIR", machine.root.join("project")));
    let mut payload = machine.payload("make");
    payload["cwd"] = json!(machine.path("project/nested"));
    assert!(reason(&machine.hook(&payload)).contains("[no-make]"));
}

#[test]
fn the_model_cannot_give_a_workspace_to_a_session_that_has_none() {
    let mut machine = with_two_repositories();
    let other = machine.path("home/other");
    let fields = json!({"command": "touch a", "cwd": other, "workspace_roots": []});
    machine.hook(&cursor(&machine, "beforeShellExecution", fields));
    assert_eq!(last_verdict(&machine), "ask");

    machine.env.push(("CLAUDE_PROJECT_DIR", machine.root.join("home")));
    let mut payload = machine.payload("touch a");
    payload["cwd"] = json!(other);
    assert_eq!(said(&machine.hook(&payload)), "ask");
}
