//! Where Kimi Code writes its sessions.

use std::fs;
use std::path::{Path, PathBuf};

use crate::transcripts::Transcripts;

pub(super) const TRANSCRIPTS: Transcripts =
    Transcripts { by_session: Some(wire_of), ..Transcripts::within("sessions") };

/// Each project has a folder of sessions. A session that is in none gets a path that is then reported missing.
fn wire_of(folder: &Path, id: &str) -> PathBuf {
    let projects = fs::read_dir(folder).into_iter().flatten().flatten();
    let session = projects.map(|project| project.path().join(id)).find(|session| session.is_dir());
    session.unwrap_or_else(|| folder.join(id)).join("agents/main/wire.jsonl")
}
