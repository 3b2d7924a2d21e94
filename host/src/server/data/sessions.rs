//! Sessions, with their todos and spend, and the cost of each hour.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Connection, Data, Who, ledger, now};
use crate::progress::CLOSED;
use crate::progress::json::todo_status;
use crate::runtime::wit::{Activity, Spend};
use crate::{Error, text};

const COLUMNS: &str = "id, owner, runner, agent, project, opened, updated, calls, tokens, usd, unpriced, todos, fed";
const ID_BYTES: usize = 512;

#[derive(Default)]
struct Gain<'a> {
    calls: u64,
    usd: f64,
    tokens: f64,
    unpriced_tokens: f64,
    unpriced: &'a str,
    todos: Option<&'a Value>,
    agent: &'a str,
    project: &'a str,
}

impl<'a> Gain<'a> {
    fn add(&mut self, entry: &'a Value) {
        let amount = |key: &str| {
            entry["usage"][key].as_f64().filter(|_| entry["kind"] == "usage").unwrap_or(0.0).clamp(0.0, 1e15)
        };
        (self.usd, self.tokens) = (self.usd + amount("cost_usd"), self.tokens + amount("total"));
        if let Some(model) = entry["usage"]["unpriced"][0].as_str() {
            (self.unpriced, self.unpriced_tokens) = (text::start(model, 200), self.unpriced_tokens + amount("total"));
        }
        self.calls += u64::from(entry["kind"] == "decision");
        self.todos = Some(&entry["todos"]).filter(|todos| todos.is_array()).or(self.todos);
        self.agent = entry["agent"].as_str().map_or(self.agent, |agent| text::start(agent, 100));
        self.project =
            entry["call"]["workspace"][0].as_str().map_or(self.project, |project| text::start(project, 1_024));
    }
}

fn open(connection: &mut Connection, who: &Who, id: &str, agent: &str, project: &str) -> Result<bool, Error> {
    let sql = "INSERT INTO sessions (id, owner, runner, agent, project, opened, updated) VALUES ($1, $2, $3, $4, $5, $6, $6) ON CONFLICT DO NOTHING RETURNING id";
    Ok(connection
        .row(sql, &[json!(id), json!(who.name), json!(who.runner), json!(agent), json!(project), json!(now())])?
        .is_some())
}

/// Adds new entries to their sessions and hours. Rows are taken in one order, so that no two batches deadlock.
pub(super) fn account(connection: &mut Connection, who: &Who, entries: &[&Value]) -> Result<(), Error> {
    let (mut sessions, mut hours) = (BTreeMap::<&str, Gain>::new(), BTreeMap::<i64, Gain>::new());
    for entry in entries.iter().filter(|entry| ["decision", "usage", "todos"].iter().any(|kind| entry["kind"] == *kind))
    {
        let time =
            entry["at"].as_str().or(entry["time"].as_str()).and_then(|time| time.parse::<jiff::Timestamp>().ok());
        hours.entry(time.map_or_else(now, |time| time.as_second()).div_euclid(3_600)).or_default().add(entry);
        if let Some(id) = entry["session"].as_str().filter(|id| (1..=ID_BYTES).contains(&id.len())) {
            sessions.entry(id).or_default().add(entry);
        }
    }
    for (id, gain) in sessions {
        open(connection, who, id, gain.agent, gain.project)?;
        // Another runner's session is left as it is. The entries are kept all the same.
        let sql = "UPDATE sessions SET updated = $4, calls = calls + $5, usd = usd + $6, tokens = tokens + $7,
            unpriced = COALESCE(NULLIF($8, ''), unpriced), todos = COALESCE(NULLIF($9, 'null'), todos) WHERE id = $1 AND owner = $2 AND runner = $3";
        let gained = [
            json!(now()),
            json!(gain.calls),
            json!(gain.usd),
            json!(gain.tokens),
            json!(gain.unpriced),
            json!(gain.todos),
        ];
        connection.rows(sql, &[&[json!(id), json!(who.name), json!(who.runner)], &gained[..]].concat())?;
    }
    for (hour, gain) in hours {
        let sql = "INSERT INTO costs VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (hour, owner) DO UPDATE SET usd = costs.usd + excluded.usd,
            tokens = costs.tokens + excluded.tokens, unpriced = costs.unpriced + excluded.unpriced, calls = costs.calls + excluded.calls";
        connection.rows(
            sql,
            &[
                json!(hour),
                json!(who.name),
                json!(gain.usd),
                json!(gain.tokens),
                json!(gain.unpriced_tokens),
                json!(gain.calls),
            ],
        )?;
    }
    Ok(())
}

