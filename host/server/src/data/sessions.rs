//! Sessions, with their todos and spend.

use callgate_core::{Error, text};
use serde_json::{Value, json};

use super::connection::Connection;
use super::{Data, now};
use crate::who::Who;

const COLUMNS: &str = "id, owner, runner, agent, project, opened, updated, calls, tokens, usd, unpriced, todos, fed";
const ID_BYTES: usize = 512;

#[derive(Clone, Copy)]
pub(crate) struct NewSession<'a> {
    pub(crate) id: &'a str,
    pub(crate) agent: &'a str,
    pub(crate) project: &'a str,
}

pub(crate) struct Opened {
    /// It may be another runner's.
    pub(crate) session: Value,
    pub(crate) is_new: bool,
}

pub(super) fn is_id(id: &str) -> bool {
    (1..=ID_BYTES).contains(&id.len())
}

/// False if a session has that id already.
pub(super) fn insert(connection: &mut Connection, who: &Who, new: NewSession) -> Result<bool, Error> {
    let sql = "INSERT INTO sessions (id, owner, runner, agent, project, opened, updated)
        VALUES ($1, $2, $3, $4, $5, $6, $6) ON CONFLICT DO NOTHING RETURNING id";
    let agent = text::start(new.agent, 100);
    let project = text::start(new.project, 1_024);
    let row = [json!(new.id), json!(who.name), json!(who.runner), json!(agent), json!(project), json!(now())];
    Ok(connection.row(sql, &row)?.is_some())
}

/// A row as the API gives it.
fn shown(mut row: Value) -> Value {
    row["todos"] = serde_json::from_str(row["todos"].as_str().unwrap_or_default()).unwrap_or_default();
    row["tokens"] = json!(row["tokens"].as_f64().unwrap_or(0.0) as u64);
    row
}

impl Data {
    pub(crate) fn open_session(&self, who: &Who, new: NewSession) -> Result<Opened, Error> {
        if !is_id(new.id) {
            return Err(Error::Input(format!("a session's id has 1 to {ID_BYTES} bytes")));
        }
        if let Some(session) = self.session(new.id)? {
            return Ok(Opened { session, is_new: false });
        }
        let is_new = self.database.transaction(|connection| insert(connection, who, new))?;
        Ok(Opened { session: self.session(new.id)?.unwrap_or_default(), is_new })
    }

    pub(crate) fn session(&self, id: &str) -> Result<Option<Value>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM sessions WHERE id = $1");
        Ok(self.database.row(&sql, &[json!(id)])?.map(shown))
    }

    pub(crate) fn sessions(&self, limit: usize) -> Result<Vec<Value>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM sessions ORDER BY updated DESC LIMIT $1");
        Ok(self.database.rows(&sql, &[json!(limit)])?.into_iter().map(shown).collect())
    }
}
