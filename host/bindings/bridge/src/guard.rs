//! What every operation runs inside, so that nothing in it can end or stall the process.

use std::panic::{AssertUnwindSafe, catch_unwind};

use callgate_core::standalone;

use crate::failure::Failure;
use crate::{forks, signals};

/// The sandbox may use 1 MiB of the thread's stack, and Python can make threads with less.
const STACK_BYTES: usize = 3 << 19;

pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    let _operation = forks::Operation::begin();
    signals::restore_handlers();
    let contained = || catch_unwind(AssertUnwindSafe(work)).map_err(Failure::of_panic)?;
    stacker::maybe_grow(STACK_BYTES, 2 * STACK_BYTES, contained)
}

/// For work that makes an engine.
pub(crate) fn opening<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    guarded(|| {
        if !signals::are_noted() {
            standalone::install_trap_handler()?;
            signals::note_handlers();
        }
        work()
    })
}
