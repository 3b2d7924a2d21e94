//! Pins each session to its first workspace, since the model chooses the folder of later calls.

use std::io;
use std::time::Duration;

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};

use crate::calendar::Calendar;
use crate::error::Error;
use crate::state::{Area, Flaw, Folder, Harm, State};
use crate::{files, text};

/// Older sessions are forgotten, and pinned afresh if they are resumed.
pub(crate) const KEPT_DAYS: u64 = 180;

#[derive(Deserialize, Serialize)]
struct Session {
    version: u32,
    workspace: Vec<String>,
}

fn file_name(id: &str) -> String {
    format!("{}.json", &text::sha256(id)[..32])
}

fn read(dir: &Dir, name: &str) -> io::Result<Option<Vec<String>>> {
    // A power cut can leave a new file empty.
    let Some(bytes) = files::if_present(files::read_private(dir, name))?.filter(|bytes| !bytes.is_empty()) else {
        return Ok(None);
    };
    match serde_json::from_slice(text::without_bom(&bytes)) {
        Ok(Session { version: 1, workspace }) => Ok(Some(workspace)),
        _ => Err(io::Error::other(format!(
            "{name} is damaged, or from a later version. Remove it to start the session afresh"
        ))),
    }
}

pub(crate) struct Sessions(Folder);

impl Sessions {
    pub(crate) fn new(state: &State) -> Self {
        Self(state.folder(Area::Sessions))
    }

    /// Each stops its own session alone.
    pub(crate) fn flaws(&self) -> Vec<Flaw> {
        let Ok(dir) = self.0.open() else { return Vec::new() };
        let flaw = |name: String| {
            let detail = read(&dir, &name).err()?.to_string();
            Some(Flaw { path: self.0.path().join(name), harm: Harm::Stops, detail })
        };
        self.0.names().into_iter().filter(|name| name.ends_with(".json")).filter_map(flaw).collect()
    }

    /// The session's workspace, if it has been pinned.
    pub(crate) fn workspace(&self, id: &str) -> Result<Option<Vec<String>>, Error> {
        self.0.within(|dir| read(dir, &file_name(id)))
    }

    /// The session's workspace. If it has none yet, `first` gives the one to pin.
    pub(crate) fn pin(&self, id: &str, first: impl FnOnce() -> Vec<String>) -> Result<Vec<String>, Error> {
        let name = file_name(id);
        self.0.within(|dir| {
            if let Some(workspace) = read(dir, &name)? {
                return Ok(workspace);
            }
            let _turn = files::Turn::take(dir, &name, Duration::from_secs(3))?;
            if let Some(workspace) = read(dir, &name)? {
                return Ok(workspace);
            }
            let session = Session { version: 1, workspace: first() };
            files::replace(dir, &name, &serde_json::to_vec(&session)?)?;
            let calendar = Calendar::note_today(dir);
            // One new session in 256 clears up.
            if name.starts_with("00") {
                calendar.forget(dir, KEPT_DAYS);
            }
            Ok(session.workspace)
        })
    }
}
