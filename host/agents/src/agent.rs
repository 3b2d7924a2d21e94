//! The agents that callgate knows, and what follows from their profiles.

use std::path::{Path, PathBuf};

use crate::loading::Site;
use crate::profile::Profile;
use crate::profiles;

#[derive(Clone, Copy)]
pub struct Agent(&'static Profile);

impl Agent {
    pub fn all() -> impl Iterator<Item = Self> {
        profiles::ALL.iter().map(|profile| Self(profile))
    }

    pub(crate) fn fallback() -> Self {
        Self(profiles::FALLBACK)
    }

    pub(crate) fn of_runner() -> Self {
        Self(profiles::OF_RUNNER)
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// Whether an allow from its hook skips its own prompt.
    pub fn allow_skips_prompt(self) -> bool {
        self.0.allow_skips_prompt
    }

    pub(crate) fn announces_prompts(self) -> bool {
        self.0.announces_prompts()
    }

    pub(crate) fn site(self, workspace: &Path, folder: &Path, home: &str) -> Site {
        Site::new(self.0.folder(home), workspace, folder)
    }

    pub(crate) fn profile(self) -> &'static Profile {
        self.0
    }
}

/// The folders where the agents of this machine keep their transcripts: the live ones first.
pub fn transcript_folders(home: &str) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = Agent::all().filter_map(|agent| agent.0.live_transcripts(home)).collect();
    for Agent(profile) in Agent::all() {
        if let Some(own) = profile.folder(home) {
            folders.extend(profile.transcripts.archived.iter().map(|name| own.join(name)));
        }
    }
    for Agent(profile) in Agent::all() {
        folders.extend(profile.transcripts.former.iter().map(|name| Path::new(home).join(name)));
    }
    folders.retain(|folder| folder.is_absolute() && folder.is_dir());
    folders
}
