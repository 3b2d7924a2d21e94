//! `callgate check`, and the labelled commands.

use std::fs;

use serde_json::json;

use crate::support::{Machine, case_file, cases, json_lines};

fn expect_file(policy: &str, name: &str) {
    let text = fs::read_to_string(case_file(name)).unwrap().replace('⏎', "\0");
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<(&str, String)> = lines.map(|line| (line[..10].trim(), line[10..].replace('\0', "\n"))).collect();
    let cases: Vec<(&str, &str)> = lines.iter().map(|(verdict, command)| (*verdict, command.as_str())).collect();
    // On macOS, `/home` is a link.
    let workspace = fs::canonicalize("/home").unwrap_or_else(|_| "/home".into()).join("dev/project");
    Machine::of_cases().expect(&["--policy", policy, "--workspace", workspace.to_str().unwrap()], &cases);
}

#[test]
fn commands_get_their_labels_under_the_reference_policy() {
    let policy = case_file("reference.toml");
    let shell = cases("shell.jsonl");
    let shell: Vec<_> =
        shell.iter().map(|case| (case["expect"].as_str().unwrap(), case["command"].as_str().unwrap())).collect();
    Machine::of_cases().expect(&["--policy", policy.to_str().unwrap(), "--workspace", "/home/dev/project"], &shell);
    expect_file(policy.to_str().unwrap(), "reference.txt");
}

#[test]
fn commands_get_their_labels_under_balanced() {
    expect_file("balanced", "balanced.txt");
}

#[test]
fn an_explanation_names_each_action_with_its_rule_and_line() {
    let machine = Machine::new();
    machine.write(
        "project/p.toml",
        "default = 'ask'\n\n[[rule]]\nid = 'look'\nverdict = 'allow'\nrun = 'cat'\nread = '/w/**'\n",
    );
    let text = machine.run(&["check", "--policy", "p.toml", "--workspace", "/w", "cat a > /b"]).ok();
    let expected = "ask: No rule covers this: write /b.\n\n  ask    write /b   default (p.toml:1)\n  allow  run cat a  look (p.toml:3)\n  allow  read /w/a  look (p.toml:3)\n";
    assert_eq!(text, expected);
    assert!(machine.ledger(&[]).is_empty());
}

#[test]
fn the_exit_code_tells_the_verdict_only_on_request() {
    let machine = Machine::new();
    for (command, code) in [("ls", 0), ("python3 x.py", 0), ("git push", 3), ("git push -f", 4)] {
        assert_eq!(machine.run(&["check", command]).code, 0);
        assert_eq!(machine.run(&["check", "--exit-code", command]).code, code, "{command}");
    }
}

#[test]
fn a_command_cannot_steer_the_terminal() {
    let text = Machine::new().run(&["check", "foo \x1b[2J\r\u{202e}x"]).ok();
    assert!(!text.contains(['\x1b', '\r', '\u{202e}']) && text.contains("\\u{1b}"), "{text:?}");
}

#[test]
fn a_bad_line_gets_a_deny_and_the_rest_go_on() {
    let input = b"\xef\xbb\xbf{\"command\":\"ls\",\"x\":1}\r\n\r\n[]\n{\"command\":3}\n{}\n\xff\n{\"tool\":\"Read\",\"args\":7}\n{\"command\":\"ls\"}\n{\"command\":\"l";
    let decisions = json_lines(&Machine::new().feed(&["check", "--json", "--calls", "-"], input).ok());
    let verdicts: Vec<_> = decisions.iter().map(|decision| decision["verdict"].clone()).collect();
    assert_eq!(json!(verdicts), json!(["allow", "deny", "deny", "deny", "deny", "deny", "allow", "deny"]));
    assert!(decisions[7]["reason"].as_str().unwrap().contains("cut short"));
}

#[test]
fn one_path_rule_binds_every_agents_tools() {
    let patch = |header: &str| format!("*** Begin Patch\n{header}\n*** End Patch");
    let calls = [
        json!({"tool": "Read", "args": {"file_path": ".env"}}),
        json!({"tool": "read_file", "args": {"file_path": "src/../.env"}}),
        json!({"tool": "view", "args": {"path": "~/.ssh/id"}}),
        json!({"tool": "Write", "args": {"file_path": ".env", "content": ""}}),
        json!({"tool": "NotebookEdit", "args": {"notebook_path": ".env"}}),
        json!({"tool": "Delete", "args": {"file_path": ".env"}}),
        json!({"tool": "Grep", "args": {"pattern": "x", "glob": ".env"}}),
        json!({"tool": "grep", "args": {"pattern": "x", "paths": ["src", ".env"]}}),
        json!({"tool": "apply_patch", "args": {"command": patch("*** Add File: a\n*** Delete File: .env")}}),
        json!({"tool": "apply_patch", "args": patch("*** Update File: a\n*** Move to: .env")}),
        json!({"tool": "run_shell_command", "args": {"command": "cat id", "dir_path": "~/.ssh"}}),
        json!({"tool": "Monitor", "args": {"command": "tail -f .env"}}),
        json!({"tool": "read_text_file", "server": "fs", "args": {"path": ".env"}}),
    ];
    for (call, decision) in calls.iter().zip(Machine::new().decide(&[], &calls)) {
        assert!(
            decision["verdict"] == "deny" && decision["rule"].as_str().unwrap().starts_with("secrets"),
            "{call}: {decision}"
        );
    }
}
