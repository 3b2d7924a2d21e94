//! Instances that have one policy loaded, between their calls.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Instance, LoadedPolicy};

#[derive(Default)]
pub(crate) struct Pool(Mutex<Vec<(Instance, LoadedPolicy)>>);

impl Pool {
    pub(crate) fn holding(instance: Instance, policy: LoadedPolicy) -> Self {
        Self(Mutex::new(vec![(instance, policy)]))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(Instance, LoadedPolicy)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn take(&self) -> Option<(Instance, LoadedPolicy)> {
        self.idle().pop()
    }

    /// One whose memory has grown is dropped, since a sandbox never gives memory back.
    pub(crate) fn put(&self, instance: Instance, policy: LoadedPolicy) {
        if instance.is_small() {
            self.idle().push((instance, policy));
        }
    }
}
