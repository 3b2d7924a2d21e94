//! What answers Codex's own prompt. `external/test_prompts.py` has the real Codex.

use serde_json::{Value, json};

use super::with;
use crate::support::{Machine, said};

const BEFORE_TOOL: &str = "PreToolUse";
const BEFORE_PROMPT: &str = "PermissionRequest";
/// What the reply says when Codex is left to prompt.
const PROMPTS: &str = "prompts";

fn with_policy(text: &str) -> Machine {
    let machine = Machine::new();
    machine.write("state/policy.toml", text);
    machine
}

fn payload(machine: &Machine, event: &str, tool: &str, input: Value) -> Value {
    let payload = with(with(machine.payload(""), "turn_id", "t"), "hook_event_name", event);
    with(with(payload, "tool_name", tool), "tool_input", input)
}

fn opted_in(machine: &Machine, payload: &Value) -> Value {
    machine.feed(&["hook", "--answer-prompts"], payload.to_string()).json()
}

fn before_command(machine: &Machine, command: &str) -> String {
    said(&opted_in(machine, &payload(machine, BEFORE_TOOL, "Bash", json!({"command": command})))).into()
}

fn answer(machine: &Machine, tool: &str, input: Value) -> String {
    let reply = opted_in(machine, &payload(machine, BEFORE_PROMPT, tool, input));
    if reply == json!({}) {
        return PROMPTS.into();
    }
    reply["hookSpecificOutput"]["decision"]["behavior"].as_str().unwrap().into()
}

fn answer_to_command(machine: &Machine, command: &str) -> String {
    answer(machine, "Bash", json!({"command": command, "description": "It needs to leave the sandbox."}))
}

fn patch(lines: &str) -> Value {
    json!({"command": format!("*** Begin Patch\n{lines}\n*** End Patch")})
}

#[test]
fn only_an_allow_answers_and_only_with_the_flag() {
    let machine = with_policy(
        "rule = [{ verdict = 'allow', run = 'a' }, { verdict = 'pass', run = 'b' }, { verdict = 'deny', run = 'c' }, \
        { verdict = 'allow', mcp = 's/ok' }]",
    );
    assert_eq!(answer_to_command(&machine, "a"), "allow");
    for command in ["b", "c", "d", "a && b", "$x", "", "# nothing"] {
        assert_eq!(answer_to_command(&machine, command), PROMPTS, "{command}");
    }
    assert_eq!(["mcp__s__ok", "mcp__s__no"].map(|tool| answer(&machine, tool, json!({"n": 1}))), ["allow", PROMPTS]);
    assert!(machine.pending().is_empty());

    let allowed = payload(&machine, BEFORE_PROMPT, "Bash", json!({"command": "a"}));
    assert_eq!(machine.hook(&allowed), json!({}));
    let from_claude = with(machine.payload("a"), "hook_event_name", BEFORE_PROMPT);
    assert_eq!(opted_in(&machine, &from_claude), json!({}));
    assert_eq!(before_command(&machine, "a"), "pass");
}

#[test]
fn a_failure_or_a_policy_that_only_observes_approves_nothing() {
    for policy in ["oops = 1", "observe = true\nrule = [{ verdict = 'deny', run = 'ls' }]"] {
        assert_eq!(answer_to_command(&with_policy(policy), "ls"), PROMPTS, "{policy}");
    }
    let machine = Machine::new();
    let broken = with(payload(&machine, BEFORE_PROMPT, "Bash", json!({"command": "ls"})), "cwd", 7);
    assert_eq!(opted_in(&machine, &broken)["hookSpecificOutput"]["decision"]["behavior"], "deny");
}

#[test]
fn a_request_for_more_than_the_call_is_left_to_the_person() {
    let machine = with_policy("default = 'allow'\nrule = [{ verdict = 'ask', run = 'git push' }]");
    assert_eq!(answer_to_command(&machine, "ls"), "allow");
    let to_a_host = |command| json!({"command": command, "description": "network-access https://example.com:443"});
    for (tool, input) in [
        ("Bash", to_a_host("ls")),
        ("Bash", json!({"command": "ls", "additional_permissions": {"network": {"enabled": true}}})),
        ("Bash", json!({"command": "ls", "description": 7})),
        ("request_permissions", json!({"permissions": {"network": {"enabled": true}}})),
        ("write_stdin", json!({"session_id": 1, "chars": "ls\n"})),
        ("a_new_tool", json!({"command": "ls"})),
    ] {
        assert_eq!(answer(&machine, tool, input.clone()), PROMPTS, "{tool} {input}");
    }
    before_command(&machine, "git push");
    machine.answer(&["approve"]);
    assert_eq!(answer(&machine, "Bash", to_a_host("git push")), PROMPTS);
    assert_eq!(before_command(&machine, "git push"), "pass");
}

#[test]
fn a_patch_is_answered_only_where_its_files_are_certain() {
    let machine = Machine::new();
    let file = machine.path("project/a");
    for (lines, expected) in [
        (format!("*** Add File: {file}\n+x"), "allow"),
        ("*** Add File: a\n+x".into(), PROMPTS),
        (format!("*** Add File: {file}\n+x\n  *** Delete File: b"), PROMPTS),
        (format!("*** Update File: {file}\n*** Move to: b\n@@\n-x\n+y"), PROMPTS),
        ("*** Add File: /srv/a\n+x".into(), PROMPTS),
    ] {
        assert_eq!(answer(&machine, "apply_patch", patch(&lines)), expected, "{lines}");
    }
}

#[test]
fn a_lease_or_a_spent_grant_answers_nothing() {
    let machine = Machine::new();
    assert_eq!(before_command(&machine, "git push"), "deny");
    machine.answer(&["approve"]);
    assert_eq!(before_command(&machine, "git push"), "pass");
    let commands = ["git push origin", "git push", "git push"];
    assert_eq!(commands.map(|command| answer_to_command(&machine, command)), [PROMPTS, "allow", PROMPTS]);
    assert_eq!(before_command(&machine, "git push"), "deny");
    machine.answer(&["approve", "--lease"]);
    assert_eq!(before_command(&machine, "npm publish"), "pass");
    assert_eq!(answer_to_command(&machine, "npm publish"), PROMPTS);
}

#[test]
fn a_call_is_counted_and_recorded_once() {
    let machine = with_policy("extends = 'balanced'\nbudget.session_calls.deny = 4");
    before_command(&machine, "git push");
    machine.answer(&["approve"]);
    for command in ["git push", "ls"] {
        assert_eq!([before_command(&machine, command), answer_to_command(&machine, command)], ["pass", "allow"]);
    }
    assert_eq!([before_command(&machine, "ls"), before_command(&machine, "ls")], ["pass", "deny"]);
    let verdicts: Vec<_> = machine.ledger(&[]).iter().filter_map(|entry| entry.get("verdict").cloned()).collect();
    assert_eq!(verdicts, ["ask", "allow", "allow", "allow", "deny"]);
    let answers: Vec<_> = machine.ledger(&[]).into_iter().filter(|entry| entry["kind"] == "prompt").collect();
    assert_eq!(
        answers.iter().map(|it| json!([it["status"], it["by"]])).collect::<Value>(),
        json!([["approved", "policy"]])
    );
}

#[test]
fn a_grant_that_is_first_spent_on_the_prompt_is_recorded_there() {
    let machine = Machine::new();
    before_command(&machine, "git push");
    let request = machine.answer(&["approve"]);
    assert_eq!(answer_to_command(&machine, "git push"), "allow");
    assert_eq!(machine.ledger(&["--verdict", "allow"])[0]["request"], request["id"]);
}
