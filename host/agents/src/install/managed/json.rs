//! Edits a managed file that is JSON.

use std::path::Path;

use serde_json::Value;

use super::format::Format;
use crate::install::Kind;
use crate::install::settings::{self, Obstacles, Removal};
use crate::jsonc::{self, Syntax};
use crate::profile::Switch;

pub(super) const FORMAT: Format = Format {
    value: |bytes| jsonc::value_of(bytes, Syntax::JsonWithComments),
    with_hook: |bytes, entry, command| settings::with_hook(bytes, entry, command, Obstacles::Refuse),
    without_hook: |bytes, before| Removal { kind: Kind::Admin, state: Path::new(""), before: Some(before) }.from(bytes),
    with_switch,
    without_switch,
};

fn with_switch(bytes: &[u8], Switch { table, key }: Switch) -> Result<Vec<u8>, String> {
    let root = jsonc::parse(bytes, Syntax::JsonWithComments)?;
    let object = root.object_value_or_set().object_value_or_create(table);
    object.ok_or_else(|| format!("its `{table}` is not an object"))?.append(key, jsonc::input(&true.into()));
    Ok(jsonc::print(&root, bytes))
}

fn without_switch(bytes: &[u8], Switch { table, key }: Switch, before: &Value) -> Result<Vec<u8>, String> {
    let root = jsonc::parse(bytes, Syntax::JsonWithComments)?;
    let object = root.object_value_or_set();
    let Some(members) = object.object_value(table) else { return Ok(bytes.into()) };
    if let Some(switch) = members.get(key) {
        switch.remove();
    }
    if let Some(emptied) = object.get(table).filter(|_| members.properties().is_empty() && before.get(table).is_none())
    {
        emptied.remove();
    }
    Ok(jsonc::print(&root, bytes))
}
