//! Where Gemini CLI finds its hooks, and what makes it skip them.

use std::env;
use std::path::{Path, PathBuf};

use callgate_core::world::real_path;
use serde_json::Value;

use crate::loading::{Installed, Loading, Obstacle, Owner, Site, Source, admin_folder, last_set, path_named_by, texts};

pub(super) const LOADING: Loading = Loading {
    sources,
    reach: "Gemini reads a project's settings only from the folder where it starts. Install with --user, or start it \
        where the hook is.",
    obstacles,
    added_folders: Some("/context/includeDirectories"),
    own_sandbox: Some("/security/toolSandboxing"),
};

pub(super) fn managed_folder() -> PathBuf {
    admin_folder("GeminiCli", "gemini-cli")
}

fn sources(site: &Site) -> Vec<Source> {
    layered_sources(site, "GEMINI_CLI", &managed_folder(), ".gemini/settings.json")
}

/// Its forks read the same four files. `prefix` starts the names of the variables that move the admin's two.
pub(in crate::profiles) fn layered_sources(site: &Site, prefix: &str, admin: &Path, in_project: &str) -> Vec<Source> {
    let usual = || admin.join("settings.json");
    let system = path_named_by(&format!("{prefix}_SYSTEM_SETTINGS_PATH")).unwrap_or_else(usual);
    let beside = || system.with_file_name("system-defaults.json");
    let defaults = path_named_by(&format!("{prefix}_SYSTEM_DEFAULTS_PATH")).unwrap_or_else(beside);

    let mut sources = vec![Source::new(Owner::Admin, defaults)];
    sources.extend(site.user_file("settings.json").map(|file| Source::new(Owner::User, file)));
    sources.push(Source::new(Owner::Project, site.folder.join(in_project)));
    sources.push(Source::new(Owner::Admin, system));
    sources.into_iter().map(Source::with_comments).collect()
}

fn obstacles(hook: &Installed) -> Vec<Obstacle> {
    let mut obstacles = Vec::new();
    if let Some((layer, Value::Bool(false))) = last_set(hook.layers, "/hooksConfig/enabled") {
        obstacles.push(Obstacle::switch(layer, "hooksConfig.enabled"));
    }
    let fields = hook.found.hook;
    let name = fields["name"].as_str().or(fields["command"].as_str()).unwrap_or_default();
    // The lists of all layers are joined.
    for layer in hook.layers {
        if texts(&layer.value["hooksConfig"]["disabled"]).any(|item| item == name) {
            let file = layer.file.display();
            obstacles.push(Obstacle::Certain(format!("{file} lists `{name}` in `hooksConfig.disabled`. Take it out.")));
        }
    }
    obstacles.extend(distrust(hook));
    obstacles
}

/// In a folder that is not trusted, it skips the user's hooks too.
fn distrust(hook: &Installed) -> Option<Obstacle> {
    let folder = hook.site.folder.display();
    match trusts_folder(hook) {
        Some(true) => None,
        Some(false) => Some(Obstacle::Certain(format!(
            "Gemini is told not to trust {folder}, and runs no hook there. Trust it with /permissions."
        ))),
        None => Some(Obstacle::Possible(format!(
            "Gemini will ask whether to trust {folder}. It runs no hook there unless you do."
        ))),
    }
}

/// Absent if the user has not said.
fn trusts_folder(hook: &Installed) -> Option<bool> {
    if env::var("GEMINI_RESTRICTED_MODE").is_ok_and(|mode| mode == "true") {
        return Some(false);
    }
    if let Some(told) = env::var("GEMINI_CLI_TRUST_WORKSPACE").ok().and_then(|told| told.parse().ok()) {
        return Some(told);
    }
    let own = hook.layers.iter().filter(|layer| layer.owner != Owner::Project);
    if let Some((_, Value::Bool(false))) = last_set(own, "/security/folderTrust/enabled") {
        return Some(true);
    }
    let file =
        path_named_by("GEMINI_CLI_TRUSTED_FOLDERS_PATH").or_else(|| hook.site.user_file("trustedFolders.json"))?;
    recorded_trust(file, &hook.site.folder)
}

/// What a `trustedFolders.json` says of a folder, if anything.
pub(in crate::profiles) fn recorded_trust(file: PathBuf, started_in: &Path) -> Option<bool> {
    let record = Source::new(Owner::User, file).with_comments().read().ok()?;
    let applies = |(path, level): &(&String, &Value)| {
        let path = Path::new(path);
        let folder = if *level == "TRUST_PARENT" { path.parent().unwrap_or(path) } else { path };
        started_in.starts_with(real_path(folder))
    };
    let (_, level) = record.value.as_object()?.iter().filter(applies).max_by_key(|(path, _)| path.len())?;
    Some(level != "DO_NOT_TRUST")
}
