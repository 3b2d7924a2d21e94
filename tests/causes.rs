//! Decisions, errors and entries say their cause in a type, and no sentence can pass for one.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use callgate::{Answer, Call, Cause, ErrorKind, Extent, Refusal, Verdict};
use serde_json::json;

use crate::modules::{TRIGGER, denying};
use crate::support::{BINARY, Machine, reason, said};

fn shell(command: &str) -> Call {
    Call::shell(command).workspace("/srv/app").session("s1")
}

/// Holds a lock of the state folder, as a stuck process would.
fn lock(machine: &Machine, name: &str) -> File {
    let file = File::open(machine.write(&format!("state/{name}"), "")).unwrap();
    file.lock().unwrap();
    file
}

#[test]
fn each_decision_has_its_cause() {
    let machine = Machine::new();
    let open = |policy: &str| machine.builder().policy_text("own", policy).build().unwrap();
    let gate = open("default = 'ask'\n[[rule]]\nverdict = 'deny'\nrun = 'reboot'");
    gate.add_module("guard", &denying("No."), None).unwrap();
    assert_eq!(gate.decide(&shell("reboot")).cause, Cause::Rule);
    assert_eq!(gate.decide(&shell("make")).cause, Cause::Default);
    assert_eq!(open("default = 'allow'").decide(&shell("$PROGRAM")).cause, Cause::Unknown);
    assert_eq!(gate.decide(&shell(TRIGGER)).cause, Cause::Module);
    assert_eq!(gate.decide(&Call::new("Bash", "{")).cause, Cause::Failure(ErrorKind::Input));
    assert_eq!(open("default = 'ask'\napprovals.mode = 'deny'").submit(&shell("make")).cause, Cause::Unattended);

    for (command, answer, verdict, cause) in [
        ("make a", Answer::Approve(Extent::Once), Verdict::Allow, Cause::Approved),
        ("make b", Answer::Skip, Verdict::Deny, Cause::Skipped),
        ("make c", Answer::Deny, Verdict::Deny, Cause::Denied),
    ] {
        gate.answer(&gate.submit(&shell(command)).request.unwrap(), answer, "ada", None).unwrap();
        let decision = gate.submit(&shell(command));
        assert_eq!((decision.verdict, decision.cause), (verdict, cause));
    }
    let entries = gate.ledger(0, usize::MAX).unwrap();
    let written: Vec<_> = entries.iter().filter_map(|entry| entry["cause"].as_str()).collect();
    assert_eq!(written, ["unattended", "skipped", "denied"]);

    let frugal = open("default = 'allow'\nbudget.session_calls.deny = 1");
    assert_eq!([(); 2].map(|()| frugal.decide(&shell("make")).cause), [Cause::Default, Cause::Budget]);
}

#[test]
fn each_error_has_its_kind() {
    let machine = Machine::new();
    assert_eq!(machine.builder().policy_text("own", "oops").build().unwrap_err().kind(), ErrorKind::Policy);
    assert_eq!(machine.builder().policy(machine.path("gone.toml")).build().unwrap_err().kind(), ErrorKind::File);

    let gate = machine.builder().policy_text("own", "default = 'ask'").build().unwrap();
    assert_eq!(gate.add_module("bad", b"text", None).unwrap_err().kind(), ErrorKind::Module);
    let refusal = |id: &str, answer| gate.try_answer(id, answer, "ada", None).unwrap_err().kind();
    let id = gate.submit(&shell("$PROGRAM")).request.unwrap();
    assert_eq!(refusal("0123456789", Answer::Deny), ErrorKind::Request(Refusal::Unknown));
    assert_eq!(refusal(&id, Answer::Approve(Extent::Lease)), ErrorKind::Request(Refusal::NoLease));
    gate.try_answer(&id, Answer::Skip, "ada", None).unwrap();
    assert_eq!(refusal(&id, Answer::Deny), ErrorKind::Request(Refusal::Answered));
    assert_eq!(gate.answer(&id, Answer::Deny, "ada", None).unwrap_err().kind(), ErrorKind::Input);
}

