//! The first step of a decision: what the policy says of a call.

use std::borrow::Cow;
use std::sync::Arc;

use super::masked::Masked;
use crate::call::Call;
use crate::decision::{Cause, Decision, Finding, Verdict};
use crate::entry::Decided;
use crate::error::Error;
use crate::meter::Meter;
use crate::policy::{Generation, Policies, Ruled, Wrapper};
use crate::remedy::Remedy;
use crate::sessions::Sessions;
use crate::stage::{Stage, Stages};
use crate::state::{self, State};
use crate::workspace::{self, Workspace};
use crate::world::View;
use crate::{subject, wit};

pub(super) struct Judge {
    pub(super) policies: Policies,
    pub(super) meter: Meter,
    pub(super) sessions: Sessions,
    pub(super) state: State,
    pub(super) wrapper: Option<Arc<dyn Wrapper>>,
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
    generation: Option<Arc<Generation>>,
    /// The related roots that the call may touch.
    touched: Vec<String>,
    /// Absent until [`Judge::mask`] has run.
    pub(super) masked: Option<Masked>,
    /// Its arguments as they may be stored, if the engine could give them.
    redacted: Option<wit::Redacted>,
    /// For its request.
    pub(super) remedy: Option<Remedy>,
}

impl Judged {
    fn new(decision: Decision, call: Call, entry: Decided) -> Self {
        Self {
            decision,
            call,
            entry,
            generation: None,
            touched: Vec::new(),
            masked: None,
            redacted: None,
            remedy: None,
        }
    }

    /// Absent if the arguments could not be masked.
    pub(super) fn subject(&self) -> Option<String> {
        subject::of_masked(&self.redacted.as_ref()?.args)
    }

    pub(super) fn generation(&self) -> Result<&Generation, Error> {
        self.generation.as_deref().ok_or_else(|| Error::Engine("an ask has no policy".into()))
    }
}

fn session_of(call: &Call) -> Option<&str> {
    call.session.as_deref().filter(|id| !id.is_empty())
}

/// Decides the call from each folder that it may start in, and leaves it in the one that is judged most strictly.
fn decide_from_starts(call: &mut Call, generation: &Generation, wrapper: Option<&dyn Wrapper>) -> Result<Ruled, Error> {
    let Some((likeliest, others)) = call.starts.split_first() else {
        return generation.decide_wrapping(&call.inner, wrapper);
    };
    call.inner.cwd.clone_from(likeliest);
    let mut strictest = generation.decide(&call.inner, View::noting())?;
    let mut start = likeliest;
    for other in others {
        call.inner.cwd.clone_from(other);
        let ruled = generation.decide(&call.inner, View::noting())?;
        if ruled.decision.verdict > strictest.decision.verdict {
            strictest = ruled;
            start = other;
        }
    }
    call.inner.cwd.clone_from(start);
    Ok(strictest)
}

/// No rule lifts what a module objects to.
fn is_policys_ask(decision: &Decision) -> bool {
    decision.verdict == Verdict::Ask && decision.cause != Cause::Module
}

/// For a call that is not recorded.
fn masked_in(call: &wit::Call, generation: &Generation) -> Masked {
    let redacted = generation.with_instance(View::Live, |instance, _| instance.redact(call));
    redacted.map(|redacted| Masked::of(call, &redacted)).unwrap_or_default()
}

impl Judge {
    /// Counts the call, pins its session and decides it. Any failure gives a deny.
    pub(super) fn judge(&self, call: &Call, origin: Origin) -> Judged {
        let mut call = call.clone();
        let entry = Decided::new(call.session.as_deref(), &call.inner.agent);
        let mut judged = match self.place_and_load(&mut call, origin) {
            Ok(generation) => self.judge_by(generation, call, entry, origin),
            Err(error) => Judged::new(self.failed(error), call, entry),
        };
        // The reason of any other goes only to the ledger, and a caller need not wait for that.
        if judged.decision.verdict >= Verdict::Ask {
            self.mask(&mut judged);
        }
        judged
    }

    pub(super) fn home(&self) -> &str {
        &self.state.places().home
    }

    fn failed(&self, error: Error) -> Decision {
        Decision::failed(&state::explain(self.state.places(), error))
    }

    fn judge_by(&self, generation: Arc<Generation>, mut call: Call, mut entry: Decided, origin: Origin) -> Judged {
        let mut touched = Vec::new();
        entry.policy = Some(generation.digest.clone());
        entry.engine = Some(generation.modules.engine.digest.to_string());
        entry.modules = generation.modules.rule_digests();
        let decision = match self.count_and_decide(&mut call, &generation, origin) {
            Ok(ruled) => {
                entry.add_observations(&generation.seen);
                entry.add_observations(&ruled.seen);
                touched = generation.workspace.touched_by(&call.inner, &ruled.seen);
                ruled.decision
            }
            Err(error) => Decision::failed(&error),
        };
        Judged { generation: Some(generation), touched, ..Judged::new(decision, call, entry) }
    }

