//! The public face of the library.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use crate::policy::{Choice, Generation, Sources};
use crate::runtime::{Answers, Runtime, wit};
use crate::store::ledger::Record;
use crate::store::{Places, Store};
use crate::{Call, Decision, Error, Finding, workspace};

/// The most bytes of a call's arguments, or of a hook's payload.
pub(crate) const PAYLOAD_BYTES: usize = 32 << 20;
/// The most workspaces whose policies are kept loaded.
const WORKSPACES: usize = 64;

/// Chooses a gate's folders and policies.
#[derive(Clone, Debug, Default)]
pub struct Builder {
    home: Option<PathBuf>,
    user_folder: Option<PathBuf>,
    policies: Vec<Choice>,
    prices: Option<PathBuf>,
    /// The program that agents run as their hook, which they may not replace.
    pub(crate) program: Option<PathBuf>,
    /// A state folder that replaces the usual one.
    pub(crate) state: Option<PathBuf>,
}

impl Builder {
    /// Keeps the user's policy and all state in this folder, as `CALLGATE_HOME` does.
    #[must_use]
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.home = Some(folder.into());
        self
    }

    /// Sets what `~` means in commands and rules. The default is this process's home folder.
    #[must_use]
    pub fn user_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.user_folder = Some(folder.into());
        self
    }

    /// Uses a preset, or a file if the name has a `/` or a `.`, in place of the user's and the
    /// project's policies. It can be given more than once.
    #[must_use]
    pub fn policy(mut self, file_or_preset: impl Into<PathBuf>) -> Self {
        self.policies.push(Choice::named(file_or_preset.into()));
        self
    }

    /// Like [`Self::policy`], with the TOML itself. Errors and explanations call it `name`.
    #[must_use]
    pub fn policy_text(mut self, name: impl Into<String>, toml: impl Into<String>) -> Self {
        self.policies.push(Choice::Text { name: name.into(), text: toml.into() });
        self
    }

    /// Prices models by this file, in place of the `prices.json` beside the admin's or the user's policy.
    #[must_use]
    pub fn prices(mut self, file: impl Into<PathBuf>) -> Self {
        let file = file.into();
        self.prices = Some(std::path::absolute(&file).unwrap_or(file));
        self
    }

    /// Opens the gate. The first time on a machine, this compiles the engine, which takes seconds.
    ///
    /// # Errors
    /// When a policy is missing or has a fault, or the engine cannot be loaded.
    pub fn build(self) -> Result<Gate, Error> {
        let gate = self.build_unchecked()?;
        gate.generation(&[])?;
        Ok(gate)
    }

    /// Opens the gate, and leaves faults in policies for its decisions to report.
    pub(crate) fn build_unchecked(self) -> Result<Gate, Error> {
        let store = Store::open(Places::with(self.home, self.user_folder).with_state(self.state));
        let runtime = Runtime::load(&store)?;
        let sources = Sources { chosen: self.policies, program: self.program, prices: self.prices };
        Ok(Gate(Arc::new(Shared { store, runtime, sources, generations: RwLock::default() })))
    }
}

/// Decides tool calls. Clones share one engine, and any number of threads can use it at once.
///
/// Policy files are looked at again every second, so edits apply without a restart. A decision takes
/// microseconds, but recording it locks a file: from async code, use `spawn_blocking`.
#[derive(Clone)]
pub struct Gate(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) store: Store,
    pub(crate) runtime: Runtime,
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
        let mut record = Record::new(call.session.as_deref(), &call.inner.agent);
        record.locate(call);
        let (mut placed, mut used) = (None, None);
        let decided = self.placed(call, true).and_then(|inner| {
            let inner = placed.insert(inner.into_owned());
            let generation = &*used.insert(self.generation(&inner.workspace)?);
            record.policy = Some(generation.digest.clone());
            inner.activity = self.activity(call, generation.needs)?;
            let call = &*inner;
            generation.with_instance(&self.0.runtime, |instance, policy| {
                instance.keep_answers();
                let decision = instance.decide(policy, call)?;
                record.paths = generation.answers.iter().cloned().chain(instance.take_answers()).collect::<Answers>();
                Ok(decision)
            })
        });
        let decision = decided.map_or_else(|error| Decision::failed(&error), Decision::published);
        Judged { decision, record, call: placed.unwrap_or_else(|| call.inner.clone()), generation: used }
    }

    pub(crate) fn record(&self, Judged { mut decision, mut record, call, generation }: Judged) -> Decision {
        let runtime = &self.0.runtime;
        let redacted = match generation {
            Some(generation) => generation.with_instance(runtime, |instance, _| instance.redact(&call)).ok(),
            None => (call.args.len() <= PAYLOAD_BYTES)
                .then(|| runtime.instance().and_then(|mut instance| instance.redact(&call)).ok())
                .flatten(),
        };
        record.describe(&call, redacted);
        decision.unrecorded = self.0.store.record(&record, &decision).err().map(|error| error.to_string());
        decision
    }

    /// Decides a call as [`Self::decide`] would in a session that has just begun, and records nothing.
    pub fn check(&self, call: &Call) -> Decision {
        let decided = self.placed(call, false).and_then(|call| {
            self.generation(&call.workspace)?
                .with_instance(&self.0.runtime, |instance, policy| instance.decide(policy, &call))
        });
        decided.map_or_else(|error| Decision::failed(&error), Decision::published)
    }

    /// The actions of a call, each with its verdict and the rule behind it.
    ///
    /// # Errors
    /// When the policy has a fault, or the call is past a limit.
    pub fn explain(&self, call: &Call) -> Result<Vec<Finding>, Error> {
        let call = self.placed(call, false)?;
        let findings = self
            .generation(&call.workspace)?
            .with_instance(&self.0.runtime, |instance, policy| instance.inspect(policy, &call))?;
        let publish = |found: wit::Finding| Finding {
            action: found.summary,
            decision: Decision::ruled(found.ruling),
            source: found.source,
            line: found.line,
        };
        Ok(findings.into_iter().map(publish).collect())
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
        let Shared { store, runtime, sources, generations } = &*self.0;
        let held = generations.read().unwrap_or_else(PoisonError::into_inner).get(workspace).cloned();
        if let Some(fresh) = held.as_ref().filter(|held| held.is_fresh()) {
            return Ok(fresh.clone());
        }
        let generation = Generation::current(held, sources, workspace, store, runtime)?;
        let mut generations = generations.write().unwrap_or_else(PoisonError::into_inner);
        if generations.len() >= WORKSPACES && !generations.contains_key(workspace) {
            generations.clear();
        }
        generations.insert(workspace.to_vec(), generation.clone());
        Ok(generation)
    }

    /// Parses a command in the sandbox and does nothing else: the baseline of the benchmarks.
    #[doc(hidden)]
    pub fn parse_only(&self, commands: &[String], mut timed: impl FnMut(&mut dyn FnMut())) -> Result<(), Error> {
        let mut instance = self.0.runtime.instance()?;
        for command in commands {
            let mut result = Ok(true);
            timed(&mut || result = instance.parse(command));
            result?;
        }
        Ok(())
    }
}
