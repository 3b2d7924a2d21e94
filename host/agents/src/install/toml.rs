//! Edits the hooks in a TOML file, however its tables and lists are written.

use callgate_core::text;
use serde_json::{Value, json};
use toml_edit::{ArrayOfTables, Decor, DocumentMut, InlineTable, Item, Table, TableLike};

use super::removal::Removal;
use crate::form::toml_value;
use crate::profile::{Listener, Switch};

/// A file that is being edited.
struct Document<'a> {
    original: &'a [u8],
    toml: DocumentMut,
    /// Those that stood above what has been removed.
    comments: String,
}

impl<'a> Document<'a> {
    fn parse(original: &'a [u8]) -> Result<Self, String> {
        // This names the line of a fault.
        toml_value(original)?;
        let toml = text::utf8(original)?.parse().map_err(|error: toml_edit::TomlError| error.message().to_owned())?;
        Ok(Self { original, toml, comments: String::new() })
    }

    /// With the original's byte order mark and line ends, which the library drops.
    fn print(self) -> Vec<u8> {
        let mut printed = self.toml.to_string();
        if !self.comments.is_empty() && !printed.is_empty() && !printed.ends_with('\n') {
            printed.push('\n');
        }
        printed += &self.comments;
        if self.original.array_windows().any(|pair| pair == b"\r\n") {
            printed = printed.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        let mark = self.original.strip_suffix(text::without_bom(self.original)).unwrap_or_default();
        [mark, printed.as_bytes()].concat()
    }

    /// A table at the top, which is made if it is missing. With no name, it is the top itself.
    fn table(&mut self, name: Option<&str>) -> Result<&mut dyn TableLike, String> {
        let Some(name) = name else { return Ok(self.toml.as_table_mut()) };
        let mut new = Table::new();
        new.set_implicit(true);
        let item = self.toml.entry(name).or_insert(Item::Table(new));
        item.as_table_like_mut().ok_or_else(|| format!("its `{name}` is not a table"))
    }

    fn remove_if_emptied(&mut self, name: &str, before: &Value) {
        let is_empty = self.toml.get(name).and_then(Item::as_table_like).is_some_and(TableLike::is_empty);
        if is_empty
            && before.get(name).is_none()
            && let Some(Item::Table(table)) = self.toml.remove(name)
        {
            keep_comments(table.decor(), &mut self.comments);
        }
    }
}

fn keep_comments(decor: &Decor, comments: &mut String) {
    let around = [decor.prefix(), decor.suffix()].into_iter().filter_map(|part| part?.as_str());
    for comment in around.flat_map(str::lines).map(str::trim).filter(|line| !line.is_empty()) {
        comments.push_str(comment);
        comments.push('\n');
    }
}

/// A listener has only objects, lists, texts and whole numbers.
fn inline(value: &Value) -> toml_edit::Value {
    match value {
        Value::Object(_) => inline_table(value).into(),
        Value::Array(items) => items.iter().map(inline).collect(),
        Value::Number(number) => number.as_i64().unwrap_or_default().into(),
        other => other.as_str().unwrap_or_default().into(),
    }
}

fn inline_table(object: &Value) -> InlineTable {
    object.as_object().into_iter().flatten().map(|(key, member)| (key, inline(member))).collect()
}

/// Adds an item to a list, which is made if it is missing. `is_inline` says whether the table that holds it is.
fn push(holder: &mut dyn TableLike, key: &str, is_inline: bool, item: &Value) -> Option<()> {
    if !holder.contains_key(key) {
        let list = if is_inline { toml_edit::value(toml_edit::Array::new()) } else { ArrayOfTables::new().into() };
        holder.insert(key, list);
    }
    let item = inline_table(item);
    match holder.get_mut(key)? {
        Item::ArrayOfTables(tables) => tables.push(item.into_table()),
        Item::Value(toml_edit::Value::Array(items)) => items.push(item),
        _ => return None,
    }
    Some(())
}

pub(super) fn with_hooks_by_event(bytes: &[u8], listeners: &[Listener]) -> Result<Vec<u8>, String> {
    let mut document = Document::parse(bytes)?;
    let is_inline = document.toml.get("hooks").is_some_and(Item::is_inline_table);
    let hooks = document.table(Some("hooks"))?;
    for Listener { event, item } in listeners {
        push(hooks, event, is_inline, item).ok_or_else(|| format!("its `hooks.{event}` is not a list"))?;
    }
    Ok(document.print())
}

pub(super) fn with_hooks_in_list(bytes: &[u8], listeners: &[Listener]) -> Result<Vec<u8>, String> {
    let mut document = Document::parse(bytes)?;
    for listener in listeners {
        push(document.toml.as_table_mut(), "hooks", false, &listener.item).ok_or("its `hooks` is not a list")?;
    }
    Ok(document.print())
}

/// `hooks` can be one list, or a table of them.
pub(super) fn without_hooks(bytes: &[u8], removal: &Removal) -> Result<Vec<u8>, String> {
    let mut document = Document::parse(bytes)?;
    let Some(hooks) = document.toml.get_mut("hooks") else { return Ok(bytes.into()) };
    let Some(lists) = hooks.as_table_like_mut() else {
        let is_changed = clear(hooks, removal, &mut document.comments) != Cleared::Nothing;
        return Ok(if is_changed { document.print() } else { bytes.into() });
    };
    let mut cleared = Vec::new();
    for (event, list) in lists.iter_mut() {
        cleared.push((event.get().to_owned(), clear(list, removal, &mut document.comments)));
    }
    if cleared.iter().all(|(_, outcome)| *outcome == Cleared::Nothing) {
        return Ok(bytes.into());
    }
    let before = removal.before.unwrap_or(&Value::Null);
    for (event, outcome) in cleared {
        if outcome == Cleared::All && before["hooks"].get(&event).is_none() {
            lists.remove(&event);
        }
    }
    document.remove_if_emptied("hooks", before);
    Ok(document.print())
}

/// How much of a list has been taken out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cleared {
    Nothing,
    Part,
    All,
}

