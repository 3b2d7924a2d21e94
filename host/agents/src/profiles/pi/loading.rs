//! Where Pi finds its extensions, and what makes it skip them.

use super::{FORM, PROJECT_FILE, TRUST, USER_FILE};
use crate::loading::{Installed, Layer, Loading, Obstacle, Owner, Site, Source, texts};

pub(super) const LOADING: Loading = Loading {
    sources,
    reach: "Pi loads a project's extensions only from the folder where it starts. Install with --user, or start it \
        where the hook is.",
    obstacles,
    added_folders: None,
    own_sandbox: None,
};

fn sources(site: &Site) -> Vec<Source> {
    let mut sources = Vec::new();
    if let Some(folder) = &site.agent_folder {
        sources.push(Source::new(Owner::User, folder.join("settings.json")).with_comments().without_hooks());
        sources.push(Source::new(Owner::User, folder.join(USER_FILE)).in_form(FORM));
    }
    sources.push(Source::new(Owner::Project, site.folder.join(".pi/settings.json")).with_comments().without_hooks());
    sources.push(Source::new(Owner::Project, site.folder.join(PROJECT_FILE)).in_form(FORM));
    sources
}

fn obstacles(hook: &Installed) -> Vec<Obstacle> {
    let mut obstacles = Vec::from_iter(hook.layers.iter().filter_map(exclusion_in));
    if hook.layer.owner == Owner::Project && !is_trusted(hook) {
        obstacles.push(TRUST.not_done(hook.layer));
    }
    obstacles
}

/// In the list `extensions`, `-` excludes a path and `!` a pattern.
fn exclusion_in(layer: &Layer) -> Option<Obstacle> {
    let file = layer.file.display();
    let exclusions = || texts(&layer.value["extensions"]).filter(|item| item.starts_with(['-', '!']));
    if let Some(item) = exclusions().find(|item| item.ends_with("callgate.js")) {
        return Some(Obstacle::Certain(format!("{file} lists `{item}` in `extensions`. Take it out.")));
    }
    let pattern = exclusions().find(|item| item.contains(['*', '?', '[', '{']))?;
    Some(Obstacle::Possible(format!("{file} lists `{pattern}` in `extensions`. Check that it spares callgate.js.")))
}

/// The nearest folder that the user has decided on counts.
fn is_trusted(hook: &Installed) -> bool {
    let record = hook.site.user_file("trust.json").and_then(|file| Source::new(Owner::User, file).read().ok());
    let decided = |record: Layer| hook.site.folder.ancestors().find_map(|it| record.value[it.to_str()?].as_bool());
    let trusts_all = |layer: &Layer| layer.owner == Owner::User && layer.value["defaultProjectTrust"] == "always";
    record.and_then(decided).unwrap_or_else(|| hook.layers.iter().any(trusts_all))
}
