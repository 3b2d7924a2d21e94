//! Runs the engine in wasmtime.

mod cache;
mod instance;
mod reducer;
mod resolve;

use wasmtime::component::{HasSelf, Linker};
use wasmtime::{Config, Engine};

pub(crate) use self::instance::{Instance, Loaded};
pub(crate) use self::resolve::{Answer, Answers, resolve};
use crate::Error;
use crate::store::Store;

/// The types of the contract.
pub(crate) mod wit {
    #![allow(missing_docs, unreachable_pub, reason = "generated from the WIT")]

    wasmtime::component::bindgen!({ path: "wit", world: "engine", additional_derives: [PartialEq, serde::Deserialize, serde::Serialize] });

    pub(crate) use self::callgate::policy::paths::{self, Location};
    pub(crate) use self::callgate::policy::types::{Activity, Call, Spend, Verdict};
    pub(crate) use self::exports::callgate::policy::approval::{
        Cover, Decision, Facts, Finding, Grant, Identity, Layer, Machine, Mode, Needs, Problem, Redacted, Ruling,
        Source, Standing, Suggestion, TestReport,
    };
    pub(crate) use self::exports::callgate::policy::{authoring::Imported, progress, runner::Outcome, runner::Turn};
}

static COMPONENT: &[u8] = include_bytes!("../../engine.wasm");

/// The SHA-256 of the engine. It is recorded beside it, since hashing would take longer than a hook.
pub(crate) const DIGEST: &str = include_str!("../../engine.sha256").split_at(64).0;

/// Native stack for the guest. Threads have at least 2 MiB unless they ask for less.
const STACK_BYTES: usize = 1 << 20;

pub(crate) struct Runtime(wit::EnginePre<instance::Host>);

impl Runtime {
    pub(crate) fn load(store: &Store) -> Result<Self, Error> {
        let load = || {
            let mut config = Config::new();
            config.consume_fuel(true).max_wasm_stack(STACK_BYTES);
            // Traps are reported by their kind alone, and these tables would slow every start.
            config.wasm_backtrace_max_frames(None).generate_address_map(false).native_unwind_info(false);
            let engine = Engine::new(&config)?;
            let component = cache::component(&engine, COMPONENT, store.cache())?;
            let mut linker = Linker::new(&engine);
            wit::Engine::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
            wit::EnginePre::new(linker.instantiate_pre(&component)?)
        };
        load().map(Self).map_err(Error::engine)
    }

    pub(crate) fn instance(&self) -> Result<Instance, Error> {
        Instance::new(&self.0)
    }
}
