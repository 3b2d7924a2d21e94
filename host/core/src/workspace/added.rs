//! The folders that a user has added to the workspace in an agent's settings.

use std::path::{Path, PathBuf};

use super::folder::{self, Home};

pub struct AddedFolder {
    pub path: PathBuf,
    /// A project's settings name it, and anyone who commits can write those.
    pub is_projects: bool,
}

/// Reads the agents' settings for a root of the workspace and a home folder.
pub type FindAdded = fn(&Path, &str) -> Vec<AddedFolder>;

fn is_hidden_in(home: &Path, folder: &Path) -> bool {
    let first_name = folder.strip_prefix(home).ok().and_then(|within| within.iter().next());
    first_name.is_some_and(|name| name.as_encoded_bytes().starts_with(b".") || name == "Library")
}

/// The folders that count, each as it is named and as it really is.
pub(crate) fn usable(folders: Vec<AddedFolder>, home: &str) -> Vec<String> {
    let homes = [PathBuf::from(home), folder::real(Path::new(home))];
    let home = Home::new(home);
    let mut usable = Vec::new();
    for AddedFolder { path, is_projects } in folders {
        let mut spellings = vec![folder::tidy(&path), folder::real(&path)];
        spellings.dedup();
        let is_too_wide = |folder: &PathBuf| {
            home.is_within(folder) || is_projects && homes.iter().any(|home| is_hidden_in(home, folder))
        };
        if path.is_absolute() && !spellings.iter().any(is_too_wide) {
            usable.extend(spellings.iter().filter_map(|folder| folder.to_str()).map(String::from));
        }
    }
    // The engine is told one a line.
    usable.retain(|folder| !folder.contains(char::is_control));
    usable
}
