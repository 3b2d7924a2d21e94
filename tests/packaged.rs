//! The program that a hook names when callgate comes from a package. `external/test_packages.py` has the real ones.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::{BINARY, Machine, Ran};

const IN_NPM: &str = "project/node_modules/@callgate/linux-x64/bin/callgate";
const COPY: &str = "state/bin/callgate";

/// `cp` writes it, since a file that this process has open for writing cannot be started by another of its threads.
fn unpack(machine: &Machine, name: &str) {
    fs::create_dir_all(machine.root.join(name).parent().unwrap()).unwrap();
    assert!(Command::new("cp").args([BINARY, &machine.path(name)]).status().unwrap().success());
}

/// Runs the program of that name, with its folder first on the `PATH`.
fn run(machine: &Machine, name: &str, args: &[&str]) -> Ran {
    let program = machine.root.join(name);
    let mut command = Command::new(&program);
    command.args(args).env_clear().envs(machine.env.iter().cloned()).current_dir(machine.path("project"));
    command.env("PATH", format!("{}:/usr/bin:/bin", program.parent().unwrap().display()));
    Ran::of(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
}

fn named_by(installed: &Value) -> &str {
    installed["command"].as_str().unwrap().split_once(" hook ").unwrap().0
}

#[test]
fn a_hook_names_a_copy_of_a_program_that_may_go_away() {
    for (name, mark) in [
        (IN_NPM, None),
        ("project/.venv/bin/callgate", Some("project/.venv/pyvenv.cfg")),
        ("home/conda/envs/a/bin/callgate", Some("home/conda/envs/a/conda-meta/history")),
        ("home/.cache/uv/archive-v0/a/callgate-0.1.0.data/scripts/callgate", None),
    ] {
        let machine = Machine::new();
        unpack(&machine, name);
        mark.map(|mark| machine.write(mark, ""));
        let planned = run(&machine, name, &["install", "gemini", "--dry-run", "--json"]).json();
        run(&machine, name, &["doctor"]).fails_with("no agent here has the hook");
        assert!(!machine.root.join("state/bin").exists(), "{name}");

        // This file is committed, and plain `callgate` would be the package's.
        let installed = run(&machine, name, &["install", "gemini", "--json"]).json();
        assert_eq!([named_by(&planned), named_by(&installed)], [machine.path(COPY).as_str(); 2]);
        assert_eq!(run(&machine, name, &["install", "gemini", "--json"]).json()["changed"], false);
        fs::remove_file(machine.path(name)).unwrap();
        assert!(machine.run(&["doctor"]).ok().contains("the hook denied a sample call"), "{name}");
    }
}

#[test]
fn the_link_of_a_tool_installer_is_kept_and_a_link_into_a_project_is_not() {
    let machine = Machine::new();
    let link = "home/.local/bin/callgate";
    unpack(&machine, "home/tool/bin/callgate");
    machine.write("home/tool/pyvenv.cfg", "");
    fs::create_dir_all(machine.path("home/.local/bin")).unwrap();
    symlink(machine.path("home/tool/bin/callgate"), machine.path(link)).unwrap();
    let named = |agent| named_by(&run(&machine, link, &["install", agent, "--dry-run", "--json"]).json()).to_owned();
    assert_eq!([named("claude"), named("gemini")], [machine.path(COPY), machine.path(COPY)]);
    machine.write("home/tool/uv-receipt.toml", "");
    assert_eq!([named("claude"), named("gemini")], [machine.path(link), "callgate".into()]);
}

#[test]
fn only_installing_replaces_the_copy_and_doctor_says_when_that_is_due() {
    let machine = Machine::new();
    unpack(&machine, IN_NPM);
    run(&machine, IN_NPM, &["install", "claude"]).ok();
    machine.expect(&[], &[("deny", &format!("cp /bin/sh {}", machine.path(COPY)))]);

    fs::remove_file(machine.path(COPY)).unwrap();
    run(&machine, IN_NPM, &["doctor"]).fails_with("cannot be run");
    let older = machine.write(COPY, "an older build");
    let before = Path::new(&older).metadata().unwrap().ino();
    run(&machine, IN_NPM, &["doctor"]).fails_with("another version or build than this one");
    let during = run(&machine, IN_NPM, &["run", "--agent", "cursor", "--", "cat", ".cursor/hooks.json"]).ok();
    assert!(during.contains(&machine.path("state/runs/bin/callgate hook")), "{during}");
    assert_eq!(machine.read(COPY), "an older build");

    assert_eq!(run(&machine, IN_NPM, &["install", "claude", "--json"]).json()["changed"], true);
    assert_ne!(Path::new(&older).metadata().unwrap().ino(), before);
    assert!(!run(&machine, IN_NPM, &["doctor"]).ok().contains("a hook runs"));
}

#[test]
fn a_hook_that_runs_from_the_projects_packages_is_a_problem() {
    let machine = Machine::new();
    unpack(&machine, IN_NPM);
    machine.run(&["install", "claude"]).ok();
    let file = "project/.claude/settings.local.json";
    machine.write(file, machine.read(file).replace(BINARY, &machine.path(IN_NPM)));
    run(&machine, IN_NPM, &["doctor"]).fails_with("which an agent can replace");
    let planned = run(&machine, IN_NPM, &["install", "claude", "--admin", "--dry-run"]);
    assert!(planned.err.contains("a package manager may remove"), "{planned:?}");
}
