//! Converts other programs' permissions to a policy.
//!
//! An import never loosens. An allow that cannot be said exactly is left out, and an ask or a deny is widened.

mod bash;
mod botholomew;
mod claude;
mod paths;

use serde_json::Value;

use crate::json::without_bom;
use crate::rules::spelling;
use crate::template;
use crate::wit::{Imported, Layer, Source, Verdict};

const HEAD: &str = "\
# Imported permissions. What no rule covers is left to the agent's own prompts.
version = 1
# The preset's protections stay, and its asks and denies win over the allows below.
extends = [\"balanced\"]
";

/// Converts JSON that holds Claude Code's `permissions` or botholomew's `allowed_tools`.
///
/// # Errors
/// When the text is not JSON, or holds neither.
pub fn convert(settings: &str) -> Result<Imported, String> {
    let settings: Value =
        serde_json::from_str(without_bom(settings)).map_err(|error| format!("it is not valid JSON: {error}"))?;
    let permissions = settings.get("permissions");
    let approvals = settings.get("approvals").or(settings.get("allowed_tools").map(|_| &settings));
    if permissions.is_none() && approvals.is_none() {
        return Err("it has neither Claude Code's `permissions` nor botholomew's `allowed_tools`".into());
    }
    let mut draft = Draft { policy: HEAD.into(), left_out: Vec::new(), rules: 0 };
    if let Some(permissions) = permissions {
        claude::convert(permissions, &mut draft)?;
    }
    if let Some(approvals) = approvals {
        botholomew::convert(approvals, &mut draft)?;
    }
    Ok(Imported { policy: draft.policy, left_out: draft.left_out })
}

struct Draft {
    policy: String,
    left_out: Vec<String>,
    rules: usize,
}

/// One way to say an entry.
struct Reading {
    /// Each rule's verdict, and its conditions as TOML.
    rules: Vec<(Verdict, String)>,
    /// How its meaning has changed.
    change: Option<String>,
}

impl Reading {
    fn exact(verdict: Verdict, conditions: String) -> Self {
        Self { rules: vec![(verdict, conditions)], change: None }
    }

    /// `to` says what it matches now.
    fn widened(verdict: Verdict, conditions: String, to: &str) -> Self {
        Self { change: Some(format!("widened to {to}")), ..Self::exact(verdict, conditions) }
    }
}

/// Text that stands for itself in a pattern, but for `*`.
fn with_stars(text: &str) -> String {
    text.split('*').map(spelling::escaped).collect::<Vec<_>>().join("*")
}

/// A key and its pattern.
fn member(key: &str, pattern: &str) -> String {
    format!("{key} = {}", spelling::string(pattern))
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

/// Why a rule with these conditions would not compile, if it would not.
fn fault(verdict: Verdict, conditions: &str) -> Option<String> {
    let text = format!("[[rule]]\nverdict = \"{}\"\n{conditions}\n", name_of(verdict));
    let source = Source { layer: Layer::User, name: String::new(), text: Some(text), supplement: false };
    crate::rules::check(&source).err().map(|problem| problem.message)
}

impl Draft {
    fn note(&mut self, entry: &str, why: &str) {
        self.left_out.push(format!("{}: {why}", template::quote(entry)));
    }

    /// Adds an allow, or notes why it is left out.
    fn allow(&mut self, entry: &str, conditions: Result<String, String>) {
        match conditions.and_then(|conditions| fault(Verdict::Allow, &conditions).map_or(Ok(conditions), Err)) {
            Ok(conditions) => self.push(entry, Verdict::Allow, &conditions),
            Err(why) => self.note(entry, &format!("this allow was left out: {why}")),
        }
    }

    /// Adds the first reading of an ask or a deny that compiles. With none, the whole import fails.
    fn restrict(&mut self, entry: &str, readings: Vec<Reading>) -> Result<(), String> {
        let mut why = String::new();
        for Reading { rules, change } in readings {
            if let Some(fault) = rules.iter().find_map(|(verdict, conditions)| fault(*verdict, conditions)) {
                why = fault;
                continue;
            }
            for (verdict, conditions) in rules {
                self.push(entry, verdict, &conditions);
            }
            if let Some(change) = change {
                self.note(entry, &change);
            }
            return Ok(());
        }
        Err(format!("`{}` cannot be kept, and leaving it out would loosen the policy: {why}", template::quote(entry)))
    }

    fn push(&mut self, entry: &str, verdict: Verdict, conditions: &str) {
        self.rules += 1;
        let name = name_of(verdict);
        self.policy += &format!("\n[[rule]]\nid = \"{name}-{}\"\nverdict = \"{name}\"\n{conditions}\n", self.rules);
        if verdict != Verdict::Allow {
            self.policy += &member("reason", &format!("Imported from {}.", template::quote(entry)));
            self.policy.push('\n');
        }
    }
}
