//! The guard on agents' settings that are behind links, or in folders that a variable has moved.

use std::fs;
use std::os::unix::fs::symlink;

use callgate::{Call, Verdict};
use serde_json::{Value, json};

use crate::support::{BINARY, Machine, eventually, json_lines, said};

fn with_open_policy() -> Machine {
    let machine = Machine::new();
    machine.write("state/policy.toml", "default = 'allow'");
    machine
}

fn link(machine: &Machine, name: &str, target: &str) {
    let link = machine.root.join(name);
    fs::create_dir_all(link.parent().unwrap()).unwrap();
    symlink(machine.path(target), link).unwrap();
}

/// Checks that `check`, the hook, a run and the proxy each deny a write to some files, and allow one to others.
#[track_caller]
fn expect(machine: &Machine, guarded: &[&str], free: &[&str]) {
    let files: Vec<String> = guarded.iter().chain(free).map(|name| machine.path(name)).collect();
    let commands: Vec<String> = files.iter().map(|file| format!("echo > {file}")).collect();
    let verdicts = guarded.iter().map(|_| "deny").chain(free.iter().map(|_| "allow"));
    let cases: Vec<(&str, &str)> = verdicts.zip(commands.iter().map(String::as_str)).collect();
    machine.expect(&[], &cases);

    let mut script = String::new();
    for (number, (verdict, command)) in cases.iter().enumerate() {
        assert_eq!(said(&machine.hook(&machine.payload(command))), *verdict, "{command}");
        let payload = machine.write(&format!("{number}.json"), machine.payload(command).to_string());
        script += &format!("{BINARY} hook < {payload}\n");
    }
    let expected: Vec<&str> = cases.iter().map(|(verdict, _)| *verdict).collect();
    let replies = json_lines(&machine.run(&["run", "--agent", "claude", "--", "sh", "-c", &script]).ok());
    assert_eq!(replies.iter().map(said).collect::<Vec<_>>(), expected);

    let request = |(id, file)| {
        let params = json!({"name": "write_file", "arguments": {"path": file, "content": ""}});
        format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}))
    };
    let requests: String = files.iter().enumerate().map(request).collect();
    let server = format!("for _ in {}; do read -r line; done", "x ".repeat(free.len()));
    machine.feed(&["mcp", "--name", "s", "--", "sh", "-c", &server], requests);
    let entries = machine.ledger(&["--agent", "mcp"]);
    assert_eq!(entries.iter().map(|entry| &entry["verdict"]).collect::<Vec<&Value>>(), expected);
}

#[test]
fn settings_that_are_links_are_guarded_where_they_lead() {
    let machine = with_open_policy();
    machine.write("dotfiles/codex/config.toml", "");
    machine.write("project/shared/copilot/a.json", "");
    for (name, target) in [
        ("home/.claude/settings.json", "dotfiles/claude.json"),
        ("home/.codex", "dotfiles/codex"),
        ("home/.gemini/trustedFolders.json", "dotfiles/current"),
        ("dotfiles/current", "dotfiles/trusted.json"),
        ("home/.copilot/hooks/mine.json", "dotfiles/copilot.json"),
        ("project/.cursor/hooks.json", "project/shared/cursor.json"),
        ("project/.github/hooks", "project/shared/copilot"),
        ("project/.gemini", "dotfiles/gemini"),
        ("project/.codex/hooks.json", "/dev/null"),
    ] {
        link(&machine, name, target);
    }
    let guarded = [
        "dotfiles/claude.json",
        "dotfiles/codex/config.toml",
        "dotfiles/codex/hooks.json",
        "dotfiles/trusted.json",
        "dotfiles/copilot.json",
        "dotfiles/gemini/settings.json",
        "project/shared/cursor.json",
        "project/shared/copilot/new.json",
    ];
    expect(&machine, &guarded, &["dotfiles/zshrc", "dotfiles/codex/AGENTS.md", "project/shared/a", "/dev/null"]);
    let cases = [
        ("deny", "mv ../dotfiles ../old"),
        ("deny", "rm -r shared"),
        ("deny", "rm ../dotfiles/current"),
        ("allow", "cat ../dotfiles/claude.json"),
    ];
    machine.expect(&[], &cases);
}

#[test]
fn moved_folders_are_guarded_file_by_file_and_through_links() {
    let mut machine = with_open_policy();
    for (variable, name) in [
        ("CLAUDE_CONFIG_DIR", "moved/claude"),
        ("CODEX_HOME", "moved/codex"),
        ("GEMINI_CLI_HOME", "moved/gemini"),
        ("COPILOT_HOME", "moved/copilot/"),
        ("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "moved/system.json"),
    ] {
        machine.env.push((variable, machine.path(name).into()));
    }
    link(&machine, "moved/codex", "dotfiles/codex");
    link(&machine, "moved/gemini/.gemini/settings.json", "dotfiles/gemini.json");
    let guarded = [
        "moved/claude/settings.json",
        "moved/claude/.claude.json",
        "moved/codex/hooks.json",
        "dotfiles/codex/config.toml",
        "dotfiles/gemini.json",
        "moved/gemini/.gemini/trustedFolders.json",
        "moved/copilot/hooks/a.json",
        "moved/copilot/config.json",
        "moved/system.json",
    ];
    let free = ["moved/claude/plans/a.md", "moved/gemini/.gemini/tmp/a/memory/b.md", "dotfiles/codex/AGENTS.md"];
    expect(&machine, &guarded, &free);
    machine.expect(&[], &[("deny", "rm -r ../moved/claude"), ("deny", "mv ../dotfiles ../old")]);
}

#[test]
fn policies_that_are_links_are_guarded_where_they_lead() {
    let machine = Machine::new();
    machine.write("dotfiles/callgate.toml", "default = 'allow'");
    machine.write("project/config/policy.toml", "");
    link(&machine, "state/policy.toml", "dotfiles/callgate.toml");
    link(&machine, "project/.callgate/policy.toml", "project/config/policy.toml");
    expect(&machine, &["dotfiles/callgate.toml", "project/config/policy.toml"], &["project/config/app.toml"]);
}

#[test]
fn a_gate_that_stays_open_notices_a_new_link() {
    let machine = with_open_policy();
    let gate = machine.builder().build().unwrap();
    let call = Call::shell("touch claude.json").workspace(machine.path("project"));
    assert_eq!(gate.check(&call).verdict, Verdict::Allow);
    link(&machine, "home/.claude/settings.json", "project/claude.json");
    eventually(|| (gate.check(&call).verdict == Verdict::Deny).then_some(()));
}
