//! The engine's `confinement` interface, which `wit/confinement.wit` documents.

use wasmtime::component::ResourceAny;

use super::approval::LoadedPolicy;
use super::instance::Instance;
use crate::error::Error;
use crate::wit::Call;
use crate::wit::confinement::{Answer, FileUse, Rewritten};

/// A plan inside an instance.
#[derive(Clone, Copy)]
pub(crate) struct LoadedPlan {
    plan: ResourceAny,
    policy: LoadedPolicy,
}

impl Instance {
    pub(crate) fn rewrite(
        &mut self,
        policy: LoadedPolicy,
        call: &Call,
        wrapper: &[String],
    ) -> Result<Option<Rewritten>, Error> {
        self.in_confinement(|guest, store| guest.call_rewrite(store, policy.0, call, wrapper))
    }

    pub(crate) fn derive_plan(&mut self, policy: LoadedPolicy, call: &Call) -> Result<LoadedPlan, Error> {
        let plan = self.in_confinement(|guest, store| guest.plan().call_derive(store, policy.0, call))?;
        Ok(LoadedPlan { plan, policy })
    }

    pub(crate) fn withheld(&mut self, policy: LoadedPolicy, names: &[String]) -> Result<Vec<String>, Error> {
        self.in_confinement(|guest, store| guest.call_withheld(store, policy.0, names))
    }

    pub(crate) fn judge_file(&mut self, loaded: LoadedPlan, file: &FileUse) -> Result<Answer, Error> {
        self.in_confinement(|guest, store| guest.plan().call_judge(store, loaded.plan, loaded.policy.0, file))
    }
}
