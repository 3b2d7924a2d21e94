//! A gate's answers.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind};
use crate::{text, wit};

/// What is to happen to a call, from the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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

/// What gave a decision its verdict. Programs branch on this, since the words of a reason can change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A rule of the policy.
    Rule,
    /// No rule matched.
    Default,
    /// A part of the call cannot be read ahead of time.
    Unknown,
    /// A budget is reached, or cannot be measured.
    Budget,
    /// The policy only observes.
    Observe,
    /// The call does nothing that a rule covers.
    NoAction,
    /// A rule module objects.
    Module,
    /// It was an ask, and a person approved it.
    Approved,
    /// It was an ask, and a person told the agent to carry on without it.
    Skipped,
    /// It was an ask, and a person denied it.
    Denied,
    /// It was an ask, and nobody is there to answer.
    Unattended,
    /// Something went wrong, so the call is denied.
    Failure(ErrorKind),
}

impl Cause {
    /// The contract reserves these ids, so no rule has one.
    fn of_ruling(rule: &str) -> Self {
        match rule {
            "default" => Self::Default,
            "unknown" => Self::Unknown,
            "budget" => Self::Budget,
            "observe" => Self::Observe,
            "no-action" => Self::NoAction,
            FAILURE_RULE => Self::Failure(ErrorKind::Input),
            _ => Self::Rule,
        }
    }
}

/// Stands for the rule in the decision on a call that could not be judged.
pub(crate) const FAILURE_RULE: &str = "error";

/// The verdict on a call or on one of its actions, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Decision {
    /// What is to happen.
    pub verdict: Verdict,
    /// The id of the rule that decided, `module:NAME`, or `default`, `unknown`, `budget`, `error`, `observe` or `no-action`.
    pub rule: String,
    /// For people and models. Secrets are masked.
    pub reason: String,
    /// What gave the verdict, for programs.
    #[serde(skip)]
    pub cause: Cause,
    /// What rules in observe mode would have decided, where that differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed: Option<Box<Decision>>,
    /// Present if the call must be run in this form, with its programs confined.
    #[doc(hidden)]
    #[serde(flatten)]
    pub rewritten: Option<Rewritten>,
    /// The request that holds the call or has decided it. See `Gate::submit`.
    #[serde(skip)]
    pub request: Option<String>,
    /// Why the decision is missing from the ledger, if it is.
    #[serde(skip)]
    pub unrecorded: Option<String>,
}

/// A call with `callgate exec` before the programs that are allowed only when confined.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Rewritten {
    /// As JSON. Nothing in them is masked.
    #[serde(skip)]
    pub args: String,
    #[serde(rename = "confined")]
    pub level: Confinement,
}

/// The strictest confinement of a call's programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Confinement {
    Files,
    Offline,
}

impl Confinement {
    pub(crate) fn of_level(level: wit::confinement::Level) -> Self {
        match level {
            wit::confinement::Level::Files => Self::Files,
            wit::confinement::Level::Offline => Self::Offline,
        }
    }
}

impl Decision {
    pub(crate) fn new(verdict: Verdict, cause: Cause, rule: String, reason: String) -> Self {
        Self { verdict, rule, reason, cause, observed: None, rewritten: None, request: None, unrecorded: None }
    }

    pub(crate) fn of_ruling(ruling: wit::Ruling) -> Self {
        let verdict = match ruling.verdict {
            wit::Verdict::Allow => Verdict::Allow,
            wit::Verdict::Pass => Verdict::Pass,
            wit::Verdict::Ask => Verdict::Ask,
            wit::Verdict::Deny => Verdict::Deny,
        };
        Self::new(verdict, Cause::of_ruling(&ruling.rule), ruling.rule, ruling.reason)
    }

    pub(crate) fn of_engine(decision: wit::Decision) -> Self {
        let observed = decision.observed.map(|ruling| Box::new(Self::of_ruling(ruling)));
        Self { observed, ..Self::of_ruling(decision.ruling) }
    }

    /// The deny for a call that could not be judged.
    #[doc(hidden)]
    pub fn failed(error: &Error) -> Self {
        let reason = text::printable(text::start(&error.to_string(), 2_000)).into();
        Self::new(Verdict::Deny, Cause::Failure(error.kind()), FAILURE_RULE.into(), reason)
    }

    pub(crate) fn is_failure(&self) -> bool {
        matches!(self.cause, Cause::Failure(_))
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

impl Finding {
    pub(crate) fn of_engine(found: wit::Finding) -> Self {
        let decision = Decision::of_ruling(found.ruling);
        Self { action: found.summary, decision, source: found.source, line: found.line }
    }
}
