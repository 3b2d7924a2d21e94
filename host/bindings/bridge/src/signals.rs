//! Keeps a trap from ending the process.
//!
//! A trap in the sandbox is a signal, which wasmtime's handler turns into an error. It passes any other signal to the
//! handler that was there before it. But Python's `faulthandler` takes these signals for itself when it is enabled
//! later, and gives them to nobody when it is disabled.

#![allow(unsafe_code, reason = "no safe interface reads a signal's handler")]

use std::sync::OnceLock;
use std::{mem, ptr};

use libc::{SA_SIGINFO, SIGBUS, SIGFPE, SIGILL, SIGSEGV, c_int, sigaction};

const TRAPS: [c_int; 4] = [SIGILL, SIGSEGV, SIGFPE, SIGBUS];

static WASMTIMES: OnceLock<Vec<(c_int, sigaction)>> = OnceLock::new();

fn handler(signal: c_int) -> sigaction {
    // SAFETY: `sigaction` is plain data, and with no new action the call only reads.
    unsafe {
        let mut action = mem::zeroed();
        sigaction(signal, ptr::null(), &mut action);
        action
    }
}

/// A handler that is not told where the signal arose cannot pass it on. Those of other runtimes are told, and do.
fn can_pass_on(action: &sigaction) -> bool {
    action.sa_flags & SA_SIGINFO != 0
}

pub(crate) fn are_noted() -> bool {
    WASMTIMES.get().is_some()
}

/// wasmtime installs its handler once, as the first engine is made. Nothing may have come between that and this.
pub(crate) fn note_handlers() {
    WASMTIMES.get_or_init(|| {
        let handlers = TRAPS.into_iter().map(|signal| (signal, handler(signal)));
        handlers.filter(|(_, action)| can_pass_on(action)).collect()
    });
}

/// Puts wasmtime's handler back wherever one has replaced it that cannot pass a signal on.
pub(crate) fn restore_handlers() {
    for (signal, wasmtimes) in WASMTIMES.get().into_iter().flatten() {
        if !can_pass_on(&handler(*signal)) {
            // SAFETY: this action was in force before, and its code is never unloaded.
            unsafe { sigaction(*signal, wasmtimes, ptr::null_mut()) };
        }
    }
}
