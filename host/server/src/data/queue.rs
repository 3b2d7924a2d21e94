//! The server's approval queue. In PostgreSQL a row lock makes a grant single-use.

use std::collections::BTreeSet;

use callgate_core::queue::{Change, Changed, Queue, Request};
use callgate_core::{Error, Refusal, text};
use jiff::Timestamp;

use super::connection::Connection;
use super::parameter::{Parameter, parameters};
use super::record::Record;
use super::requests::{Selection, Stage};
use super::row::{Json, from_row};
use super::{Data, ledger};
use crate::who::Who;

/// The most that one token can have pending.
const PENDING: u64 = 1_000;

const INSERT: &str = "INSERT INTO requests VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
const REPLACE: &str = "INSERT INTO requests VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
    ON CONFLICT (id) DO UPDATE
    SET status = excluded.status, expires = excluded.expires, body = excluded.body, changed = excluded.changed";

/// One write of a request.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Revision {
    pub(crate) request: String,
    time: String,
}
from_row!(Revision { request, time });

impl Data {
    /// The queue as one token has it.
    pub(crate) fn queue<'a>(&'a self, who: &'a Who) -> impl Queue {
        TokenQueue { data: self, who }
    }

    /// What any replica has written to PostgreSQL in the last seconds. A write shows only once it is committed, so
    /// asking for what is newer than the last one seen would miss some.
    pub(crate) fn recent_revisions(&self) -> Result<BTreeSet<Revision>, Error> {
        let sql = "SELECT id AS request, CAST(changed AS TEXT) AS time FROM requests
            WHERE changed > now() - interval '2 seconds'";
        Ok(self.database.rows::<Revision>(sql, &[])?.into_iter().collect())
    }
}

struct TokenQueue<'a> {
    data: &'a Data,
    who: &'a Who,
}

impl Queue for TokenQueue<'_> {
    fn requests(&self, _: Timestamp, scope: Option<&str>) -> Result<Vec<Request>, Error> {
        self.data.requests(Selection { asker: Some(self.who), scope, stage: Stage::Any })
    }

    fn submit(&self, mut request: Request, now: Timestamp) -> Result<Request, Error> {
        request.owner = Some(self.who.name.clone());
        request.runner = Some(self.who.runner.clone());
        match &self.data.local_queue {
            Some(queue) => queue.submit(request, now),
            None => self.data.database.transaction(|connection| submit(connection, self.who, request, now)),
        }
    }

    fn change(&self, id: &str, change: &Change) -> Result<Changed, Error> {
        if let Some(queue) = &self.data.local_queue {
            return queue.change(id, change);
        }
        let request = self.data.database.transaction(|connection| apply(connection, self.who, id, change))?;
        Ok(Changed { request, unrecorded: None })
    }
}

fn submit(connection: &mut Connection, who: &Who, request: Request, now: Timestamp) -> Result<Request, Error> {
    let owner_and_scope = parameters![&who.name, text::sha256(&request.scope)];
    connection.execute("SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))", &owner_and_scope)?;
    let sql = "SELECT body FROM requests WHERE owner = $1 AND scope = $2";
    for Json(known) in connection.rows::<Json<Request>>(sql, &owner_and_scope)? {
        if known.expires_at > now && known.stands_for(&request) {
            return Ok(known);
        }
    }
    let sql = "SELECT count(*) AS count FROM requests WHERE status = 'pending' AND owner = $1 AND expires > $2";
    if connection.row(sql, &parameters![&who.name, now.as_second()])? >= Some(PENDING) {
        return Err(Error::Input("1,000 requests are pending, and no more are taken".into()));
    }
    write(connection, INSERT, &request)?;
    Ok(request)
}

fn apply(connection: &mut Connection, who: &Who, id: &str, change: &Change) -> Result<Request, Error> {
    let sql = "SELECT body FROM requests WHERE id = $1 FOR UPDATE";
    let Some(Json(mut request)) = connection.row::<Json<Request>>(sql, &parameters![id])? else {
        return Err(Error::request(Refusal::Unknown, "there is no such request"));
    };
    request.apply(change, Timestamp::now())?;
    write(connection, REPLACE, &request)?;
    if let Some(event) = request.event(change) {
        let entry_id = format!("{id} {} {}", request.created_at, request.status.name());
        ledger::append(connection, who, &[Record::of_event(entry_id, &event)?])?;
    }
    Ok(request)
}

fn write(connection: &mut Connection, sql: &str, request: &Request) -> Result<(), Error> {
    // Rounded up, since the exact time is checked once the request is read.
    let expires = request.expires_at.as_second() + 1;
    let row = parameters![
        &request.id,
        request.owner.as_deref().unwrap_or_default(),
        text::sha256(&request.scope),
        request.status.name(),
        request.runner.as_deref().unwrap_or_default(),
        request.created_at.as_microsecond(),
        expires,
        Parameter::json(request),
    ];
    connection.execute(sql, &row)?;
    Ok(())
}
