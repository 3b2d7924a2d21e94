//! The folders that a policy's rules can name, and the files that no call may change.

use std::path::{Path, PathBuf};

use crate::places::{self, ADMIN_FOLDER, POLICY_FILE, PRICES_FILE, Places, SERVER_FILE};
use crate::state::Area;
use crate::wit::Machine;

/// What no call may change, beside callgate's own folders.
#[derive(Clone, Default)]
pub struct Guarded {
    pub files: Vec<PathBuf>,
    /// From each root of the workspace.
    pub in_workspace: Vec<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct Surroundings {
    home: String,
    /// The user's configuration and state.
    own_folders: Vec<PathBuf>,
    guarded: Guarded,
}

impl Surroundings {
    pub(crate) fn new(places: &Places, guarded: Guarded) -> Self {
        let mut own_folders: Vec<PathBuf> = places.config.iter().chain(&places.state).cloned().collect();
        own_folders.dedup();
        Self { home: places.home.clone(), own_folders, guarded }
    }

    pub(super) fn machine(&self, workspace: &[String]) -> Machine {
        let mut temp = Vec::from_iter(places::path_in("TMPDIR").filter(|folder| folder.parent().is_some()));
        temp.extend(["/tmp", "/var/tmp"].map(PathBuf::from));
        Machine { home: self.home.clone(), temp: as_text(temp), gate: as_text(self.gate_files(workspace)) }
    }

    fn gate_files(&self, workspace: &[String]) -> Vec<PathBuf> {
        let mut files = vec![PathBuf::from(ADMIN_FOLDER)];
        for folder in &self.own_folders {
            // A folder that also holds the workspace cannot be closed as a whole.
            if workspace.iter().any(|root| Path::new(root).starts_with(folder)) {
                files.extend(Area::ALL.map(|area| folder.join(area.name())));
                files.extend([POLICY_FILE, PRICES_FILE, SERVER_FILE].map(|name| folder.join(name)));
            } else {
                files.push(folder.clone());
            }
        }
        files.extend(self.guarded.files.iter().cloned());
        files.extend(places::path_in("CALLGATE_ADMIN_POLICY"));
        for root in workspace.iter().map(Path::new).filter(|root| root.is_absolute()) {
            files.extend(self.guarded.in_workspace.iter().map(|file| root.join(file)));
        }
        files
    }
}

fn as_text(paths: Vec<PathBuf>) -> Vec<String> {
    paths.iter().map(|path| path.to_string_lossy().into()).collect()
}
