//! Tries a set of modules before it is put in force.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};

use super::module::Candidate;
use crate::call::Call;
use crate::comparison::Comparison;
use crate::decision::Decision;
use crate::error::Error;
use crate::ledger::Ledger;
use crate::modules::{Checked, Index};
use crate::past::{self, Past};
use crate::policy::{Generation, Policies};
use crate::text;
use crate::world::View;

/// A module is tried on so many of the last week's calls.
const RECENT: usize = 1_000;
const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);

pub(super) struct Trial<'a> {
    pub(super) present: &'a Policies,
    /// With the candidate in force.
    pub(super) next: &'a Policies,
    pub(super) candidate: &'a Candidate<'a>,
}

impl Trial<'_> {
    /// Tries the policy's examples and recent calls. The candidate may fail on none that is decided today.
    pub(super) fn run(&self, ledger: &Ledger) -> Result<Comparison, Error> {
        let present = self.present.current(&self.candidate.workspace).ok();
        let next = self.next.current(&self.candidate.workspace)?;
        if let Some(present) = &present {
            self.check_examples(present, &next)?;
        }
        let mut calls = self.examples(present.as_ref().unwrap_or(&next))?;
        calls.extend(recent(ledger)?);
        let bare = self.next.trying(&Index::new(), Checked::Nothing)?;
        let mut comparison = Comparison::default();
        for past in calls {
            // The policy of some other project may have a fault of its own.
            let Ok(before) = past.replay(self.present).or_else(|_| past.replay(&bare)) else { continue };
            let after = self.decide(&past, &before)?;
            comparison.add(&past, before.into(), after);
        }
        Ok(comparison)
    }

    /// Under another engine, no example of the policy may fail that passes today.
    fn check_examples(&self, present: &Generation, next: &Generation) -> Result<(), Error> {
        if present.modules.engine.digest == next.modules.engine.digest {
            return Ok(());
        }
        let known = present.test()?.failures;
        match next.test()?.failures.into_iter().find(|failure| !known.contains(failure)) {
            Some(new) => Err(self.refusal(format!("an example of the policy fails under it: {}", Error::problem(new)))),
            None => Ok(()),
        }
    }

    fn examples(&self, generation: &Generation) -> Result<Vec<Past>, Error> {
        let mut calls = vec![Call::shell("ls").workspace("/home/dev/project").inner];
        calls.extend(generation.with_instance(View::Live, |instance, policy| instance.examples(policy))?);
        if let Some(root) = self.candidate.workspace.first() {
            for call in &mut calls {
                call.cwd.clone_from(root);
                call.workspace.clone_from(&self.candidate.workspace);
            }
        }
        Ok(calls.into_iter().map(Past::imagined).collect())
    }

    /// The decision with the candidate in force, unless a failure is the candidate's own or is new.
    fn decide(&self, past: &Past, before: &Decision) -> Result<Decision, Error> {
        let fails = |why: &str| {
            let call = &past.call.inner;
            self.refusal(format!("it fails on the call {} {}: {why}", call.tool, text::start(&call.args, 200)))
        };
        let after = match past.try_replay(self.next)? {
            Ok(decision) => decision,
            Err(Error::Module { name, message }) if name == self.candidate.name => return Err(fails(&message)),
            Err(error) => Decision::failed(&error),
        };
        if after.is_failure() && !before.is_failure() {
            return Err(fails(&after.reason));
        }
        Ok(after)
    }

    fn refusal(&self, why: String) -> Error {
        Error::module(self.candidate.name, why)
    }
}

fn recent(ledger: &Ledger) -> Result<VecDeque<Past>, Error> {
    let mut recent = VecDeque::new();
    past::each_recorded(ledger, Timestamp::now().checked_sub(WEEK).ok(), |past| {
        if recent.len() == RECENT {
            recent.pop_front();
        }
        recent.push_back(past);
        Ok(())
    })?;
    Ok(recent)
}
