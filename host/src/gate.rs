//! The public face of the library.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};

use crate::modules::Installed;
use crate::policy::{Generation, Sources};
use crate::runtime::{Runtime, Sandbox, wit};
use crate::store::Store;
use crate::store::ledger::Record;
use crate::{Builder, Call, Decision, Error, Finding, workspace};

/// The most bytes of a call's arguments, or of a hook's payload.
pub(crate) const PAYLOAD_BYTES: usize = 32 << 20;
/// The most workspaces whose policies are kept loaded.
const WORKSPACES: usize = 64;

/// Decides tool calls. Clones share one engine, and any number of threads can use it at once.
///
/// A changed policy file applies within a second, and a swapped module as soon as the swap has returned. A decision
/// takes microseconds, but recording it locks a file: from async code, use `spawn_blocking`.
#[derive(Clone)]
pub struct Gate(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) store: Arc<Store>,
    pub(crate) sandbox: Arc<Sandbox>,
    pub(crate) modules: Installed,
    pub(crate) sources: Sources,
    generations: RwLock<BTreeMap<Vec<String>, Arc<Generation>>>,
}

/// A decision that is not in the ledger yet.
pub(crate) struct Judged {
    pub(crate) decision: Decision,
    pub(crate) record: Record,
    /// With its workspace.
    pub(crate) call: wit::Call,
    pub(crate) generation: Option<Arc<Generation>>,
    /// A rule module objects to the call.
    pub(crate) objected: bool,
}

impl fmt::Debug for Gate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Gate").field("state", &self.0.store.places.state).finish_non_exhaustive()
    }
}

impl Gate {
    /// Starts from the user's own folders and policies, as the `callgate` command does.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Decides a call, and records the decision in the ledger. Any failure gives a deny that says why.
    pub fn decide(&self, call: &Call) -> Decision {
        self.record(self.judge(call))
    }

    /// Decides a call, and leaves the decision to be amended and then recorded.
    pub(crate) fn judge(&self, call: &Call) -> Judged {
        self.judge_where(call, false)
    }

    /// The same for a call on another machine. No file of this one is looked at, and the call brings its activity.
    pub(crate) fn judge_from_afar(&self, call: &Call) -> Judged {
        self.judge_where(call, true)
    }

    fn judge_where(&self, call: &Call, is_afar: bool) -> Judged {
        let mut record = Record::new(call.session.as_deref(), &call.inner.agent);
        record.locate(call);
        let (mut placed, mut used) = (None, None);
        let decided =
            if is_afar { Ok(Cow::Borrowed(&call.inner)) } else { self.placed(call, true) }.and_then(|inner| {
                let inner = placed.insert(inner.into_owned());
                let generation = &*used.insert(self.generation(if is_afar { &[] } else { &inner.workspace })?);
                record.policy = Some(generation.digest.clone());
                (record.module, record.modules) =
                    (Some(generation.modules.engine.digest.to_string()), generation.modules.digests());
                if !is_afar {
                    inner.activity = self.activity(call, generation.needs)?;
                }
                let ruled = generation.decide(inner, is_afar.then_some(&Vec::new()), true)?;
                record.paths = generation.answers.iter().cloned().chain(ruled.paths).collect();
                Ok((ruled.decision, ruled.objected))
            });
        let (decision, objected) = decided.unwrap_or_else(|error| (Decision::failed(&error), false));
        Judged { decision, record, call: placed.unwrap_or_else(|| call.inner.clone()), generation: used, objected }
    }

    pub(crate) fn record(&self, judged: Judged) -> Decision {
        let (mut decision, record) = self.describe(judged);
        decision.unrecorded = self.0.store.record(&record, &decision).err().map(|error| error.to_string());
        decision
    }

    /// Completes the record of a decision, with the call as it may be stored.
    pub(crate) fn describe(
        &self,
        Judged { mut decision, mut record, call, generation, .. }: Judged,
    ) -> (Decision, Record) {
        let redacted = match generation {
            Some(generation) => generation.with_instance(|instance, _| instance.redact(&call)).ok(),
            None => (call.args.len() <= PAYLOAD_BYTES)
                .then(|| {
                    self.0.sandbox.built_in(&self.0.store).and_then(|engine| engine.instance()?.redact(&call)).ok()
                })
                .flatten(),
        };
        record.describe(&call, redacted);
        decision.request.clone_from(&record.request);
        (decision, record)
    }

