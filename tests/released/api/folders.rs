//! The folders that a gate finds through its process's environment.
//!
//! Each test runs itself again in a process of its own, so that it neither reads nor changes the real environment.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use callgate::{Call, Gate, Verdict};
use serde_json::json;

use crate::released::{POLICY, shell};
use crate::support::Machine;

/// Set only in the second run, to the root of the first run's machine.
const ROOT: &str = "RELEASED_TEST_ROOT";

fn root_in_second_run() -> Option<PathBuf> {
    env::var_os(ROOT).map(PathBuf::from)
}

/// Runs a test of this file with no variables but `HOME` and these, each of which names a folder of the machine.
fn run_again(test: &str, machine: &Machine, folders: &[(&str, &str)]) {
    let (_crate_name, module) = module_path!().split_once("::").unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", &format!("{module}::{test}")]);
    command.env_clear().env(ROOT, &machine.root).env("HOME", machine.path("home"));
    for (variable, folder) in folders {
        command.env(variable, machine.path(folder));
    }
    let output = command.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains(" 1 passed"), "{report}");
}

/// Moves the machine's state, so that the engine need not be compiled again.
fn move_state(machine: &Machine, folder: &str) {
    let target = machine.root.join(folder);
    fs::create_dir_all(target.parent().unwrap()).unwrap();
    fs::rename(machine.path("state"), target).unwrap();
}

#[test]
fn user_folder_without_home_holds_the_policy_and_the_state() {
    if let Some(root) = root_in_second_run() {
        let gate = Gate::builder().user_folder(root.join("ada")).build().unwrap();
        assert_eq!(gate.decide(&shell("ls")).rule, "look");
        return;
    }
    let machine = Machine::new();
    move_state(&machine, "ada/.local/state/callgate");
    machine.write("ada/.config/callgate/policy.toml", POLICY);
    run_again("user_folder_without_home_holds_the_policy_and_the_state", &machine, &[]);
    assert_eq!(machine.read("ada/.local/state/callgate/ledger/ledger.jsonl").lines().count(), 1);
    assert_eq!(fs::read_dir(machine.path("home")).unwrap().count(), 0, "the process's own home is left alone");
}

#[test]
fn the_xdg_variables_move_the_policy_and_the_state() {
    if let Some(root) = root_in_second_run() {
        let gate = Gate::builder().user_folder(root.join("ada")).build().unwrap();
        assert_eq!(gate.decide(&shell("ls")).rule, "look");
        return;
    }
    let machine = Machine::new();
    move_state(&machine, "kept/callgate");
    machine.write("config/callgate/policy.toml", POLICY);
    let folders = [("XDG_CONFIG_HOME", "config"), ("XDG_STATE_HOME", "kept")];
    run_again("the_xdg_variables_move_the_policy_and_the_state", &machine, &folders);
    assert_eq!(machine.read("kept/callgate/ledger/ledger.jsonl").lines().count(), 1);
}

#[test]
fn hook_files_are_guarded_in_a_moved_folder() {
    if let Some(root) = root_in_second_run() {
        return check_the_guard(&root);
    }
    let folders =
        [("CALLGATE_HOME", "state"), ("CLAUDE_CONFIG_DIR", "one"), ("CODEX_HOME", "two"), ("COPILOT_HOME", "three")];
    run_again("hook_files_are_guarded_in_a_moved_folder", &Machine::new(), &folders);
}

fn check_the_guard(root: &Path) {
    let gate = Gate::builder().policy_text("open", "default = 'allow'").build().unwrap();
    let write = |file: &str| {
        let call = Call::new("Write", json!({"file_path": root.join(file), "content": "{}"}));
        gate.check(&call.workspace(root.join("project"))).verdict
    };
    for file in [
        "one/settings.json",
        "two/hooks.json",
        "two/config.toml",
        "three/hooks/callgate.json",
        "three/settings.json",
        "three/config.json",
    ] {
        assert_eq!(write(file), Verdict::Deny, "{file}");
    }
    for file in ["one/notes.txt", "two/notes.txt", "three/notes.txt", "unmoved/settings.json"] {
        assert_eq!(write(file), Verdict::Allow, "{file}");
    }
}
