//! The fleet's ledger, and its search.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Connection, Data, Who, sessions};
use crate::{Error, text};

/// The fields that a search can ask for by exact value.
const FIELDS: [&str; 10] = ["kind", "verdict", "rule", "session", "agent", "task", "run", "request", "by", "runner"];
/// The words of an entry that can be searched for.
const WORDS: usize = 200;
const ROWS_AT_ONCE: usize = 250;
/// PostgreSQL reads so many of the latest entries in order, to learn how common the words are.
const LATEST: usize = 1_000;
/// It reads on if the page should fill within so many. Rarer words are looked up in the index.
const FARTHEST: usize = 40_000;

pub(crate) struct Search<'a> {
    pub(crate) query: &'a BTreeMap<String, String>,
    pub(crate) before: i64,
    pub(crate) limit: usize,
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(|word| text::start(word, 40).to_lowercase())
}

/// A field's value as one word, of a shape that no text has by chance.
fn exact(field: &str, value: &str) -> String {
    text::sha256(format!("{field} {value}"))[..16].to_owned() + "é"
}

fn gather(value: &Value, found: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => found.extend(words(text).take(WORDS.saturating_sub(found.len()))),
        Value::Array(items) => items.iter().for_each(|item| gather(item, found)),
        Value::Object(members) => members.values().for_each(|member| gather(member, found)),
        _ => {}
    }
}

fn index(entry: &Value, who: &Who) -> String {
    let (call, mut found) = (&entry["call"], BTreeSet::new());
    let named = ["verdict", "rule", "status", "by", "agent", "model", "name", "note"].map(|key| &entry[key]);
    named
        .into_iter()
        .chain([&call["tool"], &call["server"], &call["args"]])
        .for_each(|value| gather(value, &mut found));
    let value = |field| if field == "runner" { Some(who.runner.as_str()) } else { entry[field].as_str() };
    found.extend(FIELDS.into_iter().filter_map(|field| Some(exact(field, value(field)?))));
    Vec::from_iter(found).join(" ")
}

/// What makes a retry harmless. With its hash, two copies of one machine cannot hide each other's entries.
fn id(entry: &Value) -> Option<String> {
    let chained = || Some(format!("{} {} {}", entry["chain"].as_str()?, entry["seq"].as_u64()?, entry["hash"]));
    entry["id"].as_str().filter(|id| !id.is_empty()).map(Into::into).or_else(chained)
}

/// Stores the entries that are new, and gives how many those are.
pub(super) fn append(connection: &mut Connection, who: &Who, entries: &[Value]) -> Result<usize, Error> {
    let missing = |at| Error::Input(format!("entry {at} has no `id`, nor `chain` and `seq`"));
    let key = |(at, entry): (usize, &Value)| {
        Ok(text::sha256(format!("{} {}", who.name, id(entry).ok_or_else(|| missing(at))?))[..32].to_owned())
    };
    let keyed: Vec<(String, &Value)> =
        entries.iter().enumerate().map(key).collect::<Result<Vec<_>, Error>>()?.into_iter().zip(entries).collect();
    let mut new = Vec::new();
    for chunk in keyed.chunks(ROWS_AT_ONCE) {
        let places: Vec<String> =
            (0..chunk.len()).map(|at| format!("($1, $2, ${}, ${}, ${})", 3 * at + 3, 3 * at + 4, 3 * at + 5)).collect();
        let sql = format!(
            "INSERT INTO entries (owner, runner, key, words, body) VALUES {} ON CONFLICT DO NOTHING RETURNING key",
            places.join(", ")
        );
        let cells =
            chunk.iter().flat_map(|(key, entry)| [json!(key), json!(index(entry, who)), json!(entry.to_string())]);
        let stored = connection
            .rows(&sql, &[json!(who.name), json!(who.runner)].into_iter().chain(cells).collect::<Vec<_>>())?;
        let mut stored: BTreeSet<&str> = stored.iter().filter_map(|row| row["key"].as_str()).collect();
        new.extend(chunk.iter().filter(|(key, _)| stored.remove(key.as_str())).map(|(_, entry)| *entry));
    }
    sessions::account(connection, who, &new).map(|()| new.len())
}

impl Data {
    pub(crate) fn append(&self, who: &Who, entries: &[Value]) -> Result<usize, Error> {
        self.database.transaction(|connection| append(connection, who, entries))
    }

    /// The entries that have every word of `q` and every field that is given, the latest first.
    pub(crate) fn search(&self, Search { query, before, limit }: &Search) -> Result<Vec<Value>, Error> {
        let fields = FIELDS
            .into_iter()
            .filter_map(|field| Some(exact(field, query.get(field).filter(|value| !value.is_empty())?)));
        let wanted: Vec<String> = words(query.get("q").map_or("", String::as_str)).take(16).chain(fields).collect();
        let mut rows = self.database.with(|connection| {
            const COLUMNS: &str = "SELECT id, owner, runner, body FROM entries";
            if wanted.is_empty() {
                return connection.rows(&format!("{COLUMNS} WHERE id < $1 ORDER BY id DESC LIMIT $2"), &[json!(before), json!(limit)]);
            }
            if !connection.is_postgres() {
                let matching = "SELECT rowid FROM entry_words WHERE entry_words MATCH $3 AND rowid < $1 ORDER BY rowid DESC LIMIT $2";
                let words = format!("\"{}\"", wanted.join("\" \""));
                return connection.rows(&format!("{COLUMNS} WHERE id IN ({matching}) ORDER BY id DESC"), &[json!(before), json!(limit), json!(words)]);
            }
            // The planner cannot tell a rare word from a common one, and each needs its own plan.
            const HAS_WORDS: &str = "string_to_array(words, ' ') @> string_to_array($3, ' ')";
            let parameters = [json!(before), json!(limit), json!(wanted.join(" "))];
            let mut reach = LATEST;
            while reach <= FARTHEST {
                let latest = format!("SELECT * FROM entries WHERE id < $1 ORDER BY id DESC LIMIT {reach}");
                let found = connection.rows(&format!("SELECT id, owner, runner, body FROM ({latest}) AS e WHERE {HAS_WORDS} ORDER BY id DESC LIMIT $2"), &parameters)?;
                if found.len() == *limit {
                    return Ok(found);
                }
                reach = (2 * reach * limit).checked_div(found.len()).unwrap_or(usize::MAX);
            }
            let matching = format!("SELECT id FROM entries WHERE {HAS_WORDS} AND id + 0 < $1 ORDER BY id + 0 DESC LIMIT $2");
            connection.rows(&format!("{COLUMNS} WHERE id = ANY(ARRAY({matching})) ORDER BY id DESC"), &parameters)
        })?;
        for row in &mut rows {
            row["entry"] = row
                .as_object_mut()
                .and_then(|row| serde_json::from_str(row.shift_remove("body")?.as_str()?).ok())
                .unwrap_or_default();
        }
        Ok(rows)
    }
}
