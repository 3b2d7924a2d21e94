//! Keeps a fork from happening in the middle of an operation.
//!
//! A child has only the thread that forked. Whatever another thread had locked would stay locked in it for ever, and a
//! file that was locked would stay so for the parent too. These are counters, since a lock would be in that same state.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

const PAUSE: Duration = Duration::from_micros(200);

static OPERATIONS: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Other hooks of the fork run on this thread, and must not wait for it to end.
    static IS_FORKING: Cell<bool> = const { Cell::new(false) };
}

/// No fork happens while this lives.
pub(crate) struct Operation(());

impl Operation {
    pub(crate) fn begin() -> Self {
        loop {
            OPERATIONS.fetch_add(1, SeqCst);
            if FORKS.load(SeqCst) == 0 || IS_FORKING.get() {
                return Self(());
            }
            OPERATIONS.fetch_sub(1, SeqCst);
            wait_for_zero(&FORKS);
        }
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        OPERATIONS.fetch_sub(1, SeqCst);
    }
}

fn wait_for_zero(count: &AtomicUsize) {
    while count.load(SeqCst) > 0 {
        thread::sleep(PAUSE);
    }
}

/// Waits for the operations that are under way, and holds back new ones.
pub fn before_fork() {
    IS_FORKING.set(true);
    FORKS.fetch_add(1, SeqCst);
    wait_for_zero(&OPERATIONS);
}

pub fn after_fork_in_parent() {
    // The package may have been imported by another thread while this one forked.
    if IS_FORKING.replace(false) {
        FORKS.fetch_sub(1, SeqCst);
    }
}

pub fn after_fork_in_child() {
    IS_FORKING.set(false);
    OPERATIONS.store(0, SeqCst);
    FORKS.store(0, SeqCst);
}
