//! A gate's view of the modules in its state folder.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use super::demands::Checked;
use super::set::{Loader, ModuleSet};
use super::store::{Mark, NOTICE};
use crate::error::Error;
use crate::stage::{Stage, Stages};

/// The index is read again this often, in case two changes have left the same mark.
const FRESH: Duration = Duration::from_secs(1);

struct Held {
    modules: Arc<ModuleSet>,
    mark: Option<Mark>,
    /// When the index was read. Absent if it is known to have changed since.
    read: Option<Instant>,
    /// Just before its mark was last looked at.
    looked: Instant,
}

pub(crate) struct Installed {
    loader: Loader,
    stages: Stages,
    held: RwLock<Option<Held>>,
    /// A set that is being tried, in place of the installed one.
    trial: Option<Arc<ModuleSet>>,
}

impl Installed {
    pub(crate) fn new(loader: Loader, stages: Stages) -> Self {
        Self { loader, stages, held: RwLock::default(), trial: None }
    }

    pub(crate) fn loader(&self) -> &Loader {
        &self.loader
    }

    /// Another view of the same folder, or with `trial`, of that set alone.
    pub(crate) fn fork(&self, trial: Option<ModuleSet>) -> Self {
        Self { trial: trial.map(Arc::new), ..Self::new(self.loader.clone(), self.stages) }
    }

    pub(crate) fn expire(&self) {
        if let Some(held) = &mut *self.held.write().unwrap_or_else(PoisonError::into_inner) {
            held.read = None;
        }
    }

    fn just_seen(&self) -> Option<Arc<ModuleSet>> {
        let held = self.held.read().unwrap_or_else(PoisonError::into_inner);
        let held = held.as_ref()?;
        (held.read.is_some() && held.looked.elapsed() < NOTICE).then(|| held.modules.clone())
    }

    pub(crate) fn current(&self) -> Result<Arc<ModuleSet>, Error> {
        if let Some(modules) = self.trial.clone().or_else(|| self.just_seen()) {
            return Ok(modules);
        }
        let mut held = self.held.write().unwrap_or_else(PoisonError::into_inner);
        loop {
            let looked = Instant::now();
            let mark = self.loader.store.mark()?;
            let is_fresh = |read: Instant| mark.is_none() || looked - read < FRESH;
            if let Some(held) = held.as_mut().filter(|held| held.mark == mark && held.read.is_some_and(is_fresh)) {
                held.looked = looked;
                return Ok(held.modules.clone());
            }
            match self.load(held.as_ref()) {
                Ok(modules) => {
                    *held = Some(Held { modules: modules.clone(), mark, read: Some(looked), looked });
                    return Ok(modules);
                }
                // A change has swept away what the index named a moment ago.
                Err(_) if self.loader.store.mark()? != mark => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn load(&self, held: Option<&Held>) -> Result<Arc<ModuleSet>, Error> {
        self.stages.enter(Stage::LoadingModules);
        let index = self.loader.store.index()?;
        match held {
            Some(held) if held.modules.is_of(&index) => Ok(held.modules.clone()),
            _ => self.loader.load(&index, Checked::All).map(Arc::new),
        }
    }
}
