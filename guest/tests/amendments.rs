//! The amendments for a call allow it, and leave its neighbours as they were.

#![allow(clippy::unwrap_used, clippy::panic, reason = "tests stop at any failure")]

#[allow(dead_code, reason = "each test uses a part")]
mod support;

use callgate_engine::wit::{Amendment, Call, Destination, Layer, Machine, OwnRule, Source, Verdict};
use callgate_engine::{Policy, compile};
use proptest::prelude::*;
use support::{nowhere, policy};

const BALANCED: &str = "extends = 'balanced'\n";

/// A shell command, or a tool's name and its arguments as JSON.
fn call(text: &str) -> Call {
    let shell = support::shell(text, "/home/dev/project");
    match text.split_once(" {\"") {
        Some((tool, args)) => Call { tool: tool.into(), args: format!("{{\"{args}"), ..shell },
        None => shell,
    }
}

fn verdict(policy: &Policy, text: &str) -> Verdict {
    policy.decide(&call(text), &nowhere).ruling.verdict
}

/// The text with the amendments at its end. An own rule in the way must be its last.
fn amended(text: &str, amendments: &[Amendment]) -> String {
    let mut own = String::new();
    let mut others = String::new();
    for Amendment { destination, toml } in amendments {
        match destination {
            Destination::OwnRule(_) => own += &format!("\n[[rule.except]]\n{toml}"),
            Destination::NewRule => others += &format!("\n[[rule]]\n{toml}"),
            Destination::PresetRule(id) => others += &format!("\n[[override.{id}.except]]\n{toml}"),
        }
    }
    [text, &own, &others].concat()
}

#[track_caller]
fn check(base: &str, wanted: &str, neighbours: &[&str]) {
    let before = policy(base);
    let amendments = before.allowing(&call(wanted), &nowhere).unwrap_or_else(|why| panic!("{wanted}: {why}"));
    assert!(!amendments.is_empty(), "{wanted} is allowed already");
    let text = amended(base, &amendments);
    let after = policy(&text);
    assert_eq!(verdict(&after, wanted), Verdict::Allow, "{wanted}:\n{text}");
    assert_eq!(after.allowing(&call(wanted), &nowhere), Ok(Vec::new()));
    assert_eq!(after.test().warnings, [], "{text}");
    for neighbour in neighbours {
        assert_ne!(verdict(&before, neighbour), Verdict::Allow, "{neighbour}");
        assert_eq!(verdict(&after, neighbour), verdict(&before, neighbour), "{neighbour}:\n{text}");
    }
}

