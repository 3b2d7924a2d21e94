//! Where an agent writes its sessions.

use std::env;
use std::path::{self, Path, PathBuf};

use crate::witness::Witness;

pub(crate) struct Transcripts {
    /// In its own folder.
    pub(crate) live: &'static str,
    /// In place of that, by the user's home, where it keeps them apart from its folder.
    pub(crate) elsewhere: Option<fn(&str) -> Option<PathBuf>>,
    /// Other places in that folder, which only reports read.
    pub(crate) archived: &'static [&'static str],
    /// Where its earlier versions wrote, in the user's home.
    pub(crate) former: &'static [&'static str],
    /// A session's main transcript, by the live folder and the session's id, where payloads do not name it.
    pub(crate) by_session: Option<fn(&Path, &str) -> PathBuf>,
    /// Absent if they do not show what a person has answered.
    pub(crate) prompts: Option<Witness>,
}

impl Transcripts {
    /// For an agent whose payloads name their transcript.
    pub(crate) const fn within(live: &'static str) -> Self {
        Self { live, elsewhere: None, archived: &[], former: &[], by_session: None, prompts: None }
    }
}

/// The folder that a variable names, unless that is empty.
pub(crate) fn folder_in(variable: &str) -> Option<PathBuf> {
    path::absolute(env::var_os(variable)?).ok()
}
