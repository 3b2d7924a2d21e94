//! A floor only adds asks and denies, and nothing of a developer's lifts it.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

#[allow(dead_code, reason = "each test uses a part")]
mod support;

use callgate_engine::wit::{Facts, Layer, Mode, Source, Standing, Verdict};
use callgate_engine::{Policy, compile};
use support::{decide_with_facts, layered, nowhere, shell, source};

const PROJECT: &str = "/home/dev/project";
const FLOOR: &str = "floor = true
rule = [
    { id = 'no-wipe', verdict = 'deny', run = 'wipe' },
    { id = 'deploy', verdict = 'ask', run = 'deploy' },
    { id = 'data', verdict = 'deny', read = 'src/a.py' },
]";

fn admin(text: &str) -> Source {
    source(Layer::Admin, text)
}

fn user(text: &str) -> Source {
    source(Layer::User, text)
}

fn verdict(policy: &Policy, command: &str) -> Verdict {
    decide_with_facts(policy, &shell(command, PROJECT)).verdict
}

#[track_caller]
fn expect(sources: &[Source], cases: &[(Verdict, &str)]) {
    let policy = layered(sources);
    let found: Vec<_> = cases.iter().map(|&(_, command)| (verdict(&policy, command), command)).collect();
    assert_eq!(found, cases, "{sources:?}");
}

fn standing(sources: &[Source], command: &str) -> Standing {
    let facts = Facts { now: 0, scope: String::new(), grants: Vec::new(), objected: false };
    layered(sources).settle(&shell(command, PROJECT), &facts, &nowhere).unwrap()
}

#[test]
fn developers_keep_balanced_under_a_floor_and_not_under_a_released_policy() {
    use Verdict::{Allow, Ask, Deny, Pass};
    let kept = [(Allow, "ls"), (Deny, "cat .env"), (Pass, "frobnicate"), (Deny, "wipe"), (Ask, "deploy")];
    expect(&[admin(FLOOR)], &kept);
    expect(&[admin(&FLOOR.replace("floor = true", "\u{feff}\"fl\\u006for\" = true\r"))], &kept);
    expect(&[admin(&format!("extends = 'secrets'\n{FLOOR}"))], &kept);
    expect(&[user(FLOOR)], &kept);
    expect(&[admin(FLOOR), Source { supplement: true, ..user("") }], &kept);

    let replaced = [(Ask, "ls"), (Ask, "cat .env"), (Deny, "wipe")];
    expect(&[admin(&FLOOR.replace("floor = true", ""))], &replaced);
    expect(&[admin(&FLOOR.replace("true", "false"))], &replaced);
    expect(&[admin(FLOOR), admin("rule = { verdict = 'deny', run = 'other' }")], &replaced);
}

#[test]
fn nothing_of_another_source_lifts_it() {
    let floor = format!("extends = 'secrets'\n{FLOOR}");
    let lifting = [
        "default = 'allow'",
        "observe = true",
        "extends = 'unattended'\noverride.secrets.enabled = false",
        "extends = 'balanced'\nrule = { verdict = 'allow', run = '*', path = '**', lifts = 'secrets' }",
        "floor = true\nextends = 'secrets'\noverride.secrets.enabled = false",
        "default = 'allow'\nwrappers = ['cat', 'wipe', 'deploy', { run = 'env', operands = 1 }]",
        "default = 'allow'\nrule = [{ id = 'a', verdict = 'deny', read = 'src/a.py' }, { verdict = 'allow', write = 'src/a.py' }]",
    ];
    for text in lifting {
        let cases = [
            (Verdict::Deny, "wipe ls"),
            (Verdict::Deny, "env wipe ls"),
            (Verdict::Deny, "cat .env"),
            (Verdict::Ask, "deploy ls"),
            (Verdict::Ask, "$PROGRAM"),
            (Verdict::Ask, "echo > src/a.py"),
        ];
        expect(&[admin(&floor), user(text)], &cases);
        expect(&[admin(&floor), user("default = 'allow'"), source(Layer::Project, text)], &cases);
    }
    let served = "extends = 'unattended'\noverride.secrets.enabled = false";
    expect(&[admin(&floor), admin(served)], &[(Verdict::Deny, "cat .env"), (Verdict::Allow, "frobnicate")]);
    let wrapping = user("extends = 'balanced'\nwrappers = 'quietly'");
    expect(&[admin(FLOOR), wrapping], &[(Verdict::Allow, "quietly ls"), (Verdict::Deny, "quietly wipe")]);
}