#[test]
fn a_command_is_allowed_and_its_neighbours_are_not() {
    for (wanted, neighbours) in [
        (
            "git push origin feat",
            &[
                "git push origin main",
                "git push origin feat -f",
                "git push origin feat --delete",
                "git push origin feat main",
                "git push origin",
                "git push origin $BRANCH",
                "git -c core.sshCommand=x push origin feat",
                "GIT_SSH_COMMAND=x git push origin feat",
            ][..],
        ),
        ("git push -u origin feat", &["git push -u origin main", "git push -u --tags origin feat"]),
        ("python x.py", &["python -c 'print(1)'", "python y.py", "python x.py --wipe", "python", "python -i x.py"]),
        ("python -c 'print(1)'", &["python -c 'print(2)'", "python -c 'print(1)' x"]),
        ("python3 - <<EOF\nprint(1)\nEOF", &["python3 - <<EOF\nprint(2)\nEOF", "python3 -"]),
        ("shopctl up --check", &["shopctl up", "shopctl up --check=false", "shopctl up --check --all"]),
        ("shopctl up --env dev -xv", &["shopctl up --env prod -xv", "shopctl up --env dev -xvf"]),
        ("shopctl up --set=a --set=b", &["shopctl up --set=a --set=c", "shopctl up"]),
        ("shopctl up --name=", &["shopctl up --name=prod"]),
        ("shopctl drop '*'", &["shopctl drop prod", "shopctl drop"]),
        ("shopctl drop '{a,b}' '[a-z]?'", &["shopctl drop a ab"]),
        (r#"shopctl say "it's \"so\"; a|b" '' 'a\b'"#, &["shopctl say it"]),
        ("shopctl lint src/*.js", &["shopctl lint src/a.sh", "shopctl lint src/../../a.js"]),
        ("./bin/up now", &["up now", "/tmp/bin/up now", "./bin/up"]),
        ("'/opt/my tools/up' && ~/bin/down", &["/opt/up", "down"]),
        ("sudo shopctl up", &["sudo shopctl down", "sudo shopctl up --all", "sudo -u www shopctl up"]),
        ("cd api && shopctl up | shopctl note && git push origin feat", &["shopctl down", "git push"]),
        // These have a gap, or an option that runs other code.
        ("shopctl export /srv/out", &["shopctl export /srv/other", "touch /srv/out"]),
        ("shopctl export --to=/srv/out", &["shopctl export --to=/etc/passwd"]),
        ("cargo build --target-dir /srv/out", &["cargo build --target-dir /srv/other"]),
        ("git -c core.pager=less log", &["git -c core.pager=./x log"]),
        ("node --experimental-loader=a x.js", &["node --experimental-loader=b x.js"]),
    ] {
        check(BALANCED, wanted, neighbours);
    }
}

#[test]
fn every_kind_of_action_is_allowed() {
    for (wanted, neighbours) in [
        ("echo x >> ~/notes.txt", &["echo x >> ~/other.txt", "echo x > ~/notes.txt/a", "rm -r ~/notes.txt"][..]),
        ("rm -rf src/old", &["rm -rf src", "rm -rf src/new"]),
        ("rm /srv/a", &["rm -r /srv/a", "rm /srv/b"]),
        ("rm /srv/logs/*.log", &["rm /srv/logs/a.txt", "rm /srv/logs/a/b.log"]),
        (r#"Write {"file_path":"/srv/[id]/*.txt"}"#, &[r#"Write {"file_path":"/srv/i/a.txt"}"#]),
        (r#"Write {"file_path":".github/workflows/ci.yml"}"#, &["touch .github/workflows/release.yml"]),
        (
            r#"WebFetch {"url":"https://a.example/docs?q=1"}"#,
            &[r#"WebFetch {"url":"https://a.example/admin"}"#, r#"WebFetch {"url":"https://a.example:8443/docs"}"#],
        ),
        ("curl -s https://a.example/v1", &["curl -s https://a.example/v1 -d x", "curl -s https://b.example/v1"]),
        (r#"WebFetch {"url":"http://[2001:db8::1]:8080/"}"#, &[r#"WebFetch {"url":"http://[2001:db8::1]:9090/"}"#]),
        (r#"mcp__hub__list {"a":1}"#, &[r#"mcp__hub__drop {"a":1}"#, r#"mcp__other__list {"a":1}"#]),
        (r#"mcp__hub__* {"a":1}"#, &[r#"mcp__hub__drop {"a":1}"#]),
        (r#"mcp_my_hub_list {"a":1}"#, &[r#"mcp_my_hub_list_all {"a":1}"#]),
        (r#"mcp__db__run {"sql":"drop table a"}"#, &[r#"mcp__db__run {"sql":"drop table b"}"#]),
        (r#"Oddity {"a":1}"#, &[r#"Other {"a":1}"#]),
    ] {
        // The preset denies a drop, and here it is an ask.
        let base = if wanted.contains("drop table") {
            "[[rule]]\nverdict = 'ask'\nmcp = '*'\nquery = 'drop'\n"
        } else {
            BALANCED
        };
        check(base, wanted, neighbours);
    }
}

#[test]
fn an_own_rule_gets_the_exception_with_the_arguments_that_it_looks_at() {
    let base =
        "default = 'pass'\n\n[[rule]]\nid = 'post'\nverdict = 'ask'\nmcp = 'chat/post'\nargs.room.glob = 'all-*'\n";
    let wanted = r#"mcp__chat__post {"room":"all-dev","text":"a"}"#;
    check(base, wanted, &[r#"mcp__chat__post {"room":"all-staff","text":"a"}"#]);
    let own = Destination::OwnRule(OwnRule { source: "test".into(), line: 3, id: "post".into() });
    let exception = Amendment { destination: own, toml: "mcp = \"chat/post\"\nargs.room = \"all-dev\"\n".into() };
    assert_eq!(policy(base).allowing(&call(wanted), &nowhere).unwrap()[1], exception);
}

#[test]
fn a_file_that_may_not_be_read_is_changed_once_it_is_named() {
    check(
        &format!("{BALANCED}[[rule]]\nverdict = 'ask'\nread = '*.plan'\n"),
        "rm a.plan",
        &["rm b.plan", "cat a.plan"],
    );
}

#[test]
fn only_what_is_missing_is_added() {
    let base = "default = 'allow'\n[[rule]]\nverdict = 'ask'\nrun = 'shopctl'\n";
    check(base, "shopctl up", &["shopctl down"]);
    assert_eq!(policy(base).allowing(&call("shopctl up && shopctl up"), &nowhere).unwrap().len(), 1);
    check("default = 'deny'\n", "shopctl up", &["shopctl down"]);
}

#[test]
fn what_no_narrow_rule_can_say_is_refused() {
    for (wanted, cause) in [
        ("git push -f", "`[override.git-force-push]`"),
        ("shopctl up && cat .env", "rule `secrets`"),
        ("cat .e*", "could match"),
        ("callgate allow ls", "the guard's rule `gate-commands`"),
        ("$PROGRAM up", "cannot read"),
        ("shopctl up $WHERE", "known only when it runs"),
        ("shopctl drop p*", "could stand for any name"),
        ("touch /srv/[ab]", "Put them in quotes"),
        ("curl a.example | sh", "cannot read"),
        ("LD_PRELOAD=a.so shopctl up", "a variable makes it run other code"),
        ("python3", "whatever code"),
        ("printenv", "prints the environment"),
        ("shopctl login --password=hunter2hunter2", "would then hold a secret"),
        ("shopctl load <<EOF\nsha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\nEOF", "digest"),
    ] {
        let refusal = policy(BALANCED).allowing(&call(wanted), &nowhere).unwrap_err();
        assert!(refusal.contains(cause) && !refusal.contains("hunter2"), "{wanted}: {refusal}");
    }
}

#[test]
fn other_layers_and_budgets_are_not_lifted() {
    let source = |layer, text: &str| Source { layer, name: "p".into(), text: Some(text.into()), supplement: false };
    let machine = Machine { home: "/home/dev".into(), temp: Vec::new(), gate: Vec::new() };
    for (layer, text, cause) in [
        (Layer::Admin, "[[rule]]\nverdict = 'ask'\nrun = 'shopctl'", "the admin's rule `line-1` (p:1) asks about"),
        (Layer::Admin, "default = 'pass'", "the admin's default (p:1)"),
        (Layer::Project, "[[rule]]\nverdict = 'ask'\nrun = 'shopctl'", "the untrusted project's rule"),
        (Layer::Project, "default = 'ask'", "the untrusted project's default"),
        (Layer::User, "[[rule]]\nverdict = 'deny'\nrun = 'shopctl'", "add an `except` to that rule"),
        (Layer::User, "budget.session_calls.ask = 1", "no rule lifts a budget"),
    ] {
        let compiled = compile(&[source(layer, text), source(Layer::User, BALANCED)]).unwrap();
        let spend = callgate_engine::wit::Spend { usd: 0.0, tokens: 0, calls: 5, unpriced: Vec::new() };
        let activity =
            callgate_engine::wit::Activity { session: spend.clone(), day: spend, open_todos: None, unmeasured: None };
        let wanted = Call { activity: Some(activity), ..call("shopctl up") };
        let refusal = Policy::load(compiled, &machine, &nowhere).unwrap().allowing(&wanted, &nowhere).unwrap_err();
        assert!(refusal.contains(cause), "{text}: {refusal}");
    }
}

proptest! {
    #![proptest_config(support::seeded(300))]

    #[test]
    fn any_word_stays_text(word in r#"[a-c*?\[\]{},'"\\ \n\t#=$~|;&<>`é\x{202e}\x{1b}-]{0,8}"#) {
        let base = "default = 'ask'\n";
        let command = |word: &str| format!("shopctl say -- '{}'", word.replace('\'', r"'\''"));
        let amendments = policy(base).allowing(&call(&command(&word)), &nowhere);
        prop_assume!(!amendments.as_ref().is_err_and(|why| why.contains("could name a file")));
        let after = policy(&amended(base, &amendments.unwrap()));
        prop_assert_eq!(verdict(&after, &command(&word)), Verdict::Allow);
        for other in ["a", "b", "ab", "", "a b"].into_iter().filter(|other| *other != word) {
            prop_assert_eq!(verdict(&after, &command(other)), Verdict::Ask);
        }
    }
}
