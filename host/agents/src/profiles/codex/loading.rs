//! Where Codex finds its hooks, and what makes it skip them.

use std::env;
use std::path::{Path, PathBuf};

use callgate_core::text;
use callgate_core::world::real_path;
use serde_json::{Value, json};

use super::{HOME_VARIABLE, TRUST};
use crate::found::Found;
use crate::loading::{Installed, Layer, Loading, Obstacle, Owner, Site, Source, last_set};
use crate::profiles::claude::PROMPT_EVENT;

pub(super) const LOADING: Loading = Loading {
    sources,
    reach: "In a linked worktree Codex reads the hook of the main checkout, and only if the worktree has a .codex \
        folder too. Install in both, or with --user.",
    obstacles,
    added_folders: Some("/sandbox_workspace_write/writable_roots"),
    own_sandbox: None,
};

const DEFAULT_TIMEOUT_SECONDS: u64 = 600;

/// On macOS too.
pub(super) fn managed_folder() -> PathBuf {
    "/etc/codex".into()
}

fn sources(site: &Site) -> Vec<Source> {
    let admin = |name| Source::new(Owner::Admin, managed_folder().join(name));
    let mut sources = vec![admin("hooks.json"), admin("config.toml")];
    if let Some(folder) = own_folder(site) {
        sources.extend(["hooks.json", "config.toml"].map(|name| Source::new(Owner::User, folder.join(name))));
    }
    let mut folders: Vec<&Path> = site.folder.ancestors().filter_map(|it| it.strip_prefix(site.root()).ok()).collect();
    folders.reverse();
    for folder in folders {
        let settings = site.root().join(folder).join(".codex");
        if settings.is_dir() {
            sources.push(Source::new(Owner::Project, site.main_root().join(folder).join(".codex/hooks.json")));
            sources.push(Source::new(Owner::Project, settings.join("config.toml")));
        }
    }
    sources.extend([admin("managed_config.toml"), admin("requirements.toml")]);
    sources
}

/// As Codex spells it in its record of trust: it follows links only in a folder that is moved.
fn own_folder(site: &Site) -> Option<PathBuf> {
    let folder = site.agent_folder.as_deref()?;
    let is_moved = env::var_os(HOME_VARIABLE).is_some_and(|path| !path.is_empty());
    Some(if is_moved { real_path(folder) } else { folder.into() })
}

fn obstacles(hook: &Installed) -> Vec<Obstacle> {
    let trusts_project = trusts_project(hook);
    let counted = hook.layers.iter().filter(|layer| trusts_project || layer.owner != Owner::Project);
    let mut obstacles = Vec::from_iter(off_switch(counted));
    if hook.layer.owner == Owner::Admin {
        return obstacles;
    }
    let requirements = hook.layers.iter().filter(|layer| layer.file.ends_with("requirements.toml"));
    if let Some((layer, Value::Bool(true))) = last_set(requirements, "/allow_managed_hooks_only") {
        obstacles.push(Obstacle::lockdown(layer, "allow_managed_hooks_only"));
    }
    if hook.layer.owner == Owner::Project && !trusts_project {
        obstacles.push(TRUST.not_done(hook.layer));
    } else {
        obstacles.extend(distrust(hook));
    }
    obstacles
}

/// The second key is the first one's former name.
fn off_switch<'a>(layers: impl Iterator<Item = &'a Layer> + Clone) -> Option<Obstacle> {
    let find = |name| Some((name, last_set(layers.clone(), &format!("/features/{name}"))?));
    let (name, (layer, value)) = find("hooks").or_else(|| find("codex_hooks"))?;
    (*value == false).then(|| Obstacle::switch(layer, &format!("features.{name} = false")))
}

/// Trust in a folder above the repository does not count.
fn trusts_project(hook: &Installed) -> bool {
    let own = hook.layers.iter().filter(|layer| layer.owner != Owner::Project);
    let projects: Vec<_> = own.filter_map(|layer| layer.value["projects"].as_object()).flatten().collect();
    let level_of = |folder: &Path| {
        let (_, project) = projects.iter().rfind(|(path, _)| real_path(Path::new(path)) == folder)?;
        project["trust_level"].as_str()
    };
    let site = hook.site;
    [&site.folder, site.root(), site.main_root()].into_iter().find_map(level_of) == Some("trusted")
}

/// As in Codex's record of trust.
fn event_name(found: &Found) -> &'static str {
    if found.event == PROMPT_EVENT { "permission_request" } else { "pre_tool_use" }
}

/// Codex keeps a hook's digest by the hook's place in its file, so a move ends the trust as an edit does.
fn distrust(hook: &Installed) -> Option<Obstacle> {
    let file = hook.layer.file.display();
    let key = format!("{file}:{}:{}:{}", event_name(&hook.found), hook.found.group, hook.found.index);
    let mut own = hook.layers.iter().filter(|layer| layer.owner == Owner::User);
    let Some(state) = own.find_map(|layer| layer.value["hooks"]["state"].get(&key)) else {
        return Some(TRUST.not_done(hook.layer));
    };
    if state["enabled"] == false {
        return Some(Obstacle::Certain(format!(
            "the hook in {file} is disabled. Start Codex, and enable it in /hooks."
        )));
    }
    match state["trusted_hash"].as_str() {
        None => Some(TRUST.not_done(hook.layer)),
        Some(trusted) if trusted == digest(&hook.found) => None,
        Some(_) => Some(Obstacle::Certain(format!(
            "the hook in {file} has changed since it was trusted, so its `trusted_hash` is stale. Start Codex, and \
            trust it again in /hooks."
        ))),
    }
}

/// What Codex calls `currentHash`: that of the hook's known keys with their defaults, as sorted JSON.
fn digest(found: &Found) -> String {
    let mut hook = json!({"async": false, "timeout": DEFAULT_TIMEOUT_SECONDS});
    for key in ["type", "command", "timeout", "async", "onFailure", "statusMessage", "additionalContextLimit"] {
        if !found.hook[key].is_null() {
            hook[key] = found.hook[key].clone();
        }
    }
    let mut identity = json!({"event_name": event_name(found), "hooks": [hook]});
    if let Some(matcher) = found.matcher {
        identity["matcher"] = matcher.into();
    }
    identity.sort_all_objects();
    format!("sha256:{}", text::sha256(identity.to_string()))
}
