//! Where Qwen Code finds its hooks, and what makes it skip them.

use std::path::PathBuf;

use serde_json::Value;

use super::PROJECT_FILE;
use crate::loading::{Installed, Loading, Obstacle, Owner, admin_folder, last_set, path_named_by};
use crate::profiles::gemini::{layered_sources, recorded_trust};

pub(super) const LOADING: Loading = Loading {
    sources: |site| layered_sources(site, "QWEN_CODE", &managed_folder(), PROJECT_FILE),
    reach: "Qwen reads a project's settings only from the folder where it starts. Install with --user, or start it \
        where the hook is.",
    obstacles,
    added_folders: None,
    own_sandbox: None,
};

/// Each starts it without hooks.
const BARE_MODES: [&str; 2] = ["QWEN_CODE_SIMPLE", "QWEN_CODE_SAFE_MODE"];

pub(super) fn managed_folder() -> PathBuf {
    admin_folder("QwenCode", "qwen-code")
}

fn obstacles(hook: &Installed) -> Vec<Obstacle> {
    let mut obstacles = Vec::from_iter(BARE_MODES.into_iter().filter_map(Obstacle::variable));
    if let Some((layer, Value::Bool(true))) = last_set(hook.layers, "/disableAllHooks") {
        obstacles.push(Obstacle::switch(layer, "disableAllHooks"));
    }
    obstacles.extend(distrust(hook));
    obstacles
}

/// It trusts every folder, unless the user has asked to choose.
fn distrust(hook: &Installed) -> Option<Obstacle> {
    let own = hook.layers.iter().filter(|layer| layer.owner != Owner::Project);
    let (_, chooses) = last_set(own, "/security/folderTrust/enabled")?;
    if hook.layer.owner != Owner::Project || *chooses != true {
        return None;
    }
    let file =
        path_named_by("QWEN_CODE_TRUSTED_FOLDERS_PATH").or_else(|| hook.site.user_file("trustedFolders.json"))?;
    let folder = hook.site.folder.display();
    match recorded_trust(file, &hook.site.folder) {
        Some(true) => None,
        Some(false) => Some(Obstacle::Certain(format!(
            "Qwen is told not to trust {folder}, and skips the project's hook there. Trust it, or install with --user."
        ))),
        None => Some(Obstacle::Possible(format!(
            "Qwen will ask whether to trust {folder}. It skips the project's hook there unless you do."
        ))),
    }
}
