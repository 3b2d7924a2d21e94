//! Pins each session to its first workspace, since the model chooses the folder of later calls.

use std::io;
use std::time::Duration;

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};

use super::{Store, files};
use crate::{Error, text};

/// Older sessions are forgotten, and pinned afresh if they are resumed.
pub(super) const KEPT: Duration = Duration::from_secs(180 * 24 * 3_600);

#[derive(Deserialize, Serialize)]
struct Session {
    version: u32,
    workspace: Vec<String>,
}

fn read(folder: &Dir, name: &str) -> io::Result<Option<Vec<String>>> {
    // A power cut can leave a new file empty.
    let Some(bytes) = files::if_present(files::read_private(folder, name))?.filter(|bytes| !bytes.is_empty()) else {
        return Ok(None);
    };
    match serde_json::from_slice(text::without_bom(&bytes)) {
        Ok(Session { version: 1, workspace }) => Ok(Some(workspace)),
        _ => Err(io::Error::other(format!(
            "{name} is damaged, or from a later version. Remove it to start the session afresh"
        ))),
    }
}

impl Store {
    /// The session's workspace. If it has none yet, `first` gives the one to pin.
    pub(crate) fn session_workspace(
        &self,
        id: &str,
        first: Option<&impl Fn() -> Vec<String>>,
    ) -> Result<Option<Vec<String>>, Error> {
        let name = format!("{}.json", &text::sha256(id)[..32]);
        self.within("sessions", |folder| {
            let known = read(folder, &name)?;
            let Some(first) = first.filter(|_| known.is_none()) else { return Ok(known) };
            let _lock = files::lock(folder, "lock", Duration::from_secs(3))?;
            if let Some(workspace) = read(folder, &name)? {
                return Ok(Some(workspace));
            }
            let session = Session { version: 1, workspace: first() };
            files::replace(folder, &name, &serde_json::to_vec(&session)?)?;
            // One new session in 256 clears up.
            if name.starts_with("00") {
                files::forget(folder, KEPT);
            }
            Ok(Some(session.workspace))
        })
    }
}
