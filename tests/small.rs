//! The library with `default-features = false`. It runs only when it is named, as `.ci/try-small` does.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

use std::fs;
use std::path::Path;
use std::process::Command;

use callgate::{Answer, Call, Cause, ErrorKind, Extent, Gate, Verdict};
use serde_json::json;

fn shell(command: &str) -> Call {
    Call::shell(command).workspace("/srv/app").session("s1")
}

fn open(home: &Path) -> Result<Gate, callgate::Error> {
    Gate::builder().home(home).user_folder("/home/dev").build()
}

#[test]
fn a_build_with_no_client_fails_closed_on_a_connected_machine() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    let gate = open(home).unwrap();
    let id = gate.submit(&shell("git push")).request.unwrap();
    gate.answer(&id, Answer::Approve(Extent::Session), "ada", None).unwrap();
    assert_eq!(gate.submit(&shell("git push")).verdict, Verdict::Allow);

    let settings = json!({"version": 1, "url": "http://127.0.0.1:1", "token_file": home.join("token")});
    fs::write(home.join("server.json"), settings.to_string()).unwrap();
    assert!(open(home).unwrap_err().to_string().contains("the server's policy has not arrived yet"));

    let policy = "extends = ['balanced']\n[[rule]]\nid = 'team'\nverdict = 'deny'\nrun = 'make'";
    fs::write(home.join("remote/policy.toml"), policy).unwrap();
    let gate = open(home).unwrap();
    assert_eq!(gate.decide(&shell("make")).rule, "team");
    assert_eq!(gate.decide(&shell("ls")).verdict, Verdict::Allow);
    let push = gate.submit(&shell("git push"));
    assert_eq!((push.verdict, push.cause), (Verdict::Deny, Cause::Failure(ErrorKind::NoClient)), "{push:?}");
    assert_eq!(gate.requests().unwrap_err().kind(), ErrorKind::NoClient);
    assert_eq!(gate.answer(&id, Answer::Deny, "ada", None).unwrap_err().kind(), ErrorKind::NoClient);
}

#[test]
fn it_builds_at_most_150_crates_and_none_for_a_network() {
    let mut tree = Command::new(env!("CARGO"));
    tree.args(["tree", "--locked", "--package", "callgate", "--no-default-features", "--edges", "normal,build"]);
    let tree = tree.args(["--prefix", "none", "--format", "{p}"]).output().unwrap();
    assert!(tree.status.success(), "{tree:?}");
    let listing = String::from_utf8(tree.stdout).unwrap();
    let crates: std::collections::BTreeSet<_> = listing.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    assert!((100..=150).contains(&crates.len()), "{} crates", crates.len());
    for name in ["clap", "axum", "tokio", "reqwest", "rusqlite", "postgres", "oci-client"] {
        assert!(!crates.iter().any(|line| line.starts_with(&format!("{name} "))), "{name}");
    }
}
