//! The engine's `accounting` interface, which `wit/accounting.wit` documents.
//!
//! An engine that lacks it keeps to one offset and one table of prices, and tells of no omissions.

use wasmtime::component::ResourceAny;

use super::instance::Instance;
use crate::error::Error;
use crate::wit::accounting::{Offset, Omission};

impl Instance {
    pub(crate) fn set_time_zone(&mut self, reducer: ResourceAny, offsets: &[Offset]) -> Result<(), Error> {
        self.in_accounting(|guest, store| guest.call_set_time_zone(store, reducer, offsets)).map(drop)
    }

    pub(crate) fn add_prices(&mut self, reducer: ResourceAny, table: &str) -> Result<(), Error> {
        self.in_accounting(|guest, store| guest.call_add_prices(store, reducer, table)).map(drop)
    }

    pub(crate) fn omissions(&mut self, reducer: ResourceAny) -> Result<Vec<Omission>, Error> {
        Ok(self.in_accounting(|guest, store| guest.call_omissions(store, reducer))?.unwrap_or_default())
    }
}
