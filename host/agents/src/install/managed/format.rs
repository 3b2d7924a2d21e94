//! The edits of a managed file, whatever its syntax. Each keeps the rest of the text, or says why it cannot be made.

use serde_json::Value;

use crate::form::{Form, toml_value};
use crate::install::json::{self, Obstacles};
use crate::install::removal::Removal;
use crate::install::{Entry, settings, toml};
use crate::loading::is_toml;
use crate::profile::Switch;

type Edited = Result<Vec<u8>, String>;

pub(super) struct Format {
    pub(super) value: fn(&[u8]) -> Result<Value, String>,
    without_hooks: fn(&[u8], &Removal) -> Edited,
    /// Sets a switch that is not set.
    with_switch: fn(&[u8], Switch) -> Edited,
    /// A table that this empties goes too, unless the given earlier value of the file has it.
    without_switch: fn(&[u8], Switch, &Value) -> Edited,
}

const JSON: Format = Format {
    value: |bytes| Form::JSON_WITH_COMMENTS.value(bytes),
    without_hooks: json::without_hooks,
    with_switch: json::with_switch,
    without_switch: json::without_switch,
};

const TOML: Format = Format {
    value: toml_value,
    without_hooks: toml::without_hooks,
    with_switch: toml::with_switch,
    without_switch: toml::without_switch,
};

fn switch_of(entry: &Entry) -> Option<Switch> {
    entry.agent.profile().managed.as_ref()?.switch
}

impl Format {
    pub(super) fn of(entry: &Entry) -> &'static Self {
        if is_toml(&entry.file) { &TOML } else { &JSON }
    }

    fn without_hook(&self, bytes: &[u8], before: &Value) -> Edited {
        (self.without_hooks)(bytes, &Removal::of_managed(before))
    }

    /// Adds the entry, and the switch that keeps hooks on. An admin's own value is never replaced.
    pub(super) fn install(&self, bytes: &[u8], entry: &Entry, command: &str) -> Edited {
        let value = (self.value)(bytes)?;
        let mut bytes = bytes.to_vec();
        if let Some(switch) = switch_of(entry) {
            match switch.value_in(&value) {
                None => bytes = (self.with_switch)(&bytes, switch)?,
                Some(set) if *set == switch.on => {}
                Some(_) => return Err(format!("it switches all hooks off with `{}`. Remove that", switch.name())),
            }
        }
        settings::with_hook(&bytes, entry, command, Obstacles::Refuse)
    }

    /// Takes the entry out. `before` is the file's value before it was added, where that is known. Absent if nothing
    /// is left but what `install` puts in a new file.
    pub(super) fn uninstall(
        &self,
        bytes: &[u8],
        entry: &Entry,
        before: Option<&Value>,
    ) -> Result<Option<Vec<u8>>, String> {
        let rest = self.without_hook(bytes, before.unwrap_or(&Value::Null))?;
        if rest == bytes {
            return Ok(Some(rest));
        }
        let new_file = self.install(b"", entry, "callgate hook --entry admin")?;
        if before.is_none_or(Value::is_null) && rest == self.without_hook(&new_file, &Value::Null)? {
            return Ok(None);
        }
        let Some((switch, before)) = switch_of(entry).zip(before) else { return Ok(Some(rest)) };
        let unswitched = (self.without_switch)(&rest, switch, before)?;
        // Hooks that the admin has added since may rely on the switch.
        let has_new_hooks = (self.value)(&unswitched)?["hooks"] != before["hooks"];
        Ok(Some(if has_new_hooks || switch.value_in(before).is_some() { rest } else { unswitched }))
    }
}
