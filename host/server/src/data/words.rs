//! The words by which an entry is found. The same functions make a search's, so that the two always agree.

use std::collections::BTreeSet;

use callgate_core::text;
use callgate_fleet::wire::Fields;
use serde_json::Value;

use super::record::Record;

/// It is not in the entry, but a search asks for the machine that sent it as for a field.
const RUNNER_FIELD: &str = "runner";
/// Where in an entry the text is that can be searched, with the most telling first.
const TEXT_POINTERS: [&str; 15] = [
    "/verdict",
    "/rule",
    "/status",
    "/by",
    "/agent",
    "/model",
    "/name",
    "/note",
    "/person",
    "/repository",
    "/tool",
    "/subject",
    "/call/tool",
    "/call/server",
    "/call/args",
];
const ENTRY_WORDS: usize = 200;
const QUERY_WORDS: usize = 16;
const WORD_BYTES: usize = 40;

fn split(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| text::start(word, WORD_BYTES).to_lowercase())
}

/// A field's value as one word, of a shape that no text has by chance.
fn exact(field: &str, value: &str) -> String {
    let digest = text::sha256(format!("{field} {value}"));
    format!("{}é", &digest[..16])
}

fn gather(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => {
            let room = ENTRY_WORDS.saturating_sub(found.len());
            found.extend(split(text).take(room));
        }
        Value::Array(items) => items.iter().for_each(|item| gather(item, found)),
        Value::Object(members) => members.values().for_each(|member| gather(member, found)),
        _ => {}
    }
}

/// With a space between each two.
pub(super) fn of_record(record: &Record, runner: &str) -> String {
    let mut found = BTreeSet::new();
    for pointer in TEXT_POINTERS {
        if let Some(value) = record.json.pointer(pointer) {
            gather(value, &mut found);
        }
    }
    for (field, _) in Fields::default().each().into_iter().filter(|(field, _)| *field != RUNNER_FIELD) {
        if let Some(value) = record.json[field].as_str() {
            found.insert(exact(field, value));
        }
    }
    if record.fields.is_refusal() {
        found.insert(exact("verdict", "deny"));
    }
    found.insert(exact(RUNNER_FIELD, runner));
    Vec::from_iter(found).join(" ")
}

/// The words of `q`, and one for each field that is given.
pub(super) fn of_query(fields: &Fields) -> Vec<String> {
    let mut wanted = Vec::from_iter(split(&fields.q).take(QUERY_WORDS));
    for (field, value) in fields.each() {
        if !value.is_empty() {
            wanted.push(exact(field, value));
        }
    }
    wanted
}
