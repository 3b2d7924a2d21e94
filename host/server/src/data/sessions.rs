//! Sessions, with their todos and spend.

use callgate_core::{Error, text};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::parameter::{Parameter, parameters};
use super::row::{Json, Whole, from_row};
use super::spend::bounded;
use super::{Data, now};
use crate::who::Who;

const COLUMNS: &str =
    "id, owner, runner, agent, project, person, repository, opened, updated, calls, tokens, usd, unpriced, todos, fed";
const ID_BYTES: usize = 512;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Session {
    pub(crate) id: String,
    /// The name of the token that opened it.
    pub(crate) owner: String,
    pub(crate) runner: String,
    agent: String,
    project: String,
    /// Empty if unknown.
    pub(crate) person: String,
    /// Empty if unknown.
    pub(crate) repository: String,
    /// In seconds since 1970.
    opened: i64,
    /// In seconds since 1970.
    updated: i64,
    pub(super) calls: u64,
    pub(crate) tokens: Whole,
    pub(crate) usd: f64,
    /// A model that `usd` leaves out, or empty.
    pub(super) unpriced: String,
    pub(super) todos: Json<Vec<Value>>,
    /// The next offset of its stream.
    fed: u64,
}
from_row!(Session {
    id,
    owner,
    runner,
    agent,
    project,
    person,
    repository,
    opened,
    updated,
    calls,
    tokens,
    usd,
    unpriced,
    todos,
    fed
});

/// What is unknown is empty.
#[derive(Clone, Copy, Default)]
pub(crate) struct NewSession<'a> {
    pub(crate) id: &'a str,
    pub(crate) agent: &'a str,
    pub(crate) project: &'a str,
    pub(crate) person: &'a str,
    pub(crate) repository: &'a str,
}

impl<'a> NewSession<'a> {
    /// The values of `id, owner, runner, agent, project, person, repository`.
    pub(super) fn parameters(self, who: &'a Who) -> [Parameter<'a>; 7] {
        parameters![
            self.id,
            &who.name,
            &who.runner,
            text::start(self.agent, 100),
            text::start(self.project, 1_024),
            bounded(self.person),
            bounded(self.repository),
        ]
    }
}

pub(crate) struct Opened {
    /// It may be another runner's.
    pub(crate) session: Session,
    pub(crate) is_new: bool,
}

/// One page of the sessions that have each name which is given.
pub(crate) struct SessionSearch {
    pub(crate) person: Option<String>,
    pub(crate) repository: Option<String>,
    pub(crate) runner: Option<String>,
    /// The time and the id of the last session on the page before.
    pub(crate) before: u64,
    pub(crate) before_id: String,
    pub(crate) limit: u64,
}

pub(super) fn is_id(id: &str) -> bool {
    (1..=ID_BYTES).contains(&id.len())
}

impl Data {
    pub(crate) fn open_session(&self, who: &Who, new: NewSession) -> Result<Opened, Error> {
        if !is_id(new.id) {
            return Err(Error::Input(format!("a session's id has 1 to {ID_BYTES} bytes")));
        }
        if let Some(session) = self.session(new.id)? {
            return Ok(Opened { session, is_new: false });
        }
        let sql = "INSERT INTO sessions (id, owner, runner, agent, project, person, repository, opened, updated)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8) ON CONFLICT DO NOTHING RETURNING id";
        let mut row = Vec::from(new.parameters(who));
        row.push(now().into());
        let is_new = self.database.write(sql, &row)? > 0;
        let session = self.session(new.id)?.ok_or_else(|| Error::Input("the session was just deleted".into()))?;
        Ok(Opened { session, is_new })
    }

    pub(crate) fn session(&self, id: &str) -> Result<Option<Session>, Error> {
        self.database.row(&format!("SELECT {COLUMNS} FROM sessions WHERE id = $1"), &parameters![id])
    }

    /// The latest first.
    pub(crate) fn sessions(&self, search: &SessionSearch) -> Result<Vec<Session>, Error> {
        let mut filter = String::from("updated <= $1 AND (updated < $1 OR id < $2)");
        let mut parameters = Vec::from(parameters![search.before, &search.before_id, search.limit]);
        let names = [("person", &search.person), ("repository", &search.repository), ("runner", &search.runner)];
        for (column, name) in names {
            if let Some(name) = name {
                parameters.push(name.into());
                filter += &format!(" AND {column} = ${}", parameters.len());
            }
        }
        let sql = format!("SELECT {COLUMNS} FROM sessions WHERE {filter} ORDER BY updated DESC, id DESC LIMIT $3");
        self.database.rows(&sql, &parameters)
    }
}
