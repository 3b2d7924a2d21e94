//! The built-in engine by itself: no layers, modules or stores, and no file but the links that a path passes.

use std::sync::OnceLock;

use crate::cache::Cache;
use crate::call::Call;
use crate::decision::{Decision, Finding};
use crate::error::Error;
use crate::places::Places;
use crate::progress::{Days, Options, Reducer, Setup, compile_prices};
use crate::sandbox::{Engine, Instance, LoadedPolicy, Pool, Sandbox};
use crate::stage::Stages;
use crate::state::State;
use crate::wit::{Machine, Source};

fn sandbox() -> Result<Sandbox, Error> {
    let nowhere = State::new(Places { home: String::new(), config: None, state: None });
    Sandbox::new(Cache::new(&nowhere), Stages::default())
}

/// Has wasmtime take the signals by which it learns of traps, as it does for a process's first sandbox.
pub fn install_trap_handler() -> Result<(), Error> {
    sandbox().map(drop)
}

fn engine() -> Result<&'static Engine, Error> {
    static ENGINE: OnceLock<Engine> = OnceLock::new();
    if let Some(engine) = ENGINE.get() {
        return Ok(engine);
    }
    let engine = sandbox()?.built_in()?;
    Ok(ENGINE.get_or_init(|| engine))
}

/// A reducer that has the options' prices, or else the built-in ones.
pub fn reducer(options: &Options, snapshot: Option<&[u8]>) -> Result<Reducer, Error> {
    let engine = engine()?;
    let prices = options.prices.as_deref().map(|json| compile_prices(engine, json)).transpose()?;
    Reducer::open(engine, &Setup::new(options, Days::All, prices, None), snapshot)
}

/// One policy. Any number of threads can use it at once.
pub struct Policy {
    source: Source,
    machine: Machine,
    idle: Pool,
}

impl Policy {
    pub fn load(source: Source, machine: Machine) -> Result<Self, Error> {
        let policy = Self { source, machine, idle: Pool::default() };
        policy.lend(|_, _| Ok(()))?;
        Ok(policy)
    }

    /// Any failure gives a deny that says why.
    pub fn decide(&self, call: &Call) -> Decision {
        let decided =
            call.check_size().and_then(|()| self.lend(|instance, policy| instance.decide(policy, &call.inner)));
        decided.map_or_else(|error| Decision::failed(&error), Decision::of_engine)
    }

    pub fn explain(&self, call: &Call) -> Result<Vec<Finding>, Error> {
        call.check_size()?;
        let findings = self.lend(|instance, policy| instance.inspect(policy, &call.inner))?;
        Ok(findings.into_iter().map(Finding::of_engine).collect())
    }

    /// After an error the instance is discarded.
    fn lend<T>(&self, work: impl FnOnce(&mut Instance, LoadedPolicy) -> Result<T, Error>) -> Result<T, Error> {
        let (mut instance, policy) = match self.idle.take() {
            Some(spare) => spare,
            None => {
                let mut instance = engine()?.instance()?;
                let policy = instance.load_sources(std::slice::from_ref(&self.source), &self.machine)?;
                (instance, policy)
            }
        };
        let result = work(&mut instance, policy)?;
        self.idle.put(instance, policy);
        Ok(result)
    }
}
