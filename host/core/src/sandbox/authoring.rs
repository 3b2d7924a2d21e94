//! The engine's `authoring` interface, and `minimums`, which adds to its demands.

use super::instance::Instance;
use super::limits::POLICY_FUEL;
use crate::error::Error;
use crate::wit;

impl Instance {
    pub fn demands(&mut self, sources: &[wit::Source]) -> Result<Vec<wit::Demand>, Error> {
        self.in_authoring(POLICY_FUEL, |guest, store| guest.call_demands(store, sources))?.map_err(Error::problem)
    }

    pub(crate) fn minimums(&mut self, sources: &[wit::Source]) -> Result<Vec<wit::Minimum>, Error> {
        self.in_minimums(POLICY_FUEL, |guest, store| guest.call_of_sources(store, sources))?.map_err(Error::problem)
    }

    pub fn convert(&mut self, settings: &str) -> Result<wit::Imported, Error> {
        self.in_authoring(POLICY_FUEL, |guest, store| guest.call_convert(store, settings))?.map_err(Error::Input)
    }
}
