//! What is known of a hook's request so far, for refusing it if it fails or is late.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use callgate_core::Decision;
use callgate_core::entry::Decided;

/// Turns a deny into a reply that the agent obeys.
pub(super) type Refusal = Box<dyn Fn(&Decision) -> String + Send>;

pub(super) struct Known {
    pub(super) refusal: Option<Refusal>,
    pub(super) entry: Option<Decided>,
    /// A later deadline, for a call that waits for a person.
    pub(super) extended: Option<Instant>,
}

pub(super) struct Watch(Mutex<Known>);

impl Watch {
    pub(super) const fn new() -> Self {
        Self(Mutex::new(Known { refusal: None, entry: None, extended: None }))
    }

    /// Whoever keeps this is the one to answer.
    pub(super) fn lock(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn refuse_with(&self, refusal: impl Fn(&Decision) -> String + Send + 'static) {
        self.lock().refusal = Some(Box::new(refusal));
    }

    pub(super) fn record_as(&self, entry: Decided) {
        self.lock().entry = Some(entry);
    }

    pub(super) fn extend(&self, until: Instant) {
        self.lock().extended = Some(until);
    }
}

/// What a hook has to say.
#[derive(Default)]
pub(super) struct Reply {
    /// For the agent.
    pub(super) text: String,
    /// For stderr, where the agent is stopped by the exit code.
    pub(super) complaint: Option<String>,
    /// Why the decision is missing from the ledger, if it is.
    pub(super) unrecorded: Option<String>,
    /// The call was denied for want of a module's code, which another process should now compile.
    pub(super) lacks_code: bool,
}
