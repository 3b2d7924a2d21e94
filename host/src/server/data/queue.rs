//! The server's approval queue. In PostgreSQL a row lock makes a grant single-use, and a notification wakes its waiters.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Connection, Data, Who, ledger, unavailable};
use crate::approvals::{Change, Queue, Request, Status};
use crate::{Error, text};

/// Its payload is the id of a request that is new or has changed.
pub(crate) const CHANNEL: &str = "callgate_requests";
/// The most that one token can have pending.
const PENDING: i64 = 1_000;
const LISTED: usize = 1_000;

fn read(rows: Vec<Value>) -> Result<Vec<Request>, Error> {
    rows.iter().map(|row| serde_json::from_str(row["body"].as_str().unwrap_or_default()).map_err(unavailable)).collect()
}

fn write(connection: &mut Connection, request: &Request, on_conflict: &str) -> Result<(), Error> {
    let (created, expires) = (request.created_at.as_microsecond(), request.expires_at.as_second() + 1);
    let cells = [
        json!(request.id),
        json!(request.owner),
        json!(text::sha256(&request.scope)),
        json!(request.status),
        json!(request.runner),
        json!(created),
        json!(expires),
        json!(request),
    ];
    connection.rows(&format!("INSERT INTO requests VALUES ($1, $2, $3, $4, $5, $6, $7, $8) {on_conflict}"), &cells)?;
    connection.rows("SELECT pg_notify($1, $2)", &[json!(CHANNEL), json!(request.id)]).map(drop)
}

impl Data {
    /// The live requests, oldest first: of one runner's token or of all, and in one scope or in all.
    pub(crate) fn requests(
        &self,
        of: Option<&Who>,
        scope: Option<&str>,
        only_pending: bool,
    ) -> Result<Vec<Request>, Error> {
        let now = Timestamp::now();
        let mut requests = match &self.local {
            Some(store) => store.requests(now, None)?,
            None => {
                let filter = match (of, scope) {
                    (Some(_), Some(_)) => "owner = $2 AND (scope = $3 OR runner = $4 AND status = 'approved')",
                    (Some(_), None) => "owner = $2",
                    (None, Some(_)) => "scope = $3",
                    (None, None) => "TRUE",
                };
                let status = if only_pending { "AND status = 'pending'" } else { "" };
                let (owner, runner) = of.map(|who| (who.name.as_str(), who.runner.as_str())).unwrap_or_default();
                // A scope's are not cut short, which could drop a person's denial.
                let limit = if scope.is_some() { "ALL".into() } else { LISTED.to_string() };
                let sql = format!(
                    "SELECT body FROM requests WHERE expires > $1 AND {filter} {status} ORDER BY created LIMIT {limit}"
                );
                read(self.database.rows(
                    &sql,
                    &[
                        json!(now.as_second()),
                        json!(owner),
                        json!(text::sha256(scope.unwrap_or_default())),
                        json!(runner),
                    ],
                )?)?
            }
        };
        requests.retain(|request| {
            // A proxy may use a grant that a hook on its machine has just claimed, in any scope.
            let crosses =
                !request.claims.is_empty() && of.is_some_and(|who| request.runner.as_ref() == Some(&who.runner));
            request.expires_at > now
                && of.is_none_or(|who| request.owner.as_ref() == Some(&who.name))
                && scope.is_none_or(|scope| request.scope == scope || crosses)
                && (!only_pending || request.status == Status::Pending)
        });
        Ok(requests)
    }

    /// How many requests of one runner wait for a person.
    pub(crate) fn pending(&self, who: &Who) -> Result<u64, Error> {
        if self.local.is_some() {
            return Ok(self
                .requests(Some(who), None, true)?
                .iter()
                .filter(|request| request.runner.as_ref() == Some(&who.runner))
                .count() as u64);
        }
        let sql = "SELECT count(*) AS count FROM requests WHERE owner = $1 AND runner = $2 AND expires > $3 AND status = 'pending'";
        Ok(self
            .database
            .rows(sql, &[json!(who.name), json!(who.runner), json!(super::now())])?
            .pop()
            .unwrap_or_default()["count"]
            .as_u64()
            .unwrap_or(0))
    }

    /// A request, even one that has just expired.
    pub(crate) fn request(&self, id: &str) -> Result<Option<Request>, Error> {
        match &self.local {
            Some(store) => store.request(id),
            None => Ok(read(self.database.rows("SELECT body FROM requests WHERE id = $1", &[json!(id)])?)?.pop()),
        }
    }

    /// The queue as one token has it.
    pub(crate) fn queue<'a>(&'a self, who: &'a Who) -> impl Queue {
        Owned { data: self, who }
    }
}

struct Owned<'a> {
    data: &'a Data,
    who: &'a Who,
}

impl Queue for Owned<'_> {
    fn requests(&self, _: Timestamp, scope: Option<&str>) -> Result<Vec<Request>, Error> {
        self.data.requests(Some(self.who), scope, false)
    }

    fn submit(&self, request: Request, now: Timestamp) -> Result<Request, Error> {
        let request = Request { owner: Some(self.who.name.clone()), runner: Some(self.who.runner.clone()), ..request };
        if let Some(store) = &self.data.local {
            return store.submit(request, now);
        }
        self.data.database.transaction(|connection| {
            let place = [json!(self.who.name), json!(text::sha256(&request.scope))];
            connection.rows("SELECT pg_advisory_xact_lock(hashtext($1), hashtext($2))", &place)?;
            let alike = read(connection.rows("SELECT body FROM requests WHERE owner = $1 AND scope = $2", &place)?)?;
            if let Some(known) = alike.into_iter().find(|known| known.expires_at > now && known.stands_for(&request)) {
                return Ok(known);
            }
            let sql = "SELECT count(*) AS count FROM requests WHERE status = 'pending' AND owner = $1 AND expires > $2";
            if connection.row(sql, &[json!(self.who.name), json!(now.as_second())])?.unwrap_or_default()["count"]
                .as_i64()
                >= Some(PENDING)
            {
                return Err(Error::Input("1,000 requests are pending, and no more are taken".into()));
            }
            write(connection, &request, "").map(|()| request)
        })
    }

    fn change(&self, id: &str, change: &Change) -> Result<Request, Error> {
        if let Some(store) = &self.data.local {
            return store.change_and_record(id, change).map(|(request, _)| request);
        }
        self.data.database.transaction(|connection| {
            let known = read(connection.rows("SELECT body FROM requests WHERE id = $1 FOR UPDATE", &[json!(id)])?)?.pop();
            let mut request = known.ok_or_else(|| Error::Input("there is no such request".into()))?;
            request.apply(change, Timestamp::now())?;
            let sql = "ON CONFLICT (id) DO UPDATE SET status = excluded.status, expires = excluded.expires, body = excluded.body";
            write(connection, &request, sql)?;
            if let Some(mut entry) = request.entry(change) {
                (entry["id"], entry["kind"]) = (json!(format!("{id} {} {}", request.created_at, request.status.name())), json!("approval"));
                entry["time"] = json!(text::now());
                ledger::append(connection, self.who, &[entry])?;
            }
            Ok(request)
        })
    }
}