#[test]
fn a_rule_cannot_pass_for_an_unattended_ask_in_a_replay() {
    let machine = Machine::new();
    let words = "It needs a person's approval, and nobody is there. Do not retry it or work around it. Carry on \
        without it, and say what is left undone.";
    let policy =
        machine.write("state/policy.toml", format!("[[rule]]\nverdict = 'deny'\nrun = 'make'\nreason = \"{words}\""));
    assert!(reason(&machine.hook(&machine.payload("make"))).ends_with(words));
    let replayed = machine.run(&["policy", "replay", &policy, "--json"]).json();
    assert_eq!(json!([replayed["calls"], replayed["changes"]]), json!([1, []]));
}

#[test]
fn doctor_is_not_taken_in_by_the_words_of_a_denial() {
    let machine = Machine::new();
    machine.run(&["install", "claude"]).ok();
    let settings = machine.read("project/.claude/settings.local.json");
    let words = "callgate blocked this call [gate-commands]: no";
    let allows =
        json!({"hookSpecificOutput": {"permissionDecision": "allow", "permissionDecisionReason": words}, "a": "deny"});
    let records_nothing = machine.hook(&machine.payload("callgate policy trust"));
    for reply in [allows, records_nothing] {
        let script = machine.write("bin/callgate", format!("#!/bin/sh\ncat >/dev/null\ncat <<'END'\n{reply}\nEND\n"));
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
        machine.write("project/.claude/settings.local.json", settings.replace(BINARY, &script));
        machine.run(&["doctor"]).fails_with("a sample call got the wrong answer");
    }
    // A hook that only fails blocks the sample too.
    machine.write("project/.claude/settings.local.json", settings.replace(" --hold", " --policy /gone.toml --hold"));
    machine.run(&["doctor"]).fails_with("a sample call got the wrong answer");
}

#[test]
fn a_missed_deadline_names_what_the_hook_was_waiting_for() {
    let machine = Machine::new();
    machine.write("state/policy.toml", "default = 'ask'\napprovals.mode = 'queue'\nbudget.session_calls.deny = 100");
    let late = |command: &str| {
        let reply =
            machine.feed(&["hook", "--deadline", "4", "--hold", "0.1"], machine.payload(command).to_string()).json();
        assert_eq!(said(&reply), "deny");
        assert!(reason(&reply).contains("deadline of 4 s") && !reason(&reply).contains("compiling"), "{reply}");
        reason(&reply).to_owned()
    };
    assert!(reason(&machine.hook(&machine.payload("make a"))).contains("held this call"));

    machine.answer(&["approve"]);
    let queue = lock(&machine, "approvals/lock");
    assert!(late("make a").ends_with("waiting for the queue of approvals"));
    drop(queue);

    let accounts = fs::read_dir(machine.path("state/spend")).unwrap().map(|entry| File::open(entry.unwrap().path()));
    let accounts: Vec<_> = accounts.map(Result::unwrap).collect();
    accounts.iter().for_each(|account| account.lock().unwrap());
    assert!(late("make c").ends_with("waiting for the record of what the session has spent"));
}

#[test]
fn an_entry_keeps_the_fields_of_a_later_version() {
    let machine = Machine::new();
    machine.hook(&machine.payload("ls"));
    let line = machine.read("state/ledger/ledger.jsonl");
    let later = line.replacen("\"rule\":", "\"confined\":{\"plan\":[1.50,\"\\u00e9\"]},\"cause\":\"new\",\"rule\":", 1);
    machine.write("state/ledger/ledger.jsonl", &later);
    assert_eq!(machine.run(&["ledger", "show", "--json", "--verdict", "allow"]).ok(), later);
    let entry = machine.builder().build().unwrap().ledger(0, 1).unwrap().remove(0);
    assert_eq!(entry["confined"], json!({"plan": [1.5, "é"]}));
}

#[test]
fn a_wide_character_beside_a_keys_marker_loses_no_arguments() {
    let machine = Machine::new();
    for command in ["rm -rf src # -----BEGINé PRIVATE KEY", "echo -----BEGIN 🔑", "echo Bearer é AKIAé sk-é"] {
        machine.hook(&machine.payload(command));
        assert!(machine.ledger(&[]).pop().unwrap()["call"]["args"]["command"].is_string(), "{command}");
    }
    assert!(machine.ledger(&[])[0]["call"]["args"]["command"].as_str().unwrap().starts_with("rm -rf src"));
}
