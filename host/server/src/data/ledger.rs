//! Appends to the fleet's ledger. An entry is stored once, however often it is sent.

use std::collections::{BTreeMap, BTreeSet};

use callgate_core::{Error, text};
use serde_json::Value;

use super::connection::Connection;
use super::parameter::{Parameter, parameters, places};
use super::record::Record;
use super::row::{Json, from_row};
use super::{Data, accounts, answers, now, senders, spend, words};
use crate::who::Who;

const ROWS_AT_ONCE: usize = 250;

#[derive(Clone)]
struct Keyed<'a> {
    key: String,
    record: &'a Record,
}

struct Known {
    key: String,
    body: Json<Value>,
}
from_row!(Known { key, body });

/// Stores the records that are new, and gives those.
pub(super) fn append<'a>(
    connection: &mut Connection,
    who: &Who,
    records: &'a [Record],
) -> Result<Vec<&'a Record>, Error> {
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
                new.push(*record);
            }
        }
    }
    accounts::add(connection, who, &Vec::from_iter(new.iter().map(|record| &record.fields)))?;
    if who.vouches_for_answers() {
        for record in &new {
            answers::note(connection, record)?;
        }
    }
    Ok(new)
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
    let sql = format!("SELECT key, body FROM entries WHERE key IN ({})", places(1, keys.len()));
    let parameters: Vec<Parameter> = keys.iter().map(Parameter::from).collect();
    let rows: Vec<Known> = connection.rows(&sql, &parameters)?;
    Ok(rows.into_iter().map(|row| (row.key, Record::new(row.body.0))).collect())
}

/// Gives the keys that were not there before.
fn insert(connection: &mut Connection, who: &Who, chunk: &[Keyed]) -> Result<BTreeSet<String>, Error> {
    let mut parameters = Vec::from(parameters![&who.name, &who.runner, now()]);
    let mut rows = Vec::new();
    for Keyed { key, record } in chunk {
        rows.push(format!("($1, $2, $3, {})", places(parameters.len() + 1, 6)));
        let words = words::of_record(record, &who.runner);
        parameters.extend(parameters![key, record.fields.millisecond(), words, Parameter::json(&record.json)]);
        parameters
            .extend(parameters![spend::bounded(&record.fields.person), spend::bounded(&record.fields.repository)]);
    }
    let sql = format!(
        "INSERT INTO entries (owner, runner, received, key, time, words, body, person, repository) VALUES {}
        ON CONFLICT DO NOTHING RETURNING key",
        rows.join(", ")
    );
    Ok(connection.rows::<String>(&sql, &parameters)?.into_iter().collect())
}

impl Data {
    /// Gives the records that were new.
    pub(crate) fn append<'a>(&self, who: &Who, records: &'a [Record]) -> Result<Vec<&'a Record>, Error> {
        self.database.transaction(|connection| append(connection, who, records))
    }
}
