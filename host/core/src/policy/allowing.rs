//! What a policy lacks to allow a call, and in which file that belongs.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Choice, Generation, Policies, Supposed};
use crate::decision::{Cause, Verdict};
use crate::error::Error;
use crate::remedy::{self, Edited, Remedy};
use crate::text;
use crate::wit::{self, Amendment, Destination};
use crate::world::View;

/// A larger call gets no remedy, so that working one out never holds up an ask.
const CALL_BYTES: usize = 16 << 10;
/// A longer command is not repeated in a prompt.
const COMMAND_BYTES: usize = 120;

pub enum Allowing {
    Allowed,
    Needs(Vec<Amendment>),
    /// The sentence says what stands in the way.
    Refused(String),
}

impl Generation {
    /// Decides a call in this workspace, and works out what would allow it.
    pub fn allowing(&self, call: &wit::Call) -> Result<Allowing, Error> {
        let mut call = call.clone();
        self.workspace.place(&mut call);
        let decision = self.decide_wrapping(&call, Some(&Supposed))?.decision;
        if decision.verdict == Verdict::Allow {
            return Ok(Allowing::Allowed);
        }
        if decision.cause == Cause::Module {
            let reason = decision.reason.trim_end_matches('.');
            return Ok(Allowing::Refused(format!("no rule lifts what `{}` objects to: {reason}", decision.rule)));
        }
        Ok(match self.amendments(&call)? {
            Ok(amendments) if amendments.is_empty() => Allowing::Refused(decision.reason.trim_end_matches('.').into()),
            Ok(amendments) => Allowing::Needs(amendments),
            Err(why) => Allowing::Refused(why),
        })
    }

    fn amendments(&self, call: &wit::Call) -> Result<Result<Vec<Amendment>, String>, Error> {
        self.with_instance(View::Live, |instance, policy| instance.allowing(policy, call))
    }

    /// Whether the call does more than use a tool of the agent's own.
    pub fn has_effects(&self, call: &wit::Call) -> Result<bool, Error> {
        let actions = self.with_instance(View::Live, |instance, policy| instance.actions(policy, call))?;
        Ok(actions.iter().any(|action| !matches!(action, wit::Action::Tool(_))))
    }

    /// What [`Self::suggest`] proposes, as amendments.
    pub fn suggested(
        &self,
        approved: &[wit::Call],
        refused: &[wit::Call],
        times: u32,
    ) -> Result<Vec<Amendment>, Error> {
        self.with_instance(View::Live, |instance, policy| instance.suggested(policy, approved, refused, times))
    }

    /// The call's shell command, if it is short and needs the same amendments from the workspace's root.
    fn same_command(&self, call: &wit::Call, amendments: &[Amendment]) -> Option<String> {
        let args: serde_json::Value = serde_json::from_str(&call.args).ok()?;
        let command = args["command"].as_str()?;
        if command.len() > COMMAND_BYTES || command.starts_with('-') || text::printable(command) != command {
            return None;
        }
        let mut typed = crate::call::Call::shell(command).inner;
        typed.workspace.clone_from(&call.workspace);
        (self.amendments(&typed).ok()?.ok()? == amendments).then(|| command.into())
    }
}

impl Policies {
    /// How an ask that no module has a part in can be ended, if it can. It goes by the call as the ledger keeps it.
    pub(crate) fn remedy(&self, generation: &Generation, call: &wit::Call, redacted: &wit::Redacted) -> Option<Remedy> {
        if redacted.args.len() > CALL_BYTES || remedy::has_masked_secret(&redacted.args, redacted.masked) {
            return None;
        }
        let mut call = wit::Call { args: redacted.args.clone(), ..call.clone() };
        let amendments = generation.amendments(&call).ok()?.ok().filter(|amendments| !amendments.is_empty())?;
        let edited = self.edited_by(&amendments)?;
        let command = generation.same_command(&call, &amendments);
        // The other worktrees are found again from these.
        call.workspace.truncate(generation.workspace.roots.len());
        Some(Remedy { call, edited, command })
    }

    /// The one file that can take all these amendments.
    fn edited_by(&self, amendments: &[Amendment]) -> Option<Edited> {
        let sources = &self.0.sources;
        let mut files = BTreeSet::new();
        for amendment in amendments {
            if let Destination::OwnRule(rule) = &amendment.destination {
                files.insert(Path::new(&rule.source));
            }
        }
        match (sources.chosen.as_slice(), files.first()) {
            _ if files.len() > 1 => None,
            ([Choice::File(path)], _) => path.to_str().map(|_| Edited::Named(path.clone())),
            ([_, ..], _) => None,
            ([], Some(&file)) if Some(file) != sources.user_policy.as_deref() => Some(Edited::Project),
            ([], _) => sources.user_policy.as_ref().map(|_| Edited::User),
        }
    }
}
