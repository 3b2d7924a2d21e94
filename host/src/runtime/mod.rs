//! Runs the engine in wasmtime.

mod cache;
mod instance;
mod reducer;
mod resolve;
mod rule;

use std::io;
use std::sync::{Arc, OnceLock};

use cap_std::fs::Dir;
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime::{Config, Engine};

pub(crate) use self::instance::{Instance, Loaded};
pub(crate) use self::resolve::{Answer, Answers, resolve};
pub(crate) use self::rule::{Objection, Rule};
use crate::Error;
use crate::store::Store;

/// The types of the contract.
pub(crate) mod wit {
    #![allow(missing_docs, unreachable_pub, reason = "generated from the WIT")]

    wasmtime::component::bindgen!({ path: "wit", world: "engine", additional_derives: [PartialEq, serde::Deserialize, serde::Serialize] });

    pub(crate) use self::callgate::policy::paths::{self, Location};
    pub(crate) use self::callgate::policy::types::{Action, Activity, Call, Spend, Verdict};
    pub(crate) use self::exports::callgate::policy::approval::{
        Cover, Decision, Facts, Finding, Grant, Identity, Layer, Machine, Mode, Needs, Problem, Redacted, Ruling,
        Source, Standing, Suggestion, TestReport,
    };
    pub(crate) use self::exports::callgate::policy::{
        authoring::Demand, authoring::Imported, progress, runner::Outcome, runner::Turn,
    };
}

static COMPONENT: &[u8] = include_bytes!("../../engine.wasm");

/// The SHA-256 of the engine. It is recorded beside it, since hashing would take longer than a hook.
const DIGEST: &str = include_str!("../../engine.sha256").split_at(64).0;

/// Native stack for the guest. Threads have at least 2 MiB unless they ask for less.
const STACK_BYTES: usize = 1 << 20;

/// An engine that is ready to be instantiated.
#[derive(Clone)]
pub(crate) struct Runtime {
    pre: wit::EnginePre<instance::Host>,
    pub(crate) digest: Arc<str>,
}

/// wasmtime, and the engine that callgate comes with.
pub(crate) struct Sandbox {
    engine: Engine,
    built_in: OnceLock<Runtime>,
}

impl Sandbox {
    pub(crate) fn new() -> Result<Self, Error> {
        let mut config = Config::new();
        config.consume_fuel(true).max_wasm_stack(STACK_BYTES);
        // Traps are reported by their kind alone, and these tables would slow every start.
        config.wasm_backtrace_max_frames(None).generate_address_map(false).native_unwind_info(false);
        Ok(Self { engine: Engine::new(&config).map_err(Error::engine)?, built_in: OnceLock::new() })
    }

    pub(crate) fn built_in(&self, store: &Store) -> Result<Runtime, Error> {
        if let Some(runtime) = self.built_in.get() {
            return Ok(runtime.clone());
        }
        let loaded = cache::built_in(&self.engine, COMPONENT, store.cache())
            .and_then(|component| Runtime::new(&component, DIGEST));
        loaded.map(|runtime| self.built_in.get_or_init(|| runtime).clone()).map_err(Error::engine)
    }

    /// The code that was compiled from the component with this digest, if it is sound.
    pub(crate) fn compiled(&self, folder: &Dir, digest: &str) -> Option<Component> {
        cache::load(&self.engine, folder, &cache::name(&self.engine, digest))
    }

    pub(crate) fn compile(&self, wasm: &[u8]) -> wasmtime::Result<Component> {
        Component::from_binary(&self.engine, wasm)
    }

    pub(crate) fn keep(&self, folder: &Dir, digest: &str, component: &Component) -> io::Result<()> {
        cache::save(folder, &cache::name(&self.engine, digest), &component.serialize().map_err(io::Error::other)?)
    }
}

impl Runtime {
    pub(crate) fn new(component: &Component, digest: &str) -> wasmtime::Result<Self> {
        let mut linker = Linker::new(component.engine());
        wit::Engine::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
        Ok(Self { pre: wit::EnginePre::new(linker.instantiate_pre(component)?)?, digest: digest.into() })
    }

    pub(crate) fn instance(&self) -> Result<Instance, Error> {
        Instance::new(&self.pre)
    }
}