#[test]
fn no_floor_loosens_a_verdict() {
    let floors = [
        "default = 'allow'",
        "default = 'ask'",
        "observe = true\ndefault = 'deny'",
        "extends = 'unattended'",
        "extends = 'confined'\nwithout = 'git'\noverride.push.verdict = 'allow'",
        "rule = { verdict = 'allow', run = '*', path = '**' }",
        "rule = { verdict = 'allow', run = 'cc -o .env', exact = true, only_flags = ['-o'] }",
        "rule = { verdict = 'ask', run = '*' }",
        "rule = [{ id = 'a', verdict = 'deny', read = '**/.env' }, { verdict = 'allow', write = '**/.env' }]",
    ];
    let users = [
        None,
        Some(""),
        Some("observe = true"),
        Some("extends = 'read-only'"),
        Some("extends = 'secrets'\ndefault = 'deny'\nrule = { verdict = 'allow', run = 'cc' }"),
    ];
    let commands =
        ["ls", "# nothing", "frobnicate", "git push", "git push $F", "cat .env", "cc -o .env", "echo > api/.env", "$x"];
    for own in users {
        let own = Vec::from_iter(own.map(user));
        let without = layered(&own);
        for floor in floors {
            let with = layered(&[own.clone(), vec![admin(&format!("floor = true\n{floor}"))]].concat());
            for command in commands {
                assert!(verdict(&with, command) >= verdict(&without, command), "{command}\n{floor}\n{own:?}");
            }
        }
    }
}

#[test]
fn its_allows_are_only_exceptions_to_its_own_default() {
    let floor = admin("floor = true\ndefault = 'ask'\nrule = { verdict = 'allow', run = ['pwd', 'frobnicate'] }");
    expect(&[floor], &[(Verdict::Allow, "pwd"), (Verdict::Pass, "frobnicate"), (Verdict::Ask, "git status")]);
}

#[test]
fn no_lease_or_amendment_covers_its_asks() {
    let sources = [admin(FLOOR)];
    assert!(standing(&sources, "git push").lease.is_some());
    for command in ["deploy", "echo > src/a.py"] {
        assert_eq!(standing(&sources, command).lease, None, "{command}");
        let refusal = layered(&sources).allowing(&shell(command, PROJECT), &nowhere).unwrap_err();
        assert!(refusal.ends_with("Only the admin can change that"), "{refusal}");
    }
    assert_eq!(standing(&[admin("floor = true\ndefault = 'ask'")], "git push").lease, None);
}

#[test]
fn its_settings_only_tighten() {
    let floor = "floor = true\napprovals = { mode = 'queue', grant_seconds = 60, request_seconds = 999999 }";
    let settings = |sources: &[Source]| {
        let settings = standing(sources, "git push").settings;
        (settings.mode, settings.grant_seconds, settings.request_seconds)
    };
    assert_eq!(settings(&[admin(floor)]), (Mode::Queue, 60, 86_400));
    let own = user("approvals = { mode = 'deny', grant_seconds = 5 }");
    assert_eq!(settings(&[admin(floor), own]), (Mode::Deny, 5, 86_400));
    assert_eq!(settings(&[admin(&format!("observe = true\n{floor}"))]), (Mode::Prompt, 3_600, 86_400));
}

#[test]
fn faults_and_idle_allows_are_named_with_their_line() {
    for (text, message) in [("\nfloor = 'yes'", "true or false"), ("floor = true\nwrappers = 'mine'", "`wrappers`")] {
        let problem = compile(&[admin(text)]).unwrap_err();
        assert!(problem.line == 2 && problem.message.contains(message), "{problem:?}");
    }
    let rules = "[[rule]]\nverdict = 'allow'\nrun = 'lint'\n[[rule]]\nverdict = 'ask'\nread = '~/.ssh/id_rsa'";
    let warnings = layered(&[admin(&format!("floor = true\n{rules}"))]).test().warnings;
    let warnings: Vec<_> = warnings.iter().map(|warning| (warning.line, warning.message.as_str())).collect();
    assert_eq!(warnings, [(2, "rule `line-2` can never matter: a floor can only ask and deny")]);
}
