//! The first step of a decision: what the policy says of a call.

use std::sync::Arc;

use crate::call::{Call, PAYLOAD_BYTES};
use crate::decision::{Cause, Decision, Finding};
use crate::entry::Decided;
use crate::error::Error;
use crate::meter::Meter;
use crate::policy::{Generation, Policies, Ruled};
use crate::sessions::Sessions;
use crate::stage::{Stage, Stages};
use crate::wit;
use crate::workspace;
use crate::world::View;

pub(super) struct Judge {
    pub(super) policies: Policies,
    pub(super) meter: Meter,
    pub(super) sessions: Sessions,
    pub(super) home: String,
    pub(super) stages: Stages,
}

/// On which machine a call is made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Local,
    Remote,
}

/// A decision that is not settled or recorded yet.
pub(super) struct Judged {
    pub(super) decision: Decision,
    /// With its workspace and its activity.
    pub(super) call: Call,
    /// All of its entry but the call and the decision.
    pub(super) entry: Decided,
    /// Absent if the policy could not be loaded.
    pub(super) generation: Option<Arc<Generation>>,
}

fn check_size(call: &wit::Call) -> Result<(), Error> {
    if call.args.len() > PAYLOAD_BYTES {
        return Err(Error::Input("the call's arguments are larger than 32 MiB".into()));
    }
    Ok(())
}

fn session_of(call: &Call) -> Option<&str> {
    call.session.as_deref().filter(|id| !id.is_empty())
}

impl Judge {
    /// Counts the call, pins its session and decides it. Any failure gives a deny.
    pub(super) fn judge(&self, call: &Call, origin: Origin) -> Judged {
        let mut call = call.clone();
        let mut entry = Decided::new(call.session.as_deref(), &call.inner.agent);
        let generation = match self.place_and_load(&mut call, origin) {
            Ok(generation) => generation,
            Err(error) => return Judged { decision: Decision::failed(&error), call, entry, generation: None },
        };
        entry.policy = Some(generation.digest.clone());
        entry.engine = Some(generation.modules.engine.digest.to_string());
        entry.modules = generation.modules.rule_digests();
        let decision = match self.count_and_decide(&mut call, &generation, origin) {
            Ok(ruled) => {
                entry.add_observations(&generation.seen);
                entry.add_observations(&ruled.seen);
                ruled.decision
            }
            Err(error) => Decision::failed(&error),
        };
        Judged { decision, call, entry, generation: Some(generation) }
    }

    fn place_and_load(&self, call: &mut Call, origin: Origin) -> Result<Arc<Generation>, Error> {
        if origin == Origin::Remote {
            return self.policies.current(&[]);
        }
        check_size(&call.inner)?;
        self.stages.enter(Stage::FindingWorkspace);
        if call.inner.workspace.is_empty() {
            call.inner.workspace = match session_of(call) {
                Some(session) => self.sessions.pin(session, || self.workspace_around(call))?,
                None => self.workspace_around(call),
            };
        } else if let Some(session) = session_of(call) {
            // The pin is for later calls that name no workspace, so this one does not depend on it.
            let _ = self.sessions.pin(session, || call.inner.workspace.clone());
        }
        self.policies.current(&call.inner.workspace)
    }

    fn count_and_decide(&self, call: &mut Call, generation: &Generation, origin: Origin) -> Result<Ruled, Error> {
        if origin == Origin::Remote {
            return generation.decide(&call.inner, View::blind());
        }
        call.inner.activity = self.meter.activity(call, generation.needs)?;
        generation.decide(&call.inner, View::noting())
    }

    fn workspace_around(&self, call: &Call) -> Vec<String> {
        Vec::from_iter(workspace::around(&call.inner.cwd, &self.home))
    }

    /// Lends the call with its workspace, and that workspace's policy. Nothing is pinned or counted.
    fn placed<T>(
        &self,
        call: &Call,
        work: impl FnOnce(&wit::Call, &Generation) -> Result<T, Error>,
    ) -> Result<T, Error> {
        check_size(&call.inner)?;
        if !call.inner.workspace.is_empty() {
            return work(&call.inner, &*self.policies.current(&call.inner.workspace)?);
        }
        let pinned = match session_of(call) {
            Some(session) => self.sessions.workspace(session)?,
            None => None,
        };
        let workspace = pinned.unwrap_or_else(|| self.workspace_around(call));
        let generation = self.policies.current(&workspace)?;
        work(&wit::Call { workspace, ..call.inner.clone() }, &generation)
    }

    pub(super) fn check(&self, call: &Call) -> Decision {
        match self.placed(call, |call, generation| generation.decide(call, View::Live)) {
            Ok(ruled) => ruled.decision,
            Err(error) => Decision::failed(&error),
        }
    }

    pub(super) fn explain(&self, call: &Call) -> Result<Vec<Finding>, Error> {
        self.placed(call, |call, generation| {
            let mut findings = Vec::new();
            for found in generation.with_instance(View::Live, |instance, policy| instance.inspect(policy, call))? {
                let decision = Decision::of_ruling(found.ruling);
                findings.push(Finding { action: found.summary, decision, source: found.source, line: found.line });
            }
            let decision = generation.decide(call, View::Live)?.decision;
            if decision.cause == Cause::Module {
                findings.push(Finding { action: "the whole call".into(), decision, source: String::new(), line: 0 });
            }
            Ok(findings)
        })
    }

    /// The whole entry for a decision, with the call as it may be stored.
    pub(super) fn entry(&self, judged: Judged) -> Decided {
        let Judged { decision, call, mut entry, generation } = judged;
        let redacted = match generation {
            Some(generation) => generation.with_instance(View::Live, |instance, _| instance.redact(&call.inner)),
            None => check_size(&call.inner)
                .and_then(|()| self.policies.sandbox().built_in()?.instance()?.redact(&call.inner)),
        };
        entry.set_call(&call, redacted.ok());
        entry.set_decision(&decision);
        entry
    }
}
