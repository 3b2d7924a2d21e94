//! Where Cline writes its sessions.

use std::path::PathBuf;

use crate::transcripts::{Transcripts, folder_in};

pub(super) const TRANSCRIPTS: Transcripts = Transcripts {
    elsewhere: Some(moved),
    by_session: Some(|folder, id| folder.join(id).join(format!("{id}.messages.json"))),
    ..Transcripts::within("data/sessions")
};

fn moved(_home: &str) -> Option<PathBuf> {
    folder_in("CLINE_SESSION_DATA_DIR").or_else(|| Some(folder_in("CLINE_DATA_DIR")?.join("sessions")))
}
