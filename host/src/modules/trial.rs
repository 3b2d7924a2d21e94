//! Tries a set of modules before it is put in force.

use std::collections::VecDeque;

use jiff::{SignedDuration, Timestamp};

use super::{Candidate, Installed, Modules};
use crate::replay::{Comparison, Past};
use crate::store::modules::Index;
use crate::{Call, Error, Gate, text};

/// A module is tried on so many of the last week's calls.
const RECENT: usize = 1_000;

impl Gate {
    /// This gate as it would be with another index.
    pub(super) fn trying(&self, index: &Index, is_partial: bool) -> Result<Self, Error> {
        Ok(self.with(self.0.sources.clone(), Installed::trying(Modules::load(&self.0, index, None, is_partial)?)))
    }

    /// Tries a gate on the policy's examples and on recent calls. It may fail on none that this one decides.
    pub(super) fn compare(
        &self,
        next: &Self,
        Candidate { name, workspace, .. }: &Candidate,
    ) -> Result<Comparison, Error> {
        let (present, coming) = (self.generation(workspace).ok(), next.generation(workspace)?);
        if present.as_ref().is_none_or(|present| present.modules.engine.digest != coming.modules.engine.digest) {
            let failures = |generation: &crate::policy::Generation| {
                generation.with_instance(|instance, policy| Ok(instance.test(policy)?.failures))
            };
            let known = present.as_deref().map(failures).transpose()?;
            if let Some(new) = known.and_then(|known| {
                failures(&coming).map(|now| now.into_iter().find(|failure| !known.contains(failure))).transpose()
            }) {
                return Err(Error::module(
                    name,
                    format!("an example of the policy fails under it: {}", Error::problem(new?)),
                ));
            }
        }
        let examples =
            present.as_ref().unwrap_or(&coming).with_instance(|instance, policy| instance.examples(policy))?;
        let plain = Call::shell("ls").workspace("/home/dev/project").inner;
        let place = |mut call: crate::runtime::wit::Call| {
            if let Some(root) = workspace.first() {
                (call.cwd, call.workspace) = (root.clone(), workspace.clone());
            }
            Past::imagined(call)
        };
        let mut recent = VecDeque::new();
        self.0.store.past_calls(Timestamp::now().checked_sub(SignedDuration::from_hours(7 * 24)).ok(), |past| {
            recent.drain(..recent.len().saturating_sub(RECENT - 1));
            recent.push_back(past);
            Ok(())
        })?;
        let mut comparison = Comparison::default();
        let bare = next.trying(&Index::new(), true)?;
        for past in [plain].into_iter().chain(examples).map(place).chain(recent) {
            // The policy of some other project may have a fault of its own.
            let Ok(before) = self.replay(&past).or_else(|_| bare.replay(&past)) else { continue };
            let after = next.replay(&past)?;
            if after.rule == "error"
                && (before.rule != "error" || after.reason.starts_with(&format!("module `{name}`")))
            {
                let call = &past.call.inner;
                let why = after.reason.strip_prefix(&format!("module `{name}`: ")).unwrap_or(&after.reason);
                return Err(Error::module(
                    name,
                    format!("it fails on the call {} {}: {why}", call.tool, text::start(&call.args, 200)),
                ));
            }
            comparison.add(&past, (before.verdict, before.rule), &after);
        }
        Ok(comparison)
    }
}
