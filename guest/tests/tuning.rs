//! The keys with which a policy takes prompts away, or brings them back.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

#[allow(dead_code, reason = "each test uses a part")]
mod support;

use callgate_engine::wit::Verdict::{self, Allow, Ask, Deny, Pass};
use callgate_engine::wit::{Layer, Machine, Source};
use callgate_engine::{Policy, compile};
use support::{decide_with_facts, nowhere, policy, shell};

const TOPICS: &str = "[[rule]]\nverdict = 'allow'\nrun = 'git push'\nbranch = '!main'\nlifts = 'push'\n";

#[track_caller]
fn expect(policy: &Policy, cases: &[(Verdict, &str)]) {
    for (verdict, command) in cases {
        let ruling = decide_with_facts(policy, &shell(command, "/home/dev/project"));
        assert_eq!(ruling.verdict, *verdict, "{command}: {}", ruling.reason);
    }
}

fn source(layer: Layer, text: &str) -> Source {
    Source { layer, name: "test".into(), text: Some(text.into()), supplement: false }
}

fn layered(sources: &[Source]) -> Policy {
    let machine = Machine { home: "/home/dev".into(), temp: vec!["/tmp".into()], gate: Vec::new() };
    Policy::load(compile(sources).unwrap(), &machine, &nowhere).unwrap()
}

#[test]
fn the_root_is_never_a_temporary_folder() {
    for root in ["/", "//", "/tmp/.."] {
        let machine = Machine { home: "/home/dev".into(), temp: vec![root.into(), "/tmp".into()], gate: Vec::new() };
        let compiled = compile(&[source(Layer::User, "extends = ['balanced']")]).unwrap();
        let policy = Policy::load(compiled, &machine, &nowhere).unwrap();
        expect(&policy, &[(Ask, "rm -rf /srv/other"), (Allow, "rm -rf /tmp/other")]);
    }
}

#[test]
fn an_allow_that_is_only_observed_accounts_for_no_word() {
    let text = "extends = ['balanced']\n[[rule]]\nverdict = 'allow'\nrun = 'pytest /etc/x'\n";
    expect(&policy(text), &[(Allow, "pytest /etc/x")]);
    expect(&policy(&format!("{text}observe = true")), &[(Pass, "pytest /etc/x")]);
}

#[test]
fn one_rule_lets_a_push_go_anywhere_but_main() {
    expect(
        &policy(&format!("extends = ['balanced']\n{TOPICS}")),
        &[
            (Allow, "git push"),
            (Allow, "git commit -am x && git push -u origin HEAD"),
            (Allow, "git -C src push origin main:topic refs/heads/other"),
            (Allow, "git push origin mainline"),
            (Ask, "git push origin main"),
            (Ask, "git push origin topic main"),
            (Ask, "git push origin HEAD:main"),
            (Ask, "git push origin topic:refs/heads/main"),
            (Ask, "git push origin topic:heads/main"),
            (Ask, "git push origin 'refs/heads/*'"),
            (Ask, "git push origin :"),
            (Ask, "git push origin :topic"),
            (Ask, "git push --all"),
            (Ask, "git push --repo=origin main"),
            (Ask, "git push origin \"$branch\""),
            (Ask, "git -c push.default=upstream push"),
            (Ask, "git switch main; git push"),
            (Ask, "gh pr checkout 7; git push"),
            (Ask, "while true; do git push; git switch main; done"),
            (Ask, "cd ~/other && git push"),
            (Ask, "ssh build 'cd /home/dev/project && git push'"),
            (Ask, "gh pr merge 7"),
            (Deny, "git push -f origin topic"),
        ],
    );
}

#[test]
fn a_deny_on_a_branch_meets_every_push_that_could_go_there() {
    let text = "default = 'allow'\nrule = { verdict = 'deny', run = 'git push', branch = ['feat/*', '!feat/mine'] }";
    expect(
        &policy(text),
        &[
            (Deny, "git push"),
            (Deny, "git push origin main +x:feat/a"),
            (Deny, "git push origin --delete feat/a"),
            (Ask, "git push --mirror"),
            (Allow, "git push origin feat/mine feat/a:main"),
        ],
    );
}

