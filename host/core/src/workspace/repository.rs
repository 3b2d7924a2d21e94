//! The repository that a folder belongs to, which all its worktrees share.

use std::path::{Path, PathBuf};

use super::folder::{Home, real};
use super::git::main_checkout;
use crate::git_files::{named_git_folder, path_in};

pub(crate) struct Repository {
    /// git's own folder, such as `.git` in the main checkout.
    common: PathBuf,
}

impl Repository {
    /// One that is the home folder, as for dotfiles, does not count.
    pub(crate) fn around(folder: &Path, home: &str) -> Option<Self> {
        if !folder.is_absolute() {
            return None;
        }
        let home = Home::new(home);
        if home.is_named_by(&folder.to_string_lossy()) {
            return None;
        }
        // The usual case needs no link resolved.
        if let Some(repository) = Self::at(folder) {
            return Some(repository);
        }
        // git looks upwards from where a link leads.
        real(folder).ancestors().take_while(|root| !home.is_within(root)).find_map(Self::at)
    }

    fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        if dot_git.metadata().ok()?.is_dir() {
            return Some(Self { common: dot_git });
        }
        let own = named_git_folder(root)?;
        Some(Self { common: path_in(&own.join("commondir"), "").unwrap_or(own) })
    }

    pub(crate) fn config(&self) -> PathBuf {
        self.common.join("config")
    }

    /// The main checkout, or the repository itself if it is bare.
    pub(crate) fn folder(&self) -> PathBuf {
        let common = real(&self.common);
        main_checkout(&common).unwrap_or(common)
    }
}
