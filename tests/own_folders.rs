//! The places outside the workspace where an agent works by itself: its notes, and folders that its user added.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{Machine, said};

/// What a hook says to a write, from a session in `~/project`.
fn write_to(machine: &Machine, file: &str) -> String {
    let input = json!({"file_path": machine.path(file), "content": "x"});
    let cwd = machine.path("home/project");
    let payload = json!({"cwd": cwd, "hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": input});
    said(&machine.hook(&payload)).into()
}

fn developer() -> Machine {
    let machine = Machine::new();
    machine.write("home/project/.git/HEAD", "ref: refs/heads/main\n");
    machine
}

#[test]
fn each_agents_added_folders_get_a_pass_and_keep_their_denies() {
    let machine = developer();
    let claudes = json!({"permissions": {"additionalDirectories": ["../lib", "../linked/", 7]}});
    machine.write("home/project/.claude/settings.local.json", format!("\u{feff}{claudes:#}").replace('\n', "\r\n"));
    machine
        .write("home/.gemini/settings.json", "// Mine\n{\"context\": {\"includeDirectories\": [\"~/.config/nvim\"]}}");
    machine.write(
        "home/.codex/config.toml",
        format!("sandbox_workspace_write.writable_roots = [{:?}]", machine.path("home/data")),
    );
    machine.write("home/real/a", "");
    symlink("real", machine.path("home/linked")).unwrap();
    for file in ["lib/a.go", "linked/a", "real/a", ".config/nvim/init.lua", "data/a"] {
        assert_eq!(write_to(&machine, &format!("home/{file}")), "pass", "{file}");
    }
    assert_eq!(write_to(&machine, "home/library/a.go"), "ask");
    assert_eq!(write_to(&machine, "home/lib/.env"), "deny");

    fs::remove_file(machine.path("home/project/.claude/settings.local.json")).unwrap();
    assert_eq!(write_to(&machine, "home/lib/a.go"), "ask");
    let replayed = machine.run(&["policy", "replay", "balanced", "--json"]).json();
    assert_eq!(replayed["changes"], json!([]), "a replay hears of the folders as they were");
}

#[test]
fn a_project_cannot_add_the_home_folder_or_its_settings() {
    let machine = developer();
    symlink("../.config", machine.path("home/project/way")).unwrap();
    let folders = ["/", "~", "..", "../..", "~/.config", "way", "../a\n/"];
    machine.write(
        "home/project/.claude/settings.json",
        json!({"permissions": {"additionalDirectories": folders}}).to_string(),
    );
    for file in ["home/.bashrc", "home/notes", "home/.config/fish/config.fish"] {
        assert_eq!(write_to(&machine, file), "ask", "{file}");
    }
}

#[test]
fn notes_get_a_pass_in_a_folder_that_is_linked_or_moved() {
    let mut machine = developer();
    machine.write("home/dotfiles/claude/plans/old.md", "");
    symlink("dotfiles/claude", machine.path("home/.claude")).unwrap();
    symlink("../../../.bashrc", machine.path("home/dotfiles/claude/plans/link.md")).unwrap();
    assert_eq!(write_to(&machine, "home/.claude/plans/a.md"), "pass");
    assert_eq!(write_to(&machine, "home/.claude/plans/link.md"), "ask");
    assert_eq!(write_to(&machine, "home/work/plans/a.md"), "ask");

    machine.env.push(("CLAUDE_CONFIG_DIR", machine.path("home/work").into()));
    assert_eq!(write_to(&machine, "home/work/plans/a.md"), "pass");
    assert_eq!(write_to(&machine, "home/work/projects/shop/memory/MEMORY.md"), "pass");
    assert_eq!(write_to(&machine, "home/work/projects/shop/session.jsonl"), "ask");
}

#[test]
fn a_path_that_leads_into_the_workspace_is_not_outside_it() {
    let machine = developer();
    symlink(".", machine.path("home/way")).unwrap();
    symlink("../notes", machine.path("home/project/out")).unwrap();
    assert_eq!(write_to(&machine, "home/way/project/a.py"), "allow");
    assert_eq!(write_to(&machine, "home/way/project/.env"), "deny");
    assert_eq!(write_to(&machine, "home/way/project/out"), "ask");
    assert_eq!(write_to(&machine, "home/way/notes"), "ask");
}
