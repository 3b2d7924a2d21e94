//! A gate's answers.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::runtime::wit;
use crate::{Error, text};

/// What is to happen to a call, from the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Run it without a prompt.
    Allow,
    /// No opinion: the agent's own prompts apply.
    Pass,
    /// A person must decide.
    Ask,
    /// Block it.
    Deny,
}

impl Verdict {
    /// The verdict of a ledger entry, if it has one. One that cannot be read counts as a deny.
    pub(crate) fn of(entry: &serde_json::Value) -> Option<Self> {
        entry.get("verdict").map(|verdict| Self::deserialize(verdict).unwrap_or(Self::Deny))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Allow => "allow",
            Self::Pass => "pass",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

/// The verdict on a call or on one of its actions, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Decision {
    /// What is to happen.
    pub verdict: Verdict,
    /// The id of the rule that decided, `module:NAME`, or `default`, `unknown`, `budget`, `error`, `observe` or `no-action`.
    pub rule: String,
    /// For people and models. Secrets are masked.
    pub reason: String,
    /// What rules in observe mode would have decided, where that differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<Box<Decision>>,
    /// The request that holds the call or has decided it. See [`crate::Gate::submit`].
    #[serde(skip)]
    pub request: Option<String>,
    /// Why the decision is missing from the ledger, if it is.
    #[serde(skip)]
    pub unrecorded: Option<String>,
}

impl Decision {
    pub(crate) fn new(verdict: Verdict, rule: String, reason: String) -> Self {
        Self { verdict, rule, reason, observed: None, request: None, unrecorded: None }
    }

    pub(crate) fn ruled(ruling: wit::Ruling) -> Self {
        let verdict = match ruling.verdict {
            wit::Verdict::Allow => Verdict::Allow,
            wit::Verdict::Pass => Verdict::Pass,
            wit::Verdict::Ask => Verdict::Ask,
            wit::Verdict::Deny => Verdict::Deny,
        };
        Self::new(verdict, ruling.rule, ruling.reason)
    }

    pub(crate) fn published(decision: wit::Decision) -> Self {
        Self { observed: decision.observed.map(|ruling| Box::new(Self::ruled(ruling))), ..Self::ruled(decision.ruling) }
    }

    pub(crate) fn failed(error: &Error) -> Self {
        Self::new(Verdict::Deny, "error".into(), text::printable(text::start(&error.to_string(), 2_000)).into())
    }
}

/// One action of a call, and how it was judged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The action in one line, such as `write /srv/app/out.txt`.
    pub action: String,
    /// The verdict on this action alone.
    #[serde(flatten)]
    pub decision: Decision,
    /// The file or preset that holds the rule or default. Empty if none does.
    pub source: String,
    /// The line there, from 1.
    pub line: u32,
}

/// How many calls have had each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Tally {
    allow: u64,
    pass: u64,
    ask: u64,
    deny: u64,
}

impl Tally {
    pub(crate) fn add(&mut self, verdict: Verdict) {
        *[&mut self.allow, &mut self.pass, &mut self.ask, &mut self.deny][verdict as usize] += 1;
    }

    /// The share of calls that are asked about.
    pub(crate) fn prompt_rate(&self) -> f64 {
        self.ask as f64 / (self.allow + self.pass + self.ask + self.deny).max(1) as f64
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { allow, pass, ask, deny } = self;
        write!(formatter, "{allow} allowed, {pass} passed, {ask} asked, {deny} denied")
    }
}
