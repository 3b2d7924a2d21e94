//! Where OpenCode finds its plug-ins, and what makes it skip them.

use std::path::PathBuf;

use super::{FORM, PROJECT_FILE, USER_FILE};
use crate::loading::{Installed, Loading, Obstacle, Owner, Site, Source, path_named_by, texts};

pub(super) const LOADING: Loading = Loading {
    sources,
    reach: "OpenCode loads a project's plug-ins from the checkout where it starts. Install with --user, or in that \
        checkout.",
    obstacles,
    added_folders: None,
    own_sandbox: None,
};

const WITHOUT_PROJECT: [&str; 2] = ["OPENCODE_DISABLE_PROJECT_CONFIG", "OPENCODE_CONFIG_PROJECT_DISABLE"];

fn sources(site: &Site) -> Vec<Source> {
    let mut sources = Vec::from_iter(site.user_file(USER_FILE).map(|file| Source::new(Owner::User, file)));
    let in_project = site.folders_from_root().into_iter().map(|folder| folder.join(PROJECT_FILE));
    sources.extend(in_project.map(|file| Source::new(Owner::Project, file)));
    sources.into_iter().map(|source| source.in_form(FORM)).collect()
}

fn obstacles(hook: &Installed) -> Vec<Obstacle> {
    let mut obstacles = Vec::from_iter(Obstacle::variable("OPENCODE_PURE"));
    if hook.layer.owner == Owner::Project {
        obstacles.extend(WITHOUT_PROJECT.into_iter().filter_map(Obstacle::variable));
    }
    obstacles.extend(settings_files(hook.site).into_iter().filter_map(removal_in));
    obstacles
}

fn settings_files(site: &Site) -> Vec<PathBuf> {
    let mut folders = Vec::from_iter(site.agent_folder.clone());
    for folder in site.folders_from_root() {
        folders.extend([folder.into(), folder.join(".opencode")]);
    }
    let files = folders.iter().flat_map(|folder| ["opencode.json", "opencode.jsonc"].map(|name| folder.join(name)));
    files.chain(path_named_by("OPENCODE_CONFIG")).collect()
}

/// In version 2, a minus in the list `plugins` switches off those that it names.
fn removal_in(file: PathBuf) -> Option<Obstacle> {
    let layer = Source::new(Owner::Project, file).with_comments().read().ok()?;
    let item = texts(&layer.value["plugins"]).find(|item| *item == "-*" || item.starts_with("-callgate."))?;
    Some(Obstacle::Certain(format!("{} lists `{item}` in `plugins`. Take it out.", layer.file.display())))
}
