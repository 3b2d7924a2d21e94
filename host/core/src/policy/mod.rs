//! Finds the policy files that apply, and keeps them compiled and loaded.

mod allowing;
mod choice;
mod file;
mod generation;
mod links;
mod machine;
mod plan;
mod sources;
mod wrapping;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, PoisonError, RwLock};

pub use self::allowing::Allowing;
pub use self::choice::Choice;
pub use self::file::{POLICY_MEBIBYTES, PolicyText};
pub use self::generation::Generation;
pub(crate) use self::generation::Ruled;
pub use self::machine::Guarded;
pub(crate) use self::machine::Surroundings;
pub use self::plan::Plan;
use self::sources::Draft;
pub(crate) use self::sources::{Served, Sources};
pub use self::wrapping::{Supposed, Wrapper};
use crate::error::Error;
use crate::modules::{Checked, Index, Installed, Loader};
use crate::sandbox::{Engine, Sandbox};

/// The most workspaces whose policies are kept loaded.
const WORKSPACES: usize = 64;

/// The policy for each workspace, with the engine and the modules that are in force.
#[derive(Clone)]
pub struct Policies(Arc<Shared>);

struct Shared {
    sources: Sources,
    installed: Installed,
    generations: RwLock<BTreeMap<Vec<String>, Arc<Generation>>>,
}

impl Policies {
    pub(crate) fn new(sources: Sources, installed: Installed) -> Self {
        Self(Arc::new(Shared { sources, installed, generations: RwLock::default() }))
    }

    /// The policy for a workspace, as it is now.
    pub fn current(&self, workspace: &[String]) -> Result<Arc<Generation>, Error> {
        let modules = self.0.installed.current()?;
        let held = self.0.generations.read().unwrap_or_else(PoisonError::into_inner).get(workspace).cloned();
        let held = held.filter(|held| Arc::ptr_eq(&held.modules, &modules));
        if let Some(fresh) = held.as_ref().filter(|held| held.is_fresh()) {
            return Ok(fresh.clone());
        }
        let generation = Generation::current(held, &self.0.sources, self.sandbox(), workspace, modules)?;
        let mut generations = self.0.generations.write().unwrap_or_else(PoisonError::into_inner);
        if generations.len() >= WORKSPACES && !generations.contains_key(workspace) {
            generations.clear();
        }
        generations.insert(workspace.to_vec(), generation.clone());
        Ok(generation)
    }

    /// The engine that is in force.
    pub fn engine(&self) -> Result<Engine, Error> {
        Ok(self.0.installed.current()?.engine.clone())
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.loader().sandbox
    }

    /// Has the next call look at the policy files again.
    pub fn forget(&self) {
        self.0.generations.write().unwrap_or_else(PoisonError::into_inner).clear();
    }

    /// These policies as they would be with `text` as the server's.
    pub fn serving(&self, text: &str) -> Self {
        let sources = Sources { served: Served::Text(text.into()), ..self.0.sources.clone() };
        Self::new(sources, self.0.installed.fork(None))
    }

    /// These policies as they would be with `text` in the file at `path`. A project's file counts as trusted.
    pub fn drafting(&self, path: &Path, text: &str) -> Self {
        let draft = Some(Draft { path: path.into(), text: text.into() });
        Self::new(Sources { draft, ..self.0.sources.clone() }, self.0.installed.fork(None))
    }

    /// These policies as they would be with other modules.
    pub(crate) fn trying(&self, index: &Index, checked: Checked) -> Result<Self, Error> {
        let modules = self.loader().load(index, checked)?;
        Ok(Self::new(self.0.sources.clone(), self.0.installed.fork(Some(modules))))
    }

    /// Has the next call look at the index of modules again.
    pub(crate) fn forget_modules(&self) {
        self.0.installed.expire();
    }

    pub(crate) fn loader(&self) -> &Loader {
        self.0.installed.loader()
    }
}
