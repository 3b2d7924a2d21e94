//! Searches the fleet's ledger. In each statement `$1` is `before`, `$2` is `limit` and `$3` is the words.

use std::collections::BTreeMap;

use callgate_core::Error;
use serde_json::{Value, json};

use super::connection::Connection;
use super::{Data, words};

const COLUMNS: &str = "id, owner, runner, body";
const HAS_WORDS: &str = "string_to_array(words, ' ') @> string_to_array($3, ' ')";
/// PostgreSQL reads so many of the latest entries in order, to learn how common the words are.
const LATEST: usize = 1_000;
/// It reads on if the page should fill within so many. Rarer words are looked up in the index.
const FARTHEST: usize = 40_000;

pub(crate) struct Search<'a> {
    pub(crate) query: &'a BTreeMap<String, String>,
    /// Only entries with a lower id are wanted.
    pub(crate) before: i64,
    pub(crate) limit: usize,
}

impl Search<'_> {
    fn latest(&self, connection: &mut Connection) -> Result<Vec<Value>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM entries WHERE id < $1 ORDER BY id DESC LIMIT $2");
        connection.rows(&sql, &[json!(self.before), json!(self.limit)])
    }

    fn in_sqlite(&self, connection: &mut Connection, words: &[String]) -> Result<Vec<Value>, Error> {
        let matching =
            "SELECT rowid FROM entry_words WHERE entry_words MATCH $3 AND rowid < $1 ORDER BY rowid DESC LIMIT $2";
        let sql = format!("SELECT {COLUMNS} FROM entries WHERE id IN ({matching}) ORDER BY id DESC");
        let quoted: Vec<String> = words.iter().map(|word| format!("\"{word}\"")).collect();
        connection.rows(&sql, &[json!(self.before), json!(self.limit), json!(quoted.join(" "))])
    }

    /// The planner cannot tell a rare word from a common one, and each needs its own plan.
    fn in_postgres(&self, connection: &mut Connection, words: &[String]) -> Result<Vec<Value>, Error> {
        let parameters = [json!(self.before), json!(self.limit), json!(words.join(" "))];
        let mut reach = LATEST;
        while reach <= FARTHEST {
            let latest = format!("SELECT * FROM entries WHERE id < $1 ORDER BY id DESC LIMIT {reach}");
            let sql = format!("SELECT {COLUMNS} FROM ({latest}) AS e WHERE {HAS_WORDS} ORDER BY id DESC LIMIT $2");
            let found = connection.rows(&sql, &parameters)?;
            if found.len() == self.limit {
                return Ok(found);
            }
            if found.is_empty() {
                break;
            }
            // Twice what should fill the page, at the rate so far.
            reach = 2 * reach * self.limit / found.len();
        }
        // The `+ 0` keeps the planner from walking the primary key.
        let matching =
            format!("SELECT id FROM entries WHERE {HAS_WORDS} AND id + 0 < $1 ORDER BY id + 0 DESC LIMIT $2");
        let sql = format!("SELECT {COLUMNS} FROM entries WHERE id = ANY(ARRAY({matching})) ORDER BY id DESC");
        connection.rows(&sql, &parameters)
    }
}

fn with_entry(row: &Value) -> Value {
    let entry: Value = serde_json::from_str(row["body"].as_str().unwrap_or_default()).unwrap_or_default();
    let mut found = json!({"id": row["id"], "owner": row["owner"], "runner": row["runner"]});
    found["entry"] = entry;
    found
}

impl Data {
    /// The entries that have every word of `q` and every field that is given, the latest first.
    pub(crate) fn search(&self, search: &Search) -> Result<Vec<Value>, Error> {
        let words = words::of_query(search.query);
        let rows = self.database.with(|connection| {
            if words.is_empty() {
                search.latest(connection)
            } else if connection.is_postgres() {
                search.in_postgres(connection, &words)
            } else {
                search.in_sqlite(connection, &words)
            }
        })?;
        Ok(rows.iter().map(with_entry).collect())
    }
}
