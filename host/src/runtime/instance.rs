//! One instance of the engine, within limits of fuel and memory. After an error it must be dropped.

use wasmtime::component::ResourceAny;
use wasmtime::{ResourceLimiter, Store};

use super::resolve::{Answer, Answers, resolve};
use super::wit;
use crate::Error;

const MEBIBYTES: usize = 512;
/// An instance that has grown past this is not kept for the next call.
const KEPT_BYTES: usize = 64 << 20;
/// About one unit for each instruction: a few seconds' worth.
const CALL_FUEL: u64 = 10_000_000_000;
pub(super) const POLICY_FUEL: u64 = 200_000_000_000;
/// The most answers about paths that are kept for one ledger entry.
const ANSWERS: usize = 1_000;

pub(crate) struct Host {
    limits: Limits,
    answers: Option<Answers>,
    /// What was answered at the time, for a replay.
    recorded: Option<Answers>,
}

impl wit::paths::Host for Host {
    fn resolve(&mut self, path: String) -> wit::Location {
        if let Some(recorded) = &self.recorded {
            let answer = recorded.iter().find(|answer| answer.path == path);
            return wit::Location {
                real: answer.and_then(|answer| answer.real.clone()),
                folder: answer.is_some_and(|answer| answer.folder),
            };
        }
        let location = resolve(&path);
        if let Some(answers) = self
            .answers
            .as_mut()
            .filter(|answers| answers.len() < ANSWERS && answers.iter().all(|known| known.path != path))
        {
            answers.push(Answer { path, real: location.real.clone(), folder: location.folder });
        }
        location
    }
}

impl wit::callgate::policy::types::Host for Host {}

/// Bounds all of an instance's memories together, and its tables.
pub(super) struct Limits {
    mebibytes: usize,
    bytes: usize,
    elements: usize,
}

impl Limits {
    pub(super) fn new(mebibytes: usize) -> Self {
        Self { mebibytes, bytes: 0, elements: 0 }
    }
}

impl ResourceLimiter for Limits {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.bytes = self.bytes.saturating_add(desired.saturating_sub(current));
        wasmtime::ensure!(
            self.bytes <= self.mebibytes << 20,
            "the call takes more memory than its limit of {} MiB",
            self.mebibytes
        );
        Ok(true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.elements = self.elements.saturating_add(desired.saturating_sub(current));
        wasmtime::ensure!(self.elements <= 200_000, "the call takes larger tables than their limit");
        Ok(true)
    }

    fn memories(&self) -> usize {
        8
    }

    fn instances(&self) -> usize {
        200
    }
}

/// A policy inside an instance.
#[derive(Clone, Copy)]
pub(crate) struct Loaded(ResourceAny);

pub(crate) struct Instance {
    store: Store<Host>,
    exports: wit::Engine,
}

impl Instance {
    pub(super) fn new(pre: &wit::EnginePre<Host>) -> Result<Self, Error> {
        let mut store =
            Store::new(pre.engine(), Host { limits: Limits::new(MEBIBYTES), answers: None, recorded: None });
        store.limiter(|host| &mut host.limits);
        store.set_fuel(CALL_FUEL).map_err(Error::engine)?;
        let exports = pre.instantiate(&mut store).map_err(Error::engine)?;
        Ok(Self { store, exports })
    }

