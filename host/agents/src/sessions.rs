//! Finds the files in which the agents of this machine have written their sessions.

use std::path::{Path, PathBuf};

use crate::agent::Agent;
use crate::profile::Profile;

impl Profile {
    pub(crate) fn live_transcripts(&self, home: &str) -> Option<PathBuf> {
        let elsewhere = self.transcripts.elsewhere.and_then(|folder| folder(home));
        elsewhere.or_else(|| Some(self.folder(home)?.join(self.transcripts.live)))
    }

    /// The transcript of a session whose payloads do not name it.
    pub(crate) fn transcript_of(&self, session: &str, home: &str) -> Option<PathBuf> {
        let file_of = self.transcripts.by_session?;
        if !session.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
            return None;
        }
        Some(file_of(&self.live_transcripts(home)?, session))
    }
}

/// The folders where the agents of this machine keep their transcripts: the live ones first.
pub fn transcript_folders(home: &str) -> Vec<PathBuf> {
    let profiles = || Agent::all().map(Agent::profile);
    let mut folders: Vec<PathBuf> = profiles().filter_map(|profile| profile.live_transcripts(home)).collect();
    for profile in profiles() {
        if let Some(own) = profile.folder(home) {
            folders.extend(profile.transcripts.archived.iter().map(|name| own.join(name)));
        }
    }
    for profile in profiles() {
        folders.extend(profile.transcripts.former.iter().map(|name| Path::new(home).join(name)));
    }
    folders.retain(|folder| folder.is_absolute() && folder.is_dir());
    folders
}
