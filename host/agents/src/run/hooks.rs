//! The hooks of one run, for as long as it lasts.

use std::fs::File;
use std::path::Path;

use callgate_core::{Error, State};

use super::notice::Notice;
use super::pointer::Pointer;
use super::runs::{Locked, Runs};
use crate::agent::Agent;
use crate::install::{Edit, Entry, OwnCopy, Program, Undos, restore_abandoned};

/// Dropping it takes the hooks out, unless another run still needs them.
pub(super) struct Hooks {
    runs: Runs,
    undos: Undos,
    announcement: Option<File>,
    tell: fn(Notice),
}

impl Hooks {
    /// For agents that start in `folder`. Adds the files that it changes to the pointer.
    pub(super) fn install(
        state: &State,
        pointer: &mut Pointer,
        agents: &[Agent],
        folder: &Path,
        tell: fn(Notice),
    ) -> Result<Self, Error> {
        let mut entries = Vec::new();
        for &agent in agents {
            entries.push(Entry::for_run(agent, &pointer.workspace, folder, &state.places().home)?);
        }
        pointer.files = entries.iter().map(|entry| entry.file.clone()).collect();
        // Declared before the lock, so that after a failure the lock is gone when this is dropped.
        let mut hooks = Self { runs: Runs::new(state), undos: Undos::new(state), announcement: None, tell };
        // An agent may pass its hooks only a part of its environment.
        let options = ["--runs-in".into(), hooks.runs.state_path.to_string_lossy().into()];
        let locked = hooks.runs.lock()?;
        let (program, copy) = Program::for_hook(&OwnCopy::for_runs(state))?;
        if let Some(copy) = copy {
            copy.make()?;
        }
        hooks.restore_abandoned(&locked);
        hooks.announcement = Some(hooks.runs.announce(pointer)?);
        for entry in &entries {
            Edit::installation(&hooks.undos, entry, &entry.command(&program, &options))?.apply()?;
        }
        Ok(hooks)
    }

    fn restore_abandoned(&self, locked: &Locked) {
        let errors = match locked.files_in_use() {
            Ok(in_use) => restore_abandoned(&self.undos, &in_use),
            Err(error) => vec![error],
        };
        for error in errors {
            (self.tell)(Notice::NotRestored(&error));
        }
    }
}

impl Drop for Hooks {
    fn drop(&mut self) {
        self.announcement = None;
        match self.runs.lock() {
            Ok(locked) => self.restore_abandoned(&locked),
            Err(error) => (self.tell)(Notice::NotRestored(&error)),
        }
    }
}
