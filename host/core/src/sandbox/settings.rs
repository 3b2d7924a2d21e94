//! wasmtime's settings. `callgate-precompiled` builds with this same file, so that its code fits.

use wasmtime::Config;

/// Native stack for the guest. Threads have at least 2 MiB unless they ask for less.
const STACK_BYTES: usize = 1 << 20;

/// How an instance's memory lies in the address space. Code that is compiled for one does not run in the other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Each memory reserves over 4 GiB of addresses, so no access needs a check.
    Roomy,
    /// For a process whose address space is capped. Each access is checked, and a memory moves when it must.
    Compact,
}

pub(crate) fn config(layout: Layout) -> Config {
    let mut config = Config::new();
    if layout == Layout::Compact {
        config.memory_reservation(16 << 20).memory_reservation_for_growth(64 << 20).memory_guard_size(64 << 10);
        // Each thread of the compiler takes addresses of its own.
        config.parallel_compilation(false);
    }
    config.consume_fuel(true).max_wasm_stack(STACK_BYTES);
    // Traps are reported by their kind alone, and these tables would slow every start.
    config.wasm_backtrace_max_frames(None).generate_address_map(false).native_unwind_info(false);
    config
}
