//! How many calls have had each verdict, and what was answered at the agents' own prompts.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::decision::Verdict;
use crate::entry::{Answerer, PromptEnded, PromptStatus};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Tally {
    allow: u64,
    pass: u64,
    ask: u64,
    deny: u64,
}

impl Tally {
    pub fn add(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::Allow => self.allow += 1,
            Verdict::Pass => self.pass += 1,
            Verdict::Ask => self.ask += 1,
            Verdict::Deny => self.deny += 1,
        }
    }

    pub fn of(&self, verdict: Verdict) -> u64 {
        match verdict {
            Verdict::Allow => self.allow,
            Verdict::Pass => self.pass,
            Verdict::Ask => self.ask,
            Verdict::Deny => self.deny,
        }
    }

    /// The share of calls that are asked about.
    pub(crate) fn prompt_rate(&self) -> f64 {
        let calls = self.allow + self.pass + self.ask + self.deny;
        self.ask as f64 / calls.max(1) as f64
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { allow, pass, ask, deny } = self;
        write!(formatter, "{allow} allowed, {pass} passed, {ask} asked, {deny} denied")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct PromptTally {
    /// By a person.
    approved: u64,
    /// Likewise.
    denied: u64,
    /// Those that no person is known to have answered.
    other: u64,
}

impl PromptTally {
    pub fn add(&mut self, ended: &PromptEnded) {
        match (ended.by, ended.status) {
            (Some(Answerer::Person), PromptStatus::Approved) => self.approved += 1,
            (Some(Answerer::Person), PromptStatus::Denied) => self.denied += 1,
            _ => self.other += 1,
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for PromptTally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { approved, denied, other } = self;
        write!(formatter, "a person approved {approved} and denied {denied}")?;
        if *other > 0 {
            write!(formatter, ", and {other} ended otherwise")?;
        }
        Ok(())
    }
}
