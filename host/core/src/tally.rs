//! How many calls have had each verdict.

use std::fmt;

use serde::Serialize;

use crate::decision::Verdict;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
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
