//! The engine's `progress` interface.

use wasmtime::Store;
use wasmtime::component::ResourceAny;

use super::instance::{Host, Instance, POLICY_FUEL};
use super::wit::progress::{GuestReducer, Options};
use crate::Error;

impl Instance {
    pub(crate) fn compile_prices(&mut self, json: &str) -> Result<Result<String, String>, Error> {
        self.call(POLICY_FUEL, |engine, store| engine.callgate_policy_progress().call_compile_prices(store, json))
    }

    pub(crate) fn price_source(&mut self) -> Result<String, Error> {
        self.call(POLICY_FUEL, |engine, store| engine.callgate_policy_progress().call_price_source(store))
    }

    pub(crate) fn open_reducer(&mut self, options: &Options, snapshot: Option<&[u8]>) -> Result<ResourceAny, Error> {
        self.reduce(|reducer, store| reducer.call_open(store, options, snapshot))?.map_err(Error::Input)
    }

    pub(crate) fn reduce<T>(
        &mut self,
        call: impl FnOnce(GuestReducer, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        self.call(POLICY_FUEL, |engine, store| call(engine.callgate_policy_progress().reducer(), store))
    }
}
