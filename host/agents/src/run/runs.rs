//! The runs that are alive, and the one that this process descends from.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, io};

use callgate_core::state::{Area, Folder};
use callgate_core::{Error, State, files, processes};
use cap_std::fs::Dir;

use super::pointer::Pointer;

/// Set for the agent, so that a process which outlives its run is blocked, and not let go.
pub(super) const VARIABLE: &str = "CALLGATE_RUN";

pub struct Runs {
    folder: Folder,
    pub(super) state_path: PathBuf,
}

/// Keeps other runs from starting or ending.
pub(super) struct Locked {
    _lock: File,
    alive: Vec<Pointer>,
}

impl Locked {
    /// The settings that hold the hook of a run that is alive.
    pub(super) fn files_in_use(&self) -> Vec<&PathBuf> {
        self.alive.iter().flat_map(|run| &run.files).collect()
    }
}

#[derive(Default)]
struct Listing {
    alive: Vec<Pointer>,
    /// The files of runs that have ended.
    ended: Vec<String>,
}

/// A run is alive while its file is locked.
fn list(dir: &Dir) -> io::Result<Listing> {
    let mut listing = Listing::default();
    for entry in dir.entries()? {
        let Some(name) = entry?.file_name().into_string().ok().filter(|name| name.ends_with(".json")) else { continue };
        let Some(file) = files::if_present(files::open_private(dir, &name))? else { continue };
        if file.try_lock_shared().is_ok() {
            listing.ended.push(name);
        } else {
            listing.alive.push(serde_json::from_slice(&files::read_up_to(file, 1)?)?);
        }
    }
    Ok(listing)
}

impl Runs {
    pub fn new(state: &State) -> Self {
        Self { folder: state.folder(Area::Runs), state_path: state.places().state.clone().unwrap_or_default() }
    }

    /// The innermost run around this process, if one can be found.
    pub fn around_this_process(&self) -> Option<Pointer> {
        self.innermost(&self.folder.within(list).ok()?.alive)
    }

    /// The same for a hook that a run has installed. It is an error for that to outlive its run.
    pub(crate) fn around_this_hook(&self) -> Result<Option<Pointer>, Error> {
        let run = self.innermost(&self.folder.within(list)?.alive);
        let marker = env::var(VARIABLE).unwrap_or_default();
        let was_in_a_run = marker.split_once(' ').is_some_and(|(id, _)| marker == self.marker(id));
        if run.is_none() && was_in_a_run {
            return Err(Error::Input("the run that this agent belongs to has ended".into()));
        }
        Ok(run)
    }

    fn innermost(&self, alive: &[Pointer]) -> Option<Pointer> {
        if alive.is_empty() {
            return None;
        }
        if let Some(run) = processes::ancestors().find_map(|pid| alive.iter().find(|run| run.pid == pid)) {
            return Some(run.clone());
        }
        // In a process namespace of its own, a hook cannot see its ancestors.
        let marker = env::var(VARIABLE).ok()?;
        alive.iter().find(|run| self.marker(&run.id) == marker).cloned()
    }

    /// The value of [`VARIABLE`] in a run.
    pub(super) fn marker(&self, id: &str) -> String {
        format!("{id} {}", self.state_path.display())
    }

    pub(super) fn lock(&self) -> Result<Locked, Error> {
        self.folder.within(|dir| {
            let lock = files::lock(dir, "lock", Duration::from_secs(30))?;
            let Listing { alive, ended } = list(dir)?;
            for name in ended {
                dir.remove_file(name)?;
            }
            Ok(Locked { _lock: lock, alive })
        })
    }

    /// Announces a run, for as long as the file that this returns is open.
    pub(super) fn announce(&self, pointer: &Pointer) -> Result<File, Error> {
        self.folder.within(|dir| {
            let name = format!("{}.json", pointer.id);
            files::replace(dir, &name, &serde_json::to_vec(pointer)?)?;
            files::lock(dir, &name, Duration::from_secs(5))
        })
    }
}
