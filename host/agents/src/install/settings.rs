//! Changes the hooks in a settings file, and keeps the rest of its text as it is.

use std::path::Path;

use jsonc_parser::cst::{CstArray, CstObject};
use serde_json::Value;

use super::entry::{Entry, Kind};
use crate::found::{is_for_runs, is_managed, our_words};
use crate::jsonc::{self, Syntax};
use crate::words::option;

/// What the Stigmer runner leaves behind would veto approved calls.
fn is_runners_script(hook: &Value) -> bool {
    let folder = hook["command"].as_str().and_then(|command| command.strip_suffix("/stigmer-approval.sh"));
    folder.is_some_and(|folder| folder.contains("/.stigmer/sessions/") || folder == ".cursor/hooks")
}

/// Takes callgate's entries of one kind out of a file.
pub(crate) struct Removal<'a> {
    pub(crate) kind: Kind,
    /// This process's state folder.
    pub(crate) state: &'a Path,
    /// The file before they were added. With it, the lists that are emptied go too, unless the file had them then.
    pub(crate) before: Option<&'a Value>,
}

impl Removal<'_> {
    pub(crate) fn from(&self, bytes: &[u8]) -> Result<Vec<u8>, String> {
        let root = jsonc::parse(bytes, Syntax::JsonWithComments)?;
        let object = root.object_value_or_set();
        let Some(hooks) = object.object_value("hooks") else { return Ok(bytes.into()) };
        let mut is_changed = false;
        for event in hooks.properties() {
            let name = event.decoded_name().unwrap_or_default();
            let Some(list) = hooks.array_value(&name) else { continue };
            if !self.clear(&list) {
                continue;
            }
            is_changed = true;
            if list.elements().is_empty() && self.before.is_some_and(|before| before["hooks"].get(&name).is_none()) {
                event.remove();
            }
        }
        if !is_changed {
            return Ok(bytes.into());
        }
        let had_no_hooks = self.before.is_some_and(|before| before.get("hooks").is_none());
        if let Some(emptied) = object.get("hooks").filter(|_| had_no_hooks && hooks.properties().is_empty()) {
            emptied.remove();
        }
        Ok(jsonc::print(&root, bytes))
    }

    /// Says whether it has removed anything.
    fn clear(&self, list: &CstArray) -> bool {
        let mut has_removed = false;
        for item in list.elements() {
            let mut is_emptied = false;
            if let Some(group) = item.as_object().and_then(|item| item.array_value("hooks"))
                && self.clear(&group)
            {
                has_removed = true;
                is_emptied = group.elements().is_empty();
            }
            if is_emptied || item.to_serde_value().is_some_and(|hook| self.takes(&hook)) {
                item.remove();
                has_removed = true;
            }
        }
        has_removed
    }

    fn takes(&self, hook: &Value) -> bool {
        let is_run = self.kind == Kind::Run;
        let Some(words) = our_words(hook) else { return is_run && is_runners_script(hook) };
        if self.kind == Kind::Admin {
            // One that an admin has written by hand may have options of its own.
            return is_managed(&words);
        }
        // A run with another state folder may be alive, and only that folder could tell.
        let runs_in = option(&words, "--runs-in").map(Path::new);
        let is_foreign = runs_in.is_some_and(|other| other != self.state && other.exists());
        is_run == is_for_runs(&words) && !is_foreign
    }
}

/// What to do with a part of a file that cannot be added to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Obstacles {
    Refuse,
    Replace,
}

/// The file with the entry added.
pub(crate) fn with_hook(bytes: &[u8], entry: &Entry, command: &str, obstacles: Obstacles) -> Result<Vec<u8>, String> {
    let settings = &entry.agent.profile().settings;
    let replaces = obstacles == Obstacles::Replace;
    let root = match jsonc::parse(bytes, settings.syntax) {
        Err(_) if replaces => jsonc::parse(b"", Syntax::Json)?,
        parsed => parsed?,
    };
    let object = root.object_value_or_set();
    if settings.needs_version {
        ensure_version(&object, obstacles)?;
    }
    let hooks = match object.object_value_or_create("hooks") {
        Some(hooks) => hooks,
        None if replaces => object.object_value_or_set("hooks"),
        None => return Err("its `hooks` is not an object".into()),
    };
    for listener in entry.listeners(command) {
        let list = match hooks.array_value_or_create(listener.event) {
            Some(list) => list,
            None if replaces => hooks.array_value_or_set(listener.event),
            None => return Err(format!("its `hooks.{}` is not a list", listener.event)),
        };
        list.append(jsonc::input(&listener.item));
    }
    Ok(jsonc::print(&root, bytes))
}

fn ensure_version(object: &CstObject, obstacles: Obstacles) -> Result<(), String> {
    let first = jsonc::input(&1.into());
    let Some(version) = object.get("version") else {
        object.insert(0, "version", first);
        return Ok(());
    };
    if version.value().is_some_and(|value| value.as_number_lit().is_some()) {
        return Ok(());
    }
    if obstacles == Obstacles::Refuse {
        return Err("its `version` is not a number".into());
    }
    version.set_value(first);
    Ok(())
}
