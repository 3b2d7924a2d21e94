//! Compiles the engine to native code, so that no user waits for that in a first call.

mod settings;

use std::path::PathBuf;
use std::{env, fs};

use wasmtime::Engine;

use self::settings::Layout;

/// The level x86-64-v2. A processor that lacks it refuses this code, and the engine is compiled there.
const X86_64_FEATURES: [&str; 5] = ["has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt"];

fn main() -> wasmtime::Result<()> {
    println!("cargo::rerun-if-changed=engine.wasm");
    println!("cargo::rerun-if-changed=settings.rs");
    compile(Layout::Roomy, "roomy.cwasm")?;
    compile(Layout::Compact, "compact.cwasm")
}

fn compile(layout: Layout, file: &str) -> wasmtime::Result<()> {
    let code = match compiler_for(&env::var("TARGET")?, layout) {
        Ok(compiler) => compiler.precompile_component(&fs::read("engine.wasm")?)?,
        Err(error) => {
            println!("cargo::warning=the engine will be compiled in its first call, and not now: {error}");
            Vec::new()
        }
    };
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join(file), code)?;
    Ok(())
}

/// Naming the target keeps this machine's own processor out of the code. It fails for another architecture.
#[allow(unsafe_code, reason = "wasmtime checks these features against the processor before it loads the code")]
fn compiler_for(target: &str, layout: Layout) -> wasmtime::Result<Engine> {
    let mut config = settings::config(layout);
    config.parallel_compilation(true).target(target)?;
    if target.starts_with("x86_64") {
        for feature in X86_64_FEATURES {
            // SAFETY: each only lets the compiler use more instructions.
            unsafe { config.cranelift_flag_enable(feature) };
        }
    }
    Engine::new(&config)
}
