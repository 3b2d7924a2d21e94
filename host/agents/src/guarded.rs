//! Tells a gate of the agents' settings that the engine cannot know by their names: those in moved folders, those
//! behind links, and those of an agent that it has not heard of. It also says how to find the folders that they add.

use std::path::{Path, PathBuf};

use callgate_core::policy::Guarded;
use callgate_core::workspace::AddedFolder;

use crate::agent::Agent;
use crate::profile::{Guard, Mover, Profile};
use crate::survey::Survey;
use crate::transcripts::folder_in;

/// What a gate must be told, so that no call can switch an agent's hook off.
pub fn guarded(home: &str) -> Guarded {
    let mut guarded = Guarded { find_added: Some(added_folders), ..Guarded::default() };
    for agent in Agent::all() {
        add(agent.profile(), home, &mut guarded);
    }
    guarded
}

/// The variables that say where an agent's settings are.
pub fn settings_variables() -> Vec<&'static str> {
    let mut variables = Vec::new();
    for profile in Agent::all().map(Agent::profile) {
        variables.extend(profile.moved_by.iter().copied().map(Mover::variable));
        variables.extend(profile.guard.file_variables);
    }
    variables
}

fn added_folders(root: &Path, home: &str) -> Vec<AddedFolder> {
    let agents = Agent::all().filter(|agent| agent.profile().loading.added_folders.is_some());
    agents.flat_map(|agent| Survey::new(agent, root, root, home).added_folders(root)).collect()
}

pub(crate) fn add(profile: &Profile, home: &str, guarded: &mut Guarded) {
    let Guard { in_folder, beside_folder, in_project, file_variables, is_known_to_engine } = profile.guard;
    let in_project = in_project.iter().map(PathBuf::from);
    if let Some(folder) = profile.usual_folder(home).filter(|_| !is_known_to_engine) {
        guarded.files.extend(in_folder.iter().map(|name| folder.join(name)));
    }
    if !is_known_to_engine {
        guarded.in_workspace.extend(in_project.clone());
    }
    guarded.linkable_in_home.extend(in_folder.iter().map(|name| Path::new(profile.folder).join(name)));
    guarded.linkable_in_home.extend(beside_folder.iter().map(PathBuf::from));
    guarded.linkable_in_workspace.extend(in_project);
    if let Some(folder) = profile.moved_folder() {
        guarded.moved.extend(in_folder.iter().chain(beside_folder).map(|name| folder.join(name)));
    }
    // An agent takes a relative path from the folder that it starts in, where it also starts its hooks.
    guarded.moved.extend(file_variables.iter().filter_map(|variable| folder_in(variable)));
}
