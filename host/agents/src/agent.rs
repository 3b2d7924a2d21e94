//! The agents that callgate knows, and what follows from their profiles.

use std::path::Path;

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

    /// Whether it loads a hook from a project. The others load only the user's.
    pub fn has_project_hook(self) -> bool {
        self.0.settings.in_project.is_some()
    }

    /// Whether it has a file of the admin's, whose hooks run for every user.
    pub fn has_managed_hook(self) -> bool {
        self.0.managed.is_some()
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
