//! Compiles components to native code.

use wasmtime::Engine;
use wasmtime::component::Component;

/// The threads are this compilation's own. wasmtime would use the process's pool, whose threads no fork inherits, so
/// a forked child would wait for ever.
pub(super) fn compile(engine: &Engine, wasm: &[u8]) -> wasmtime::Result<Component> {
    let compile = || Component::from_binary(engine, wasm);
    if !engine.get_parallel_compilation() {
        return compile();
    }
    rayon::ThreadPoolBuilder::new().build()?.install(compile)
}
