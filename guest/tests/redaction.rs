//! What a ledger keeps of a call that holds a secret.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

#[allow(dead_code, reason = "each test uses a part")]
mod support;

use callgate_engine::{preview, redact, sanitize};
use serde_json::{Value, json};
use support::shell;

/// Of two, three and four bytes. The second is a space to Unicode, and the last changes length with its case.
const WIDE: [char; 4] = ['é', '\u{2003}', '😀', 'ſ'];

/// Each text, and what is kept of it.
fn cases() -> Vec<(String, String)> {
    let lines = include_str!("secrets.txt").lines();
    let read = |line: &str| {
        let (text, kept) = line.split_once(" ⇒ ").unwrap();
        (text.replace('⏎', "\n"), kept.replace('⏎', "\n"))
    };
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(read).collect()
}

fn stored(command: &str) -> String {
    let args: Value = serde_json::from_str(&redact(&shell(command, "/w")).args).unwrap();
    args["command"].as_str().unwrap().into()
}

/// The text with one wide character put in, at each position in turn.
fn widened(text: &str) -> Vec<String> {
    let positions = (0..=text.len()).filter_map(|at| text.split_at_checked(at));
    positions.flat_map(|(before, after)| WIDE.map(|wide| format!("{before}{wide}{after}"))).collect()
}

#[test]
fn secrets_are_masked_and_the_rest_is_kept() {
    for (text, kept) in cases() {
        assert_eq!(stored(&text), kept);
        assert_eq!(sanitize(&text), kept.replace('\n', "\\n"));
        assert_eq!(stored(&kept), kept, "a second masking changes it");
        assert_eq!(redact(&shell(&text, "/w")).masked, text != kept, "{text}");
    }
}

#[test]
fn a_wide_character_anywhere_leaves_the_command_on_record() {
    let documents = ["cat <<E >a\nx\nE\ncat <<-'F'\n\ty\n\tF", "cat <<E\n\\\nx"].map(String::from);
    for text in cases().into_iter().map(|(text, _)| text).chain(documents) {
        for text in widened(&text) {
            let command = format!("rm -rf src; {text}");
            assert!(stored(&command).starts_with("rm -rf src; "), "{command}");
            assert!(sanitize(&command).starts_with("rm -rf src; "), "{command}");
            assert_eq!(preview(&shell(&command, "/w"), None), command);
        }
    }
}

#[test]
fn long_text_is_cut_between_characters() {
    for padding in 0..4 {
        let text = "a".repeat(padding) + &"😀".repeat(300_000);
        assert!(sanitize(&text).ends_with("😀…"));
        assert!(preview(&shell(&text, "/w"), None).ends_with("more bytes are not shown]"));
    }
}

#[test]
fn lists_of_words_and_named_values_are_masked() {
    let kept = |tool: &str, args: Value| {
        let mut call = shell("", "/w");
        call.tool = tool.into();
        call.args = args.to_string();
        serde_json::from_str::<Value>(&redact(&call).args).unwrap()
    };
    type Arguments = fn(&str) -> Value;
    let cases: [(&str, Arguments); 7] = [
        ("shell", |secret| json!({"command": ["curl", "-sSu", format!("me:{secret}"), "x"]})),
        ("shell", |secret| json!({"command": ["gh", "secret", "set", "A", "--body", secret, "-R", "a/b"]})),
        ("mcp__s__run", |secret| json!({"program": "deploy", "args": ["--token", secret, "", "now"]})),
        (
            "mcp__s__run",
            |secret| json!({"env": [{"name": "DB_PASSWORD", "value": secret}, {"name": "A", "value": "b"}]}),
        ),
        ("mcp__s__create_secret", |secret| json!({"name": "a", "value": secret})),
        ("mcp__s__get", |secret| json!({"headers": {"X-Api-Key": secret}, "max_token": 5})),
        ("mcp__s__login", |secret| json!({"password": secret})),
    ];
    for (tool, args) in cases {
        for secret in ["hunter2", "it's a \"b\"; c", "$ecret"] {
            assert_eq!(kept(tool, args(secret)), args("***"));
        }
    }
    let script = |secret: &str| json!({"command": ["bash", "-lc", format!("gh secret set A -b '{secret}' && ls")]});
    assert_eq!(kept("shell", script("a b")), script("***"));
    assert_eq!(kept("mcp__s__login", json!({"password": 1234})), json!({"password": "***"}));
}

#[test]
fn a_command_of_nothing_but_names_of_programs_is_masked_in_time() {
    for name in ["curl ", "echo | ", "gh ( ", "login 'a", "git \"\\"] {
        let command = name.repeat(100_000) + "; gh secret set A -b hunter2";
        let started = std::time::Instant::now();
        assert!(stored(&command).starts_with(name.split(' ').next().unwrap()));
        assert!(started.elapsed().as_secs() < 20, "{name}");
    }
}

#[test]
fn a_long_file_that_is_replaced_does_not_hide_its_new_text() {
    let mut call = shell("", "/w");
    call.tool = "Write".into();
    call.args = json!({"file_path": "a", "content": "new\n"}).to_string();
    let shown = preview(&call, Some(&"old\n".repeat(250_000)));
    assert_eq!(
        shown,
        "--- a\n+++ a\n@@ This replaces 1000000 bytes, which are too many to show @@\n@@ -0,0 +1 @@\n+new\n"
    );
}
