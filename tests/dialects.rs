//! The payloads and replies of OpenCode, Qwen, Kimi, Droid, Pi and Cline.

use serde_json::{Value, json};

use crate::support::{Machine, Ran, said};

/// Each sender's name in the ledger, and its tool for a command.
const SENDERS: [(&str, &str, &str); 8] = [
    ("opencode 1", "opencode", "bash"),
    ("opencode 2", "opencode", "shell"),
    ("qwen", "qwen", "run_shell_command"),
    ("kimi", "kimi", "Bash"),
    ("droid", "droid", "Execute"),
    ("pi", "pi", "bash"),
    ("cline", "cline", "run_commands"),
    ("cline's executable", "cline", "run_commands"),
];

fn payload(machine: &Machine, sender: &str, tool: &str, args: &Value) -> Value {
    let cwd = machine.path("project");
    let like_claudes = |own: Value| {
        let mut payload = json!({
            "hook_event_name": "PreToolUse", "session_id": "s", "cwd": cwd, "tool_name": tool, "tool_input": args,
        });
        payload.as_object_mut().unwrap().extend(own.as_object().unwrap().clone());
        payload
    };
    match sender {
        "opencode 1" => {
            json!({"directory": cwd, "input": {"tool": tool, "sessionID": "s", "callID": "t"}, "output": {"args": args}})
        }
        "opencode 2" => json!({
            "hook": "tool execute.before", "directory": cwd,
            "event": {"tool": tool, "sessionID": "s", "id": "t", "input": args},
        }),
        "qwen" => like_claudes(json!({"timestamp": "now", "permission_mode": "default", "prompt_id": "p"})),
        "kimi" => like_claudes(json!({"client_type": "kimi_code_cli", "tool_call_id": "t"})),
        "droid" => like_claudes(json!({"permission_mode": "auto-high"})),
        "pi" => json!({
            "event": {"toolName": tool, "toolCallId": "t", "input": args},
            "ctx": {"cwd": cwd, "hasUI": false, "sessionId": "s"},
        }),
        "cline" => {
            json!({"toolCall": {"toolName": tool, "toolCallId": "t"}, "input": args, "cwd": cwd, "sessionId": "s"})
        }
        _ => json!({
            "hookName": "tool_call", "taskId": "child", "sessionContext": {"rootSessionId": "s"}, "workspaceRoots": [cwd],
            "tool_call": {"id": "t", "name": tool, "input": args},
        }),
    }
}

fn command(machine: &Machine, sender: &str, command: &str) -> Value {
    let (_, name, tool) = SENDERS.into_iter().find(|(known, ..)| *known == sender).unwrap();
    let args = if name == "cline" { json!({"commands": [command]}) } else { json!({"command": command}) };
    payload(machine, sender, tool, &args)
}

/// What the sender makes of the hook's answer.
fn outcome(sender: &str, ran: &Ran) -> String {
    if ran.code == 2 && sender != "cline's executable" {
        return "deny".into();
    }
    assert_eq!(ran.code, 0, "{ran:?}");
    let reply: Value = serde_json::from_str(&ran.out).unwrap();
    match sender {
        "cline's executable" => if reply["cancel"] == true { "deny" } else { "pass" }.into(),
        // Another hook's allow could win over a deny in the reply.
        "droid" if said(&reply) == "deny" => "weak deny".into(),
        _ => said(&reply).into(),
    }
}

fn send(machine: &Machine, sender: &str, payload: &Value) -> String {
    outcome(sender, &machine.feed(&["hook"], payload.to_string()))
}

#[test]
fn each_is_known_by_its_payload_and_told_only_what_it_obeys() {
    let takes_allow = ["opencode 2", "droid", "cline"];
    for (sender, name, _) in SENDERS {
        let machine = Machine::new();
        let replies = ["git status", "git push", "git push -f"]
            .map(|text| send(&machine, sender, &command(&machine, sender, text)));
        let allow = if takes_allow.contains(&sender) { "allow" } else { "pass" };
        let ask = if sender == "qwen" { "ask" } else { "deny" };
        assert_eq!(replies, [allow, ask, "deny"], "{sender}");
        assert_eq!(machine.pending().len(), usize::from(sender != "qwen"), "{sender}");
        let ledger = machine.ledger(&[]);
        let entries: Vec<_> = ledger.iter().filter(|entry| entry.get("verdict").is_some()).collect();
        assert_eq!(entries.len(), 3, "{sender}");
        for entry in entries {
            let seen = [&entry["agent"], &entry["session"], &entry["call"]["cwd"]];
            assert_eq!(seen, [name, "s", &machine.path("project")], "{sender}");
        }
    }
}

