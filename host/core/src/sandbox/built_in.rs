//! The code of the engine that callgate comes with.
//!
//! A build with the `precompiled` feature carries that code. It is still copied to the cache once, since wasmtime can
//! map a file of its own, and would have to copy out of the program for every hook.

use std::borrow::Cow;
use std::time::Duration;

use cap_std::fs::Dir;
use wasmtime::Engine;
use wasmtime::component::Component;

use super::settings::Layout;
use super::{code, compiler};
use crate::files;
use crate::stage::{Stage, Stages};

static WASM: &[u8] = include_bytes!("../../engine.wasm");

/// The SHA-256 of the engine. It is recorded beside it, since hashing would take longer than a hook.
pub(super) const DIGEST: &str = include_str!("../../engine.sha256").split_at(64).0;

/// Entries of other versions that are kept, since several can be installed at once.
const KEPT: usize = 3;
/// How long to wait for another process that is filling the cache, before doing so too.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) fn load(
    engine: &Engine,
    layout: Layout,
    cache: Option<&Dir>,
    stages: Stages,
) -> wasmtime::Result<Component> {
    let Some(cache) = cache else {
        return precompiled(engine, layout)?
            .map_or_else(|| compile(engine, stages), Ok)
            .map(|(component, _)| component);
    };
    let name = code::name(engine, DIGEST);
    if let Some(component) = code::load(engine, cache, &name) {
        return Ok(component);
    }
    if let Some((component, bytes)) = precompiled(engine, layout)? {
        // The lock only spares many first calls from writing the same entry, so it is not worth a wait.
        let lock = files::lock(cache, "lock", Duration::ZERO);
        if !lock.as_ref().is_err_and(|error| error.kind() == files::STUCK) {
            keep(cache, &name, &bytes);
        }
        return Ok(component);
    }
    stages.enter(Stage::AwaitingEngine);
    let _lock = files::lock(cache, "lock", PATIENCE);
    stages.enter(Stage::LoadingEngine);
    if let Some(component) = code::load(engine, cache, &name) {
        return Ok(component);
    }
    let (component, bytes) = compile(engine, stages)?;
    keep(cache, &name, &bytes);
    Ok(component)
}

fn keep(cache: &Dir, name: &str, code: &[u8]) {
    files::prune(cache, "engine-", KEPT);
    files::prune(cache, "seal-", KEPT);
    // Without the entry the next start is slower, and no less right.
    let _ = code::save(cache, name, code);
}

/// The component, and its code as the cache holds it.
type Made = (Component, Cow<'static, [u8]>);

fn compile(engine: &Engine, stages: Stages) -> wasmtime::Result<Made> {
    stages.enter(Stage::CompilingEngine);
    let component = compiler::compile(engine, WASM)?;
    let bytes = component.serialize()?;
    Ok((component, bytes.into()))
}

/// Absent if the build could not compile for this machine, or the processor lacks a feature that the code uses.
#[cfg(feature = "precompiled")]
#[allow(unsafe_code, reason = "loading compiled code is unsafe, and this code is part of the program")]
fn precompiled(engine: &Engine, layout: Layout) -> wasmtime::Result<Option<Made>> {
    let code = match layout {
        Layout::Roomy => callgate_precompiled::CODE,
        Layout::Compact => callgate_precompiled::COMPACT_CODE,
    };
    // SAFETY: the bytes are what wasmtime gave for `WASM` when this program was built.
    match unsafe { Component::deserialize(engine, code) } {
        // Compiling would take far more.
        Err(error) if super::limits::is_lack_of_memory(&error) => Err(error),
        result => Ok(result.ok().map(|component| (component, code.into()))),
    }
}

#[cfg(not(feature = "precompiled"))]
fn precompiled(_: &Engine, _: Layout) -> wasmtime::Result<Option<Made>> {
    Ok(None)
}

/// If it did not, every first call would quietly take seconds.
#[cfg(feature = "precompiled")]
#[test]
fn the_precompiled_code_fits_these_settings() {
    for layout in [Layout::Roomy, Layout::Compact] {
        let engine = Engine::new(&super::settings::config(layout)).unwrap();
        assert!(precompiled(&engine, layout).unwrap().is_some());
    }
}