    pub(super) fn call<T>(
        &mut self,
        fuel: u64,
        call: impl FnOnce(&wit::Engine, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        self.store.set_fuel(fuel).and_then(|()| call(&self.exports, &mut self.store)).map_err(Error::engine)
    }

    pub(crate) fn is_small(&self) -> bool {
        self.store.data().limits.bytes <= KEPT_BYTES
    }

    /// Starts noting what the engine is told about paths.
    pub(crate) fn keep_answers(&mut self) {
        self.store.data_mut().answers = Some(Vec::new());
    }

    pub(crate) fn take_answers(&mut self) -> Answers {
        self.store.data_mut().answers.take().unwrap_or_default()
    }

    /// Answers about paths as was recorded, and not as they are today. `None` ends that.
    pub(crate) fn recall(&mut self, paths: Option<&Answers>) {
        self.store.data_mut().recorded = paths.cloned();
    }

    pub(crate) fn actions(&mut self, policy: Loaded, call: &wit::Call) -> Result<Vec<wit::Action>, Error> {
        self.call(CALL_FUEL, |engine, store| {
            engine.callgate_policy_approval().policy().call_actions(store, policy.0, call)
        })
    }

    pub(crate) fn examples(&mut self, policy: Loaded) -> Result<Vec<wit::Call>, Error> {
        self.call(CALL_FUEL, |engine, store| engine.callgate_policy_approval().policy().call_examples(store, policy.0))
    }

    pub(crate) fn sanitize(&mut self, text: &str) -> Result<String, Error> {
        self.call(CALL_FUEL, |engine, store| engine.callgate_policy_approval().call_sanitize(store, text))
    }

    pub(crate) fn demands(&mut self, sources: &[wit::Source]) -> Result<Vec<wit::Demand>, Error> {
        self.call(POLICY_FUEL, |engine, store| engine.callgate_policy_authoring().call_demands(store, sources))?
            .map_err(Error::problem)
    }

    pub(crate) fn needs(&mut self, policy: Loaded) -> Result<wit::Needs, Error> {
        self.call(CALL_FUEL, |engine, store| engine.callgate_policy_approval().policy().call_needs(store, policy.0))
    }

    pub(crate) fn budget(&mut self, policy: Loaded, activity: &wit::Activity) -> Result<Option<wit::Ruling>, Error> {
        self.call(CALL_FUEL, |engine, store| {
            engine.callgate_policy_approval().policy().call_budget(store, policy.0, activity)
        })
    }

    pub(crate) fn suggest(
        &mut self,
        policy: Loaded,
        approved: &[wit::Call],
        refused: &[wit::Call],
        times: u32,
    ) -> Result<Vec<wit::Suggestion>, Error> {
        self.call(POLICY_FUEL, |engine, store| {
            engine.callgate_policy_approval().policy().call_suggest(store, policy.0, approved, refused, times)
        })
    }

    pub(crate) fn compile(&mut self, sources: &[wit::Source]) -> Result<Vec<u8>, Error> {
        self.call(POLICY_FUEL, |engine, store| engine.callgate_policy_approval().call_compile(store, sources))?
            .map_err(Error::problem)
    }

    pub(crate) fn load(&mut self, compiled: &[u8], machine: &wit::Machine) -> Result<Loaded, Error> {
        let loaded = self.call(CALL_FUEL, |engine, store| {
            engine.callgate_policy_approval().policy().call_load(store, compiled, machine)
        })?;
        loaded.map(Loaded).map_err(Error::Engine)
    }

    pub(crate) fn decide(&mut self, policy: Loaded, call: &wit::Call) -> Result<wit::Decision, Error> {
        self.call(CALL_FUEL, |engine, store| {
            engine.callgate_policy_approval().policy().call_decide(store, policy.0, call)
        })
    }

    pub(crate) fn inspect(&mut self, policy: Loaded, call: &wit::Call) -> Result<Vec<wit::Finding>, Error> {
        self.call(CALL_FUEL, |engine, store| {
            engine.callgate_policy_approval().policy().call_inspect(store, policy.0, call)
        })
    }

    pub(crate) fn settle(
        &mut self,
        policy: Loaded,
        call: &wit::Call,
        facts: &wit::Facts,
    ) -> Result<wit::Standing, Error> {
        self.call(CALL_FUEL, |engine, store| {
            engine.callgate_policy_approval().policy().call_settle(store, policy.0, call, facts)
        })?
        .map_err(Error::Input)
    }

    pub(crate) fn allows(&mut self, policy: Loaded) -> Result<Vec<wit::Ruling>, Error> {
        self.call(CALL_FUEL, |engine, store| engine.callgate_policy_approval().policy().call_allows(store, policy.0))
    }

    pub(crate) fn preview(&mut self, call: &wit::Call, present: Option<&str>) -> Result<String, Error> {
        self.call(CALL_FUEL, |engine, store| engine.callgate_policy_approval().call_preview(store, call, present))
    }

    pub(crate) fn test(&mut self, policy: Loaded) -> Result<wit::TestReport, Error> {
        self.call(POLICY_FUEL, |engine, store| engine.callgate_policy_approval().policy().call_test(store, policy.0))
    }

    pub(crate) fn redact(&mut self, call: &wit::Call) -> Result<wit::Redacted, Error> {
        self.call(CALL_FUEL, |engine, store| engine.callgate_policy_approval().call_redact(store, call))
    }

    pub(crate) fn convert(&mut self, settings: &str) -> Result<wit::Imported, Error> {
        self.call(POLICY_FUEL, |engine, store| engine.callgate_policy_authoring().call_convert(store, settings))?
            .map_err(Error::Input)
    }

    pub(crate) fn decide_as_runner(&mut self, state: Option<&str>, request: &str) -> Result<wit::Outcome, Error> {
        self.call(CALL_FUEL, |engine, store| engine.callgate_policy_runner().call_decide(store, state, request))
    }

    pub(crate) fn merge_policies(&mut self, servers: &str, auto_approve_all: bool) -> Result<String, Error> {
        self.call(CALL_FUEL, |engine, store| {
            engine.callgate_policy_runner().call_merge_policies(store, servers, auto_approve_all)
        })?
        .map_err(Error::Input)
    }

    pub(crate) fn build_state(
        &mut self,
        policies: &str,
        decisions: &str,
        auto_approve_all: bool,
    ) -> Result<wit::Turn, Error> {
        self.call(CALL_FUEL, |engine, store| {
            engine.callgate_policy_runner().call_build_state(store, policies, decisions, auto_approve_all)
        })?
        .map_err(Error::Input)
    }
}
