//! Runs engines and rule modules in wasmtime.

mod accounting;
mod amendments;
mod approval;
mod approvers;
mod authoring;
mod built_in;
mod code;
mod compiler;
mod confinement;
mod engine;
mod floors;
mod inspect;
mod instance;
mod limits;
mod pool;
mod progress;
mod rule;
mod runner;
mod settings;

use std::io;
use std::sync::OnceLock;

use cap_std::fs::Dir;
use wasmtime::component::Component;

pub use self::approval::{Loaded, LoadedPolicy};
pub(crate) use self::confinement::LoadedPlan;
pub use self::engine::Engine;
pub(crate) use self::inspect::kind_of;
pub use self::inspect::{Inspected, MODULE_MEBIBYTES, ModuleKind};
pub use self::instance::Instance;
pub(crate) use self::limits::why_stopped;
pub(crate) use self::pool::Pool;
pub(crate) use self::rule::{Objection, Rule};
use self::settings::Layout;
use crate::cache::Cache;
use crate::error::Error;
use crate::memory;
use crate::stage::{Stage, Stages};

/// A module of this size compiles in about a second.
const SMALL_MODULE_BYTES: usize = 512 << 10;

/// wasmtime, and the engine that callgate comes with.
pub struct Sandbox {
    wasmtime: wasmtime::Engine,
    layout: Layout,
    cache: Cache,
    stages: Stages,
    built_in: OnceLock<Engine>,
}

impl Sandbox {
    pub(crate) fn new(cache: Cache, stages: Stages) -> Result<Self, Error> {
        let layout = if memory::is_address_space_capped() { Layout::Compact } else { Layout::Roomy };
        let wasmtime = wasmtime::Engine::new(&settings::config(layout)).map_err(limits::stopped)?;
        Ok(Self { wasmtime, layout, cache, stages, built_in: OnceLock::new() })
    }

    pub fn built_in(&self) -> Result<Engine, Error> {
        if let Some(engine) = self.built_in.get() {
            return Ok(engine.clone());
        }
        self.stages.enter(Stage::LoadingEngine);
        let component =
            built_in::load(&self.wasmtime, self.layout, self.cache.dir(), self.stages).map_err(limits::stopped)?;
        let engine = Engine::new(&component, built_in::DIGEST).map_err(limits::stopped)?;
        Ok(self.built_in.get_or_init(|| engine).clone())
    }

    /// Compiles a file that someone offers as a module, and checks its world and its imports.
    pub fn inspect(&self, wasm: &[u8]) -> Result<Inspected, String> {
        inspect::compile(&self.wasmtime, wasm)
    }

    /// Modules are mostly added with no cap on memory, so the first hook under one finds no code that fits.
    pub(crate) fn compiles_in_a_hook(&self, wasm: &[u8]) -> bool {
        self.layout == Layout::Compact && wasm.len() <= SMALL_MODULE_BYTES
    }

    pub(crate) fn compile(&self, wasm: &[u8]) -> wasmtime::Result<Component> {
        self.stages.enter(Stage::CompilingModule);
        compiler::compile(&self.wasmtime, wasm)
    }

    /// The code that was compiled from the component with this digest, if it is sound.
    pub(crate) fn stored_code(&self, dir: &Dir, digest: &str) -> Option<Component> {
        code::load(&self.wasmtime, dir, &code::name(&self.wasmtime, digest))
    }

    pub(crate) fn store_code(&self, dir: &Dir, digest: &str, component: &Component) -> io::Result<()> {
        code::save(dir, &code::name(&self.wasmtime, digest), &component.serialize().map_err(io::Error::other)?)
    }
}
