//! Changes the hooks in a settings file, and keeps the rest of its text as it is.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstRootNode};
use serde_json::Value;

use super::entry::{Entry, Kind};
use crate::text;

const BOM: &[u8] = "\u{feff}".as_bytes();

fn parse(bytes: &[u8], comments: bool) -> Result<CstRootNode, String> {
    let text = text::utf8(bytes)?;
    let text = if text.trim().is_empty() { "{}\n" } else { text };
    if !comments {
        serde_json::from_str::<Value>(text).map_err(|error| format!("it is not valid JSON: {error}"))?;
    } else if text.matches(['{', '[']).count() > 10_000 {
        return Err("it has more than 10,000 objects and lists".into());
    }
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_trailing_commas: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &options).map_err(|error| format!("it is not valid JSON: {error}"))?;
    let object = root.object_value().ok_or("it is not a JSON object")?;
    // The agent would read the last of two, and the first would be edited.
    for object in std::iter::once(object.clone()).chain(object.object_value("hooks")) {
        let mut names: Vec<_> = object.properties().iter().filter_map(|property| property.decoded_name()).collect();
        names.sort();
        if let Some([name, _]) = names.array_windows().find(|[a, b]| a == b) {
            return Err(format!("it has the key `{name}` twice"));
        }
    }
    Ok(root)
}

pub(crate) fn value_of(bytes: &[u8], comments: bool) -> Result<Value, String> {
    parse(bytes, comments)?.to_serde_value().ok_or_else(|| "it is not valid JSON".into())
}

fn print(root: &CstRootNode, like: &[u8]) -> Vec<u8> {
    [if like.starts_with(BOM) { BOM } else { b"" }, root.to_string().as_bytes()].concat()
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(switch) => CstInputValue::Bool(*switch),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}

/// A hook's words, if it is callgate's own and nothing more.
fn our_words(hook: &Value) -> Option<Vec<String>> {
    let words = shlex::split(hook["command"].as_str().or(hook["bash"].as_str())?)?;
    let is_plain = !words.iter().any(|word| matches!(word.as_str(), "|" | "||" | "&&" | ";" | "--state"));
    let is_callgate =
        words.first()?.rsplit('/').next()?.starts_with("callgate") || words.iter().any(|word| word == "--entry");
    (is_plain && is_callgate && words.get(1)? == "hook").then_some(words)
}

/// callgate's installed hooks in a file's value, each with its event and its words.
pub(crate) fn hooks_in(settings: &Value) -> Vec<(&str, &Value, Vec<String>)> {
    let events = settings["hooks"].as_object().into_iter().flatten();
    let listed =
        events.flat_map(|(event, list)| list.as_array().into_iter().flatten().map(move |item| (event.as_str(), item)));
    let hooks = listed.flat_map(|(event, item)| {
        item["hooks"].as_array().map_or(std::slice::from_ref(item), Vec::as_slice).iter().map(move |hook| (event, hook))
    });
    hooks
        .filter_map(|(event, hook)| {
            Some((event, hook, our_words(hook).filter(|words| option(words, "--entry") != Some("run"))?))
        })
        .collect()
}

fn option<'a>(words: &'a [String], name: &str) -> Option<&'a str> {
    words.array_windows().find(|[word, _]| word == name).map(|[_, value]| value.as_str())
}

/// Whether an entry of this kind replaces the hook. `state` is this process's state folder.
fn is_replaced(hook: &Value, kind: Kind, state: &Path) -> bool {
    let Some(words) = our_words(hook) else {
        // What the Stigmer runner leaves behind would veto approved calls.
        let script = hook["command"].as_str().and_then(|command| command.strip_suffix("/stigmer-approval.sh"));
        return kind == Kind::Run
            && script.is_some_and(|folder| folder.contains("/.stigmer/sessions/") || folder == ".cursor/hooks");
    };
    // A run with another state folder may be alive, and only that folder could tell.
    let is_foreign = option(&words, "--runs-in").map(Path::new).is_some_and(|other| other != state && other.exists());
    (kind == Kind::Run) == (option(&words, "--entry") == Some("run")) && !is_foreign
}

fn remove_from(list: &CstArray, kind: Kind, state: &Path) -> bool {
    let mut removed = false;
    for item in list.elements() {
        let group = item.as_object().and_then(|item| item.array_value("hooks"));
        let emptied = group.is_some_and(|hooks| {
            let changed = remove_from(&hooks, kind, state);
            removed |= changed;
            changed && hooks.elements().is_empty()
        });
        if emptied || item.to_serde_value().is_some_and(|hook| is_replaced(&hook, kind, state)) {
            item.remove();
            removed = true;
        }
    }
    removed
}

/// The file without callgate's entries of a kind. With `before`, the lists that this empties go too,
/// unless the file had them then.
pub(crate) fn without(bytes: &[u8], kind: Kind, state: &Path, before: Option<&Value>) -> Result<Vec<u8>, String> {
    let root = parse(bytes, true)?;
    let Some((object, hooks)) =
        root.object_value().and_then(|object| object.object_value("hooks").map(|hooks| (object, hooks)))
    else {
        return Ok(bytes.into());
    };
    let mut changed = false;
    for event in hooks.properties() {
        let name = event.decoded_name().unwrap_or_default();
        let Some(list) = hooks.array_value(&name).filter(|list| remove_from(list, kind, state)) else { continue };
        changed = true;
        if list.elements().is_empty() && before.is_some_and(|before| before["hooks"].get(&name).is_none()) {
            event.remove();
        }
    }
    if let Some(emptied) = object.get("hooks").filter(|_| {
        changed && hooks.properties().is_empty() && before.is_some_and(|before| before.get("hooks").is_none())
    }) {
        emptied.remove();
    }
    Ok(if changed { print(&root, bytes) } else { bytes.into() })
}

/// The file with the entry added. With `forces`, what cannot be added to is replaced.
pub(crate) fn with(bytes: &[u8], entry: &Entry, command: &str, forces: bool) -> Result<Vec<u8>, String> {
    let settings = &entry.agent.profile().settings;
    let root =
        parse(bytes, settings.allows_comments).or_else(|why| if forces { parse(b"", false) } else { Err(why) })?;
    let object = root.object_value_or_set();
    if settings.needs_version {
        match object.get("version") {
            Some(version) if version.value().is_some_and(|value| value.as_number_lit().is_some()) => {}
            Some(version) if forces => version.set_value(input(&1.into())),
            Some(_) => return Err("its `version` is not a number".into()),
            None => drop(object.insert(0, "version", input(&1.into()))),
        }
    }
    let hooks = object
        .object_value_or_create("hooks")
        .or_else(|| forces.then(|| object.object_value_or_set("hooks")))
        .ok_or("its `hooks` is not an object")?;
    for (event, addition) in (settings.hooks)(command) {
        let list = hooks.array_value_or_create(event).or_else(|| forces.then(|| hooks.array_value_or_set(event)));
        list.ok_or_else(|| format!("its `hooks.{event}` is not a list"))?.append(input(&addition));
    }
    Ok(print(&root, bytes))
}
