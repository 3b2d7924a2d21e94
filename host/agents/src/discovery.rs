//! Which agents are on this machine. No program is run to find out.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::agent::Agent;
use crate::on_path::first_on_path;

/// A folder that has not changed for so long may have outlived its agent.
pub const IDLE_DAYS: u64 = 90;
/// How far into a folder a change is looked for. A new session changes the folder that it is in.
const DEPTH: usize = 4;

/// What a user's machine shows of an agent.
pub enum Discovery {
    /// Its program is on the `PATH`.
    Program(PathBuf),
    /// Only its folder is there, as with an editor's agent. That is in use.
    Folder(PathBuf),
    /// Only its folder is there, with no change for [`IDLE_DAYS`].
    IdleFolder(PathBuf),
    /// A program has its name, and may be another. The agent has never made its folder.
    Namesake(PathBuf),
    Nothing,
}

impl Discovery {
    pub fn of(agent: Agent, home: &str) -> Self {
        let folder = agent.profile().folder(home).filter(|folder| folder.is_dir());
        match (first_on_path(agent.name()), folder) {
            (Some(program), None) if agent.profile().has_namesakes => Self::Namesake(program),
            (Some(program), _) => Self::Program(program),
            (None, Some(folder)) if has_changed_lately(&folder, DEPTH) => Self::Folder(folder),
            (None, Some(folder)) => Self::IdleFolder(folder),
            (None, None) => Self::Nothing,
        }
    }

    /// Whether this user is taken to have the agent.
    pub fn is_found(&self) -> bool {
        matches!(self, Self::Program(_) | Self::Folder(_))
    }

    /// Whether the agent is on the machine, or once was.
    pub(crate) fn is_trace(&self) -> bool {
        self.is_found() || matches!(self, Self::IdleFolder(_))
    }
}

/// A time that is unknown or in the future counts as a change, since an agent that is missed runs with no gate.
fn has_changed_lately(path: &Path, depth: usize) -> bool {
    let age = path.symlink_metadata().and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
    if age.is_none_or(|age| age < Duration::from_secs(IDLE_DAYS * 24 * 60 * 60)) {
        return true;
    }
    let Some(depth) = depth.checked_sub(1) else { return false };
    let mut entries = fs::read_dir(path).into_iter().flatten().flatten();
    entries.any(|entry| has_changed_lately(&entry.path(), depth))
}
