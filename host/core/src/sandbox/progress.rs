//! The engine's `progress` interface.

use wasmtime::Store;
use wasmtime::component::ResourceAny;

use super::instance::{Host, Instance};
use super::limits::POLICY_FUEL;
use crate::error::Error;
use crate::wit::progress::{GuestReducer, Options};

impl Instance {
    /// The inner error is a fault of the table.
    pub(crate) fn compile_prices(&mut self, json: &str) -> Result<Result<String, String>, Error> {
        self.in_progress(POLICY_FUEL, |guest, store| guest.call_compile_prices(store, json))
    }

    pub fn price_source(&mut self) -> Result<String, Error> {
        self.in_progress(POLICY_FUEL, |guest, store| guest.call_price_source(store))
    }

    pub(crate) fn open_reducer(&mut self, options: &Options, snapshot: Option<&[u8]>) -> Result<ResourceAny, Error> {
        self.reduce(|reducer, store| reducer.call_open(store, options, snapshot))?.map_err(Error::Input)
    }

    pub(crate) fn reduce<T>(
        &mut self,
        call: impl FnOnce(GuestReducer, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        self.in_progress(POLICY_FUEL, |guest, store| call(guest.reducer(), store))
    }
}
