//! Gates exactly one run of an agent.

mod ancestry;
mod evidence;
mod process;
mod resume;

use std::fs::File;
use std::path::PathBuf;

pub(crate) use self::ancestry::current;
pub(crate) use self::evidence::Evidence;
pub(crate) use self::process::{Ended, Signals};
pub(crate) use self::resume::requests_of;
use crate::Error;
use crate::agents::Agent;
use crate::install::{Edit, Entry, Kind, Program, restore_abandoned};
use crate::store::Store;
use crate::store::runs::Pointer;

/// Set for the agent, so that a process which outlives its run is blocked, and not let go.
const VARIABLE: &str = "CALLGATE_RUN";

/// A run whose hooks are in place. Dropping it takes them out, unless another run still needs them.
pub(crate) struct Run<'a> {
    store: &'a Store,
    pub(crate) pointer: Pointer,
    alive: Option<File>,
    report: fn(&Error),
}

fn held(runs: &[Pointer]) -> Vec<&PathBuf> {
    runs.iter().flat_map(|run| &run.files).collect()
}

impl<'a> Run<'a> {
    /// `report` is told of files that could not be restored.
    pub(crate) fn begin(
        store: &'a Store,
        mut pointer: Pointer,
        agents: &[Agent],
        report: fn(&Error),
    ) -> Result<Self, Error> {
        let entries = agents
            .iter()
            .map(|&agent| Entry::new(agent, Kind::Run, &pointer.workspace, &store.places.home))
            .collect::<Result<Vec<_>, _>>()?;
        pointer.files = entries.iter().map(|entry| entry.file.clone()).collect();
        // An agent may pass its hooks only a part of its environment.
        let options = ["--runs-in".into(), store.places.state.clone().unwrap_or_default().to_string_lossy().into()];
        let program = Program::find()?;
        // Declared before the lock, so that after a failure the lock is gone when this is dropped.
        let mut run = Self { store, pointer, alive: None, report };
        let (_lock, others) = store.lock_runs()?;
        restore_abandoned(store, &held(&others)).iter().for_each(report);
        run.alive = Some(store.begin_run(&run.pointer)?);
        for entry in &entries {
            Edit::installation(store, entry, &entry.command(&program, &options))?.apply(store)?;
        }
        Ok(run)
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.alive = None;
        match self.store.lock_runs() {
            Ok((_lock, others)) => restore_abandoned(self.store, &held(&others)).iter().for_each(self.report),
            Err(error) => (self.report)(&error),
        }
    }
}