    fn place_and_load(&self, call: &mut Call, origin: Origin) -> Result<Arc<Generation>, Error> {
        if origin == Origin::Remote {
            Workspace::remote(&call.inner.workspace, self.home()).place(&mut call.inner);
            return self.policies.current(&[]);
        }
        call.check_size()?;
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
        let generation = self.policies.current(&call.inner.workspace)?;
        generation.workspace.place(&mut call.inner);
        Ok(generation)
    }

    fn count_and_decide(&self, call: &mut Call, generation: &Generation, origin: Origin) -> Result<Ruled, Error> {
        if origin == Origin::Remote {
            return generation.decide(&call.inner, View::blind());
        }
        call.inner.activity = self.meter.activity(call, generation.needs)?;
        decide_from_starts(call, generation, self.wrapper_for(call))
    }

    fn wrapper_for(&self, call: &Call) -> Option<&dyn Wrapper> {
        self.wrapper.as_deref().filter(|_| call.takes_rewrite)
    }

    fn workspace_around(&self, call: &Call) -> Vec<String> {
        Vec::from_iter(workspace::around(&call.inner.cwd, self.home()))
    }

    /// Lends the call with its workspace, and that workspace's policy. Nothing is pinned or counted.
    fn placed<T>(
        &self,
        call: &Call,
        work: impl FnOnce(&wit::Call, &Generation) -> Result<T, Error>,
    ) -> Result<T, Error> {
        call.check_size()?;
        let mut placed = Cow::Borrowed(&call.inner);
        if placed.workspace.is_empty() {
            let pinned = match session_of(call) {
                Some(session) => self.sessions.workspace(session)?,
                None => None,
            };
            placed.to_mut().workspace = pinned.unwrap_or_else(|| self.workspace_around(call));
        }
        let generation = self.policies.current(&placed.workspace)?;
        if !generation.workspace.fits(&placed) {
            generation.workspace.place(placed.to_mut());
        }
        work(&placed, &generation)
    }

    pub(super) fn check(&self, call: &Call) -> Decision {
        let wrapper = self.wrapper_for(call);
        let checked = self.placed(call, |call, generation| {
            let mut decision = match wrapper {
                Some(_) => generation.decide_wrapping(call, wrapper)?.decision,
                None => generation.decide(call, View::Live)?.decision,
            };
            if decision.verdict >= Verdict::Ask {
                masked_in(call, generation).hide_in_decision(&mut decision);
            }
            Ok(decision)
        });
        checked.unwrap_or_else(|error| self.failed(error))
    }

    pub(super) fn explain(&self, call: &Call) -> Result<Vec<Finding>, Error> {
        let wrapper = self.wrapper_for(call);
        self.placed(call, |call, generation| {
            let Ruled { decision, seen } = generation.decide_wrapping(call, wrapper)?;
            let found =
                generation.with_instance(View::Noting(seen), |instance, policy| instance.inspect(policy, call))?;
            let mut findings: Vec<Finding> = found.into_iter().map(Finding::of_engine).collect();
            if decision.cause == Cause::Module {
                findings.push(Finding { action: "the whole call".into(), decision, source: String::new(), line: 0 });
            }
            let masked = masked_in(call, generation);
            for finding in &mut findings {
                masked.hide(&mut finding.action);
                masked.hide_in_decision(&mut finding.decision);
            }
            Ok(findings)
        })
    }

    /// A failure to work one out leaves the ask as it is.
    pub(super) fn remedy(&self, call: &Call) -> Option<Remedy> {
        let remedy = self.placed(call, |call, generation| {
            if !is_policys_ask(&generation.decide(call, View::Live)?.decision) {
                return Ok(None);
            }
            let redacted = generation.with_instance(View::Live, |instance, _| instance.redact(call))?;
            Ok(self.policies.remedy(generation, call, &redacted))
        });
        remedy.ok().flatten()
    }

    pub(super) fn remedy_of(&self, judged: &Judged) -> Option<Remedy> {
        let redacted = judged.redacted.as_ref().filter(|_| is_policys_ask(&judged.decision))?;
        self.policies.remedy(judged.generation.as_deref()?, &judged.call.inner, redacted)
    }

    /// Masks the arguments, and the same texts in the reasons. Whatever leaves the gate comes from after this.
    fn mask(&self, judged: &mut Judged) {
        if judged.masked.is_some() {
            return;
        }
        let call = &judged.call.inner;
        let redacted = match &judged.generation {
            Some(generation) => generation.with_instance(View::Live, |instance, _| instance.redact(call)),
            None => {
                judged.call.check_size().and_then(|()| self.policies.sandbox().built_in()?.instance()?.redact(call))
            }
        };
        judged.redacted = redacted.ok();
        let masked = judged.redacted.as_ref().map(|redacted| Masked::of(call, redacted)).unwrap_or_default();
        masked.hide_in_decision(&mut judged.decision);
        judged.masked = Some(masked);
    }

    /// The whole entry for a decision, with the call as it may be stored.
    pub(super) fn entry(&self, mut judged: Judged) -> Decided {
        self.mask(&mut judged);
        let Judged { decision, call, mut entry, generation, touched, redacted, .. } = judged;
        entry.set_call(&call, redacted);
        if let Some(generation) = generation.filter(|generation| !generation.workspace.related.is_empty()) {
            entry.set_roots(&generation.workspace, &touched);
        }
        entry.set_decision(&decision);
        entry
    }
}
