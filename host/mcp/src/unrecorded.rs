//! Counts the calls that are in the gate. A call is forwarded before it is recorded, so the proxy must outlive these.

use std::sync::atomic::{AtomicUsize, Ordering};

#[derive(Default)]
pub(crate) struct Unrecorded(AtomicUsize);

/// One call counts for as long as this lives.
pub(crate) struct Counted<'a>(&'a AtomicUsize);

impl Unrecorded {
    pub(crate) fn count_one(&self) -> Counted<'_> {
        self.0.fetch_add(1, Ordering::SeqCst);
        Counted(&self.0)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.load(Ordering::SeqCst) == 0
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
