//! Searches the fleet's ledger.

use callgate_core::Error;
use callgate_fleet::wire::{Fields, Stored};
use jiff::Timestamp;
use serde_json::Value;

use super::connection::Connection;
use super::parameter::parameters;
use super::row::{Json, from_row};
use super::{Data, answers, spend, words};

const COLUMNS: &str = "id, owner, runner, body";
// The statements share their parameters: two ids, two times, the limit, the words and a name.
const BETWEEN_IDS: &str = "id > $1 AND id < $2";
/// The `+ 0` keeps a planner from taking the index on the time, which gives no order of ids.
const IN_PERIOD: &str = "time + 0 >= $3 AND time + 0 < $4";
const HAS_WORDS: &str = "string_to_array(words, ' ') @> string_to_array($6, ' ')";
/// PostgreSQL reads so many of the nearest entries in order, to learn how common the words are.
const NEAREST: u64 = 1_000;
/// It reads on if the page should fill within so many. Rarer words are looked up in the index.
const FARTHEST: u64 = 40_000;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Order {
    #[default]
    LatestFirst,
    /// A page ends where an entry might still appear before the next, so that reading on from it misses none.
    OldestFirst,
}

#[derive(Clone, Default)]
pub(crate) struct Search {
    pub(crate) fields: Fields,
    /// Only entries with a higher id are wanted.
    pub(crate) after: u64,
    /// And with a lower one.
    pub(crate) before: Option<u64>,
    pub(crate) since: Option<Timestamp>,
    /// This time itself is left out.
    pub(crate) until: Option<Timestamp>,
    pub(crate) order: Order,
    pub(crate) limit: u64,
}

struct Found {
    id: u64,
    owner: String,
    runner: String,
    body: Json<Value>,
}
from_row!(Found { id, owner, runner, body });

struct Span {
    earliest: u64,
    latest: u64,
}
from_row!(Span { earliest, latest });

/// A search as its statements take it.
struct Plan {
    after: u64,
    before: u64,
    since: i64,
    until: i64,
    direction: &'static str,
    limit: u64,
}

impl Plan {
    fn of(search: &Search) -> Self {
        Self {
            after: search.after,
            before: search.before.unwrap_or(u64::MAX),
            since: search.since.map_or(i64::MIN, |time| time.as_millisecond()),
            until: search.until.map_or(i64::MAX, |time| time.as_millisecond()),
            direction: if search.order == Order::OldestFirst { "ASC" } else { "DESC" },
            limit: search.limit,
        }
    }

    /// Keeps to the ids that the period has, so that its page is not looked for in all the ledger.
    fn narrow_to_period(&mut self, connection: &mut Connection) -> Result<(), Error> {
        let sql = "SELECT COALESCE(MIN(id + 0), 0) AS earliest, COALESCE(MAX(id + 0), 0) AS latest
            FROM entries WHERE time >= $1 AND time < $2";
        if let Some(Span { earliest, latest }) = connection.row(sql, &parameters![self.since, self.until])? {
            self.after = self.after.max(earliest.saturating_sub(1));
            self.before = self.before.min(latest + 1);
        }
        Ok(())
    }

    fn run(&self, connection: &mut Connection, sql: &str, texts: &[&str]) -> Result<Vec<Found>, Error> {
        let mut parameters = Vec::from(parameters![self.after, self.before, self.since, self.until, self.limit]);
        parameters.extend(texts.iter().map(|&text| text.into()));
        connection.rows(sql, &parameters)
    }

    fn without_words(&self, connection: &mut Connection) -> Result<Vec<Found>, Error> {
        let direction = self.direction;
        let sql = format!(
            "SELECT {COLUMNS} FROM entries WHERE {BETWEEN_IDS} AND {IN_PERIOD} ORDER BY id {direction} LIMIT $5"
        );
        self.run(connection, &sql, &[])
    }

