//! Where OpenCode writes its sessions: in a database, which is apart from its settings.

use std::env;
use std::path::{Path, PathBuf};

use crate::transcripts::{Transcripts, folder_in};

pub(super) const TRANSCRIPTS: Transcripts =
    Transcripts { elsewhere: Some(data_folder), by_session: Some(in_database), ..Transcripts::within("") };

fn data_folder(home: &str) -> Option<PathBuf> {
    let shared = folder_in("XDG_DATA_HOME").unwrap_or_else(|| Path::new(home).join(".local/share"));
    Some(shared.join("opencode"))
}

fn in_database(folder: &Path, id: &str) -> PathBuf {
    let file = env::var_os("OPENCODE_DB").filter(|name| !name.is_empty()).unwrap_or_else(|| "opencode.db".into());
    folder.join(file).join(id)
}
