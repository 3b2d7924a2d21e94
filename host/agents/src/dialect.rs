//! How to answer one payload.

use callgate_core::{Cause, Decision, Error, Verdict};
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    /// An allow is understood, and lifts no restriction of the agent's own.
    pub(crate) takes_allow: bool,
    /// An ask stops the call until a person has answered.
    pub(crate) enforces_ask: bool,
    /// The agent is about to prompt by itself, and an allow would lift its sandbox.
    pub(crate) only_grants: bool,
    /// That prompt is for the call just as it was decided, so the policy's allow can answer it if the user wants that.
    pub(crate) repeats_exactly: bool,
    /// The agent is about to prompt by itself, and sends the call again under its usual event unless it is stopped here.
    pub(crate) precedes_call: bool,
    /// A deny is sure to be obeyed only with exit code 2. Its replies have a `reason`, for stderr.
    pub(crate) needs_exit_code: bool,
    /// The agent cuts a deny's reason short or hides it from its user, and shows them a `systemMessage` whole.
    pub(crate) hides_reason: bool,
    /// Adds other arguments for the call to a reply. Absent unless the agent is sure to run those.
    pub(crate) rewrite: Option<fn(&mut Value, Value)>,
    /// It does so also after it has put a hook's ask to a person.
    pub(crate) rewrites_asks: bool,
    /// The reply for a verdict and its reason.
    pub(crate) write: fn(Verdict, &str) -> Value,
}

/// What answers an agent that is about to prompt by itself, and so lets the call out of its sandbox.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PromptAnswers {
    /// A person's approval of this very call.
    Grants,
    /// That, and the policy's allow.
    GrantsAndAllows,
}

impl PromptAnswers {
    /// The option of the hook and of `install` that adds the policy's allows.
    pub(crate) const FLAG: &str = "--answer-prompts";

    pub fn of_flag(is_given: bool) -> Self {
        if is_given { Self::GrantsAndAllows } else { Self::Grants }
    }
}

/// Leaves the call to the agent, in every dialect.
pub(crate) fn no_opinion() -> Value {
    json!({})
}

impl Dialect {
    /// That of an agent which is known to obey only a deny.
    pub(crate) fn denying(write: fn(Verdict, &str) -> Value) -> Self {
        Self {
            takes_allow: false,
            enforces_ask: false,
            only_grants: false,
            repeats_exactly: false,
            precedes_call: false,
            needs_exit_code: false,
            hides_reason: false,
            rewrite: None,
            rewrites_asks: false,
            write,
        }
    }

    /// The reply for a decision. An ask that the agent would not enforce becomes a deny.
    pub(crate) fn reply(&self, decision: &Decision) -> Value {
        let mut reply = self.verdict(decision);
        if let Some((rewritten, rewrite)) = decision.rewritten.as_ref().zip(self.rewrite) {
            match serde_json::from_str(&rewritten.args) {
                Ok(args) => rewrite(&mut reply, args),
                Err(error) => {
                    return self.verdict(&Decision::failed(&Error::Input(format!("cannot confine: {error}"))));
                }
            }
        }
        reply
    }

    fn verdict(&self, decision: &Decision) -> Value {
        let Decision { rule, reason, .. } = decision;
        match decision.verdict {
            Verdict::Allow if self.takes_allow => (self.write)(Verdict::Allow, &format!("callgate [{rule}]: {reason}")),
            Verdict::Allow | Verdict::Pass => no_opinion(),
            Verdict::Ask if self.enforces_ask => (self.write)(Verdict::Ask, &format!("callgate [{rule}]: {reason}")),
            Verdict::Ask => self.hold(decision, "It needs a person's approval."),
            Verdict::Deny => (self.write)(Verdict::Deny, &format!("callgate blocked this call [{rule}]: {reason}")),
        }
    }

    /// Whether the agent's own prompt, if this payload announces one, is left for its user to answer.
    pub(crate) fn leaves_prompt(&self, decision: &Decision, answers: PromptAnswers) -> bool {
        self.only_grants && decision.cause != Cause::Approved && !self.is_answered_by_policy(decision, answers)
    }

    /// Whether this payload announces a prompt, and the policy's allow answers it.
    pub(crate) fn is_answered_by_policy(&self, decision: &Decision, answers: PromptAnswers) -> bool {
        let is_allowed = decision.verdict == Verdict::Allow && matches!(decision.cause, Cause::Rule | Cause::Default);
        self.only_grants && self.repeats_exactly && is_allowed && answers == PromptAnswers::GrantsAndAllows
    }

    /// The reply for an ask that is blocked until a person has decided.
    pub(crate) fn hold(&self, decision: &Decision, advice: &str) -> Value {
        let Decision { rule, reason, .. } = decision;
        let held = format!("callgate held this call [{rule}]: {reason}");
        let mut reply = (self.write)(Verdict::Deny, &format!("{held} {advice}"));
        if let Some(id) = decision.request.as_ref().filter(|_| self.hides_reason) {
            let steps = format!("See it: !callgate approvals show {id}\nApprove it: !callgate approvals approve {id}");
            reply["systemMessage"] = format!("{held}\n{steps}").into();
        }
        reply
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
