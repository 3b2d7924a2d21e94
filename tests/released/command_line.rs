//! Every released command, flag and value is still accepted.

use super::fixture_text;
use crate::support::{Machine, Ran};

/// Has the words parsed. `--help` comes last, so a fault before it is reported, and nothing is run.
fn parse(machine: &Machine, words: &str) -> Ran {
    let mut args: Vec<_> = words.split_whitespace().collect();
    args.push("--help");
    machine.run(&args)
}

#[test]
fn every_released_command_flag_and_value_is_accepted() {
    let machine = Machine::new();
    let list = fixture_text("command-line.txt");
    let mut refused = Vec::new();
    for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let ran = parse(&machine, line.strip_prefix("callgate").unwrap());
        if ran.code != 0 {
            refused.push(format!("{line}\n{}", ran.err));
        }
    }
    assert!(refused.is_empty(), "{}", refused.join("\n"));
}

#[test]
fn asking_for_help_hides_no_fault() {
    let machine = Machine::new();
    for words in [
        "no-such-command",
        "ledger no-such-command",
        "approvals no-such-command",
        "check --no-such-flag",
        "check --exit-code=value",
        "check --cwd",
        "ledger show --verdict=no-such-value",
        "install no-such-agent",
        "hook --entry=no-such-value",
    ] {
        assert_ne!(parse(&machine, words).code, 0, "{words}");
    }
}

/// The parser takes any name for a preset, so these are really run.
#[test]
fn every_released_preset_is_found() {
    let machine = Machine::new();
    for preset in ["balanced", "read-only", "unattended", "runner", "secrets", "destructive", "looking"] {
        machine.run(&["check", "--policy", preset, "ls"]).ok();
    }
}
