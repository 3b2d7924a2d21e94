//! What is kept of a session whose transcript is followed.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::noted::Noted;

/// A session whose usage and todos are noted in the ledger.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Followed {
    pub(crate) transcript: PathBuf,
    pub(crate) agent: String,
    /// As the latest of its decisions that has one names them.
    pub(crate) person: Option<String>,
    pub(crate) repository: Option<String>,
    pub(crate) last_call: i64,
    /// Its transcript, and those of its sub-agents.
    pub(crate) files: BTreeMap<PathBuf, Position>,
    /// The digest of the todos that were last noted.
    pub(crate) todos: String,
    /// Its usage in the entries that the cursor has passed. Absent until the ledger has been searched for that.
    #[serde(default)]
    pub(crate) noted: Option<Noted>,
    /// The key of the engine and the prices that its files were last read by.
    #[serde(default)]
    pub(crate) read_by: String,
}

/// It is stored as a pair.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(from = "(u64, usize)", into = "(u64, usize)")]
pub(crate) struct Position {
    /// Of the file, when it was last read whole.
    pub(crate) size: u64,
    /// Only the first release counts by this.
    turns: usize,
}

impl From<(u64, usize)> for Position {
    fn from((size, turns): (u64, usize)) -> Self {
        Self { size, turns }
    }
}

impl From<Position> for (u64, usize) {
    fn from(position: Position) -> Self {
        (position.size, position.turns)
    }
}
