//! Where Cline finds its plug-ins, and what makes it skip them.

use std::path::Path;

use callgate_core::world::real_path;

use super::{FORM, GLOBAL_SETTINGS, PROJECT_FILE, USER_FILE};
use crate::loading::{Installed, Layer, Loading, Obstacle, Owner, Site, Source, path_named_by, texts};

pub(super) const LOADING: Loading = Loading {
    sources,
    reach: "Cline loads a project's plug-ins from the root of the checkout where it starts. Install with --user, or in \
        that checkout.",
    obstacles,
    added_folders: None,
    own_sandbox: None,
};

fn sources(site: &Site) -> Vec<Source> {
    let in_data = || Some(path_named_by("CLINE_DATA_DIR")?.join("settings/global-settings.json"));
    let settings = path_named_by("CLINE_GLOBAL_SETTINGS_PATH").or_else(in_data).or(site.user_file(GLOBAL_SETTINGS));
    let mut sources = Vec::from_iter(settings.map(|file| Source::new(Owner::User, file).without_hooks()));
    sources.extend(site.user_file(USER_FILE).map(|file| Source::new(Owner::User, file).in_form(FORM)));
    sources.push(Source::new(Owner::Project, site.root().join(PROJECT_FILE)).in_form(FORM));
    sources
}

fn obstacles(hook: &Installed) -> Vec<Obstacle> {
    let plugin = &hook.layer.file;
    let is_this = |item: &str| real_path(Path::new(item)) == real_path(plugin);
    let disables = |layer: &&Layer| texts(&layer.value["disabledPlugins"]).any(is_this);
    let obstacle = |layer: &Layer| {
        let file = layer.file.display();
        Obstacle::Certain(format!("{file} lists {} in `disabledPlugins`. Take it out.", plugin.display()))
    };
    hook.layers.iter().filter(disables).map(obstacle).collect()
}
