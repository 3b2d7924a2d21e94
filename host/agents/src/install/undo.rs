//! What undoing an edit needs. It is on disk before the file changes.

use std::path::{Path, PathBuf};

use callgate_core::state::{Area, Folder};
use callgate_core::{Error, State, files, text};
use serde::{Deserialize, Serialize};

use super::entry::Kind;

pub(super) const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
pub(super) struct Undo {
    pub(super) version: u32,
    pub(super) file: PathBuf,
    pub(super) kind: Kind,
    /// The file as it was, less stale entries. Absent if there was none.
    pub(super) original: Option<Vec<u8>>,
    /// The original could not be added to, so all or part of it is only here.
    pub(super) set_aside: bool,
    /// The digest of what was written.
    pub(super) written: String,
    /// The folders that were made for it, innermost first.
    pub(super) folders: Vec<PathBuf>,
    pub(super) excluded: Option<Exclusion>,
}

/// git's exclude file, and the text that was added to it. It is stored as a list of the two.
#[derive(Deserialize, Serialize)]
pub(super) struct Exclusion(pub(super) PathBuf, pub(super) String);

#[derive(Clone)]
pub(crate) struct Undos {
    folder: Folder,
    /// By this a run's hook says which state folder it serves.
    pub(super) state_path: PathBuf,
}

fn name(file: &Path, kind: Kind) -> String {
    let digest = text::sha256(file.as_os_str().as_encoded_bytes());
    format!("{}-{}.json", kind.name(), &digest[..32])
}

impl Undos {
    pub(crate) fn new(state: &State) -> Self {
        Self { folder: state.folder(Area::Installs), state_path: state.places().state.clone().unwrap_or_default() }
    }

    pub(super) fn get(&self, file: &Path, kind: Kind) -> Result<Option<Undo>, Error> {
        self.read(&name(file, kind))
    }

    /// Those of runs, whether alive or not.
    pub(super) fn of_runs(&self) -> Vec<Result<Undo, Error>> {
        let names = self.folder.within(|dir| Ok(files::by_age(dir, "run-"))).unwrap_or_default();
        names.iter().filter_map(|(_, name)| self.read(name).transpose()).collect()
    }

    /// One that is damaged counts as none. The entries are then still removed, only not byte for byte.
    fn read(&self, name: &str) -> Result<Option<Undo>, Error> {
        let Some(bytes) = self.folder.within(|dir| files::if_present(files::read_private(dir, name)))? else {
            return Ok(None);
        };
        Ok(serde_json::from_slice::<Undo>(&bytes).ok().filter(|undo| undo.version == VERSION))
    }

    pub(super) fn put(&self, undo: &Undo) -> Result<(), Error> {
        self.folder.within(|dir| files::replace_durably(dir, &name(&undo.file, undo.kind), &serde_json::to_vec(undo)?))
    }

    pub(super) fn remove(&self, file: &Path, kind: Kind) -> Result<(), Error> {
        self.folder.within(|dir| files::if_present(dir.remove_file(name(file, kind))))?;
        Ok(())
    }
}
