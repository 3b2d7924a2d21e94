//! Adds new entries to their sessions, their hours and the fleet's spend.

use std::collections::BTreeMap;

use callgate_core::{Error, text};
use serde_json::Value;

use super::connection::Connection;
use super::now;
use super::parameter::{Parameter, parameters};
use super::record::{Fields, Kind};
use super::row::from_row;
use super::sessions::{self, NewSession};
use super::spend::{Spender, Spending, bounded};
use crate::who::Who;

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
    session: NewSession<'a>,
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
            self.usd += entry.usage.cost_usd;
            self.tokens += entry.usage.total;
            if !entry.usage.unpriced.is_empty() {
                self.unpriced_tokens += entry.usage.total;
            }
        }
        if let Some(model) = entry.usage.unpriced.first() {
            self.unpriced = text::start(model, 200);
        }
        if let Some(todos) = &entry.todos {
            self.todos = Some(todos);
        }
        if let Some(agent) = &entry.agent {
            self.session.agent = agent;
        }
        if let Some(project) = entry.call.workspace.first() {
            self.session.project = project;
        }
        if !entry.person.is_empty() {
            self.session.person = &entry.person;
        }
        if !entry.repository.is_empty() {
            self.session.repository = &entry.repository;
        }
    }
}

/// Rows are taken in one order, so that no two batches deadlock.
pub(super) fn add(connection: &mut Connection, who: &Who, entries: &[&Fields]) -> Result<(), Error> {
    let mut by_session = BTreeMap::<&str, Gain>::new();
    let mut by_hour = BTreeMap::<i64, Gain>::new();
    for entry in entries.iter().filter(|entry| entry.kind.is_counted()) {
        by_hour.entry(entry.happened_at().as_second().div_euclid(3_600)).or_default().add(entry);
        if let Some(id) = entry.session.as_deref().filter(|id| sessions::is_id(id)) {
            by_session.entry(id).or_default().add(entry);
        }
    }
    let mut spenders = BTreeMap::new();
    for (id, gain) in by_session {
        if let Some(spender) = add_to_session(connection, who, id, &gain)? {
            spenders.insert(id, spender);
        }
    }
    for (hour, gain) in by_hour {
        add_to_hour(connection, who, hour, &gain)?;
    }
    let mut spending = Spending::default();
    for entry in entries {
        spending.add(entry, entry.session.as_deref().and_then(|id| spenders.get(id)));
    }
    spending.store(connection)
}

/// The columns of a session that are in an index.
struct Indexed {
    person: String,
    repository: String,
    updated: i64,
}
from_row!(Indexed { person, repository, updated });

/// Another runner's session is left as it is, though the entries are kept. A machine's ledger adds to its own sessions
/// under any token.
fn add_to_session(connection: &mut Connection, who: &Who, id: &str, gain: &Gain) -> Result<Option<Spender>, Error> {
    let sql = "INSERT INTO sessions AS known
        (id, owner, runner, agent, project, person, repository, opened, updated, calls, usd, tokens, unpriced, todos)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8, $9, $10, $11, $12, COALESCE(NULLIF($13, 'null'), '[]'))
        ON CONFLICT (id) DO UPDATE
        SET calls = known.calls + $9, usd = known.usd + $10, tokens = known.tokens + $11,
            unpriced = COALESCE(NULLIF($12, ''), known.unpriced), todos = COALESCE(NULLIF($13, 'null'), known.todos)
        WHERE known.runner = $3 AND (known.owner = $2 OR $14 = 1 AND known.owner <> known.runner)
        RETURNING person, repository, updated";
    let mut row = Vec::from(NewSession { id, ..gain.session }.parameters(who));
    let todos = Parameter::json(&gain.todos);
    let now = now();
    row.extend(parameters![now, gain.calls, gain.usd, gain.tokens, gain.unpriced, todos, gain.is_chained]);
    let Some(known) = connection.row::<Indexed>(sql, &row)? else { return Ok(None) };
    let first_of = |known: &str, given| String::from(if known.is_empty() { bounded(given) } else { known });
    let person = first_of(&known.person, gain.session.person);
    let repository = first_of(&known.repository, gain.session.repository);
    // SQLite writes an index again whenever its column is set, even to the value that it has.
    if known.updated != now || known.person != person || known.repository != repository {
        let sql = "UPDATE sessions SET updated = $2, person = $3, repository = $4 WHERE id = $1";
        connection.execute(sql, &parameters![id, now, &person, &repository])?;
    }
    Ok(Some(Spender { person, repository }))
}

fn add_to_hour(connection: &mut Connection, who: &Who, hour: i64, gain: &Gain) -> Result<(), Error> {
    let sql = "INSERT INTO costs VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (hour, owner) DO UPDATE
        SET usd = costs.usd + excluded.usd, tokens = costs.tokens + excluded.tokens,
        unpriced = costs.unpriced + excluded.unpriced, calls = costs.calls + excluded.calls";
    connection.execute(sql, &parameters![hour, &who.name, gain.usd, gain.tokens, gain.unpriced_tokens, gain.calls])?;
    Ok(())
}
