//! Changes the hooks in an agent's file, whatever its form, and keeps the rest of its text as it is.

use std::path::Path;

use serde_json::Value;

use super::entry::{Entry, Kind};
use super::json::{self, Obstacles};
use super::removal::Removal;
use super::toml;
use crate::form::Form;
use crate::jsonc::{self, Syntax};
use crate::loading::is_toml;
use crate::plugin;

/// The file with the entry added.
pub(crate) fn with_hook(bytes: &[u8], entry: &Entry, command: &str, obstacles: Obstacles) -> Result<Vec<u8>, String> {
    let listeners = entry.listeners(command);
    let add = |bytes: &[u8]| match entry.form {
        Form::Json { .. } | Form::BareJson => json::with_hooks(bytes, entry.form, &listeners, obstacles),
        Form::Toml => toml::with_hooks_by_event(bytes, &listeners),
        Form::TomlList => toml::with_hooks_in_list(bytes, &listeners),
        Form::Plugin(plugin) => {
            let mut hooks = plugin::hooks_of(bytes)?;
            hooks.extend(listeners.iter().map(|listener| listener.item.clone()));
            Ok(plugin.text(&hooks).into())
        }
    };
    match add(bytes) {
        Err(_) if obstacles == Obstacles::Replace => add(b""),
        added => added,
    }
}

/// The file without callgate's entries of one kind. Absent if it was callgate's own, and starts no other hook.
///
/// What undoes a run knows the file and not the agent, so the form is told from the name. `original` is the file before
/// the entries were added, where that is known.
pub(crate) fn without_hook(
    file: &Path,
    bytes: &[u8],
    kind: Kind,
    state: &Path,
    original: Option<&[u8]>,
) -> Result<Option<Vec<u8>>, String> {
    let removal = Removal { kind, state, before: None };
    if file.extension().is_some_and(|end| end == "js") {
        return without_plugin_hook(bytes, &removal);
    }
    if is_toml(file) {
        return toml::without_hooks(bytes, &removal).map(Some);
    }
    let before = original.map(|bytes| jsonc::value_of(bytes, Syntax::JsonWithComments).unwrap_or_default());
    json::without_hooks(bytes, &Removal { before: before.as_ref(), ..removal }).map(Some)
}

fn without_plugin_hook(bytes: &[u8], removal: &Removal) -> Result<Option<Vec<u8>>, String> {
    let (taken, kept): (Vec<Value>, Vec<Value>) =
        plugin::hooks_of(bytes)?.into_iter().partition(|hook| removal.takes(hook));
    if taken.is_empty() {
        return Ok(Some(bytes.into()));
    }
    if kept.is_empty() { Ok(None) } else { plugin::with_hooks(bytes, &kept).map(Some) }
}
