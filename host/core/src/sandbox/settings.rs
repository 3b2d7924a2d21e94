//! wasmtime's settings. `callgate-precompiled` builds with this same file, so that its code fits.

use wasmtime::Config;

/// Native stack for the guest. Threads have at least 2 MiB unless they ask for less.
const STACK_BYTES: usize = 1 << 20;

pub(crate) fn config() -> Config {
    let mut config = Config::new();
    config.consume_fuel(true).max_wasm_stack(STACK_BYTES);
    // Traps are reported by their kind alone, and these tables would slow every start.
    config.wasm_backtrace_max_frames(None).generate_address_map(false).native_unwind_info(false);
    config
}
