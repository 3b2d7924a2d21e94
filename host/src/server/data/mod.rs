//! The server's store: the state folder with SQLite in it, or PostgreSQL.

mod fleet;
mod ledger;
mod queue;
mod sessions;
mod sql;

use std::sync::Arc;

use serde_json::json;

pub(crate) use self::fleet::{Role, Who};
pub(crate) use self::ledger::Search;
pub(crate) use self::queue::CHANNEL;
use self::sql::Database;
pub(crate) use self::sql::{Connection, unavailable};
use crate::Error;
use crate::store::{Store, files};

/// In the state folder.
pub(crate) const FOLDER: &str = "server";
const FILE: &str = "server.sqlite";
/// For each version of the schema: what both stores have, SQLite's own, and PostgreSQL's own. Only ever add to it.
const MIGRATIONS: &[[&str; 3]] =
    &[[include_str!("1-shared.sql"), include_str!("1-sqlite.sql"), include_str!("1-postgres.sql")]];

pub(crate) struct Data {
    pub(super) database: Database,
    /// With no database server, requests are the state folder's, which the hooks of this machine use too.
    pub(super) local: Option<Arc<Store>>,
}

pub(super) fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

impl Data {
    pub(crate) fn open(store: &Arc<Store>, url: Option<&str>) -> Result<Self, Error> {
        let data = match url {
            Some(url) => Self { database: Database::at_url(url)?, local: None },
            None => {
                // SQLite opens its files by path, and gives them the mode of this one. It must not be a link.
                store.within(FOLDER, |folder| {
                    folder.open_with(FILE, files::private().write(true).create(true)).map(drop)
                })?;
                Self { database: Database::in_file(&store.path(FOLDER).join(FILE)), local: Some(store.clone()) }
            }
        };
        data.database.transaction(migrate).map(|()| data)
    }
}

fn migrate(connection: &mut Connection) -> Result<(), Error> {
    if connection.is_postgres() {
        // Replicas that start together take turns.
        connection
            .script("SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock(hashtext('callgate migrations'))")?;
    }
    connection.script("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")?;
    let done = connection.rows("SELECT version FROM migrations", &[])?.len();
    if done > MIGRATIONS.len() {
        return Err(Error::Input(format!("the database has schema {done}, which is from a later callgate")));
    }
    for (version, [shared, sqlite, postgres]) in (1..).zip(MIGRATIONS).skip(done) {
        connection.script(shared)?;
        connection.script(if connection.is_postgres() { postgres } else { sqlite })?;
        connection.rows("INSERT INTO migrations VALUES ($1)", &[json!(version)])?;
    }
    Ok(())
}
