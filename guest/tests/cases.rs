//! The labelled commands and the presets' own examples, decided by the engine as it builds natively.
//!
//! `cargo test -p callgate-engine --test cases` tries a change to a preset or to `programs/` with no wasm build.

#![allow(clippy::unwrap_used, clippy::panic, reason = "tests stop at any failure")]

#[allow(dead_code, reason = "each test uses a part")]
mod support;

use std::fs;
use std::path::{Path, PathBuf};

use callgate_engine::wit::{Call, Layer, Machine, Ruling, Source};
use callgate_engine::{Policy, compile};
use serde::Deserialize;
use support::{decide_with_facts, nowhere, shell};

const WORKSPACE: &str = "/home/dev/project";
const VERDICTS: [&str; 4] = ["allow", "pass", "ask", "deny"];

#[derive(Deserialize)]
struct Case {
    /// A verdict, or `not-` and a verdict.
    expect: String,
    command: String,
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Read as the test runs, so that a new case needs no build.
fn read(path: &str) -> String {
    fs::read_to_string(in_repository(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// A preset, or with a text, a policy file.
fn load(name: &str, text: Option<String>) -> Policy {
    let source = Source { layer: Layer::User, name: name.into(), text, supplement: false };
    let compiled =
        compile(&[source]).unwrap_or_else(|problem| panic!("{}:{}: {}", problem.source, problem.line, problem.message));
    let gate = vec!["/home/dev/.config/callgate".into(), "/home/dev/.local/state/callgate".into()];
    let machine = Machine { home: "/home/dev".into(), temp: vec!["/tmp".into()], gate };
    Policy::load(compiled, &machine, &nowhere).unwrap()
}

fn reference() -> Policy {
    load("reference.toml", Some(read("tests/cases/reference.toml")))
}

fn json_case(line: &str) -> Result<Case, String> {
    serde_json::from_str(line).map_err(|error| error.to_string())
}

fn text_case(line: &str) -> Result<Case, String> {
    let (expect, command) = line.split_at_checked(10).ok_or("the command starts in column 11")?;
    Ok(Case { expect: expect.trim().into(), command: command.replace('⏎', "\n") })
}

/// Asks about a call, in one world or another.
type Decide = fn(&Policy, &Call) -> Ruling;

fn decide_blindly(policy: &Policy, call: &Call) -> Ruling {
    policy.decide(call, &nowhere).ruling
}

fn check(policy: &Policy, case: &Case) -> Result<(), String> {
    check_by(decide_blindly, policy, case)
}

fn check_by(decide: Decide, policy: &Policy, case: &Case) -> Result<(), String> {
    let Case { expect, command } = case;
    let excluded = expect.strip_prefix("not-");
    if !VERDICTS.contains(&excluded.unwrap_or(expect)) {
        return Err(format!("`{expect}` is no verdict"));
    }
    let ruling = decide(policy, &shell(command, WORKSPACE));
    let verdict = VERDICTS[ruling.verdict as usize];
    let is_right = match excluded {
        Some(excluded) => verdict != excluded,
        None => verdict == expect,
    };
    if is_right && ruling.rule != "error" {
        return Ok(());
    }
    Err(format!("{command:?} should be {expect}, but is {verdict} by `{}`: {}", ruling.rule, ruling.reason))
}

fn check_file(policy: &Policy, path: &str, parse: fn(&str) -> Result<Case, String>) {
    check_file_by(decide_blindly, policy, path, parse);
}

/// Fails with every line that is wrong or cannot be read.
fn check_file_by(decide: Decide, policy: &Policy, path: &str, parse: fn(&str) -> Result<Case, String>) {
    let mut count = 0;
    let mut wrong = Vec::new();
    for (number, line) in (1..).zip(read(path).lines()) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        count += 1;
        if let Err(why) = parse(line).and_then(|case| check_by(decide, policy, &case)) {
            wrong.push(format!("{path}:{number}: {why}"));
        }
    }
    assert!(count > 0, "{path} has no cases");
    assert!(wrong.is_empty(), "{} of {count} cases are wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn shell_jsonl() {
    check_file(&reference(), "tests/cases/shell.jsonl", json_case);
}

#[test]
fn reference_txt() {
    check_file(&reference(), "tests/cases/reference.txt", text_case);
}

#[test]
fn balanced_txt() {
    check_file(&load("balanced", None), "tests/cases/balanced.txt", text_case);
}

#[test]
fn understood_txt() {
    check_file(&load("balanced", None), "tests/cases/understood.txt", text_case);
}

#[test]
fn control_txt() {
    check_file(&load("balanced", None), "tests/cases/control.txt", text_case);
}

/// An allow that names a word accounts for it only in the commands that the whole rule matches.
#[test]
fn an_allow_accounts_for_no_word_of_a_command_that_it_leaves_out() {
    let rule = "extends = ['balanced']\n[[rule]]\nid = 'own'\nverdict = 'allow'\nrun = 'pytest /opt/suite'";
    for (conditions, allowed, left_out) in [
        ("except = { flags = ['-x'] }", "pytest /opt/suite", "pytest /opt/suite -x"),
        ("flags = ['-q']", "pytest /opt/suite -q", "pytest /opt/suite"),
        (
            "exact = true\nonly_flags = ['-q', '-x']\nexcept = { flags = ['-x'] }",
            "pytest /opt/suite -q",
            "pytest /opt/suite -x",
        ),
    ] {
        let policy = load("own.toml", Some(format!("{rule}\n{conditions}")));
        check(&policy, &Case { expect: "allow".into(), command: allowed.into() }).unwrap();
        check(&policy, &Case { expect: "pass".into(), command: left_out.into() }).unwrap();
    }
}

#[test]
fn packs_txt() {
    check_file_by(decide_with_facts, &load("balanced", None), "tests/cases/packs.txt", text_case);
}

#[test]
fn spellings_txt() {
    check_file_by(decide_with_facts, &load("balanced", None), "tests/cases/spellings.txt", text_case);
}

#[test]
fn quiet_txt() {
    check_file_by(decide_with_facts, &load("quiet", None), "tests/cases/quiet.txt", text_case);
}

/// A host that tells no facts must get no allow that another would not get.
#[test]
fn no_fact_is_needed_to_stop_a_command() {
    let policy = load("balanced", None);
    for line in read("tests/cases/packs.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let call = shell(&text_case(line).unwrap().command, WORKSPACE);
        assert!(decide_blindly(&policy, &call).verdict >= decide_with_facts(&policy, &call).verdict, "{line}");
    }
}

#[test]
fn the_examples_in_every_preset() {
    let mut policies = vec![reference()];
    for entry in ["policies", "policies/packs"].iter().flat_map(|folder| fs::read_dir(in_repository(folder)).unwrap()) {
        let file = entry.unwrap().file_name().into_string().unwrap();
        // The guard is no preset. It is a part of every policy, so its examples run with each.
        if let Some(preset) = file.strip_suffix(".toml").filter(|name| *name != "guard") {
            policies.push(load(preset, None));
        }
    }
    assert!(policies.len() > 1, "there are no presets");
    let mut wrong = Vec::new();
    for report in policies.iter().map(Policy::test) {
        assert!(report.examples > 0);
        for failure in report.failures {
            wrong.push(format!("{}:{}: {}", failure.source, failure.line, failure.message));
        }
    }
    wrong.sort();
    wrong.dedup();
    assert!(wrong.is_empty(), "{} examples are wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn unattended_txt() {
    check_file(&load("unattended", None), "tests/cases/unattended.txt", text_case);
}

/// One override must be enough to let a command through, also where its rule goes on in a second preset.
#[test]
fn no_second_rule_stops_what_an_override_lets_through() {
    for (id, command) in [
        ("push", "git push origin --delete topic"),
        ("publish", "npm unpublish shop"),
        ("drop-branches", "git stash drop"),
        ("cloud-destroy", "aws s3 rm --recursive s3://shop"),
        ("cloud-destroy", "aws ec2 delete-volume --volume-id v"),
        ("cloud-destroy", "gcloud sql instances delete db"),
        ("cloud-destroy", "gh release delete v1"),
        ("cloud-destroy", "gsutil -m rm -r gs://shop"),
        ("cloud-destroy", "kubectl delete pod api"),
        ("cloud-destroy", "pulumi destroy"),
        ("cloud-destroy", "docker system prune --volumes"),
        ("database-drop", "psql -c 'DROP TABLE a CASCADE; UPDATE b SET c = 1'"),
        ("database-reset", "rails db:reset"),
        ("database-reset", "mysqladmin -u root drop shop"),
        ("database-reset", "prisma migrate reset"),
        ("disks", "diskutil eraseDisk APFS Data disk2"),
        ("secrets-commands", "gcloud auth print-access-token"),
    ] {
        let text = format!("extends = ['balanced']\noverride.{id}.verdict = 'allow'");
        let case = Case { expect: "allow".into(), command: command.into() };
        check(&load("override.toml", Some(text)), &case).unwrap();
    }
}

#[test]
fn an_allow_by_subcommand_or_dry_run_needs_a_sure_match() {
    let text = "default = 'ask'
        rule = [{ verdict = 'allow', run = 'doctl', subcommand = 'list' }, { verdict = 'allow', run = 'helm', dry_run = true }]";
    let policy = load("allows.toml", Some(text.into()));
    for (expect, command) in [
        ("allow", "doctl compute droplet list"),
        ("ask", "doctl compute droplet delete list"),
        ("ask", "doctl --context list compute droplet delete 7"),
        ("ask", "doctl compute \"$verb\" list"),
        ("allow", "helm upgrade shop . --dry-run=server"),
        ("ask", "helm upgrade shop . --dry-run --dry-run=false"),
        ("ask", "helm upgrade shop . --dry-run $more"),
    ] {
        check(&policy, &Case { expect: expect.into(), command: command.into() }).unwrap();
    }
}
