//! Edits the hooks in a JSON file.

use jsonc_parser::cst::{CstArray, CstObject};
use serde_json::Value;

use super::removal::Removal;
use crate::form::Form;
use crate::jsonc::{self, Syntax};
use crate::profile::{Listener, Switch};

/// What to do with a part of a file that cannot be added to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Obstacles {
    Refuse,
    Replace,
}

pub(super) fn with_hooks(
    bytes: &[u8],
    form: Form,
    listeners: &[Listener],
    obstacles: Obstacles,
) -> Result<Vec<u8>, String> {
    let replaces = obstacles == Obstacles::Replace;
    let syntax = if let Form::Json { syntax, .. } = form { syntax } else { Syntax::JsonWithComments };
    let root = jsonc::parse(bytes, syntax)?;
    let object = root.object_value_or_set();
    if let Form::Json { needs_version: true, .. } = form {
        ensure_version(&object, obstacles)?;
    }
    let is_bare = matches!(form, Form::BareJson);
    let lists = if is_bare { Some(object.clone()) } else { object.object_value_or_create("hooks") };
    let lists = match lists {
        Some(lists) => lists,
        None if replaces => object.object_value_or_set("hooks"),
        None => return Err("its `hooks` is not an object".into()),
    };
    for Listener { event, item } in listeners {
        let list = match lists.array_value_or_create(event) {
            Some(list) => list,
            None if replaces => lists.array_value_or_set(event),
            None if is_bare => return Err(format!("its `{event}` is not a list")),
            None => return Err(format!("its `hooks.{event}` is not a list")),
        };
        list.append(jsonc::input(item));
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

/// It looks for the lists under `hooks`, and at the top of the file.
pub(super) fn without_hooks(bytes: &[u8], removal: &Removal) -> Result<Vec<u8>, String> {
    let root = jsonc::parse(bytes, Syntax::JsonWithComments)?;
    let object = root.object_value_or_set();
    let mut is_changed = clear_lists(&object, removal, removal.before);
    if let Some(hooks) = object.object_value("hooks")
        && clear_lists(&hooks, removal, removal.before.map(|before| &before["hooks"]))
    {
        is_changed = true;
        let had_no_hooks = removal.before.is_some_and(|before| before.get("hooks").is_none());
        if let Some(emptied) = object.get("hooks").filter(|_| had_no_hooks && hooks.properties().is_empty()) {
            emptied.remove();
        }
    }
    Ok(if is_changed { jsonc::print(&root, bytes) } else { bytes.into() })
}

/// Says whether it has removed anything. `before` is what this object was before the hooks were added.
fn clear_lists(lists: &CstObject, removal: &Removal, before: Option<&Value>) -> bool {
    let mut has_removed = false;
    for event in lists.properties() {
        let name = event.decoded_name().unwrap_or_default();
        let Some(list) = lists.array_value(&name).filter(|list| clear(list, removal)) else { continue };
        has_removed = true;
        if list.elements().is_empty() && before.is_some_and(|before| before.get(&name).is_none()) {
            event.remove();
        }
    }
    has_removed
}

/// The same for a list of hooks, or of groups of them.
fn clear(list: &CstArray, removal: &Removal) -> bool {
    let mut has_removed = false;
    for item in list.elements() {
        let mut is_emptied = false;
        if let Some(group) = item.as_object().and_then(|item| item.array_value("hooks"))
            && clear(&group, removal)
        {
            has_removed = true;
            is_emptied = group.elements().is_empty();
        }
        if is_emptied || item.to_serde_value().is_some_and(|hook| removal.takes(&hook)) {
            item.remove();
            has_removed = true;
        }
    }
    has_removed
}

pub(super) fn with_switch(bytes: &[u8], switch: Switch) -> Result<Vec<u8>, String> {
    let root = jsonc::parse(bytes, Syntax::JsonWithComments)?;
    let mut members = root.object_value_or_set();
    if let Some(table) = switch.table {
        members = members.object_value_or_create(table).ok_or_else(|| format!("its `{table}` is not an object"))?;
    }
    members.append(switch.key, jsonc::input(&switch.on.into()));
    Ok(jsonc::print(&root, bytes))
}

pub(super) fn without_switch(bytes: &[u8], switch: Switch, before: &Value) -> Result<Vec<u8>, String> {
    let root = jsonc::parse(bytes, Syntax::JsonWithComments)?;
    let object = root.object_value_or_set();
    let members = switch.table.map_or(Some(object.clone()), |table| object.object_value(table));
    let Some(members) = members else { return Ok(bytes.into()) };
    if let Some(member) = members.get(switch.key) {
        member.remove();
    }
    let new_table = switch.table.filter(|table| before.get(table).is_none());
    if let Some(emptied) = new_table.and_then(|table| object.get(table)).filter(|_| members.properties().is_empty()) {
        emptied.remove();
    }
    Ok(jsonc::print(&root, bytes))
}
