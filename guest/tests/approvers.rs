//! Rules that say who may approve what they ask about.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

#[allow(dead_code, reason = "each test uses a part")]
mod support;

use callgate_engine::wit::{Answer, Cover, Fact, Facts, Grant, Layer, Question, Verdict};
use callgate_engine::{compile, inquiry};
use support::{layered, nowhere, policy, shell, source};

const PROJECT: &str = "/home/dev/project";
const RULES: &str = "extends = 'balanced'
rule = [
    { id = 'to-prod', verdict = 'ask', run = 'git push prod', approvers = ['ann', 'group:ops'] },
    { id = 'release', verdict = 'ask', run = 'git push', flags = '--tags', approvers = 'bob' },
    { id = 'a-first', verdict = 'ask', run = 'git push' },
    { id = 'payroll', verdict = 'ask', read = 'pay.csv', approvers = 'group:hr' },
    { id = 'watched', verdict = 'ask', run = 'git push', approvers = 'cy', observe = true },
]";

#[test]
fn a_call_needs_the_approvers_of_every_rule_that_may_ask_about_it() {
    let policy = policy(RULES);
    for (command, expected) in [
        ("git push origin", &[][..]),
        ("git push prod && git push prod", &["to-prod"]),
        ("git push prod --tags", &["release", "to-prod"]),
        ("cat pay.csv; sudo git push prod", &["payroll", "to-prod"]),
        ("git push $WHERE", &["release", "to-prod"]),
        ("rm pay.csv", &["payroll"]),
    ] {
        let named = policy.approvers_of_call(&shell(command, PROJECT), &nowhere).unwrap();
        assert_eq!(named.iter().map(|named| named.rule.as_str()).collect::<Vec<_>>(), expected, "{command}");
    }
    assert_eq!(policy.approvers_of_rule("to-prod").unwrap()[0].names, ["ann", "group:ops"]);
    for id in ["watched", "a-first", "none"] {
        assert_eq!(policy.approvers_of_rule(id).unwrap(), [], "{id}");
    }
}

#[test]
fn the_ask_is_a_deny_unless_the_host_enforces_approvers() {
    let policy = policy(RULES);
    let ruling = |command| {
        let call = shell(command, PROJECT);
        let ruling = policy.decide(&call, &nowhere).ruling;
        let findings = policy.inspect(&call, &nowhere);
        assert_eq!(findings.iter().map(|finding| finding.ruling.verdict).max(), Some(ruling.verdict));
        (ruling.verdict, ruling.rule)
    };
    assert_eq!(ruling("git push origin"), (Verdict::Ask, "a-first".into()));
    assert_eq!(ruling("git push prod"), (Verdict::Deny, "to-prod".into()));
    let question = Question::Applies("callgate:policy/approvers@0.1.0".into());
    inquiry::tell(vec![Fact { question, answer: Answer::Yes }]);
    assert_eq!(ruling("git push origin; git push prod"), (Verdict::Ask, "to-prod".into()));
    inquiry::tell(Vec::new());
}

#[test]
fn no_lease_amendment_or_suggestion_ends_it() {
    let policy = policy(RULES);
    let cover = Cover::Category("shell".into());
    let lease = Grant { id: "lease".into(), cover, scope: None, expires: 9, refuses: false };
    let facts = Facts { now: 0, scope: String::new(), grants: vec![lease], objected: false };
    for (command, is_open) in [("git push origin", true), ("git push prod", false), ("rm pay.csv", false)] {
        let call = shell(command, PROJECT);
        let standing = policy.settle(&call, &facts, &nowhere).unwrap();
        let is_amended = policy.allowing(&call, &nowhere).is_ok();
        let is_suggested = !policy.suggest(&[call], &[], 1, &nowhere).is_empty();
        assert_eq!(
            [standing.lease.is_some(), standing.grant.is_some(), is_amended, is_suggested],
            [is_open; 4],
            "{command}"
        );
    }
}

#[test]
fn a_users_wrapper_hides_nothing_from_such_a_rule() {
    let policy = layered(&[source(Layer::Admin, RULES), source(Layer::User, "wrappers = 'cat'")]);
    assert_eq!(policy.approvers_of_call(&shell("cat pay.csv", PROJECT), &nowhere).unwrap()[0].rule, "payroll");
}

#[test]
fn a_bad_list_is_refused_with_its_line() {
    let long = format!("'{}'", "a".repeat(65));
    for (verdict, approvers, message) in [
        ("deny", "'ann'", "only for a rule with"),
        ("ask", "[]", "1 to 100 names"),
        ("ask", "['ann', 7]", "must be a string"),
        ("ask", "'group:'", "a token's name"),
        ("ask", "'team:ops'", "a token's name"),
        ("ask", "'ann, bob'", "a token's name"),
        ("ask", "'-ann'", "a token's name"),
        ("ask", &long, "a token's name"),
    ] {
        let text = format!("[[rule]]\nverdict = '{verdict}'\nrun = 'deploy'\napprovers = {approvers}");
        let problem = compile(&[source(Layer::Admin, &text)]).unwrap_err();
        assert!(problem.line == 4 && problem.message.contains(message), "{approvers}: {problem:?}");
    }
}
