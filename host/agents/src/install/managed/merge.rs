//! Adds the managed hook and its switch to an admin's file, and takes them out. The rest of the text is kept.

use serde_json::Value;

use crate::form::Form;
use crate::install::json::{self, Obstacles};
use crate::install::removal::Removal;
use crate::install::{Entry, settings, toml};
use crate::profile::Switch;

/// A file's new bytes, or why it cannot be edited.
type Edited = Result<Vec<u8>, String>;

/// What the file says.
pub(super) fn value(bytes: &[u8], entry: &Entry) -> Result<Value, String> {
    entry.form.with_comments().value(bytes)
}

fn switch_of(entry: &Entry) -> Option<Switch> {
    entry.agent.profile().managed.as_ref()?.switch
}

fn without_hook(bytes: &[u8], entry: &Entry, before: &Value) -> Edited {
    let removal = Removal::of_managed(before);
    match entry.form {
        Form::Toml => toml::without_hooks(bytes, &removal),
        _ => json::without_hooks(bytes, &removal),
    }
}

/// An admin's own value is never replaced.
fn with_switch(bytes: &[u8], entry: &Entry) -> Edited {
    let value = value(bytes, entry)?;
    let Some(switch) = switch_of(entry) else { return Ok(bytes.into()) };
    match (switch.value_in(&value), entry.form) {
        (None, Form::Toml) => toml::with_switch(bytes, switch),
        (None, _) => json::with_switch(bytes, switch),
        (Some(set), _) if *set == switch.on => Ok(bytes.into()),
        (Some(_), _) => Err(format!("it switches all hooks off with `{}`. Remove that", switch.name())),
    }
}

/// Adds the entry, and the switch that keeps hooks on.
pub(crate) fn install(bytes: &[u8], entry: &Entry, command: &str) -> Edited {
    settings::with_hook(&with_switch(bytes, entry)?, entry, command, Obstacles::Refuse)
}

/// Takes the entry out. `before` is the file's value before it was added, where that is known. Absent if nothing is
/// left but what [`install`] puts in a new file.
pub(crate) fn uninstall(bytes: &[u8], entry: &Entry, before: Option<&Value>) -> Result<Option<Vec<u8>>, String> {
    let rest = without_hook(bytes, entry, before.unwrap_or(&Value::Null))?;
    if rest == bytes {
        return Ok(Some(rest));
    }
    let new_file = install(b"", entry, "callgate hook --entry admin")?;
    if before.is_none_or(Value::is_null) && rest == without_hook(&new_file, entry, &Value::Null)? {
        return Ok(None);
    }
    let Some((switch, before)) = switch_of(entry).zip(before) else { return Ok(Some(rest)) };
    let unswitched = match entry.form {
        Form::Toml => toml::without_switch(&rest, switch, before)?,
        _ => json::without_switch(&rest, switch, before)?,
    };
    // Hooks that the admin has added since may rely on the switch.
    let has_new_hooks = value(&unswitched, entry)?["hooks"] != before["hooks"];
    Ok(Some(if has_new_hooks || switch.value_in(before).is_some() { rest } else { unswitched }))
}
