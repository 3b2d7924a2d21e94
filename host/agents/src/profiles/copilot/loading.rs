//! Where Copilot CLI finds its hooks, and what makes it skip them.

use std::env;
use std::path::{Path, PathBuf};

use callgate_core::text;
use callgate_core::world::real_path;
use serde_json::{Value, json};

use super::{PROFILE, TRUST};
use crate::loading::{Installed, Layer, Loading, Obstacle, Owner, Site, Source, admin_folder, drop_ins, last_set};
use crate::profiles::claude;

pub(super) const LOADING: Loading = Loading {
    sources,
    reach: "Copilot reads a project's hook from each worktree's own files. Commit the hook, or install in each, or \
        with --user.",
    obstacles,
    added_folders: None,
    own_sandbox: Some("/sandbox/enabled"),
};

const SWITCH: &str = "disableAllHooks";

/// For hooks, on macOS too.
pub(super) fn managed_folder() -> PathBuf {
    "/etc/github-copilot".into()
}

fn sources(site: &Site) -> Vec<Source> {
    let settings = |owner, file| Source::new(owner, file).with_comments();
    let root = site.root();
    let mut sources = Vec::new();
    if let Some(folder) = &site.agent_folder {
        sources.push(Source::new(Owner::User, folder.join(PROFILE.settings.for_user)));
        sources.extend(["config.json", "settings.json"].map(|name| settings(Owner::User, folder.join(name))));
    }
    sources.extend(PROFILE.settings.in_project.map(|name| Source::new(Owner::Project, root.join(name))));
    for name in [claude::SHARED_FILE, claude::PERSONAL_FILE] {
        sources.push(settings(Owner::Project, root.join(name)).without_hooks());
    }
    for name in [".github/copilot/settings.json", ".github/copilot/settings.local.json"] {
        sources.push(settings(Owner::Project, root.join(name)));
    }
    let managed = admin_folder("GitHubCopilot", "github-copilot").join("managed-settings.json");
    sources.push(settings(Owner::Admin, managed).without_hooks());
    for file in drop_ins(&managed_folder().join("policy.d")) {
        sources.push(Source::new(Owner::Admin, file));
    }
    sources
}

fn obstacles(hook: &Installed) -> Vec<Obstacle> {
    if hook.layer.owner == Owner::Admin {
        return Vec::new();
    }
    let trusts_project = trusts_project(hook);
    let mut obstacles = Vec::from_iter(off_switch(hook, trusts_project));
    let admins = hook.layers.iter().filter(|layer| layer.owner == Owner::Admin);
    if let Some((layer, Value::Bool(true))) = last_set(admins, "/allowManagedHooksOnly") {
        obstacles.push(Obstacle::lockdown(layer, "allowManagedHooksOnly"));
    }
    if hook.layer.owner == Owner::Project && !trusts_project {
        obstacles.push(TRUST.not_done(hook.layer));
    }
    obstacles.extend(disabled(hook));
    obstacles
}

/// In a file of hooks it binds that file alone.
fn off_switch(hook: &Installed, trusts_project: bool) -> Option<Obstacle> {
    let is_file_of_hooks = |layer: &Layer| layer.file.ends_with(PROFILE.settings.for_user);
    if is_file_of_hooks(hook.layer) && hook.layer.value[SWITCH] == true {
        return Some(Obstacle::switch(hook.layer, SWITCH));
    }
    let is_loaded = |layer: &Layer| layer.owner == Owner::User || layer.owner == Owner::Project && trusts_project;
    let counted = hook.layers.iter().filter(|layer| is_loaded(layer) && !is_file_of_hooks(layer));
    let (layer, value) = last_set(counted, &format!("/{SWITCH}"))?;
    (*value == true).then(|| Obstacle::switch(layer, SWITCH))
}

/// The user's settings list hooks by a digest of the event and the hook's members, in Copilot's own order.
fn disabled(hook: &Installed) -> Option<Obstacle> {
    let own = hook.layers.iter().filter(|layer| layer.owner == Owner::User);
    let (layer, listed) = last_set(own, "/disabledHooks")?;
    let listed = listed.as_array().filter(|listed| !listed.is_empty())?;
    let file = layer.file.display();
    let members = hook.found.hook;
    let known = json!({"type": members["type"], "bash": members["bash"], "timeoutSec": members["timeoutSec"]});
    let digest = text::sha256(format!("{}\0{known}", hook.found.event));
    if listed.iter().any(|item| *item == digest) {
        return Some(Obstacle::Certain(format!("{file} lists the hook in `disabledHooks`. Take {digest} out.")));
    }
    // The order is known only for the members that `install` writes.
    let advice = "Make sure that callgate's hook is not among them.";
    (known != *members).then(|| Obstacle::Possible(format!("{file} has `disabledHooks`. {advice}")))
}

fn trusts_project(hook: &Installed) -> bool {
    if env::var("COPILOT_ALLOW_ALL").is_ok_and(|told| told == "true") {
        return true;
    }
    let own = hook.layers.iter().filter(|layer| layer.owner == Owner::User);
    let listed = own.filter_map(|layer| layer.value["trustedFolders"].as_array()).flatten().filter_map(Value::as_str);
    let mut trusted = listed.map(|folder| real_path(Path::new(folder)));
    trusted.any(|folder| hook.site.folder.starts_with(&folder) || hook.site.main_root().starts_with(&folder))
}
