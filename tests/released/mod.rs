//! What the first release promised. These tests passed against it, and must pass for ever.
//!
//! A failure here means that a user's program, module or script would break. Mend the product, and leave the test.

#![allow(clippy::panic, reason = "tests stop at any failure")]

mod api;
mod command_line;
mod components;
mod contract;
mod header;
mod ledger;

use std::fs;
use std::path::PathBuf;

use callgate::{Call, Gate};

use crate::support::{Machine, case_file};

/// The tests' own policy, so that the presets are free to change.
const POLICY: &str = r#"default = "pass"

[[rule]]
id = "look"
verdict = "allow"
run = "ls"
reason = "Looking is fine."

[[rule]]
id = "push"
verdict = "ask"
run = "git push"
reason = "Others will see this."

[[rule]]
id = "reboot"
verdict = "deny"
run = "reboot"
reason = "Leave the machine up."

[[rule]]
id = "make"
verdict = "deny"
run = "make"
observe = true
reason = "Builds are watched."

[[rule]]
id = "private"
verdict = "deny"
read = "private.txt"
reason = "That file is private."

[[rule]]
id = "post"
verdict = "deny"
mcp = "slack/post"
reason = "Do not post."
"#;

/// A command that the released rule module denies. The key is in two parts, so that no scanner takes it for a real one.
const LEAK: &str = concat!("echo AKIA", "QWERTYUIOP234567 > key");
const LEAK_REASON: &str = "This would write an AWS access key to a file. Read it from the environment instead.";

fn repository_file(name: &str) -> PathBuf {
    case_file(&format!("../../{name}"))
}

fn fixture_path(name: &str) -> PathBuf {
    repository_file(&format!("tests/fixtures/release-1/{name}"))
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(fixture_path(name)).unwrap()
}

fn fixture_text(name: &str) -> String {
    fs::read_to_string(fixture_path(name)).unwrap()
}

/// A gate with [`POLICY`], which its explanations call `own`.
fn gate(machine: &Machine) -> Gate {
    machine.builder().policy_text("own", POLICY).build().unwrap()
}

fn shell(command: &str) -> Call {
    Call::shell(command).workspace("/srv/app").session("s1").agent("mine")
}
