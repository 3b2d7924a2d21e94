//! Converts other programs' permissions to a policy.

mod botholomew;
mod claude;

use std::fmt::Write;

use serde_json::Value;

use crate::json::without_bom;
use crate::template;
use crate::wit::{Imported, Layer, Source, Verdict};

/// Converts JSON that holds Claude Code's `permissions` or botholomew's `allowed_tools`.
///
/// # Errors
/// When the text is not JSON, or holds neither.
pub fn convert(settings: &str) -> Result<Imported, String> {
    let settings: Value =
        serde_json::from_str(without_bom(settings)).map_err(|error| format!("it is not valid JSON: {error}"))?;
    let mut draft = Draft::default();
    let approvals = settings.get("approvals").unwrap_or(&settings);
    match settings.get("permissions") {
        Some(permissions) => claude::convert(permissions, &mut draft)?,
        None if settings.get("approvals").is_some() || approvals.get("allowed_tools").is_some() => {
            botholomew::convert(approvals, &mut draft)?
        }
        None => return Err("it has neither Claude Code's `permissions` nor botholomew's `allowed_tools`".into()),
    }
    Ok(Imported { policy: draft.policy, left_out: draft.left_out })
}

#[derive(Default)]
struct Draft {
    policy: String,
    left_out: Vec<String>,
    rules: usize,
}

/// A TOML string or list. Their escapes include all of JSON's that this writes.
fn toml(value: impl Into<Value>) -> String {
    value.into().to_string().replace('\x7f', "\\u007F")
}

/// Text that stands for itself in a pattern, but for `*`.
fn escaped(text: &str) -> String {
    text.chars().flat_map(|c| "\\?{}[]".contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// The entries of a list. Any that is not text is an error.
fn entries<'a>(object: &'a Value, key: &str) -> Result<Vec<&'a str>, String> {
    let fault = || format!("`{key}` must be a list of strings");
    let list =
        object.get(key).filter(|list| !list.is_null()).map_or(Some(&[][..]), |list| list.as_array().map(Vec::as_slice));
    list.ok_or_else(fault)?.iter().map(|entry| entry.as_str().map(str::trim).ok_or_else(fault)).collect()
}

fn name_of(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Allow => "allow",
        Verdict::Pass => "pass",
        Verdict::Ask => "ask",
        Verdict::Deny => "deny",
    }
}

fn note(entry: &str, why: &str) -> String {
    format!("{}: {why}", template::quote(entry))
}

impl Draft {
    fn note(&mut self, entry: &str, why: &str) {
        self.left_out.push(note(entry, why));
    }

    /// Adds a rule, and notes it if it is left out.
    fn rule(&mut self, entry: &str, verdict: Verdict, body: &str) {
        if let Err(note) = self.try_rule(entry, verdict, body) {
            self.left_out.push(note);
        }
    }

    /// Adds a rule, unless it would not compile. `body` holds its conditions.
    fn try_rule(&mut self, entry: &str, verdict: Verdict, body: &str) -> Result<(), String> {
        let name = name_of(verdict);
        let mut rule = format!("\n[[rule]]\nid = \"{name}-{}\"\nverdict = \"{name}\"\n{body}\n", self.rules + 1);
        if verdict != Verdict::Allow {
            let _ = writeln!(rule, "reason = {}", toml(format!("Imported from {}.", template::quote(entry))));
        }
        let source = Source { layer: Layer::User, name: String::new(), text: Some(rule.clone()), supplement: false };
        if let Err(problem) = crate::rules::check(&source) {
            return Err(note(entry, &format!("this {name} was left out: {}", problem.message)));
        }
        self.rules += 1;
        self.policy.push_str(&rule);
        Ok(())
    }
}
