//! Brings a database's schema up to date.

use callgate_core::Error;
use serde_json::json;

use super::connection::Connection;

struct Migration {
    /// What both stores have.
    shared: &'static str,
    sqlite: &'static str,
    postgres: &'static str,
}

/// One for each version of the schema, from 1. Only ever add to it.
const MIGRATIONS: &[Migration] = &[
    Migration {
        shared: include_str!("1-shared.sql"),
        sqlite: include_str!("1-sqlite.sql"),
        postgres: include_str!("1-postgres.sql"),
    },
    Migration {
        shared: include_str!("2-shared.sql"),
        sqlite: include_str!("2-sqlite.sql"),
        postgres: include_str!("2-postgres.sql"),
    },
];

pub(super) fn migrate(connection: &mut Connection) -> Result<(), Error> {
    if let Connection::Postgres(client) = connection {
        client.lift_time_limit()?;
        // Replicas that start together take turns.
        client.script("SELECT pg_advisory_xact_lock(hashtext('callgate migrations'))")?;
    }
    connection.script("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")?;
    let done = connection.rows("SELECT version FROM migrations", &[])?.len();
    if done > MIGRATIONS.len() {
        return Err(Error::Input(format!("the database has schema {done}, which is from a later callgate")));
    }
    for (version, migration) in (1..).zip(MIGRATIONS).skip(done) {
        connection.script(migration.shared)?;
        connection.script(if connection.is_postgres() { migration.postgres } else { migration.sqlite })?;
        connection.rows("INSERT INTO migrations VALUES ($1)", &[json!(version)])?;
    }
    Ok(())
}
