//! What a person is told of the files that a call would replace.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::Machine;

fn with_files() -> Machine {
    let machine = Machine::new();
    machine.write("state/policy.toml", "default = 'ask'\napprovals.mode = 'queue'");
    machine.write("project/large", "line\n".repeat(300_000));
    machine.write("project/latin", b"caf\xe9\n");
    machine.write("project/src/small", "old\n");
    machine
}

fn preview(machine: &Machine, tool: &str, args: Value) -> String {
    let mut payload = machine.payload("");
    payload["tool_name"] = tool.into();
    payload["tool_input"] = args;
    machine.hook(&payload);
    machine.answer(&["skip"])["preview"].as_str().unwrap().replace(&machine.path("project/"), "")
}

#[test]
fn a_file_that_cannot_be_shown_is_said_to_be_replaced() {
    let machine = with_files();
    symlink("loop", machine.path("project/loop")).unwrap();
    for (file, warning) in [
        ("large", "This replaces large (1500000 bytes), whose content is not shown: it is larger than 1 MiB.\n\n"),
        ("latin", "This replaces latin (5 bytes), whose content is not shown: it is not UTF-8.\n\n"),
        ("src", "This replaces or writes into src, which exists and is not a regular file.\n\n"),
        ("new", ""),
    ] {
        let expected = format!("{warning}--- {file}\n+++ {file}\n@@ -0,0 +1 @@\n+new\n");
        assert_eq!(preview(&machine, "Write", json!({"file_path": file, "content": "new\n"})), expected);
    }
    let unreadable = preview(&machine, "Write", json!({"file_path": "loop", "content": ""}));
    assert!(unreadable.starts_with("This replaces loop if that exists. It cannot be looked at: "), "{unreadable}");
}

#[test]
fn every_tool_that_writes_a_whole_file_shows_what_it_removes() {
    let machine = with_files();
    type Arguments = fn(&str) -> Value;
    let calls: [(&str, Arguments); 4] = [
        ("Write", |file| json!({"file_path": file, "content": ""})),
        ("create", |file| json!({"path": file, "file_text": "new"})),
        ("str_replace_editor", |file| json!({"command": "create", "path": file, "file_text": "new"})),
        ("mcp__files__write_file", |file| json!({"path": file, "content": "new"})),
    ];
    for (tool, args) in calls {
        let small = preview(&machine, tool, args("src/small"));
        assert!(small.starts_with("--- src/small") && small.contains("\n-old\n"), "{tool}: {small}");
        assert!(preview(&machine, tool, args("latin")).starts_with("This replaces latin (5 bytes)"), "{tool}");
    }
    let edit = preview(&machine, "Edit", json!({"file_path": "large", "old_string": "line", "new_string": "a"}));
    assert!(edit.starts_with("--- large"), "{edit}");
}

#[test]
fn a_patch_names_each_file_that_it_adds_over_another() {
    let machine = with_files();
    let patch = "*** Begin Patch\n*** Add File: new\n+a\n*** Add File: ./latin\n+a\n\
        *** Update File: src/small\n*** Move to: large\n@@\n-old\n+a\n*** End Patch";
    let warnings = "This replaces large (1500000 bytes), whose content is not shown.\n\
        This replaces latin (5 bytes), whose content is not shown.\n\n";
    assert_eq!(preview(&machine, "apply_patch", json!({"command": patch})), format!("{warnings}{patch}"));
    let command = "cd src && apply_patch <<'E'\n*** Begin Patch\n*** Add File: small\n+a\n*** End Patch\nE";
    assert!(preview(&machine, "Bash", json!({"command": command})).starts_with("This replaces src/small (4 bytes)"));
}
