//! Laws that hold for every policy and command.

#[allow(dead_code, reason = "each test uses a part")]
mod support;

use callgate_engine::wit::{Machine, Verdict};
use callgate_engine::{Policy, redact};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use support::{nowhere, policy, seeded, shell};

const CONDITIONS: &[&str] = &[
    "run = 'git'",
    "run = 'git push'",
    "run = 'git push'\nflags = '--force'",
    "run = 'git {status,log}'",
    "run = '{cat,echo,cd,rm,cp,ls,sed}'",
    "run = 'rm'\nexcept.flags = '-r'",
    "run = '*'",
    "run = 'ls'\nexact = true",
    "read = '**'",
    "read = '**/.env'",
    "read = '~/.ssh/**'",
    "read = '*.rs'\nexcept.read = 'src/lib.rs'",
    "write = '{workspace}/**'",
    "write = '{outside}'",
    "delete = '**'\nrecursive = true",
    "path = '{tmp}/**'",
    "fetch = 'example.com'",
];
const PROGRAMS: &[&str] = &[
    "git",
    "git push",
    "git status",
    "cat",
    "echo",
    "cd",
    "rm",
    "cp",
    "ls",
    "env cat",
    "sudo rm",
    "sed -n 1p",
    "curl",
];
const WORDS: &[&str] = &[
    "-f",
    "-r",
    "--force",
    ".env",
    "src/lib.rs",
    "main.rs",
    "..",
    "/tmp/x",
    "/home/dev/.ssh/id",
    "origin",
    "example.com",
];
const SYNTAX: &[&str] = &["$x", "\"$x\"", "*", ".e*", "~", "> out", "> /etc/x", "$(pwd)", "$(cat .env)", "{a,b}"];

fn rule() -> impl Strategy<Value = String> {
    (select(&["allow", "allow", "pass", "ask", "deny"][..]), select(CONDITIONS))
        .prop_map(|(verdict, condition)| format!("verdict = '{verdict}'\n{condition}\n"))
}

fn rules() -> impl Strategy<Value = Vec<String>> {
    let numbered = |rules: Vec<String>| {
        rules.iter().enumerate().map(|(id, rule)| format!("[[rule]]\nid = 'r{id}'\n{rule}")).collect()
    };
    prop::collection::vec(rule(), 0..12).prop_map(numbered)
}

fn default() -> impl Strategy<Value = &'static str> {
    select(&["", "default = 'allow'\n", "default = 'pass'\n", "default = 'ask'\n", "default = 'deny'\n"][..])
}

fn words() -> impl Strategy<Value = Vec<&'static str>> {
    (select(PROGRAMS), subsequence(WORDS, 0..4).prop_shuffle())
        .prop_map(|(program, words)| program.split(' ').chain(words).collect())
}

fn command() -> impl Strategy<Value = String> {
    let simple = || (words(), subsequence(SYNTAX, 0..2)).prop_map(|(words, syntax)| [words, syntax].concat().join(" "));
    prop_oneof![
        simple(),
        (simple(), select(&["; ", " && ", " || ", " | "][..]), simple())
            .prop_map(|(a, operator, b)| [&a, operator, &b].concat())
    ]
}

fn verdict(policy: &Policy, command: &str) -> Verdict {
    policy.decide(&shell(command, "/home/dev/project"), &nowhere).ruling.verdict
}

