//! A rule module that denies writing a credential to a file, by any tool or command.
//!
//! Build it with `cargo xtask module policies/modules/secret-scan`. `callgate module new` starts one of your own.

use serde_json::Value;

wit_bindgen::generate!({ path: "../../../wit", world: "rule" });

use callgate::policy::types::Access;

/// What each kind of token starts with, the least length of the rest, and whose it is.
const TOKENS: &[(&str, usize, &str)] = &[
    ("AKIA", 16, "an AWS access key"),
    ("ghp_", 36, "a GitHub token"),
    ("github_pat_", 40, "a GitHub token"),
    ("glpat-", 20, "a GitLab token"),
    ("xoxb-", 24, "a Slack token"),
    ("xoxp-", 24, "a Slack token"),
    ("sk_live_", 24, "a Stripe key"),
    ("sk-ant-", 40, "an Anthropic key"),
    ("sk-proj-", 40, "an OpenAI key"),
    ("AIza", 35, "a Google API key"),
    ("npm_", 36, "an npm token"),
];

/// Arguments that hold what is being taken out. Removing a secret is welcome.
const REMOVED: &[&str] = &["old_string", "old_str", "old_text", "oldText"];

fn in_text(text: &str) -> Option<&'static str> {
    let is_patch = text.contains("*** Begin Patch");
    let mut lines = text.lines().filter(|line| !is_patch || !line.starts_with(['-', ' ']));
    lines.find_map(|line| {
        if line.contains("-----BEGIN ") && line.contains("PRIVATE KEY-----") {
            return Some("a private key");
        }
        let words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
        words.filter(|word| word.len() >= 20 && !word.ends_with("EXAMPLE")).find_map(|word| {
            // A placeholder such as `ghp_xxxx…` has few different characters.
            let is_random = |rest: &str| rest.bytes().fold(0_u128, |seen, byte| seen | 1 << byte).count_ones() >= 8;
            let fits = |start: &str, least| {
                word.strip_prefix(start).is_some_and(|rest| rest.len() >= least && is_random(rest))
            };
            TOKENS.iter().find(|(start, least, _)| fits(start, *least)).map(|(_, _, kind)| *kind)
        })
    })
}

fn in_value(value: &Value) -> Option<&'static str> {
    match value {
        Value::String(text) => in_text(text),
        Value::Array(items) => items.iter().find_map(in_value),
        Value::Object(members) => {
            members.iter().filter(|(key, _)| !REMOVED.contains(&key.as_str())).find_map(|(_, value)| in_value(value))
        }
        _ => None,
    }
}

pub struct Scanner;

impl Guest for Scanner {
    fn judge(call: Call, actions: Vec<Action>) -> Option<Objection> {
        let writes = |action: &Action| matches!(action, Action::Path(used) if used.access == Access::Write && used.path != "/dev/null");
        if !actions.iter().any(writes) {
            return None;
        }
        let Ok(mut args) = serde_json::from_str::<Value>(&call.args) else {
            return Some(Objection::Ask("What this writes could not be scanned for secrets.".into()));
        };
        // Some agents send the arguments as JSON inside a string.
        args = args.as_str().and_then(|inner| serde_json::from_str(inner).ok()).unwrap_or(args);
        let kind = in_value(&args)?;
        Some(Objection::Deny(format!("This would write {kind} to a file. Read it from the environment instead.")))
    }
}

#[cfg(target_arch = "wasm32")]
export!(Scanner);
