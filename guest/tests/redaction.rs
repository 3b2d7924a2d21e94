//! What a ledger keeps of a call that holds a secret.

#![allow(clippy::unwrap_used, reason = "tests stop at any failure")]

#[allow(dead_code, reason = "each test uses a part")]
mod support;

use callgate_engine::{preview, redact, sanitize};
use serde_json::Value;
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
        assert_eq!(sanitize(&text), kept);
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
