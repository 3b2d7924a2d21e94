//! Where Droid finds its hooks, and what makes it skip them.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::form::Form;
use crate::found::hooks_in;
use crate::loading::{Installed, Layer, Loading, Obstacle, Owner, Site, Source, admin_folder, last_set, path_named_by};
use crate::profiles::claude::EVENT;

pub(super) const LOADING: Loading = Loading {
    sources,
    reach: "Droid reads a project's hooks from the checkout where it starts. Install with --user, or in that checkout.",
    obstacles,
    added_folders: None,
    own_sandbox: Some("/sandbox/enabled"),
};

const SETTINGS: &str = "settings.json";

pub(super) fn managed_folder() -> PathBuf {
    admin_folder("Factory", "factory")
}

/// An older place counts for as long as there is no `hooks.json`.
fn hooks_file(folder: &Path) -> PathBuf {
    let usual = folder.join("hooks.json");
    let older = folder.join("hooks/hooks.json");
    if older.exists() && !usual.exists() { older } else { usual }
}

/// Of the two files of a folder, the second's list for an event hides the first's.
fn sources_in(folder: &Path, owner: Owner) -> [Source; 2] {
    let settings = Source::new(owner, folder.join(SETTINGS)).with_comments();
    [settings, Source::new(owner, hooks_file(folder)).in_form(Form::BareJson)]
}

fn has_list(layer: &Layer) -> bool {
    layer.value["hooks"].get(EVENT).is_some()
}

/// The file that has the user's hooks. A hook in another would hide them.
pub(super) fn file_in_use(usual: &Path) -> Option<(PathBuf, Form)> {
    let [settings, hooks] = sources_in(usual.parent()?, Owner::User);
    let is_listed_in = |source: &Source| source.read().is_ok_and(|layer| has_list(&layer));
    if is_listed_in(&settings) && !is_listed_in(&hooks) {
        return Some((settings.file, Form::JSON_WITH_COMMENTS));
    }
    Some((hooks.file, Form::BareJson))
}

fn sources(site: &Site) -> Vec<Source> {
    let mut sources = Vec::from_iter(site.agent_folder.iter().flat_map(|folder| sources_in(folder, Owner::User)));
    for folder in site.folders_from_root() {
        sources.extend(sources_in(&folder.join(".factory"), Owner::Project));
    }
    let admins = path_named_by("FACTORY_ORG_MANAGED_SETTINGS_LOCAL_PATH").unwrap_or(managed_folder().join(SETTINGS));
    sources.push(Source::new(Owner::Admin, admins).with_comments());
    sources
}

fn obstacles(hook: &Installed) -> Vec<Obstacle> {
    let mut obstacles = Vec::from_iter(hidden(hook));
    if let Some((layer, Value::Bool(true))) = last_set(hook.layers, "/hooks/hooksDisabled") {
        obstacles.push(Obstacle::switch(layer, "hooksDisabled"));
    }
    let admins = hook.layers.iter().filter(|layer| layer.owner == Owner::Admin && hook.layer.owner != Owner::Admin);
    if let Some((layer, Value::Bool(true))) = last_set(admins, "/allowManagedHooksOnly") {
        obstacles.push(Obstacle::lockdown(layer, "allowManagedHooksOnly"));
    }
    if hook.layer.value["hooks"][hook.found.event][hook.found.group].get("commandRegex").is_some() {
        let file = hook.layer.file.display();
        obstacles.push(Obstacle::Certain(format!("{file}: the hook is run for some calls only. Install again.")));
    }
    obstacles
}

fn hidden(hook: &Installed) -> Option<Obstacle> {
    let file = &hook.layer.file;
    let beside = hooks_file(file.parent().filter(|_| file.ends_with(SETTINGS))?);
    let hiding = hook.layers.iter().find(|layer| layer.file == beside && has_list(layer))?;
    let why = format!("{} hides the hook in {}. Install again.", beside.display(), file.display());
    hooks_in(&hiding.value).is_empty().then_some(Obstacle::Certain(why))
}
