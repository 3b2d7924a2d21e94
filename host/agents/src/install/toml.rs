//! Edits a managed file that is TOML, however its tables and lists are written.

use callgate_core::text;
use serde_json::{Value, json};
use toml_edit::{ArrayOfTables, Decor, DocumentMut, InlineTable, Item, Table, TableLike};

use super::format::Format;
use crate::found::{is_managed, our_words};
use crate::install::Entry;
use crate::loading::toml_value;
use crate::profile::Switch;

pub(super) const FORMAT: Format = Format { value: toml_value, with_hook, without_hook, with_switch, without_switch };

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

    /// A table at the top, which is made if it is missing.
    fn table(&mut self, name: &str) -> Result<&mut dyn TableLike, String> {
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

fn with_hook(bytes: &[u8], entry: &Entry, command: &str) -> Result<Vec<u8>, String> {
    let mut document = Document::parse(bytes)?;
    let is_inline = document.toml.get("hooks").is_some_and(Item::is_inline_table);
    let hooks = document.table("hooks")?;
    for listener in entry.listeners(command) {
        if !hooks.contains_key(listener.event) {
            let list = if is_inline { toml_edit::value(toml_edit::Array::new()) } else { ArrayOfTables::new().into() };
            hooks.insert(listener.event, list);
        }
        let item = inline_table(&listener.item);
        match hooks.get_mut(listener.event) {
            Some(Item::ArrayOfTables(tables)) => tables.push(item.into_table()),
            Some(Item::Value(toml_edit::Value::Array(items))) => items.push(item),
            _ => return Err(format!("its `hooks.{}` is not a list", listener.event)),
        }
    }
    Ok(document.print())
}

fn without_hook(bytes: &[u8], before: &Value) -> Result<Vec<u8>, String> {
    let mut document = Document::parse(bytes)?;
    let Some(hooks) = document.toml.get_mut("hooks").and_then(Item::as_table_like_mut) else { return Ok(bytes.into()) };
    let mut cleared = Vec::new();
    for (event, list) in hooks.iter_mut() {
        cleared.push((event.get().to_owned(), clear(list, &mut document.comments)));
    }
    if cleared.iter().all(|(_, outcome)| *outcome == Cleared::Nothing) {
        return Ok(bytes.into());
    }
    for (event, outcome) in cleared {
        if outcome == Cleared::All && before["hooks"].get(&event).is_none() {
            hooks.remove(&event);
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

/// Takes the managed hook out of a list of hooks, or of groups of them.
fn clear(list: &mut Item, comments: &mut String) -> Cleared {
    let mut has_removed = false;
    let mut goes = |item: &mut dyn TableLike, comments: &mut String| {
        let within = item.get_mut("hooks").map_or(Cleared::Nothing, |group| clear(group, comments));
        let goes = within == Cleared::All || is_managed_hook(item);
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

fn is_managed_hook(hook: &dyn TableLike) -> bool {
    let command = hook.get("command").and_then(Item::as_str);
    our_words(&json!({"command": command})).is_some_and(|words| is_managed(&words))
}

fn with_switch(bytes: &[u8], Switch { table, key }: Switch) -> Result<Vec<u8>, String> {
    let mut document = Document::parse(bytes)?;
    document.table(table)?.insert(key, toml_edit::value(true));
    Ok(document.print())
}

fn without_switch(bytes: &[u8], Switch { table, key }: Switch, before: &Value) -> Result<Vec<u8>, String> {
    let mut document = Document::parse(bytes)?;
    let Some(members) = document.toml.get_mut(table).and_then(Item::as_table_like_mut) else { return Ok(bytes.into()) };
    if let Some(name) = members.key(key) {
        keep_comments(name.leaf_decor(), &mut document.comments);
    }
    if let Some(Item::Value(switch)) = members.remove(key) {
        keep_comments(switch.decor(), &mut document.comments);
    }
    document.remove_if_emptied(table, before);
    Ok(document.print())
}