fn requote(word: &str, style: u8) -> String {
    let (start, end) = word.split_at(word.len() / 2);
    match style % 6 {
        0 => format!("'{word}'"),
        1 => format!("\"{word}\""),
        2 => word.chars().flat_map(|c| ['\\', c]).collect(),
        3 => format!("\"{start}\"''{end}"),
        4 => format!("$'{}'", word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>()),
        _ => format!("{start}\\\n{end}"),
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn rule_order_never_matters(default in default(), (rules, shuffled) in rules().prop_flat_map(|rules| (Just(rules.clone()), Just(rules).prop_shuffle())), command in command()) {
        let decide = |rules: &[String]| policy(&(default.to_owned() + &rules.concat())).decide(&shell(&command, "/home/dev/project"), &nowhere);
        prop_assert_eq!(decide(&rules), decide(&shuffled));
    }

    #[test]
    fn adding_a_deny_never_loosens(default in default(), rules in rules(), denied in select(CONDITIONS), command in command()) {
        let text = default.to_owned() + &rules.concat();
        let stricter = policy(&format!("{text}[[rule]]\nverdict = 'deny'\n{denied}\n"));
        prop_assert!(verdict(&stricter, &command) >= verdict(&policy(&text), &command));
    }

    #[test]
    fn joined_subshells_are_no_looser_than_the_stricter(default in default(), rules in rules(), a in command(), b in command(), operator in select(&[";", "&&", "||", "&", "\n", "|"][..])) {
        let policy = policy(&(default.to_owned() + &rules.concat()));
        let joined = format!("( {a} ) {operator} ( {b} )");
        prop_assert!(verdict(&policy, &joined) >= verdict(&policy, &a).max(verdict(&policy, &b)));
    }

    #[test]
    fn requoting_changes_nothing(default in default(), rules in rules(), words in words(), styles in prop::collection::vec(any::<u8>(), 8)) {
        let policy = policy(&(default.to_owned() + &rules.concat()));
        let quoted: Vec<String> = words.iter().zip(styles).map(|(word, style)| requote(word, style)).collect();
        let inspect = |command: String| policy.inspect(&shell(&command, "/home/dev/project"), &nowhere);
        prop_assert_eq!(inspect(quoted.join(" ")), inspect(words.join(" ")));
    }

    #[test]
    fn a_damaged_compiled_policy_is_an_error_or_a_decision(at in any::<prop::sample::Index>(), byte in any::<u8>(), command in command()) {
        let mut bytes = BALANCED.with(|(bytes, _)| bytes.clone());
        let at = at.index(bytes.len());
        let machine = Machine { home: String::new(), temp: Vec::new(), gate: Vec::new() };
        prop_assert!(Policy::load(bytes[..at].to_vec(), &machine, &nowhere).is_err());
        bytes[at] = byte;
        if let Ok(policy) = Policy::load(bytes, &machine, &nowhere) {
            prop_assert!(!policy.decide(&shell(&command, "/w"), &nowhere).ruling.reason.is_empty());
        }
    }
}

thread_local! {
    static BALANCED: (Vec<u8>, Policy) = (callgate_engine::compile(&[]).unwrap_or_default(), policy("extends = 'balanced'"));
}

/// The labelled commands, each with a few characters put in or taken out.
fn mutant() -> impl Strategy<Value = String> {
    let cases = [include_str!("../../tests/cases/reference.txt"), include_str!("../../tests/cases/balanced.txt")];
    let commands: Vec<String> = cases
        .iter()
        .flat_map(|text| text.lines())
        .filter_map(|line| Some(line.get(10..)?.replace('⏎', "\n")))
        .collect();
    let pieces = [
        "", "é", "😀", "\\", "'", "\"", "`", "$", "${", "$(", "$((", "(", ")", "{", "}", "[", "]", "<<", "\n", "*",
        "/", "-", "=", "\x05", "~", ":", "%",
    ];
    let edits = prop::collection::vec((any::<prop::sample::Index>(), select(pieces.to_vec()), 0..3usize), 1..4);
    (select(commands), edits).prop_map(|(mut command, edits)| {
        for (at, piece, removed) in edits {
            let start = command.floor_char_boundary(at.index(command.len() + 1));
            command.replace_range(start..command.floor_char_boundary(start + removed), piece);
        }
        command
    })
}

proptest! {
    #![proptest_config(seeded(5_000))]

    #[test]
    fn any_text_is_decided_explained_and_redacted_alike(command in mutant()) {
        let call = shell(&command, "/home/dev/project");
        let (decision, findings) = BALANCED.with(|(_, policy)| (policy.decide(&call, &nowhere), policy.inspect(&call, &nowhere)));
        prop_assert_eq!(decision.ruling.verdict, findings.iter().map(|found| found.ruling.verdict).max().unwrap_or(Verdict::Allow));
        prop_assert!(!decision.ruling.reason.contains(char::is_control) && decision.ruling.rule != "error");
        prop_assert!(serde_json::from_str::<serde_json::Value>(&redact(&call).args).is_ok());
    }
}
