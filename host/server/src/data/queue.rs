//! The server's approval queue. In PostgreSQL a row lock makes a grant single-use.

use std::collections::BTreeSet;

use callgate_core::queue::{Change, Changed, Queue, Request};
use callgate_core::{Error, Refusal, text};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::connection::{Connection, unavailable};
use super::record::Record;
use super::requests::{self, Selection};
use super::{Data, ledger};
use crate::who::Who;

/// The most that one token can have pending.
const PENDING: u64 = 1_000;

const INSERT: &str = "INSERT INTO requests VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
const REPLACE: &str = "INSERT INTO requests VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
    ON CONFLICT (id) DO UPDATE
    SET status = excluded.status, expires = excluded.expires, body = excluded.body, changed = excluded.changed";

/// One write of a request.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(crate) struct Revision {
    pub(crate) request: String,
    time: String,
}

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
        serde_json::from_value(self.database.rows(sql, &[])?.into()).map_err(unavailable)
    }
}

struct TokenQueue<'a> {
    data: &'a Data,
    who: &'a Who,
}

impl Queue for TokenQueue<'_> {
    fn requests(&self, _: Timestamp, scope: Option<&str>) -> Result<Vec<Request>, Error> {
        self.data.requests(Selection { asker: Some(self.who), scope, only_pending: false })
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
    let owner_and_scope = [json!(who.name), json!(text::sha256(&request.scope))];
    connection.rows("SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))", &owner_and_scope)?;
    let rows = connection.rows("SELECT body FROM requests WHERE owner = $1 AND scope = $2", &owner_and_scope)?;
    for known in requests::of_rows(&rows)? {
        if known.expires_at > now && known.stands_for(&request) {
            return Ok(known);
        }
    }
    let sql = "SELECT count(*) AS count FROM requests WHERE status = 'pending' AND owner = $1 AND expires > $2";
    let row = connection.row(sql, &[json!(who.name), json!(now.as_second())])?.unwrap_or_default();
    if row["count"].as_u64().unwrap_or(0) >= PENDING {
        return Err(Error::Input("1,000 requests are pending, and no more are taken".into()));
    }
    write(connection, INSERT, &request)?;
    Ok(request)
}

fn apply(connection: &mut Connection, who: &Who, id: &str, change: &Change) -> Result<Request, Error> {
    let rows = connection.rows("SELECT body FROM requests WHERE id = $1 FOR UPDATE", &[json!(id)])?;
    let Some(mut request) = requests::of_rows(&rows)?.pop() else {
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
    let row = [
        json!(request.id),
        json!(request.owner),
        json!(text::sha256(&request.scope)),
        json!(request.status),
        json!(request.runner),
        json!(request.created_at.as_microsecond()),
        json!(expires),
        json!(request),
    ];
    connection.rows(sql, &row)?;
    Ok(())
}
