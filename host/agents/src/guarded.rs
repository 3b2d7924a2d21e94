//! The agents' settings that the engine cannot know by their names: in moved folders, and behind links.

use std::env;
use std::path::{Path, PathBuf};

use callgate_core::policy::Guarded;

use crate::profile::Profile;

/// What an agent has, beside the files in its profile's `guard`, that can switch its hook off.
struct More {
    agent: &'static str,
    /// Files in its own folder that say what it trusts.
    trust_files: &'static [&'static str],
    /// The same, where they lie in the home folder until its own is moved.
    beside_folder: &'static [&'static str],
    /// The variable that stands for the home folder, so that its own is in there.
    home_variable: Option<&'static str>,
    /// Variables that each name one such file.
    file_variables: &'static [&'static str],
}

const NO_MORE: More =
    More { agent: "", trust_files: &[], beside_folder: &[], home_variable: None, file_variables: &[] };

const MORE: [More; 2] = [
    More { agent: "claude", beside_folder: &[".claude.json"], ..NO_MORE },
    More {
        agent: "gemini",
        trust_files: &["trustedFolders.json", "trusted_hooks.json"],
        home_variable: Some("GEMINI_CLI_HOME"),
        file_variables: &[
            "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
            "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
            "GEMINI_CLI_TRUSTED_FOLDERS_PATH",
        ],
        ..NO_MORE
    },
];

/// An agent takes a relative path from the folder that it starts in, where it also starts its hooks.
fn path_in(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}

pub(crate) fn add(profile: &Profile, home: &str, guarded: &mut Guarded) {
    let more = MORE.iter().find(|more| more.agent == profile.name).unwrap_or(&NO_MORE);
    let in_folder = || profile.guard.in_folder.iter().chain(more.trust_files);
    guarded.linkable_in_home.extend(in_folder().map(|name| Path::new(profile.folder).join(name)));
    guarded.linkable_in_home.extend(more.beside_folder.iter().map(PathBuf::from));
    guarded.linkable_in_workspace.extend(profile.guard.in_project.iter().map(PathBuf::from));

    let moved = match more.home_variable {
        Some(variable) => path_in(variable).map(|own_home| own_home.join(profile.folder)),
        None => profile.folder(home).filter(|folder| *folder != Path::new(home).join(profile.folder)),
    };
    if let Some(folder) = moved {
        guarded.moved.extend(in_folder().chain(more.beside_folder).map(|name| folder.join(name)));
    }
    guarded.moved.extend(more.file_variables.iter().filter_map(|variable| path_in(variable)));
}