#[test]
fn a_failure_blocks_in_each_dialect() {
    let machine = Machine::new();
    for (sender, ..) in SENDERS {
        let nameless = payload(&machine, sender, "", &json!({}));
        assert_eq!(send(&machine, sender, &nameless), "deny", "{sender}");
    }
    machine.write("state/policy.toml", "not toml");
    for (sender, ..) in SENDERS {
        assert_eq!(send(&machine, sender, &command(&machine, sender, "ls")), "deny", "{sender}");
    }
}

#[test]
fn a_hook_that_names_an_imitator_never_leaves_an_ask_to_it() {
    let machine = Machine::new();
    let mut bare = machine.payload("git push");
    for name in ["droid", "kimi"] {
        bare["tool_use_id"] = "t".into();
        assert_eq!(outcome(name, &machine.feed(&["hook", name], bare.to_string())), "ask", "it is Claude Code's own");
        bare["tool_use_id"] = Value::Null;
        assert_eq!(outcome(name, &machine.feed(&["hook", name], bare.to_string())), "deny");
        assert_eq!(machine.ledger(&["--verdict", "ask"]).last().unwrap()["agent"], name);
    }
}

#[test]
fn the_ledger_names_the_file_of_opencodes_call() {
    let machine = Machine::new();
    send(&machine, "opencode 1", &payload(&machine, "opencode 1", "read", &json!({"filePath": "notes", "limit": 1})));
    assert!(machine.run(&["ledger", "show"]).ok().contains("opencode read notes\n"));
}

#[test]
fn the_ledger_names_the_commands_of_clines_call() {
    let machine = Machine::new();
    send(&machine, "cline", &payload(&machine, "cline", "run_commands", &json!({"commands": ["ls", "pwd"]})));
    assert!(machine.run(&["ledger", "show"]).ok().contains("run_commands ls; pwd\n"));
}

#[test]
fn pi_asks_its_user_if_there_is_one() {
    let machine = Machine::new();
    let mut push = command(&machine, "pi", "git push");
    push["ctx"]["hasUI"] = true.into();
    assert_eq!(send(&machine, "pi", &push), "ask");
}

#[test]
fn an_allow_lifts_no_plan_and_answers_no_question_in_droid() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "default = 'allow'");
    let mut planning = command(&machine, "droid", "touch a");
    planning["permission_mode"] = "spec".into();
    assert_eq!(send(&machine, "droid", &planning), "pass");
    assert_eq!(send(&machine, "droid", &payload(&machine, "droid", "AskUser", &json!({}))), "pass");
}

#[test]
fn a_patch_that_droid_has_wrapped_twice_is_read() {
    let machine = Machine::new();
    for (file, outcome) in [("notes", "allow"), (".factory/hooks.json", "deny")] {
        let patch = json!({"input": format!("*** Begin Patch\n*** Add File: {file}\n+x\n*** End Patch")});
        let call = payload(&machine, "droid", "ApplyPatch", &json!({"input": patch.to_string()}));
        assert_eq!(send(&machine, "droid", &call), outcome);
        assert_eq!(machine.ledger(&[]).last().unwrap()["verdict"], outcome);
    }
}

#[test]
fn qwens_prompt_is_answered_and_the_call_is_recorded_once() {
    let machine = Machine::new();
    let answer = |mut payload: Value| {
        payload["hook_event_name"] = "PermissionRequest".into();
        machine.hook(&payload)["hookSpecificOutput"]["decision"]["behavior"].as_str().unwrap_or("prompt").to_owned()
    };
    let call = |text| command(&machine, "qwen", text);
    assert_eq!([answer(call("touch a")), answer(call("./unknown"))], ["allow", "prompt"]);
    let mut planning = call("touch a");
    planning["permission_mode"] = "plan".into();
    assert_eq!(answer(planning), "prompt");
    assert_eq!(machine.ledger(&[]), [] as [Value; 0], "each comes again as PreToolUse");

    assert_eq!([answer(call("git push -f")), answer(call("git push"))], ["deny", "deny"]);
    assert_eq!(machine.ledger(&["--verdict", "ask,deny"]).len(), 2);
    machine.answer(&["approve"]);
    assert_eq!(answer(call("git push")), "allow");
    assert_eq!(send(&machine, "qwen", &call("git push")), "pass", "the approval holds for the same call's next event");

    machine.write("state/policy.toml", "default = 'allow'");
    assert_eq!(answer(payload(&machine, "qwen", "ask_user_question", &json!({}))), "prompt");
}

#[test]
fn droid_may_word_a_retry_afresh() {
    let machine = Machine::new();
    let push = |words: &str| {
        let args = json!({"command": "git push", "summary": words, "riskLevelReason": words, "riskLevel": words});
        send(&machine, "droid", &payload(&machine, "droid", "Execute", &args))
    };
    assert_eq!(push("high"), "deny");
    machine.answer(&["approve"]);
    assert_eq!(push("medium"), "allow");
}
