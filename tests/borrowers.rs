//! The agents that run Claude Code's hooks with their own payloads: VS Code, Grok Build and Devin.

use serde_json::{Value, json};

use crate::support::{Machine, Ran, reason, said};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sender {
    VsCode,
    AgentHost,
    Grok,
    Devin,
}

const ALL: [Sender; 4] = [Sender::VsCode, Sender::AgentHost, Sender::Grok, Sender::Devin];

impl Sender {
    fn name(self) -> &'static str {
        match self {
            Self::VsCode | Self::AgentHost => "vscode",
            Self::Grok => "grok",
            Self::Devin => "devin",
        }
    }

    fn shell(self) -> &'static str {
        match self {
            Self::VsCode | Self::AgentHost => "run_in_terminal",
            Self::Grok => "run_terminal_command",
            Self::Devin => "exec",
        }
    }

    fn payload(self, machine: &Machine, tool: &str, args: &Value) -> Value {
        let cwd = machine.path("project");
        match self {
            Self::VsCode => json!({
                "timestamp": "2026-12-27T10:00:00.000Z", "hook_event_name": "PreToolUse", "session_id": "s", "cwd": cwd,
                "tool_name": tool, "tool_input": args, "tool_use_id": "t",
            }),
            Self::AgentHost => {
                json!({"sessionId": "s", "cwd": cwd, "toolCalls": [{"id": "t", "name": tool, "args": args.to_string()}]})
            }
            Self::Grok => json!({
                "hookEventName": "pre_tool_use", "sessionId": "s", "cwd": cwd, "workspaceRoot": cwd,
                "toolName": tool, "toolInput": args,
            }),
            Self::Devin => {
                json!({"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": tool, "tool_input": args})
            }
        }
    }

    fn command(self, machine: &Machine, command: &str) -> Value {
        self.payload(machine, self.shell(), &json!({"command": command}))
    }

    /// The reason, if the hook has answered in the way that stops this sender.
    fn refusal(self, ran: &Ran) -> Option<String> {
        if self == Self::Devin {
            return (ran.code == 2).then(|| ran.err.clone());
        }
        assert_eq!(ran.code, 0, "{ran:?}");
        let reply: Value = serde_json::from_str(&ran.out).unwrap();
        let is_claudes_deny = reply["hookSpecificOutput"]["permissionDecision"] == "deny";
        let is_denied = match self {
            Self::Grok => reply["decision"] == "deny",
            Self::AgentHost => is_claudes_deny && reply["permissionDecision"] == "deny",
            _ => is_claudes_deny,
        };
        is_denied.then(|| reason(&reply).into())
    }
}

fn send(machine: &Machine, payload: &Value) -> Ran {
    machine.feed(&["hook", "claude"], payload.to_string())
}

#[test]
fn each_verdict_is_told_in_a_way_that_the_sender_obeys() {
    for sender in ALL {
        let machine = Machine::new();
        let under = |verdict: &str| {
            machine.write("state/policy.toml", format!("default = '{verdict}'"));
            send(&machine, &sender.command(&machine, "make"))
        };
        assert!(sender.refusal(&under("deny")).unwrap().contains("blocked this call [default]"), "{sender:?}");
        assert_eq!(under("pass").json(), json!({}));
        if sender == Sender::VsCode {
            assert_eq!(said(&under("allow").json()), "allow");
            assert_eq!(said(&under("ask").json()), "ask");
        } else {
            assert_eq!(under("allow").json(), json!({}));
            assert!(sender.refusal(&under("ask")).unwrap().contains("callgate approvals approve"), "{sender:?}");
            machine.answer(&["approve"]);
            assert_eq!(under("ask").json(), json!({}));
        }
        assert_eq!(machine.ledger(&["--agent", sender.name()]).len(), machine.ledger(&[]).len(), "{sender:?}");
    }
}

#[test]
fn their_own_tools_are_judged_by_what_they_do() {
    let machine = Machine::new();
    let hook = machine.path("project/.claude/settings.local.json");
    let mut calls = vec![
        (Sender::VsCode, "read_file", json!({"filePath": machine.path("project/.env")})),
        (Sender::VsCode, "create_file", json!({"filePath": hook, "content": "{}"})),
        (Sender::VsCode, "replace_string_in_file", json!({"filePath": hook, "oldString": "a", "newString": "b"})),
        (Sender::Grok, "search_replace", json!({"file_path": hook, "old_string": "a", "new_string": "b"})),
        (Sender::Devin, "read", json!({"file_path": ".env"})),
    ];
    calls.extend(ALL.map(|sender| (sender, sender.shell(), json!({"command": "git push --force"}))));
    for (sender, tool, args) in calls {
        let refusal = sender.refusal(&send(&machine, &sender.payload(&machine, tool, &args)));
        assert!(refusal.is_some_and(|why| why.contains("blocked this call [")), "{sender:?} {tool}");
    }
    for sender in ALL {
        assert_eq!(sender.refusal(&send(&machine, &sender.command(&machine, "touch a"))), None);
        assert_eq!(machine.ledger(&[]).pop().unwrap()["verdict"], "allow", "{sender:?}");
    }
    assert_eq!(machine.ledger(&["--rule", "error"]), Vec::<Value>::new());
}

