//! Compiles components to native code.

use rayon::{ThreadBuilder, ThreadPoolBuilder};
use wasmtime::Engine;
use wasmtime::component::Component;

/// The threads are this compilation's own. wasmtime would use the process's pool, whose threads no fork inherits, so
/// a forked child would wait for ever. They have ended when this returns, so a later fork finds none holding a lock.
pub(super) fn compile(engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Component> {
    let compile = || Component::from_binary(engine, wasm);
    if !engine.get_parallel_compilation() {
        return compile();
    }
    ThreadPoolBuilder::new().build_scoped(ThreadBuilder::run, |pool| pool.install(compile))?
}
