//! Appends to the fleet's ledger. An entry is stored once, however often it is sent.

use std::collections::BTreeSet;

use callgate_core::{Error, text};
use serde_json::json;

use super::connection::Connection;
use super::record::Record;
use super::{Data, accounts, words};
use crate::who::Who;

const ROWS_AT_ONCE: usize = 250;

struct Keyed<'a> {
    key: String,
    record: &'a Record,
}

/// Stores the records that are new, and gives how many those are.
pub(super) fn append(connection: &mut Connection, who: &Who, records: &[Record]) -> Result<usize, Error> {
    let mut new = Vec::new();
    for chunk in with_keys(who, records)?.chunks(ROWS_AT_ONCE) {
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
        let digest = text::sha256(format!("{} {identity}", who.name));
        keyed.push(Keyed { key: digest[..32].into(), record });
    }
    Ok(keyed)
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
