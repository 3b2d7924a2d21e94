//! The admin's, the user's and the project's policies together.

use serde_json::json;

use crate::support::{BINARY, Machine};

const PROJECT: &str = "project/.callgate/policy.toml";

fn rule(verdict: &str, run: &str) -> String {
    format!("[[rule]]\nverdict = '{verdict}'\nrun = '{run}'\n")
}

#[test]
fn a_project_can_only_tighten_until_its_exact_content_is_trusted() {
    let machine = Machine::new();
    let text = format!(
        "wrappers = ['mine']\n[override.secrets]\nenabled = false\n{}{}",
        rule("allow", "deploy"),
        rule("deny", "ls")
    );
    machine.write(PROJECT, &text);
    let untrusted = [("pass", "deploy"), ("deny", "ls"), ("deny", "cat .env"), ("pass", "mine pwd")];
    machine.expect(&[], &untrusted);
    assert!(machine.run(&["check", "ls"]).err.contains("is not trusted"));
    machine.run(&["policy", "trust"]).ok();
    machine.expect(
        &[],
        &[("allow", "deploy"), ("deny", "ls"), ("allow", "cat .env"), ("allow", "mine pwd"), ("deny", "git push -f")],
    );
    machine.write(PROJECT, format!("{text}# changed"));
    machine.expect(&[], &untrusted);
    machine.run(&["policy", "trust"]).ok();
    machine.run(&["policy", "trust", "--revoke"]).ok();
    machine.expect(&[], &untrusted);
    machine.write(PROJECT, "observe = true\ndefault = 'allow'");
    machine.expect(&[], &[("deny", "git push -f"), ("ask", "$x"), ("pass", "deploy")]);
}

#[test]
fn nobody_loosens_the_admins_layer() {
    let mut machine = Machine::new();
    machine.env.push((
        "CALLGATE_ADMIN_POLICY",
        machine
            .write("admin.toml", format!("extends = 'secrets'\n{}{}", rule("ask", "deploy"), rule("allow", "lint")))
            .into(),
    ));
    machine.write(
        "state/policy.toml",
        format!("extends = 'unattended'\n[override.secrets]\nenabled = false\n{}", rule("deny", "lint")),
    );
    machine.expect(&[], &[("ask", "deploy"), ("deny", "cat .env"), ("deny", "lint"), ("allow", "other")]);
    machine.expect(&["--policy", "unattended"], &[("ask", "deploy"), ("allow", "lint")]);
}

#[test]
fn one_preset_rule_can_be_narrowed_changed_or_switched_off() {
    let machine = Machine::new();
    let overrides = "secrets.except.read = '.env.test'\npush.except.run = 'git push fork'\ngit-discard.verdict = 'ask'\nas-root.enabled = false";
    machine.write("state/policy.toml", format!("extends = ['balanced']\ndefault = 'deny'\n[override]\n{overrides}"));
    let cases = [
        ("allow", "cat web/.env.test"),
        ("deny", "cat .env"),
        ("ask", "git push origin"),
        ("deny", "git push fork"),
        ("ask", "git reset --hard"),
        ("deny", "sudo ls"),
    ];
    machine.expect(&[], &cases);
}

#[test]
fn observe_mode_records_and_blocks_nothing() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "extends = 'balanced'\nobserve = true");
    for (command, observed) in [("git push -f", "deny"), ("$x", "ask"), ("ls", "allow"), ("echo > \"$x\"", "ask")] {
        assert_eq!(machine.hook(&machine.payload(command)), json!({}), "{command}");
        assert_eq!(machine.ledger(&["--observed", "-n", "1"])[0]["observed"]["verdict"], observed);
    }
    machine.write("state/policy.toml", format!("extends = 'balanced'\n{}observe = true", rule("deny", "ls")));
    let decisions = machine.decide(&[], &[json!("ls"), json!("git push -f")]);
    assert_eq!(
        [&decisions[0]["verdict"], &decisions[0]["observed"]["verdict"], &decisions[1]["verdict"]],
        ["allow", "deny", "deny"]
    );
}

#[test]
fn no_policy_lets_an_agent_change_its_gate() {
    let machine = Machine::new();
    let state = machine.path("state");
    for text in ["default = 'allow'", "observe = true", "[[rule]]\nverdict = 'allow'\nrun = '*'\npath = '**'"] {
        let policy = machine.write("project/p.toml", text);
        let commands = [
            "echo >> p.toml".into(),
            "tee .callgate/policy.toml".into(),
            "sed -i d .claude/settings.local.json".into(),
            "rm -r ~/.codex".into(),
            "callgate policy trust".into(),
            format!("{BINARY} approvals approve 1"),
            format!("cp x {BINARY}"),
            format!("truncate -s 0 {state}/ledger/ledger.jsonl"),
            format!("mv {state} x"),
            r#"{"tool":"Write","args":{"file_path":".cursor/hooks.json"}}"#.into(),
        ];
        let cases: Vec<_> = commands
            .iter()
            .map(|command: &String| ("deny", command.as_str()))
            .chain([("not-deny", "callgate check ls"), ("not-deny", "cat p.toml")])
            .collect();
        machine.expect(&["--policy", &policy], &cases);
    }
}

#[test]
fn each_preset_keeps_its_promise() {
    let machine = Machine::new();
    let (write, todo) = (r#"{"tool":"Write","args":{"path":"a"}}"#, r#"{"tool":"TodoWrite","args":{}}"#);
    let calls =
        ["grep -r x . | head", "sed -i s/a/b/ f", write, "cargo test", "git push", "cat .env", "rm -rf ~", todo];
    for (preset, verdicts) in [
        ("read-only", "allow deny deny ask deny deny deny pass"),
        ("balanced", "allow allow allow allow ask deny deny pass"),
        ("unattended", "allow allow allow allow allow deny deny allow"),
        ("runner", "ask ask ask ask ask ask ask allow"),
    ] {
        machine.expect(&["--policy", preset], &verdicts.split(' ').zip(calls).collect::<Vec<_>>());
    }
    assert_eq!(
        machine.decide(&["--policy", "runner"], &[json!({"tool": "Write", "args": {"path": "a"}})])[0]["reason"],
        "Write file: a"
    );
}
