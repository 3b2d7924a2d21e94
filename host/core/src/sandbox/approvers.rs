//! The engine's `approvers` interface, which `wit/approvers.wit` documents.
//!
//! An engine that lacks it refuses a policy that names approvers, so under one there are none.

use super::approval::LoadedPolicy;
use super::instance::Instance;
use crate::error::Error;
use crate::wit::Call;
use crate::wit::approvers::Named;

impl Instance {
    pub(crate) fn approvers_of_call(&mut self, policy: LoadedPolicy, call: &Call) -> Result<Vec<Named>, Error> {
        let answer = self.in_approvers(|guest, store| guest.call_of_call(store, policy.0, call))?;
        answer.unwrap_or(Ok(Vec::new())).map_err(Error::Input)
    }

    pub(crate) fn approvers_of_rule(&mut self, policy: LoadedPolicy, id: &str) -> Result<Vec<Named>, Error> {
        let answer = self.in_approvers(|guest, store| guest.call_of_rule(store, policy.0, id))?;
        answer.unwrap_or(Ok(Vec::new())).map_err(Error::Engine)
    }
}
