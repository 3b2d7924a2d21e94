//! Appends to the fleet's ledger. An entry is stored once, however often it is sent.

use std::collections::{BTreeMap, BTreeSet};

use callgate_core::{Error, text};
use serde_json::json;

use super::connection::Connection;
use super::record::Record;
use super::{Data, accounts, senders, words};
use crate::who::Who;

const ROWS_AT_ONCE: usize = 250;

#[derive(Clone)]
struct Keyed<'a> {
    key: String,
    record: &'a Record,
}

/// Stores the records that are new, and gives how many those are.
pub(super) fn append(connection: &mut Connection, who: &Who, records: &[Record]) -> Result<usize, Error> {
    let mut new = Vec::new();
    let mut keyed = with_keys(who, records)?;
    for owner in senders::other_tokens(connection, who)? {
        keyed = not_stored_by(connection, &owner, &keyed)?;
    }
    for chunk in keyed.chunks(ROWS_AT_ONCE) {
        let mut inserted = insert(connection, who, chunk)?;
        for Keyed { key, record } in chunk {
            // Of two with one key, only the first counts.
            if inserted.remove(key) {
                new.push(&record.fields);
            }
        }
    }
    accounts::add(connection, who, &new)?;
    Ok(new.len())
}

fn with_keys<'a>(who: &Who, records: &'a [Record]) -> Result<Vec<Keyed<'a>>, Error> {
    let mut keyed = Vec::new();
    for (at, record) in records.iter().enumerate() {
        let Some(identity) = record.fields.identity() else {
            return Err(Error::Input(format!("entry {at} has no `id`, nor `chain` and `seq`")));
        };
        keyed.push(Keyed { key: key_of(&who.name, &identity), record });
    }
    Ok(keyed)
}

fn key_of(owner: &str, identity: &str) -> String {
    text::sha256(format!("{owner} {identity}"))[..32].into()
}

/// Leaves out what the runner has sent under another token. The content must agree too, so that no token can hide
/// another's entries by taking their ids first.
fn not_stored_by<'a>(connection: &mut Connection, owner: &str, keyed: &[Keyed<'a>]) -> Result<Vec<Keyed<'a>>, Error> {
    let earlier_key = |new: &Keyed| key_of(owner, &new.record.fields.identity().unwrap_or_default());
    let mut left = Vec::new();
    for chunk in keyed.chunks(ROWS_AT_ONCE) {
        let keys: Vec<String> = chunk.iter().map(earlier_key).collect();
        let stored = stored_under(connection, &keys)?;
        for (new, key) in chunk.iter().zip(&keys) {
            if !stored.get(key).is_some_and(|earlier| earlier.tells_the_same_as(new.record)) {
                left.push(new.clone());
            }
        }
    }
    Ok(left)
}

fn stored_under(connection: &mut Connection, keys: &[String]) -> Result<BTreeMap<String, Record>, Error> {
    let places: Vec<String> = (1..=keys.len()).map(|place| format!("${place}")).collect();
    let sql = format!("SELECT key, body FROM entries WHERE key IN ({})", places.join(", "));
    let parameters: Vec<_> = keys.iter().map(|key| json!(key)).collect();
    let mut stored = BTreeMap::new();
    for row in connection.rows(&sql, &parameters)? {
        let json = serde_json::from_str(row["body"].as_str().unwrap_or_default()).unwrap_or_default();
        stored.insert(row["key"].as_str().unwrap_or_default().into(), Record::new(json));
    }
    Ok(stored)
}

/// Gives the keys that were not there before.
fn insert(connection: &mut Connection, who: &Who, chunk: &[Keyed]) -> Result<BTreeSet<String>, Error> {
    let mut parameters = vec![json!(who.name), json!(who.runner)];
    let mut rows = Vec::new();
    for Keyed { key, record } in chunk {
        let used = parameters.len();
        rows.push(format!("($1, $2, ${}, ${}, ${})", used + 1, used + 2, used + 3));
        parameters.push(json!(key));
        parameters.push(words::of_record(record, &who.runner).into());
        parameters.push(record.json.to_string().into());
    }
    let sql = format!(
        "INSERT INTO entries (owner, runner, key, words, body) VALUES {} ON CONFLICT DO NOTHING RETURNING key",
        rows.join(", ")
    );
    let inserted = connection.rows(&sql, &parameters)?;
    Ok(inserted.iter().filter_map(|row| row["key"].as_str()).map(Into::into).collect())
}

impl Data {
    /// Gives how many of the records were new.
    pub(crate) fn append(&self, who: &Who, records: &[Record]) -> Result<usize, Error> {
        self.database.transaction(|connection| append(connection, who, records))
    }
}
