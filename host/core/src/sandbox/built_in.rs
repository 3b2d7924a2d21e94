//! The code of the engine that callgate comes with.
//!
//! A build with the `precompiled` feature carries that code. It is still copied to the cache once, since wasmtime can
//! map a file of its own, and would have to copy out of the program for every hook.

use std::borrow::Cow;
use std::time::Duration;

use cap_std::fs::Dir;
use wasmtime::Engine;
use wasmtime::component::Component;

use super::code;
use crate::files;
use crate::stage::{Stage, Stages};

static WASM: &[u8] = include_bytes!("../../engine.wasm");

/// The SHA-256 of the engine. It is recorded beside it, since hashing would take longer than a hook.
pub(super) const DIGEST: &str = include_str!("../../engine.sha256").split_at(64).0;

/// Entries of other versions that are kept, since several can be installed at once.
const KEPT: usize = 3;
/// How long to wait for another process that is filling the cache, before doing so too.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) fn load(engine: &Engine, cache: Option<&Dir>, stages: Stages) -> wasmtime::Result<Component> {
    let Some(cache) = cache else {
        let (component, _) = make(engine, stages)?;
        return Ok(component);
    };
    let name = code::name(engine, DIGEST);
    if let Some(component) = code::load(engine, cache, &name) {
        return Ok(component);
    }
    stages.enter(Stage::AwaitingEngine);
    let _lock = files::lock(cache, "lock", PATIENCE);
    stages.enter(Stage::LoadingEngine);
    if let Some(component) = code::load(engine, cache, &name) {
        return Ok(component);
    }
    let (component, bytes) = make(engine, stages)?;
    files::prune(cache, "engine-", KEPT);
    files::prune(cache, "seal-", KEPT);
    // Without the entry the next start is slower, and no less right.
    let _ = code::save(cache, &name, &bytes);
    Ok(component)
}

/// The component, and its code as the cache holds it.
fn make(engine: &Engine, stages: Stages) -> wasmtime::Result<(Component, Cow<'static, [u8]>)> {
    #[cfg(feature = "precompiled")]
    if let Ok(component) = precompiled(engine) {
        return Ok((component, callgate_precompiled::CODE.into()));
    }
    stages.enter(Stage::CompilingEngine);
    let component = Component::new(engine, WASM)?;
    let bytes = component.serialize()?;
    Ok((component, bytes.into()))
}

/// It fails if the build could not compile for this machine, or the processor lacks a feature that the code uses.
#[cfg(feature = "precompiled")]
#[allow(unsafe_code, reason = "loading compiled code is unsafe, and this code is part of the program")]
fn precompiled(engine: &Engine) -> wasmtime::Result<Component> {
    // SAFETY: the bytes are what wasmtime gave for `WASM` when this program was built.
    unsafe { Component::deserialize(engine, callgate_precompiled::CODE) }
}

/// If it did not, every first call would quietly take seconds.
#[cfg(feature = "precompiled")]
#[test]
fn the_precompiled_code_fits_these_settings() {
    let engine = Engine::new(&super::settings::config()).unwrap();
    assert_eq!(precompiled(&engine).err().map(|error| error.to_string()), None);
}
