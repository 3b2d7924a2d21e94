//! Prepares a process whose memory is capped. A library must not do this to its program, so only the command does.

#![allow(unsafe_code, reason = "the allocator's settings and signal handlers have no safe interface")]

use std::sync::OnceLock;

use callgate_agents::hook::BLOCKING_EXIT;
use callgate_core::memory;

static LAST_WORDS: OnceLock<String> = OnceLock::new();

pub(super) fn prepare() {
    let Some(advice) = memory::advice() else { return };
    LAST_WORDS.get_or_init(|| format!("callgate: stopped, most likely for lack of memory. {advice}\n"));
    // SAFETY: the handler reads a value that no longer changes, and makes only calls that a handler may make.
    unsafe { libc::signal(libc::SIGABRT, name_the_cap as extern "C" fn(libc::c_int) as libc::sighandler_t) };

    // glibc would reserve 64 MiB of addresses for each thread.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if memory::is_address_space_capped() {
        // SAFETY: it only sets a number, and no other thread has started.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

/// Rust aborts when an allocation fails.
extern "C" fn name_the_cap(_: libc::c_int) {
    let words = LAST_WORDS.get().map_or("", String::as_str);
    // SAFETY: the pointer and the length are those of a static text.
    unsafe {
        libc::write(libc::STDERR_FILENO, words.as_ptr().cast(), words.len());
        libc::_exit(BLOCKING_EXIT);
    }
}
