//! What a managed file was before it got the hook. Everyone can read it, so that a dry run needs no root.

use std::fs;
use std::path::{Path, PathBuf};

use callgate_core::places::ADMIN_FOLDER;
use callgate_core::{Error, files};
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::loading::MEBIBYTES;

pub(super) const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
pub(super) struct Record {
    pub(super) version: u32,
    /// The file as it was, less stale entries. Absent if there was none.
    pub(super) original: Option<String>,
    pub(super) mode: u32,
    /// The digest of what was written.
    pub(super) written: String,
    /// The folders that were made for it, innermost first.
    pub(super) folders: Vec<PathBuf>,
}

impl Record {
    pub(super) fn file(agent: Agent) -> PathBuf {
        Path::new(ADMIN_FOLDER).join("installs").join(agent.name()).with_extension("json")
    }

    /// One that is damaged counts as none. The entries are then still removed, only not byte for byte.
    pub(super) fn read(agent: Agent) -> Result<Option<Self>, Error> {
        let file = Self::file(agent);
        // JSON's escapes can make the original longer.
        let bytes = files::read_ambient(&file, 2 * MEBIBYTES).map_err(Error::file(&file))?;
        let record = bytes.and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        Ok(record.filter(|record| record.version == VERSION))
    }

    pub(super) fn remove(agent: Agent) -> Result<(), Error> {
        let file = Self::file(agent);
        if files::if_present(fs::remove_file(&file)).map_err(Error::file(&file))?.is_some() {
            for folder in file.ancestors().filter(|folder| folder.starts_with(ADMIN_FOLDER)).skip(1) {
                // One that holds other files stays.
                let _ = fs::remove_dir(folder);
            }
        }
        Ok(())
    }
}
