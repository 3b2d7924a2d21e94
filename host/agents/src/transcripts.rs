//! Where an agent writes its sessions.

use std::path::PathBuf;

use crate::witness::Witness;

pub(crate) struct Transcripts {
    /// In its own folder.
    pub(crate) live: &'static str,
    /// Other places in that folder, which only reports read.
    pub(crate) archived: &'static [&'static str],
    /// Where its earlier versions wrote, in the user's home.
    pub(crate) former: &'static [&'static str],
    /// A session's file within `live`, by the session's id, where payloads do not name it.
    pub(crate) by_session: Option<fn(&str) -> PathBuf>,
    /// Absent if they do not show what a person has answered.
    pub(crate) prompts: Option<Witness>,
}