    /// Decides a call as [`Self::decide`] would in a session that has just begun, and records nothing.
    pub fn check(&self, call: &Call) -> Decision {
        let ruled =
            self.placed(call, false).and_then(|call| self.generation(&call.workspace)?.decide(&call, None, false));
        ruled.map_or_else(|error| Decision::failed(&error), |ruled| ruled.decision)
    }

    /// The actions of a call, each with its verdict and the rule behind it.
    ///
    /// # Errors
    /// When the policy has a fault, or the call is past a limit.
    pub fn explain(&self, call: &Call) -> Result<Vec<Finding>, Error> {
        let call = self.placed(call, false)?;
        let generation = self.generation(&call.workspace)?;
        let findings = generation.with_instance(|instance, policy| instance.inspect(policy, &call))?;
        let objection = Some(generation.decide(&call, None, false)?).filter(|ruled| ruled.objected).map(|ruled| {
            Finding { action: "the whole call".into(), decision: ruled.decision, source: String::new(), line: 0 }
        });
        let publish = |found: wit::Finding| Finding {
            action: found.summary,
            decision: Decision::ruled(found.ruling),
            source: found.source,
            line: found.line,
        };
        Ok(findings.into_iter().map(publish).chain(objection).collect())
    }

    /// Up to `limit` entries of the ledger that follow the one numbered `after`. `docs/ledger.md` gives their fields.
    ///
    /// # Errors
    /// When the ledger cannot be read.
    pub fn ledger(&self, after: u64, limit: usize) -> Result<Vec<serde_json::Value>, Error> {
        self.0.store.entries_after(after, limit)
    }

    /// The call with its workspace: the one that it names, else its session's, else the one around it.
    fn placed<'c>(&self, call: &'c Call, pin: bool) -> Result<Cow<'c, wit::Call>, Error> {
        if call.inner.args.len() > PAYLOAD_BYTES {
            return Err(Error::Input("the call's arguments are larger than 32 MiB".into()));
        }
        let store = &self.0.store;
        let find = || match call.inner.workspace.is_empty() {
            true => workspace::around(&call.inner.cwd, &store.places.home).into_iter().collect(),
            false => call.inner.workspace.clone(),
        };
        let pinned = call.session.as_deref().filter(|id| !id.is_empty() && (pin || call.inner.workspace.is_empty()));
        let workspace = pinned.map(|id| store.session_workspace(id, pin.then_some(&find))).transpose();
        if !call.inner.workspace.is_empty() {
            return Ok(Cow::Borrowed(&call.inner));
        }
        Ok(Cow::Owned(wit::Call { workspace: workspace?.flatten().unwrap_or_else(find), ..call.inner.clone() }))
    }

    /// The policy for a workspace, as it is now.
    pub(crate) fn generation(&self, workspace: &[String]) -> Result<Arc<Generation>, Error> {
        let (generations, modules) = (&self.0.generations, self.0.modules.current(&self.0)?);
        let held = generations.read().unwrap_or_else(PoisonError::into_inner).get(workspace).cloned();
        if let Some(fresh) = held.as_ref().filter(|held| held.is_fresh() && Arc::ptr_eq(&held.modules, &modules)) {
            return Ok(fresh.clone());
        }
        let generation = Generation::current(held, &self.0, workspace, modules)?;
        let mut generations = generations.write().unwrap_or_else(PoisonError::into_inner);
        if generations.len() >= WORKSPACES && !generations.contains_key(workspace) {
            generations.clear();
        }
        generations.insert(workspace.to_vec(), generation.clone());
        Ok(generation)
    }

    /// Has the next call look at the policy files again.
    pub(crate) fn forget_policies(&self) {
        self.0.generations.write().unwrap_or_else(PoisonError::into_inner).clear();
    }

    /// The engine that is in force.
    pub(crate) fn engine(&self) -> Result<Runtime, Error> {
        Ok(self.0.modules.current(&self.0)?.engine.clone())
    }

    /// This gate as it would be with other policies and modules.
    pub(crate) fn with(&self, sources: Sources, modules: Installed) -> Self {
        Self::new(self.0.store.clone(), self.0.sandbox.clone(), sources, modules)
    }

    pub(crate) fn new(store: Arc<Store>, sandbox: Arc<Sandbox>, sources: Sources, modules: Installed) -> Self {
        Self(Arc::new(Shared { store, sandbox, sources, modules, generations: RwLock::default() }))
    }
}