fn publish(mut row: Value) -> Value {
    row["todos"] = row["todos"].as_str().and_then(|todos| serde_json::from_str(todos).ok()).unwrap_or_default();
    row["tokens"] = json!(row["tokens"].as_f64().unwrap_or(0.0) as u64);
    row
}

impl Data {
    /// Gives the session, which may be another's, and whether it is new.
    pub(crate) fn open_session(&self, who: &Who, id: &str, agent: &str, project: &str) -> Result<(Value, bool), Error> {
        if !(1..=ID_BYTES).contains(&id.len()) {
            return Err(Error::Input(format!("a session's id has 1 to {ID_BYTES} bytes")));
        }
        if let Some(session) = self.session(id)? {
            return Ok((session, false));
        }
        let is_new = self.database.transaction(|connection| {
            open(connection, who, id, text::start(agent, 100), text::start(project, 1_024))
        })?;
        Ok((self.session(id)?.unwrap_or_default(), is_new))
    }

    pub(crate) fn session(&self, id: &str) -> Result<Option<Value>, Error> {
        Ok(self
            .database
            .rows(&format!("SELECT {COLUMNS} FROM sessions WHERE id = $1"), &[json!(id)])?
            .pop()
            .map(publish))
    }

    pub(crate) fn sessions(&self, limit: usize) -> Result<Vec<Value>, Error> {
        let rows = self
            .database
            .rows(&format!("SELECT {COLUMNS} FROM sessions ORDER BY updated DESC LIMIT $1"), &[json!(limit)])?;
        Ok(rows.into_iter().map(publish).collect())
    }

    /// The hours from `since` on, for one owner or for all.
    pub(crate) fn costs(&self, since: i64, owner: &str) -> Result<Vec<Value>, Error> {
        let sql = "SELECT hour * 3600 AS time, SUM(usd) AS usd, SUM(tokens) AS tokens, SUM(unpriced) AS unpriced_tokens, CAST(SUM(calls) AS BIGINT) AS calls
            FROM costs WHERE hour >= $1 AND $2 IN ('', owner) GROUP BY hour ORDER BY hour";
        self.database.rows(sql, &[json!(since.div_euclid(3_600)), json!(owner)])
    }

    /// The facts for a call that the server decides. The day is the token's, in UTC.
    pub(crate) fn activity(&self, who: &Who, session: &Value) -> Result<Activity, Error> {
        let spend = |rows: &[Value], unpriced: Option<&str>| {
            let sum = |key: &str| rows.iter().filter_map(|row| row[key].as_f64()).sum::<f64>();
            Spend {
                usd: sum("usd"),
                tokens: sum("tokens") as u64,
                calls: sum("calls") as u64,
                unpriced: unpriced.map(Into::into).into_iter().collect(),
            }
        };
        let today = self.costs(now() / 86_400 * 86_400, &who.name)?;
        let is_open = |todo: &&Value| CLOSED.iter().all(|&status| todo["status"] != todo_status(status));
        Ok(Activity {
            session: spend(
                std::slice::from_ref(session),
                session["unpriced"].as_str().filter(|model| !model.is_empty()),
            ),
            day: spend(
                &today,
                today.iter().any(|hour| hour["unpriced_tokens"].as_f64() > Some(0.0)).then_some("of some session"),
            ),
            open_todos: Some(session["todos"].as_array().into_iter().flatten().filter(is_open).count() as u32),
            unmeasured: None,
        })
    }

    /// How many bytes of a session's events were fed, and its reducer's snapshot in base64.
    pub(crate) fn fed(&self, id: &str) -> Result<(u64, String), Error> {
        let row = self
            .database
            .rows("SELECT fed, snapshot FROM sessions WHERE id = $1", &[json!(id)])?
            .pop()
            .unwrap_or_default();
        Ok((row["fed"].as_u64().unwrap_or(0), row["snapshot"].as_str().unwrap_or_default().into()))
    }

    /// Keeps what some events have added, unless other events came first.
    pub(crate) fn keep_fed(
        &self,
        who: &Who,
        id: &str,
        [from, to]: [u64; 2],
        snapshot: &str,
        entries: &[Value],
    ) -> Result<bool, Error> {
        self.database.transaction(|connection| {
            let sql = "UPDATE sessions SET fed = $3, snapshot = $4 WHERE id = $1 AND fed = $2 RETURNING id";
            let is_next = connection.row(sql, &[json!(id), json!(from), json!(to), json!(snapshot)])?.is_some();
            is_next.then(|| ledger::append(connection, who, entries)).transpose().map(|_| is_next)
        })
    }
}
