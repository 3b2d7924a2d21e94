//! The folders that a policy's rules can name, and the files that no call may change.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::links;
use crate::places::{self, ADMIN_FOLDER, NOTIFIER_FILE, POLICY_FILE, PRICES_FILE, PROJECT_POLICY, Places, SERVER_FILE};
use crate::state::Area;
use crate::wit::Machine;
use crate::workspace::{FindAdded, Workspace, added};
use crate::world::AddedFolders;

/// What no call may change, beside callgate's own folders.
#[derive(Clone, Default)]
pub struct Guarded {
    pub files: Vec<PathBuf>,
    /// From each root of the workspace.
    pub in_workspace: Vec<PathBuf>,
    /// Settings that a variable has moved. Where their links lead is guarded too.
    pub moved: Vec<PathBuf>,
    /// Settings in the home folder. Of these, only where their links lead is guarded: the engine has their names.
    pub linkable_in_home: Vec<PathBuf>,
    /// The same, from each root of the workspace.
    pub linkable_in_workspace: Vec<PathBuf>,
    /// Reads the same settings for the folders that they add to a workspace.
    pub find_added: Option<FindAdded>,
}

#[derive(Clone)]
pub(crate) struct Surroundings {
    pub(super) home: String,
    /// The user's configuration and state.
    own_folders: Vec<PathBuf>,
    notifier: Option<PathBuf>,
    guarded: Guarded,
}

impl Surroundings {
    pub(crate) fn new(places: &Places, guarded: Guarded) -> Self {
        let mut own_folders: Vec<PathBuf> = places.config.iter().chain(&places.state).cloned().collect();
        own_folders.dedup();
        let notifier = places.config.as_ref().map(|folder| folder.join(NOTIFIER_FILE));
        Self { home: places.home.clone(), own_folders, notifier, guarded }
    }

    /// `policies` are the files that the policy was read from.
    pub(super) fn machine(&self, workspace: &Workspace, policies: &[&Path]) -> Machine {
        let mut temp = Vec::from_iter(places::path_in("TMPDIR").filter(|folder| folder.parent().is_some()));
        temp.extend(["/tmp", "/var/tmp"].map(PathBuf::from));
        let mut gate = self.gate_files(workspace);
        gate.extend(self.linked_settings(workspace));
        gate.extend(self.notifier.iter().flat_map(|notifier| links::of(notifier)));
        // The engine guards a project's policy by its name, wherever the folders above it lead.
        let linked_policies = policies.iter().flat_map(|policy| links::of(policy));
        gate.extend(linked_policies.filter(|place| !place.ends_with(PROJECT_POLICY)));
        gate.sort();
        gate.dedup();
        Machine { home: self.home.clone(), temp: as_text(temp), gate: as_text(gate) }
    }

    /// Few calls need them, so the settings are read only when the engine asks.
    pub(super) fn added_folders(&self, workspace: &Workspace) -> Option<AddedFolders> {
        let find = self.guarded.find_added?;
        let root = workspace.projects.first()?.folder.clone();
        let home = self.home.clone();
        Some(Arc::new(move || added::usable(find(&root, &home), &home)))
    }

    /// The engine follows a link in a guarded path. It must be told of the real place to guard the folders above it.
    fn linked_settings(&self, workspace: &Workspace) -> Vec<PathBuf> {
        let mut places: Vec<PathBuf> = self.guarded.moved.iter().flat_map(|file| links::of(file)).collect();
        if !self.home.is_empty() {
            places.extend(links::beneath(Path::new(&self.home), &self.guarded.linkable_in_home));
        }
        for project in &workspace.projects {
            for place in links::beneath(&project.real, &self.guarded.linkable_in_workspace) {
                // A link within the repository is likely to be in its other worktrees too.
                if let Ok(within) = place.strip_prefix(&project.real) {
                    places.extend(workspace.related.iter().map(|root| Path::new(root).join(within)));
                }
                places.push(place);
            }
        }
        places
    }

    fn gate_files(&self, workspace: &Workspace) -> Vec<PathBuf> {
        let mut files = vec![PathBuf::from(ADMIN_FOLDER)];
        for folder in &self.own_folders {
            // A folder that also holds the workspace cannot be closed as a whole.
            if workspace.roots.iter().any(|root| Path::new(root).starts_with(folder)) {
                files.extend(Area::ALL.map(|area| folder.join(area.name())));
                files.extend([NOTIFIER_FILE, POLICY_FILE, PRICES_FILE, SERVER_FILE].map(|name| folder.join(name)));
                files.push(folder.join(places::PUBLISHED_PRICES_FILE));
            } else {
                files.push(folder.clone());
            }
        }
        files.extend(self.guarded.files.iter().chain(&self.guarded.moved).cloned());
        files.extend(places::path_in("CALLGATE_ADMIN_POLICY"));
        for root in workspace.roots.iter().chain(&workspace.related).map(Path::new).filter(|root| root.is_absolute()) {
            files.extend(self.guarded.in_workspace.iter().map(|file| root.join(file)));
        }
        files
    }
}

fn as_text(paths: Vec<PathBuf>) -> Vec<String> {
    paths.iter().map(|path| path.to_string_lossy().into()).collect()
}
