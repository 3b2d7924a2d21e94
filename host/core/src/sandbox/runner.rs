//! The engine's `runner` interface.

use super::instance::Instance;
use super::limits::CALL_FUEL;
use crate::error::Error;
use crate::wit::runner::{Outcome, Turn};

impl Instance {
    pub(crate) fn decide_as_runner(&mut self, state: Option<&str>, request: &str) -> Result<Outcome, Error> {
        self.in_runner(CALL_FUEL, |guest, store| guest.call_decide(store, state, request))
    }

    pub fn merge_policies(&mut self, servers: &str, auto_approve_all: bool) -> Result<String, Error> {
        self.in_runner(CALL_FUEL, |guest, store| guest.call_merge_policies(store, servers, auto_approve_all))?
            .map_err(Error::Input)
    }

    pub fn build_state(&mut self, policies: &str, decisions: &str, auto_approve_all: bool) -> Result<Turn, Error> {
        self.in_runner(CALL_FUEL, |guest, store| guest.call_build_state(store, policies, decisions, auto_approve_all))?
            .map_err(Error::Input)
    }
}
