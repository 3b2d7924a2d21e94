//! A gate's view of the modules in its state folder.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use super::Modules;
use crate::Error;
use crate::gate::Shared;
use crate::store::modules::{Mark, NOTICE};

/// The index is read again this often, in case two changes have left the same mark.
const FRESH: Duration = Duration::from_secs(1);

struct Held {
    modules: Arc<Modules>,
    mark: Mark,
    /// When the index was read. Absent if it is known to have changed since.
    read: Option<Instant>,
    /// Just before its mark was last looked at.
    looked: Instant,
}

pub(crate) struct Installed {
    held: RwLock<Option<Held>>,
    /// A set that is being tried, in place of the installed one.
    trial: Option<Arc<Modules>>,
    pub(super) may_compile: bool,
}

impl Installed {
    pub(crate) fn new(may_compile: bool) -> Self {
        Self { held: RwLock::default(), trial: None, may_compile }
    }

    pub(super) fn trying(modules: Arc<Modules>) -> Self {
        Self { trial: Some(modules), ..Self::new(true) }
    }

    pub(super) fn expire(&self) {
        if let Some(held) = &mut *self.held.write().unwrap_or_else(PoisonError::into_inner) {
            held.read = None;
        }
    }

    fn just_seen(&self) -> Option<Arc<Modules>> {
        let held = self.held.read().unwrap_or_else(PoisonError::into_inner);
        held.as_ref()
            .filter(|held| held.read.is_some() && held.looked.elapsed() < NOTICE)
            .map(|held| held.modules.clone())
    }

    pub(crate) fn current(&self, shared: &Shared) -> Result<Arc<Modules>, Error> {
        if let Some(modules) = self.trial.clone().or_else(|| self.just_seen()) {
            return Ok(modules);
        }
        let mut held = self.held.write().unwrap_or_else(PoisonError::into_inner);
        loop {
            let (looked, mark) = (Instant::now(), shared.store.module_mark()?);
            let is_fresh = |read: Instant| mark.is_none() || looked - read < FRESH;
            if let Some(held) = held.as_mut().filter(|held| held.mark == mark && held.read.is_some_and(is_fresh)) {
                held.looked = looked;
                return Ok(held.modules.clone());
            }
            let known = held.as_ref().map(|held| &held.modules);
            match shared.store.module_index().and_then(|index| Modules::load(shared, &index, known, false)) {
                Ok(modules) => {
                    return Ok(held.insert(Held { modules, mark, read: Some(looked), looked }).modules.clone());
                }
                // A change has swept away what the index named a moment ago.
                Err(_) if shared.store.module_mark()? != mark => {}
                Err(error) => return Err(error),
            }
        }
    }
}