/// Takes hooks out of a list of hooks, or of groups of them.
fn clear(list: &mut Item, removal: &Removal, comments: &mut String) -> Cleared {
    let mut has_removed = false;
    let mut goes = |item: &mut dyn TableLike, comments: &mut String| {
        let within = item.get_mut("hooks").map_or(Cleared::Nothing, |group| clear(group, removal, comments));
        let command = item.get("command").and_then(Item::as_str);
        let goes = within == Cleared::All || removal.takes(&json!({"command": command}));
        has_removed |= goes || within == Cleared::Part;
        goes
    };
    let is_empty = match list {
        Item::ArrayOfTables(tables) => {
            for index in (0..tables.len()).rev() {
                if tables.get_mut(index).is_some_and(|table| goes(table, comments)) {
                    keep_comments(tables.remove(index).decor(), comments);
                }
            }
            tables.is_empty()
        }
        Item::Value(toml_edit::Value::Array(items)) => {
            for index in (0..items.len()).rev() {
                let table = items.get_mut(index).and_then(toml_edit::Value::as_inline_table_mut);
                if table.is_some_and(|table| goes(table, comments)) {
                    keep_comments(items.remove(index).decor(), comments);
                }
            }
            items.is_empty()
        }
        _ => false,
    };
    match (has_removed, is_empty) {
        (false, _) => Cleared::Nothing,
        (true, false) => Cleared::Part,
        (true, true) => Cleared::All,
    }
}

pub(super) fn with_switch(bytes: &[u8], switch: Switch) -> Result<Vec<u8>, String> {
    let mut document = Document::parse(bytes)?;
    document.table(switch.table)?.insert(switch.key, toml_edit::value(switch.on));
    Ok(document.print())
}

pub(super) fn without_switch(bytes: &[u8], switch: Switch, before: &Value) -> Result<Vec<u8>, String> {
    let mut document = Document::parse(bytes)?;
    let Ok(members) = document.table(switch.table) else { return Ok(bytes.into()) };
    let above = members.key(switch.key).map(|name| name.leaf_decor().clone());
    let after = members.remove(switch.key).and_then(|value| Some(value.as_value()?.decor().clone()));
    for decor in above.iter().chain(&after) {
        keep_comments(decor, &mut document.comments);
    }
    if let Some(table) = switch.table {
        document.remove_if_emptied(table, before);
    }
    Ok(document.print())
}
