//! Adds new entries to their sessions and their hours.

use std::collections::BTreeMap;

use callgate_core::{Error, text};
use serde_json::{Value, json};

use super::connection::Connection;
use super::now;
use super::record::{Fields, Kind};
use super::sessions::{self, NewSession};
use crate::who::Who;

/// No entry counts for more, so that no sum overflows.
const LARGEST_AMOUNT: f64 = 1e15;

/// What some entries come to.
#[derive(Default)]
struct Gain<'a> {
    calls: u64,
    usd: f64,
    tokens: f64,
    unpriced_tokens: f64,
    /// The last model that had no price.
    unpriced: &'a str,
    todos: Option<&'a [Value]>,
    agent: &'a str,
    project: &'a str,
    /// The entries come from a machine's own ledger.
    is_chained: bool,
}

impl<'a> Gain<'a> {
    fn add(&mut self, entry: &'a Fields) {
        self.is_chained = entry.is_chained();
        if entry.kind == Kind::Decision {
            self.calls += 1;
        }
        if entry.kind == Kind::Usage {
            let tokens = entry.usage.total.clamp(0.0, LARGEST_AMOUNT);
            self.usd += entry.usage.cost_usd.clamp(0.0, LARGEST_AMOUNT);
            self.tokens += tokens;
            if !entry.usage.unpriced.is_empty() {
                self.unpriced_tokens += tokens;
            }
        }
        if let Some(model) = entry.usage.unpriced.first() {
            self.unpriced = text::start(model, 200);
        }
        if let Some(todos) = &entry.todos {
            self.todos = Some(todos);
        }
        if let Some(agent) = &entry.agent {
            self.agent = agent;
        }
        if let Some(project) = entry.call.workspace.first() {
            self.project = project;
        }
    }
}

/// Rows are taken in one order, so that no two batches deadlock.
pub(super) fn add(connection: &mut Connection, who: &Who, entries: &[&Fields]) -> Result<(), Error> {
    let mut by_session = BTreeMap::<&str, Gain>::new();
    let mut by_hour = BTreeMap::<i64, Gain>::new();
    for entry in entries.iter().filter(|entry| entry.kind != Kind::Other) {
        let second = match entry.happened_at() {
            Some(time) => time.as_second(),
            None => now(),
        };
        by_hour.entry(second.div_euclid(3_600)).or_default().add(entry);
        if let Some(id) = entry.session.as_deref().filter(|id| sessions::is_id(id)) {
            by_session.entry(id).or_default().add(entry);
        }
    }
    for (id, gain) in by_session {
        add_to_session(connection, who, id, &gain)?;
    }
    for (hour, gain) in by_hour {
        add_to_hour(connection, who, hour, &gain)?;
    }
    Ok(())
}

/// Another runner's session is left as it is, though the entries are kept. A machine's ledger adds to its own sessions
/// under any token.
fn add_to_session(connection: &mut Connection, who: &Who, id: &str, gain: &Gain) -> Result<(), Error> {
    sessions::insert(connection, who, NewSession { id, agent: gain.agent, project: gain.project })?;
    let sql = "UPDATE sessions SET updated = $4, calls = calls + $5, usd = usd + $6, tokens = tokens + $7,
        unpriced = COALESCE(NULLIF($8, ''), unpriced), todos = COALESCE(NULLIF($9, 'null'), todos)
        WHERE id = $1 AND runner = $3 AND (owner = $2 OR $10 = 1 AND owner <> runner)";
    let parameters = [
        json!(id),
        json!(who.name),
        json!(who.runner),
        json!(now()),
        json!(gain.calls),
        json!(gain.usd),
        json!(gain.tokens),
        json!(gain.unpriced),
        json!(gain.todos),
        json!(i64::from(gain.is_chained)),
    ];
    connection.rows(sql, &parameters)?;
    Ok(())
}

fn add_to_hour(connection: &mut Connection, who: &Who, hour: i64, gain: &Gain) -> Result<(), Error> {
    let sql = "INSERT INTO costs VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (hour, owner) DO UPDATE
        SET usd = costs.usd + excluded.usd, tokens = costs.tokens + excluded.tokens,
        unpriced = costs.unpriced + excluded.unpriced, calls = costs.calls + excluded.calls";
    let row = [
        json!(hour),
        json!(who.name),
        json!(gain.usd),
        json!(gain.tokens),
        json!(gain.unpriced_tokens),
        json!(gain.calls),
    ];
    connection.rows(sql, &row)?;
    Ok(())
}
