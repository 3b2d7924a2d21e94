//! Verdicts, decisions and findings.

use std::fs;

use callgate::{Decision, Finding, Verdict};
use serde_json::{from_value, json};

use crate::released::{gate, shell};
use crate::support::Machine;

#[test]
fn there_are_four_verdicts_from_the_loosest_to_the_strictest() {
    let verdicts = [Verdict::Allow, Verdict::Pass, Verdict::Ask, Verdict::Deny];
    assert!(verdicts.is_sorted());
    assert_eq!(verdicts.map(|verdict| verdict as u8), [0, 1, 2, 3]);
    for verdict in verdicts {
        let word = match verdict {
            Verdict::Allow => "allow",
            Verdict::Pass => "pass",
            Verdict::Ask => "ask",
            Verdict::Deny => "deny",
        };
        assert_eq!(verdict.to_string(), word);
        assert_eq!(json!(verdict), word);
        assert_eq!(from_value::<Verdict>(json!(word)).unwrap(), verdict);
    }
    assert_eq!(format!("{:>5}", Verdict::Ask), "  ask");
}

#[test]
fn a_decision_has_its_fields_and_its_json() {
    let machine = Machine::new();
    let decision = gate(&machine).decide(&shell("reboot"));
    assert_eq!(json!(decision).to_string(), r#"{"verdict":"deny","rule":"reboot","reason":"Leave the machine up."}"#);

    let Decision { verdict, rule, reason, observed, request, unrecorded, .. } = decision;
    assert_eq!(verdict, Verdict::Deny);
    let texts: [String; 2] = [rule, reason];
    assert_eq!(texts, ["reboot", "Leave the machine up."]);
    assert_eq!(observed, None::<Box<Decision>>);
    assert_eq!([request, unrecorded], [None::<String>, None]);
}

#[test]
fn a_rule_that_only_observes_gives_a_second_decision() {
    let machine = Machine::new();
    let decision = gate(&machine).check(&shell("make"));
    assert_eq!(decision.verdict, Verdict::Pass);
    assert_eq!(
        json!(decision)["observed"],
        json!({"verdict": "deny", "rule": "make", "reason": "Builds are watched."})
    );
    assert_eq!(decision.observed.unwrap().verdict, Verdict::Deny);
}

#[test]
fn decide_records_and_check_does_not() {
    let machine = Machine::new();
    let gate = gate(&machine);
    let commands = ["ls", "true", "git push", "reboot"];
    let checked = commands.map(|command| gate.check(&shell(command)));
    assert!(gate.ledger(0, 10).unwrap().is_empty());

    let decided = commands.map(|command| gate.clone().decide(&shell(command)));
    assert_eq!(decided, checked);
    assert_eq!(decided.map(|decision| decision.verdict), [Verdict::Allow, Verdict::Pass, Verdict::Ask, Verdict::Deny]);
    assert!(gate.requests().unwrap().is_empty(), "only `submit` queues an ask");

    let middle = gate.ledger(1, 2).unwrap();
    let rules: Vec<_> = middle.iter().map(|entry| json!([entry["seq"], entry["rule"]])).collect();
    assert_eq!(rules, [json!([2, "default"]), json!([3, "push"])]);
}

#[test]
fn a_ledger_that_cannot_be_written_changes_no_verdict() {
    let machine = Machine::new();
    fs::create_dir_all(machine.path("state/ledger/ledger.jsonl")).unwrap();
    let decision = gate(&machine).decide(&shell("ls"));
    assert_eq!(decision.verdict, Verdict::Allow);
    assert!(decision.unrecorded.is_some());
    assert_eq!(json!(decision), json!({"verdict": "allow", "rule": "look", "reason": "Looking is fine."}));
}

#[test]
fn a_finding_has_its_fields_and_its_json() {
    let machine = Machine::new();
    let gate = gate(&machine);
    let mut findings = gate.explain(&shell("reboot")).unwrap();
    let expected = json!([{
        "action": "run reboot", "verdict": "deny", "rule": "reboot", "reason": "Leave the machine up.",
        "source": "own", "line": 15,
    }]);
    assert_eq!(json!(findings).to_string(), expected.to_string());

    let Finding { action, decision, source, line, .. } = findings.remove(0);
    let texts: [String; 2] = [action, source];
    assert_eq!(texts, ["run reboot", "own"]);
    assert_eq!(line, 15_u32);
    assert_eq!(decision, gate.check(&shell("reboot")));
}