#[test]
fn a_rule_lifts_nothing_of_another_layer_or_while_it_is_observed() {
    let balanced = "extends = ['balanced']\n";
    for sources in [
        [source(Layer::User, balanced), source(Layer::Project, TOPICS)],
        [source(Layer::Admin, balanced), source(Layer::User, &format!("{balanced}{TOPICS}"))],
        [source(Layer::User, balanced), source(Layer::User, &format!("{TOPICS}observe = true"))],
    ] {
        expect(&layered(&sources), &[(Ask, "git push origin topic")]);
    }
}

#[test]
fn a_pack_is_left_out_by_name_with_every_way_to_start_its_programs() {
    let dropped = "extends = ['balanced']\nwithout = ['python', 'containers']";
    let cases = [(Pass, "docker ps"), (Pass, "pytest"), (Pass, ".venv/bin/pytest"), (Allow, "cargo test")];
    expect(&policy(dropped), &cases);
    expect(&layered(&[source(Layer::User, dropped), source(Layer::User, "extends = ['python']")]), &cases);
    assert!(policy(dropped).test().failures.is_empty());
    expect(&policy("extends = ['looking', 'rust']"), &[(Allow, "cargo test"), (Ask, "go test")]);
}

#[test]
fn an_override_of_a_released_rule_covers_every_pack() {
    let text = "extends = ['balanced']
        override = { build-and-test.enabled = false, build-targets.enabled = false, git-local.enabled = false }";
    let commands =
        ["cargo test", "npx tsc", "uv run pytest", "bundle exec rspec", "make", "./mvnw test", "git checkout main"];
    expect(&policy(text), &commands.map(|command| (Pass, command)));
}

#[test]
fn a_launcher_follows_the_users_own_rules() {
    let text = "extends = ['balanced']
        rule = [{ verdict = 'allow', run = 'alembic current' }, { verdict = 'pass', run = 'mypy' }]";
    expect(
        &policy(text),
        &[
            (Allow, "uv run alembic current"),
            (Allow, ".venv/bin/alembic current"),
            (Pass, "uv run alembic stamp"),
            (Pass, "uv run mypy"),
        ],
    );
}

#[test]
fn a_doubt_is_lowered_only_by_the_rule_that_says_so() {
    let vault = "default = 'pass'\n[[rule]]\nverdict = 'deny'\nread = '/vault/**'\n";
    expect(&policy(vault), &[(Ask, "cat \"$f\"")]);
    expect(
        &policy(&format!("{vault}doubt = 'pass'")),
        &[(Pass, "cat \"$f\""), (Ask, "cat /v*/key"), (Ask, "cat $(echo /vault/key)"), (Deny, "cat \"/vault/$f\"")],
    );
    expect(&policy("extends = ['balanced']\noverride.secrets.doubt = 'ask'"), &[(Ask, "cat \"$f\"")]);
    expect(&policy("extends = ['unattended']"), &[(Ask, "cat \"$f\""), (Pass, "cat \"$folder/a.go\"")]);
}

#[test]
fn a_purpose_changes_nothing_for_a_rule_that_does_not_name_it() {
    let text = "extends = ['balanced']\nrule = { verdict = 'deny', path = ['.env', '/srv/**'] }";
    let commands = ["node --env-file=.env a.js", "source .env", "cp .env.example .env", "git worktree add /srv/next"];
    expect(&policy(text), &commands.map(|command| (Deny, command)));
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let rule = "extends = ['balanced']\n[[rule]]\nverdict = 'allow'\n";
    for (text, cause) in [
        ("without = 'secrets'".to_owned(), "there is no pack `secrets`"),
        (format!("{rule}run = 'a'\nlifts = 'psuh'"), "no preset that this policy extends has a rule `psuh`"),
        (format!("{rule}run = 'a'\nlifts = 'push'\nexcept.flags = '-f'"), "cannot have `except`"),
        (format!("{rule}run = 'git push'\nbranch = 'main, dev'"), "the name of one branch"),
        (format!("{rule}run = 'a'\ndoubt = 'allow'"), "`doubt` must be"),
        (format!("{rule}read = 'a'\npurpose = 'laod'"), "there is no such purpose"),
        (format!("{rule}read = 'a'\nbranch = 'main'"), "`branch` needs `run`"),
        (format!("{rule}read = '{{notes}}/a'"), "nothing can follow `{notes}`"),
    ] {
        let problem = compile(&[source(Layer::User, &text)]).unwrap_err();
        assert!(problem.message.contains(cause) && problem.line > 0, "{text}: {}", problem.message);
    }
}
