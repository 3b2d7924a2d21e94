//! How to answer one payload.

use callgate_core::{Decision, Verdict};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    /// An allow is understood, and lifts no restriction of the agent's own.
    pub(crate) takes_allow: bool,
    /// An ask stops the call until a person has answered.
    pub(crate) enforces_ask: bool,
    /// The agent is about to prompt by itself, and an allow would lift its sandbox.
    pub(crate) only_grants: bool,
    /// A deny is sure to be obeyed only with exit code 2. Its replies have a `reason`, for stderr.
    pub(crate) needs_exit_code: bool,
    /// The reply for a verdict and its reason.
    pub(crate) write: fn(Verdict, &str) -> Value,
}

/// Leaves the call to the agent, in every dialect.
pub(crate) fn no_opinion() -> Value {
    json!({})
}

impl Dialect {
    /// That of an agent which is known to obey only a deny.
    pub(crate) fn denying(write: fn(Verdict, &str) -> Value) -> Self {
        Self { takes_allow: false, enforces_ask: false, only_grants: false, needs_exit_code: false, write }
    }

    /// The reply for a decision. An ask that the agent would not enforce becomes a deny.
    pub(crate) fn reply(&self, decision: &Decision) -> Value {
        let Decision { rule, reason, .. } = decision;
        match decision.verdict {
            Verdict::Allow if self.takes_allow => (self.write)(Verdict::Allow, &format!("callgate [{rule}]: {reason}")),
            Verdict::Allow | Verdict::Pass => no_opinion(),
            Verdict::Ask if self.enforces_ask => (self.write)(Verdict::Ask, &format!("callgate [{rule}]: {reason}")),
            Verdict::Ask => self.hold(decision, "It needs a person's approval."),
            Verdict::Deny => (self.write)(Verdict::Deny, &format!("callgate blocked this call [{rule}]: {reason}")),
        }
    }

    /// The reply for an ask that is blocked until a person has decided.
    pub(crate) fn hold(&self, decision: &Decision, advice: &str) -> Value {
        let Decision { rule, reason, .. } = decision;
        (self.write)(Verdict::Deny, &format!("callgate held this call [{rule}]: {reason} {advice}"))
    }

    /// What to say on stderr, if this reply must come with the exit code that blocks.
    pub(crate) fn complaint(&self, reply: &Value) -> Option<String> {
        reply["reason"].as_str().filter(|_| self.needs_exit_code).map(String::from)
    }

    /// Whether the agent would take a reply as a deny, whatever its reason.
    pub(crate) fn blocks(&self, reply: &Value) -> bool {
        fits((self.write)(Verdict::Deny, ""), reply)
    }
}

/// An empty text in the template stands for any text.
fn fits(template: Value, value: &Value) -> bool {
    match template {
        Value::Object(members) => members.into_iter().all(|(key, member)| fits(member, &value[key])),
        Value::String(text) if text.is_empty() => value.is_string(),
        other => other == *value,
    }
}
