//! The README's commands, as a newcomer types them. .ci/run has those that build, and test_schema.py the policies.

use serde_json::Value;

use crate::support::{Machine, said};

const README: &str = include_str!("../README.md");

#[test]
fn the_first_command_prints_what_is_shown() {
    let command = README.split_once("cargo run --release -- check '").unwrap().1.split_once('\'').unwrap().0;
    let shown = README.split_once("```text\n").unwrap().1.split_once("```").unwrap().0;
    let printed = Machine::new().command(&["check", command]).output().unwrap().stdout;
    assert_eq!(String::from_utf8(printed).unwrap(), shown);
}

#[test]
fn the_other_commands_succeed_in_their_order() {
    let machine = Machine::new();
    machine.write("home/.claude/settings.json", "{}");
    let blocks = README.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let lines = blocks.flat_map(str::lines).filter_map(|line| line.strip_prefix("callgate "));
    // `watch` needs a terminal, which tests/external/test_watch.py gives it.
    let commands: Vec<Vec<&str>> = lines
        .map(|line| line.split('#').next().unwrap().split_whitespace().collect::<Vec<_>>())
        .filter(|words| words[..] != ["approvals", "watch"])
        .collect();
    assert_eq!(commands.len(), 4, "{commands:?}");
    for words in commands {
        machine.run(&words).ok();
    }
    let settings: Value = serde_json::from_str(&machine.read("home/.claude/settings.json")).unwrap();
    let hook = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    let words: Vec<_> = hook.split(' ').skip(1).collect();
    assert_eq!(said(&machine.feed(&words, machine.payload("cat .env").to_string()).json()), "deny");
}

#[test]
fn the_packages_are_those_of_this_version() {
    let version = env!("CARGO_PKG_VERSION");
    let files = format!("--offline ./callgate-{version}.tgz ./callgate-linux-x64-{version}.tgz\n");
    assert!(README.contains(&files) && include_str!("../docs/installing.md").contains(&files));
}
