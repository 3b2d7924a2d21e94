//! Where Cursor finds its hooks, and what makes it skip them.

use std::path::PathBuf;

use super::PROFILE;
use crate::loading::{Installed, Loading, Obstacle, Owner, Site, Source, admin_folder};

pub(super) const LOADING: Loading = Loading {
    sources,
    reach: "Cursor reads a project's hook from each worktree's own files. Commit the hook, or install in each, or with \
        --user.",
    obstacles,
    added_folders: None,
    own_sandbox: None,
};

pub(super) fn managed_folder() -> PathBuf {
    admin_folder("Cursor", "cursor")
}

fn sources(site: &Site) -> Vec<Source> {
    let settings = &PROFILE.settings;
    let mut sources = Vec::from_iter(site.user_file(settings.for_user).map(|file| Source::new(Owner::User, file)));
    sources.extend(settings.in_project.map(|name| Source::new(Owner::Project, site.workspace.join(name))));
    sources.extend(PROFILE.managed_file().map(|file| Source::new(Owner::Admin, file)));
    sources
}

fn obstacles(hook: &Installed) -> Vec<Obstacle> {
    let file = &hook.layer.file;
    if !file.is_symlink() {
        return Vec::new();
    }
    let file = file.display();
    vec![Obstacle::Certain(format!("{file} is a symbolic link, which Cursor ignores. Put a copy in its place."))]
}
