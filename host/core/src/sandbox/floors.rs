//! The engine's `floors` interface, which `wit/floors.wit` documents.
//!
//! An engine that lacks it refuses a floor, so under one there is none.

use super::approval::LoadedPolicy;
use super::instance::Instance;
use crate::error::Error;

impl Instance {
    /// The names of the sources that are floors.
    pub(crate) fn floors(&mut self, policy: LoadedPolicy) -> Result<Vec<String>, Error> {
        Ok(self.in_floors(|guest, store| guest.call_sources(store, policy.0))?.unwrap_or_default())
    }
}
