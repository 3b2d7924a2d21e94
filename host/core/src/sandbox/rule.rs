//! Runs a rule module. Each call gets a fresh instance, so none can affect the next.

use wasmtime::Store;
use wasmtime::component::{Component, Linker};

use super::limits::Limits;
use crate::wit::{Action, Call};

mod bindings {
    #![allow(unreachable_pub, reason = "generated from the WIT")]

    wasmtime::component::bindgen!({
        path: "wit",
        world: "rule",
        with: { "callgate:policy/types": crate::wit::types },
    });
}

pub(crate) use self::bindings::Objection;

const MEBIBYTES: usize = 256;
/// About one unit for each instruction. A larger call brings more.
const FUEL: u64 = 500_000_000;
const FUEL_PER_BYTE: u64 = 200;

#[derive(Clone)]
pub(crate) struct Rule(bindings::RulePre<Limits>);

impl Rule {
    pub(crate) fn new(component: &Component) -> wasmtime::Result<Self> {
        bindings::RulePre::new(Linker::new(component.engine()).instantiate_pre(component)?).map(Self)
    }

    pub(crate) fn judge(&self, call: &Call, actions: &[Action]) -> wasmtime::Result<Option<Objection>> {
        let mut store = Store::new(self.0.engine(), Limits::new(MEBIBYTES));
        store.limiter(|limits| limits);
        store.set_fuel(FUEL + FUEL_PER_BYTE * call.args.len() as u64)?;
        self.0.instantiate(&mut store)?.call_judge(&mut store, call, actions)
    }
}
