//! A project's hook in linked worktrees and submodules, which real git makes.

use std::fs;
use std::process::Command;

use crate::doctor::run_in;
use crate::support::Machine;

pub(crate) fn git(machine: &Machine, folder: &str, words: &[&str]) -> String {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    git.args(["-c", "user.name=t", "-c", "user.email=", "-c", "protocol.file.allow=always"]);
    let output = git.args(words).current_dir(machine.root.join(folder)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// `hotfix` is a linked worktree of `project`.
pub(crate) fn with_worktree() -> Machine {
    let machine = Machine::new();
    git(&machine, "project", &["init"]);
    git(&machine, "project", &["commit", "--allow-empty", "-m", "Start"]);
    git(&machine, "project", &["worktree", "add", "../hotfix"]);
    machine
}

#[test]
fn install_warns_of_a_worktree_that_it_does_not_reach_and_doctor_fails_there() {
    for agent in ["codex", "cursor", "gemini", "copilot"] {
        let machine = with_worktree();
        let hotfix = machine.path("hotfix");
        machine.run(&["install", "claude", "--user"]).ok();
        let warnings = machine.run(&["install", agent, "--json"]).json()["warnings"].to_string();
        assert!(warnings.contains(&format!("the worktree {hotfix}")), "{warnings}");
        run_in(&machine, "hotfix", &["doctor"]).fails_with(&format!("is not loaded in {hotfix}"));

        assert!(!run_in(&machine, "hotfix", &["install", agent]).err.contains("the worktree"), "{agent}");
        assert!(!run_in(&machine, "hotfix", &["doctor"]).out.contains("is not loaded"), "{agent}");
    }
}

#[test]
fn a_worktree_that_is_gone_needs_no_hook() {
    let machine = with_worktree();
    fs::remove_dir_all(machine.path("hotfix")).unwrap();
    assert!(!machine.run(&["install", "cursor"]).err.contains("the worktree"));
}

#[test]
fn claude_codes_hook_reaches_every_worktree_from_the_main_one_alone() {
    let machine = with_worktree();
    assert!(run_in(&machine, "hotfix", &["install", "claude"]).err.contains("Install in the main checkout"));
    run_in(&machine, "hotfix", &["doctor"]).ok();
    run_in(&machine, "hotfix/src", &["doctor"]).fails_with("is not loaded in");
    machine.run(&["doctor"]).fails_with("is not loaded in");

    run_in(&machine, "hotfix", &["uninstall", "claude"]).ok();
    assert_eq!(machine.run(&["install", "claude"]).err, "");
    run_in(&machine, "hotfix/src", &["doctor"]).ok();
}

#[test]
fn codex_ignores_a_linked_worktrees_own_hook() {
    let machine = with_worktree();
    assert!(run_in(&machine, "hotfix", &["install", "codex"]).err.contains("reads the hook of the main checkout"));
    run_in(&machine, "hotfix", &["doctor"]).fails_with("is not loaded in");
}

#[test]
fn a_personal_file_is_kept_out_of_commits_in_every_kind_of_checkout() {
    let machine = with_worktree();
    git(&machine, "project", &["submodule", "add", &machine.path("project"), "library"]);
    git(&machine, "project", &["commit", "-m", "Add a submodule"]);
    git(&machine, "", &["init", "--template=", "plain"]);
    let list = machine.read("project/.git/info/exclude");
    let folders = ["project", "hotfix", "project/library", "plain"];
    for folder in folders {
        run_in(&machine, folder, &["install", "claude"]).ok();
    }
    // Each is looked at after those before it have taken their own lines out.
    for folder in folders {
        assert!(machine.root.join(folder).join(".claude/settings.local.json").exists());
        assert_eq!(git(&machine, folder, &["status", "--porcelain"]), "", "{folder}");
        run_in(&machine, folder, &["uninstall", "claude"]).ok();
    }
    assert_eq!(machine.read("project/.git/info/exclude"), list);
    assert!(!machine.root.join("plain/.git/info").exists());
}

#[test]
fn a_run_in_a_worktrees_subfolder_puts_the_hook_where_claude_code_looks() {
    let machine = with_worktree();
    let script = "git status --porcelain >&2 && cat .claude/settings.local.json";
    let ran = run_in(&machine, "hotfix/app[1]", &["run", "--agent", "claude", "--", "sh", "-c", script]);
    assert!(ran.out.contains("--entry run") && !ran.err.contains("??"), "{ran:?}");
    assert!(!machine.root.join("hotfix/app[1]/.claude").exists());
}
