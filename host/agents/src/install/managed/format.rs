//! The edits of a managed file, whatever its syntax. Each keeps the rest of the text, or says why it cannot be made.

use serde_json::Value;

use super::{json, toml};
use crate::install::Entry;
use crate::loading::is_toml;
use crate::profile::Switch;

type Edited = Result<Vec<u8>, String>;

pub(super) struct Format {
    pub(super) value: fn(&[u8]) -> Result<Value, String>,
    /// Adds the entry, which runs this command.
    pub(super) with_hook: fn(&[u8], &Entry, &str) -> Edited,
    /// The lists that this empties go too, unless the given earlier value of the file has them.
    pub(super) without_hook: fn(&[u8], &Value) -> Edited,
    /// Sets a switch that is not set.
    pub(super) with_switch: fn(&[u8], Switch) -> Edited,
    /// A table that this empties goes too, likewise.
    pub(super) without_switch: fn(&[u8], Switch, &Value) -> Edited,
}

impl Format {
    pub(super) fn of(entry: &Entry) -> &'static Self {
        if is_toml(&entry.file) { &toml::FORMAT } else { &json::FORMAT }
    }

    /// Adds the entry, and the switch that keeps hooks on. An admin's own value is never replaced.
    pub(super) fn install(&self, bytes: &[u8], entry: &Entry, command: &str) -> Edited {
        let value = (self.value)(bytes)?;
        let mut bytes = bytes.to_vec();
        if let Some(switch @ Switch { table, key }) = entry.agent.profile().managed.switch {
            match value[table].get(key) {
                None => bytes = (self.with_switch)(&bytes, switch)?,
                Some(Value::Bool(true)) => {}
                Some(_) => return Err(format!("it switches all hooks off with `{table}.{key}`. Remove that")),
            }
        }
        (self.with_hook)(&bytes, entry, command)
    }

    /// Takes the entry out. `before` is the file's value before it was added, where that is known. Absent if nothing
    /// is left but what `install` puts in a new file.
    pub(super) fn uninstall(
        &self,
        bytes: &[u8],
        entry: &Entry,
        before: Option<&Value>,
    ) -> Result<Option<Vec<u8>>, String> {
        let rest = (self.without_hook)(bytes, before.unwrap_or(&Value::Null))?;
        if rest == bytes {
            return Ok(Some(rest));
        }
        let new_file = self.install(b"", entry, "callgate hook --entry admin")?;
        if before.is_none_or(Value::is_null) && rest == (self.without_hook)(&new_file, &Value::Null)? {
            return Ok(None);
        }
        let Some((switch, before)) = entry.agent.profile().managed.switch.zip(before) else { return Ok(Some(rest)) };
        // Hooks that the admin has added since may rely on the switch.
        let has_new_hooks = (self.value)(&rest)?["hooks"] != before["hooks"];
        if has_new_hooks || before[switch.table].get(switch.key).is_some() {
            return Ok(Some(rest));
        }
        (self.without_switch)(&rest, switch, before).map(Some)
    }
}