#[test]
fn a_list_of_calls_gets_the_answer_to_its_strictest() {
    let machine = Machine::new();
    let refusal = |commands: &[&str]| {
        let calls: Value =
            commands.iter().map(|command| json!({"name": "bash", "args": {"command": command}})).collect();
        let payload = json!({"sessionId": "s", "cwd": machine.path("project"), "toolCalls": calls});
        Sender::AgentHost.refusal(&send(&machine, &payload))
    };
    assert_eq!(refusal(&["ls", "pwd"]), None);
    assert!(refusal(&["ls", "git push", "pwd"]).unwrap().contains("held this call"));
    assert!(refusal(&["git push -f", "git push", "ls"]).unwrap().contains("blocked this call"));
    assert_eq!(machine.ledger(&[]).len(), 8);
}

#[test]
fn a_bad_payload_is_refused_with_its_cause() {
    let machine = Machine::new();
    for (sender, key, value, cause) in [
        (Sender::VsCode, "tool_name", json!(7), "`tool_name` has the wrong type"),
        (Sender::AgentHost, "toolCalls", json!([]), "`toolCalls` is empty"),
        (Sender::AgentHost, "toolCalls", json!("ls"), "`toolCalls` has the wrong type"),
        (Sender::AgentHost, "toolCalls", json!([{"name": "bash"}, 7]), "is not a JSON object"),
        (Sender::AgentHost, "toolCalls", json!([{"args": {}}]), "`name` is missing"),
        (Sender::Grok, "toolName", json!(null), "`toolName` is missing"),
        (Sender::Grok, "toolInputTruncated", json!(true), "cut the call's arguments short"),
        (Sender::Grok, "hookEventName", json!("pre_tool_use_2"), "is not one that callgate knows"),
        (Sender::Devin, "cwd", json!([]), "`cwd` has the wrong type"),
        (Sender::Devin, "tool_input", json!([1]), "[error]"),
    ] {
        let mut payload = sender.command(&machine, "ls");
        payload[key] = value;
        let ran = send(&machine, &payload);
        assert!(sender.refusal(&ran).is_some_and(|why| why.contains(cause)), "{payload}: {ran:?}");
    }
}

#[test]
fn groks_later_events_and_its_payloads_with_both_spellings_are_understood() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "default = 'deny'");
    let mut payload = Sender::Grok.command(&machine, "ls");
    payload["hookEventName"] = json!("post_tool_use");
    assert_eq!(send(&machine, &payload).json(), json!({}));

    payload["hookEventName"] = json!("pre_tool_use");
    payload["hook_event_name"] = json!("PreToolUse");
    payload["tool_name"] = payload["toolName"].clone();
    payload["tool_input"] = payload["toolInput"].clone();
    payload["timestamp"] = json!("2026-12-27T10:00:00Z");
    assert!(Sender::Grok.refusal(&send(&machine, &payload)).is_some());
}

#[test]
fn devin_is_known_by_its_variable_whatever_the_tool() {
    let mut machine = Machine::new();
    machine.write("home/app/.callgate/policy.toml", "[[rule]]\nverdict = 'ask'\nmcp = 'slack/post'");
    machine.env.push(("DEVIN_PROJECT_DIR", machine.root.join("home/app")));
    let payload = Sender::Devin.payload(&machine, "mcp__slack__post", &json!({}));
    assert!(Sender::Devin.refusal(&send(&machine, &payload)).unwrap().contains("held this call"));
    assert_eq!(said(&machine.hook(&machine.payload("git push"))), "ask");
}

#[test]
fn an_unknown_imitator_of_claude_code_is_not_trusted_to_ask() {
    let machine = Machine::new();
    let mut payload = machine.payload("git push");
    payload["tool_name"] = json!("run_shell_command");
    assert_eq!(said(&machine.hook(&payload)), "deny");
    assert_eq!(machine.pending().len(), 1);
}
