//! The engine's `approval` interface, which `wit/callgate.wit` documents.

use wasmtime::component::ResourceAny;

use super::instance::Instance;
use super::limits::{CALL_FUEL, POLICY_FUEL};
use crate::error::Error;
use crate::wit::{self, Call};
use crate::world::{Observations, View};

/// A policy inside an instance.
#[derive(Clone, Copy)]
pub struct LoadedPolicy(pub(super) ResourceAny);

pub struct Loaded {
    pub policy: LoadedPolicy,
    /// What the engine was told, if the view was noting it.
    pub seen: Observations,
}

impl Instance {
    pub fn compile(&mut self, sources: &[wit::Source]) -> Result<Vec<u8>, Error> {
        self.in_approval(POLICY_FUEL, |guest, store| guest.call_compile(store, sources))?.map_err(Error::problem)
    }

    /// A loaded policy serves many calls, and a fact holds for one, so loading is told only where paths lead.
    pub fn load(&mut self, compiled: &[u8], machine: &wit::Machine, view: View) -> Result<Loaded, Error> {
        let (policy, seen) = self.viewing(view, |instance| {
            instance.in_approval(CALL_FUEL, |guest, store| guest.policy().call_load(store, compiled, machine))
        })?;
        Ok(Loaded { policy: LoadedPolicy(policy.map_err(Error::Engine)?), seen })
    }

    /// Compiles and loads in one step, for a caller that keeps no cache.
    pub(crate) fn load_sources(
        &mut self,
        sources: &[wit::Source],
        machine: &wit::Machine,
    ) -> Result<LoadedPolicy, Error> {
        self.in_approval(POLICY_FUEL, |guest, store| guest.policy().call_from_sources(store, sources, machine))?
            .map(LoadedPolicy)
            .map_err(Error::problem)
    }

    pub fn decide(&mut self, policy: LoadedPolicy, call: &Call) -> Result<wit::Decision, Error> {
        self.in_approval(CALL_FUEL, |guest, store| guest.policy().call_decide(store, policy.0, call))
    }

    pub fn actions(&mut self, policy: LoadedPolicy, call: &Call) -> Result<Vec<wit::Action>, Error> {
        self.in_approval(CALL_FUEL, |guest, store| guest.policy().call_actions(store, policy.0, call))
    }

    pub(crate) fn inspect(&mut self, policy: LoadedPolicy, call: &Call) -> Result<Vec<wit::Finding>, Error> {
        self.in_approval(CALL_FUEL, |guest, store| guest.policy().call_inspect(store, policy.0, call))
    }

    pub(crate) fn settle(
        &mut self,
        policy: LoadedPolicy,
        call: &Call,
        facts: &wit::Facts,
    ) -> Result<wit::Standing, Error> {
        self.in_approval(CALL_FUEL, |guest, store| guest.policy().call_settle(store, policy.0, call, facts))?
            .map_err(Error::Input)
    }

    pub(crate) fn needs(&mut self, policy: LoadedPolicy) -> Result<wit::Needs, Error> {
        self.in_approval(CALL_FUEL, |guest, store| guest.policy().call_needs(store, policy.0))
    }

    pub(crate) fn budget(
        &mut self,
        policy: LoadedPolicy,
        activity: &wit::Activity,
    ) -> Result<Option<wit::Ruling>, Error> {
        self.in_approval(CALL_FUEL, |guest, store| guest.policy().call_budget(store, policy.0, activity))
    }

    pub(crate) fn suggest(
        &mut self,
        policy: LoadedPolicy,
        approved: &[Call],
        refused: &[Call],
        times: u32,
    ) -> Result<Vec<wit::Suggestion>, Error> {
        self.in_approval(POLICY_FUEL, |guest, store| {
            guest.policy().call_suggest(store, policy.0, approved, refused, times)
        })
    }

    pub(crate) fn allows(&mut self, policy: LoadedPolicy) -> Result<Vec<wit::Ruling>, Error> {
        self.in_approval(CALL_FUEL, |guest, store| guest.policy().call_allows(store, policy.0))
    }

    pub(crate) fn test(&mut self, policy: LoadedPolicy) -> Result<wit::TestReport, Error> {
        self.in_approval(POLICY_FUEL, |guest, store| guest.policy().call_test(store, policy.0))
    }

    pub(crate) fn examples(&mut self, policy: LoadedPolicy) -> Result<Vec<Call>, Error> {
        self.in_approval(CALL_FUEL, |guest, store| guest.policy().call_examples(store, policy.0))
    }

    pub(crate) fn preview(&mut self, call: &Call, present: Option<&str>) -> Result<String, Error> {
        self.in_approval(CALL_FUEL, |guest, store| guest.call_preview(store, call, present))
    }

    pub(crate) fn sanitize(&mut self, text: &str) -> Result<String, Error> {
        self.in_approval(CALL_FUEL, |guest, store| guest.call_sanitize(store, text))
    }

    pub fn redact(&mut self, call: &Call) -> Result<wit::Redacted, Error> {
        self.in_approval(CALL_FUEL, |guest, store| guest.call_redact(store, call))
    }
}
