//! The runs that are alive, and the one that this process descends from.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use callgate_core::state::{Area, Folder};
use callgate_core::{Error, State, files, losses, processes};
use cap_std::fs::{Dir, MetadataExt};
use rustix::process::geteuid;

use super::pointer::{Pointer, VERSION};

/// Set for the agent, so that a process which outlives its run is blocked, and not let go.
pub(super) const VARIABLE: &str = "CALLGATE_RUN";
const UNREADABLE: &str = "it cannot be read, and its run may be alive. End that run, or remove the file";

pub struct Runs {
    folder: Folder,
    pub(super) state_path: PathBuf,
}

/// Keeps other runs from starting or ending.
pub(super) struct Locked {
    _lock: File,
    listing: Listing,
    folder: PathBuf,
}

impl Locked {
    /// The settings that hold the hook of a run that is alive. It is an error if they are not all known.
    pub(super) fn files_in_use(&self) -> Result<Vec<&PathBuf>, Error> {
        match self.listing.unreadable.first() {
            Some(name) => Err(Error::bad_file(self.folder.join(name), UNREADABLE)),
            None => Ok(self.listing.alive.iter().flat_map(|run| &run.files).collect()),
        }
    }
}

#[derive(Default)]
struct Listing {
    alive: Vec<Pointer>,
    /// The files of runs that have ended.
    ended: Vec<String>,
    /// The files of runs that may be alive, and cannot be read.
    unreadable: Vec<String>,
}

/// A run is alive while its file is locked. Absent if it has ended.
fn read_if_alive(dir: &Dir, name: &str) -> io::Result<Option<Pointer>> {
    if dir.open_with(name, files::private().read(true))?.into_std().try_lock_shared().is_ok() {
        return Ok(None);
    }
    let bytes = files::read_up_to(files::open_private(dir, name)?, 1)?;
    let pointer: Pointer = serde_json::from_slice(&bytes)?;
    if pointer.version == VERSION { Ok(Some(pointer)) } else { Err(io::ErrorKind::InvalidData.into()) }
}

fn list(dir: &Dir) -> io::Result<Listing> {
    let mut listing = Listing::default();
    for entry in dir.entries()? {
        let entry = entry?;
        let Some(name) = entry.file_name().into_string().ok().filter(|name| name.ends_with(".json")) else { continue };
        let is_users_file = |about: cap_std::fs::Metadata| about.is_file() && about.uid() == geteuid().as_raw();
        match read_if_alive(dir, &name) {
            Ok(Some(run)) => listing.alive.push(run),
            Ok(None) => listing.ended.push(name),
            Err(_) if entry.metadata().is_ok_and(is_users_file) => listing.unreadable.push(name),
            // No run of this user's has made it.
            Err(_) => {}
        }
    }
    Ok(listing)
}

/// One run can have started the service that another now uses, so the folder counts for more than descent.
fn working_in(folder: &Path, ancestor: Option<Pointer>, alive: &[Pointer]) -> Option<Pointer> {
    let works_there = |run: &&Pointer| folder.starts_with(&run.workspace);
    let nearest = alive.iter().filter(works_there).max_by_key(|run| run.workspace.as_os_str().len());
    ancestor.as_ref().filter(works_there).or(nearest).cloned().or(ancestor)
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
    ///
    /// A background service descends from no run. Its hooks name their session's folder, and belong to the run that
    /// works there.
    pub(crate) fn around_this_hook(&self, service_folder: Option<PathBuf>) -> Result<Option<Pointer>, Error> {
        let listing = self.folder.within(list)?;
        let run = self.innermost(&listing.alive);
        let run = match service_folder {
            Some(folder) => working_in(&folder, run, &listing.alive),
            None => run,
        };
        let marker = env::var(VARIABLE).unwrap_or_default();
        let may_be_its_run = |name: &&String| run.is_none() || marker == self.marker(name.trim_end_matches(".json"));
        if let Some(name) = listing.unreadable.iter().find(may_be_its_run) {
            return Err(Error::bad_file(self.folder.path().join(name), UNREADABLE));
        }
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
            let listing = list(dir)?;
            for name in &listing.ended {
                // One that stays is no more alive for it.
                let _ = dir.remove_file(losses::pipe_name(name.trim_end_matches(".json")));
                let _ = dir.remove_file(name);
            }
            Ok(Locked { _lock: lock, listing, folder: self.folder.path() })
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