    fn in_sqlite(&self, connection: &mut Connection, words: &[String]) -> Result<Vec<Found>, Error> {
        let sql = format!(
            "SELECT {COLUMNS} FROM entry_words CROSS JOIN entries ON id = entry_words.rowid
            WHERE entry_words MATCH $6 AND entry_words.rowid > $1 AND entry_words.rowid < $2 AND {IN_PERIOD}
            ORDER BY entry_words.rowid {} LIMIT $5",
            self.direction
        );
        let quoted: Vec<String> = words.iter().map(|word| format!("\"{word}\"")).collect();
        self.run(connection, &sql, &[&quoted.join(" ")])
    }

    /// The planner cannot tell a rare word from a common one, and each needs its own plan.
    fn in_postgres(&self, connection: &mut Connection, words: &[String], fields: &Fields) -> Result<Vec<Found>, Error> {
        let order = format!("ORDER BY id {}", self.direction);
        let words = words.join(" ");
        let (is_named, name) = match (fields.person.as_str(), fields.repository.as_str()) {
            ("", "") => ("TRUE", ""),
            ("", repository) => ("repository = $7", spend::bounded(repository)),
            (person, _) => ("person = $7", spend::bounded(person)),
        };
        let mut reach = NEAREST;
        while reach <= FARTHEST {
            let nearest = format!("SELECT * FROM entries WHERE {BETWEEN_IDS} AND {is_named} {order} LIMIT {reach}");
            let sql =
                format!("SELECT {COLUMNS} FROM ({nearest}) AS e WHERE {IN_PERIOD} AND {HAS_WORDS} {order} LIMIT $5");
            let found = self.run(connection, &sql, &[&words, name])?;
            let has_read_all = self.before.saturating_sub(self.after) <= reach;
            if found.len() as u64 == self.limit || has_read_all {
                return Ok(found);
            }
            if found.is_empty() {
                break;
            }
            // Twice what should fill the page, at the rate so far.
            reach = 2 * reach * self.limit / found.len() as u64;
        }
        // The `+ 0` keeps the planner from walking the primary key.
        let matching = format!(
            "SELECT id FROM entries WHERE {HAS_WORDS} AND id + 0 > $1 AND id + 0 < $2 AND {IN_PERIOD}
            ORDER BY id + 0 {} LIMIT $5",
            self.direction
        );
        let sql = format!("SELECT {COLUMNS} FROM entries WHERE id = ANY(ARRAY({matching})) {order}");
        self.run(connection, &sql, &[&words])
    }
}

/// The request that a decision has waited on.
fn request_of(entry: &Value) -> Option<&str> {
    entry["request"].as_str().filter(|_| entry["kind"] == "decision")
}

fn with_answers(connection: &mut Connection, found: Vec<Found>) -> Result<Vec<Stored>, Error> {
    let requests: Vec<&str> = found.iter().filter_map(|found| request_of(&found.body.0)).collect();
    let answers = answers::to(connection, &requests)?;
    let mut stored = Vec::new();
    for Found { id, owner, runner, body: Json(entry) } in found {
        let answer = request_of(&entry).and_then(|request| answers.get(request)).cloned();
        stored.push(Stored { id, owner, runner, entry, answer });
    }
    Ok(stored)
}

impl Data {
    /// One page of the entries that have every word and every field that is given.
    pub(crate) fn search(&self, search: &Search) -> Result<Vec<Stored>, Error> {
        let words = words::of_query(&search.fields);
        let mut plan = Plan::of(search);
        if search.order == Order::OldestFirst {
            plan.before = plan.before.min(self.horizon()? + 1);
        }
        let has_period = search.since.is_some() || search.until.is_some();
        // A later page starts within the period, and narrowing costs as much as the period is long.
        let is_first_page = search.after == 0 && search.before.is_none();
        self.database.with(|connection| {
            if has_period && is_first_page {
                plan.narrow_to_period(connection)?;
            }
            let found = if words.is_empty() {
                plan.without_words(connection)?
            } else if connection.is_postgres() {
                plan.in_postgres(connection, &words, &search.fields)?
            } else {
                plan.in_sqlite(connection, &words)?
            };
            with_answers(connection, found)
        })
    }
}
