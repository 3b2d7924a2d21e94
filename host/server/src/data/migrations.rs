//! Brings a database's schema up to date.

use callgate_core::Error;

use super::backfill;
use super::connection::Connection;
use super::parameter::parameters;

struct Migration {
    /// What both stores have.
    shared: &'static str,
    sqlite: &'static str,
    postgres: &'static str,
    /// Fills in what no statement can.
    finish: fn(&mut Connection) -> Result<(), Error>,
}

/// One for each version of the schema, from 1. Only ever add to it.
const MIGRATIONS: &[Migration] = &[
    Migration {
        shared: include_str!("1-shared.sql"),
        sqlite: include_str!("1-sqlite.sql"),
        postgres: include_str!("1-postgres.sql"),
        finish: |_| Ok(()),
    },
    Migration {
        shared: include_str!("2-shared.sql"),
        sqlite: include_str!("2-sqlite.sql"),
        postgres: include_str!("2-postgres.sql"),
        finish: |_| Ok(()),
    },
    Migration {
        shared: include_str!("3-shared.sql"),
        sqlite: include_str!("3-sqlite.sql"),
        postgres: include_str!("3-postgres.sql"),
        finish: backfill::to_schema_3,
    },
];

pub(super) fn migrate(connection: &mut Connection) -> Result<(), Error> {
    if let Connection::Postgres(client) = connection {
        client.lift_time_limit()?;
    }
    // Replicas that start together take turns.
    connection.lock("callgate migrations")?;
    connection.script("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")?;
    let done = connection.execute("SELECT version FROM migrations", &[])?;
    if done > MIGRATIONS.len() {
        return Err(Error::Input(format!("the database has schema {done}, which is from a later callgate")));
    }
    for (version, migration) in (1_i64..).zip(MIGRATIONS).skip(done) {
        connection.script(migration.shared)?;
        connection.script(if connection.is_postgres() { migration.postgres } else { migration.sqlite })?;
        (migration.finish)(connection)?;
        connection.execute("INSERT INTO migrations VALUES ($1)", &parameters![version])?;
    }
    Ok(())
}
