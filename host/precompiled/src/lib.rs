//! The engine, compiled for the target while this crate was built.

/// What wasmtime's `precompile_component` gave. Empty if this machine cannot compile for the target.
pub static CODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/roomy.cwasm"));

/// The same for a process whose address space is capped.
pub static COMPACT_CODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/compact.cwasm"));
