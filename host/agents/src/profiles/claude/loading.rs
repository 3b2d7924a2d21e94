//! Where Claude Code finds its hooks, and what makes it skip them.

use std::path::PathBuf;

use serde_json::Value;

use crate::loading::{
    Installed, Layer, Loading, Obstacle, Owner, Site, Source, admin_folder, drop_ins, is_on, last_set,
};

pub(super) const LOADING: Loading = Loading {
    sources,
    reach: "Claude Code reads a project's hook from the folder where it starts, and the personal file of the \
        repository's main checkout from everywhere. Install in the main checkout, or with --user.",
    obstacles,
    added_folders: Some("/permissions/additionalDirectories"),
    own_sandbox: Some("/sandbox/enabled"),
};

pub(in crate::profiles) const SHARED_FILE: &str = ".claude/settings.json";
pub(in crate::profiles) const PERSONAL_FILE: &str = ".claude/settings.local.json";
/// Each starts it without the hooks of the user and the project.
const BARE_MODES: [&str; 2] = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

pub(super) fn managed_folder() -> PathBuf {
    admin_folder("ClaudeCode", "claude-code")
}

fn sources(site: &Site) -> Vec<Source> {
    let mut sources = Vec::from_iter(site.user_file("settings.json").map(|file| Source::new(Owner::User, file)));
    for file in [site.folder.join(SHARED_FILE), site.folder.join(PERSONAL_FILE), site.main_root().join(PERSONAL_FILE)] {
        sources.push(Source::new(Owner::Project, file));
    }
    let admin = managed_folder();
    sources.push(Source::new(Owner::Admin, admin.join("managed-settings.json")));
    for file in drop_ins(&admin.join("managed-settings.d")) {
        sources.push(Source::new(Owner::Admin, file));
    }
    sources
}

fn obstacles(hook: &Installed) -> Vec<Obstacle> {
    let admins: Vec<&Layer> = hook.layers.iter().filter(|layer| layer.owner == Owner::Admin).collect();
    if hook.layer.owner == Owner::Admin {
        return Vec::from_iter(off_switch(admins));
    }
    let mut obstacles = Vec::from_iter(off_switch(hook.layers));
    obstacles.extend(lockdown(&admins));
    obstacles.extend(BARE_MODES.iter().filter_map(|variable| bare_mode(variable, hook.layers)));
    obstacles
}

fn off_switch<'a>(layers: impl IntoIterator<Item = &'a Layer>) -> Option<Obstacle> {
    // A committed file can switch hooks off, and not on again.
    let is_committed = |layer: &Layer| layer.owner == Owner::Project && layer.file.ends_with(SHARED_FILE);
    let counted = layers.into_iter().filter(|layer| !is_committed(layer) || layer.value["disableAllHooks"] == true);
    let (layer, value) = last_set(counted, "/disableAllHooks")?;
    (*value == true).then(|| Obstacle::switch(layer, "disableAllHooks"))
}

fn lockdown(admins: &[&Layer]) -> Option<Obstacle> {
    let names_hooks = |value: &Value| value.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == "hooks"));
    ["allowManagedHooksOnly", "strictPluginOnlyCustomization"].into_iter().find_map(|key| {
        let (layer, value) = last_set(admins.iter().copied(), &format!("/{key}"))?;
        (*value == true || names_hooks(value)).then(|| Obstacle::lockdown(layer, key))
    })
}

fn bare_mode(variable: &str, layers: &[Layer]) -> Option<Obstacle> {
    // A project's settings cannot set these.
    let counted = layers.iter().filter(|layer| layer.owner != Owner::Project);
    if let Some((layer, value)) = last_set(counted, &format!("/env/{variable}")) {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        return is_on(&text).then(|| Obstacle::switch(layer, &format!("env.{variable}")));
    }
    Obstacle::variable(variable)
}
