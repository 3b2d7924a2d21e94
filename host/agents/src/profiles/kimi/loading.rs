//! Where Kimi Code finds its hooks, and what makes it skip them.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::FILE;
use crate::form::Form;
use crate::found::each_hook;
use crate::loading::{Installed, Loading, Obstacle, Owner, Site, Source};

pub(super) const LOADING: Loading = Loading {
    sources,
    reach: "Kimi reads hooks only from the user's settings. Install with --user.",
    obstacles,
    added_folders: None,
    own_sandbox: None,
};

const KEYS: [&str; 4] = ["event", "matcher", "command", "timeout"];
const TIMEOUTS: RangeInclusive<u64> = 1..=600;

fn sources(site: &Site) -> Vec<Source> {
    Vec::from_iter(site.user_file(FILE).map(|file| Source::new(Owner::User, file).in_form(Form::TomlList)))
}

/// One faulty hook makes it drop them all.
fn obstacles(hook: &Installed) -> Vec<Obstacle> {
    let file = hook.layer.file.display();
    let faults = each_hook(&hook.layer.value).into_iter().filter_map(|other| fault(other.hook));
    faults
        .map(|fault| Obstacle::Certain(format!("{file} has a hook {fault}, so Kimi runs none. Mend that one.")))
        .collect()
}

fn fault(hook: &Value) -> Option<String> {
    if let Some(key) = hook.as_object()?.keys().find(|key| !KEYS.contains(&key.as_str())) {
        return Some(format!("with the unknown key `{key}`"));
    }
    if let Some(key) = ["event", "command"].into_iter().find(|key| hook[key].as_str().is_none_or(str::is_empty)) {
        return Some(format!("with no `{key}`"));
    }
    let is_valid = hook.get("timeout")?.as_u64().is_some_and(|seconds| TIMEOUTS.contains(&seconds));
    (!is_valid).then(|| "whose timeout is not from 1 to 600".into())
}
