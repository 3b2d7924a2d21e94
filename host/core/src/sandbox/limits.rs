//! The limits of the sandbox, and what is said when one is met.

use std::io;

use rustix::io::Errno;
use wasmtime::{OutOfMemory, ResourceLimiter, Trap};

use crate::error::Error;
use crate::memory;

/// About one unit for each instruction: a few seconds' worth.
pub(super) const CALL_FUEL: u64 = 10_000_000_000;
/// For work on a whole policy or stream.
pub(super) const POLICY_FUEL: u64 = 200_000_000_000;

/// Bounds all of an instance's memories together, and its tables.
pub(super) struct Limits {
    mebibytes: usize,
    bytes: usize,
    elements: usize,
}

impl Limits {
    pub(super) fn new(mebibytes: usize) -> Self {
        Self { mebibytes, bytes: 0, elements: 0 }
    }

    /// How much memory the instance has taken.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }
}

impl ResourceLimiter for Limits {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.bytes = self.bytes.saturating_add(desired.saturating_sub(current));
        wasmtime::ensure!(
            self.bytes <= self.mebibytes << 20,
            "the call takes more memory than its limit of {} MiB",
            self.mebibytes
        );
        Ok(true)
    }

    /// The guest would only trap, and hide the cause.
    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if is_lack_of_memory(&error) { Err(error) } else { Ok(()) }
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.elements = self.elements.saturating_add(desired.saturating_sub(current));
        wasmtime::ensure!(self.elements <= 200_000, "the call takes larger tables than their limit");
        Ok(true)
    }

    fn memories(&self) -> usize {
        8
    }

    fn instances(&self) -> usize {
        200
    }
}

/// Whether the system, and not one of these limits, has refused.
pub(super) fn is_lack_of_memory(error: &wasmtime::Error) -> bool {
    error.downcast_ref::<Errno>() == Some(&Errno::NOMEM)
        || error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::OutOfMemory)
        || error.is::<OutOfMemory>()
}

pub(crate) fn why_stopped(error: &wasmtime::Error) -> String {
    match error.downcast_ref::<Trap>() {
        Some(Trap::OutOfFuel) => "the call takes more work than its limit".into(),
        Some(Trap::StackOverflow) => "the call is nested deeper than its limit".into(),
        _ if is_lack_of_memory(error) => memory::with_advice(error.root_cause().to_string()),
        _ => error.root_cause().to_string(),
    }
}

pub(super) fn stopped(error: wasmtime::Error) -> Error {
    Error::Engine(why_stopped(&error))
}
