//! One way to speak to SQLite and to PostgreSQL. Parameters are `$1`, `$2` and so on.

use callgate_core::{Error, ServerFailure};

use super::parameter::{Parameter, parameters};
use super::postgres;
use super::row::{FromRow, Row};

pub(super) fn unavailable(error: impl std::error::Error) -> Error {
    let mut detail = format!("the database: {error}");
    if let Some(cause) = error.source() {
        detail += &format!(": {cause}");
    }
    Error::server(ServerFailure::Unavailable, None, detail)
}

pub(super) enum Connection {
    Sqlite(rusqlite::Connection),
    Postgres(Box<postgres::Client>),
}

impl Connection {
    pub(super) fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub(super) fn script(&mut self, sql: &str) -> Result<(), Error> {
        match self {
            Self::Sqlite(connection) => connection.execute_batch(sql).map_err(unavailable),
            Self::Postgres(client) => client.script(sql),
        }
    }

    pub(super) fn begin(&mut self) -> Result<(), Error> {
        match self {
            Self::Sqlite(_) => self.script("BEGIN IMMEDIATE"),
            Self::Postgres(client) => client.begin(),
        }
    }

    /// `sql` commits, or rolls back.
    pub(super) fn end(&mut self, sql: &str) -> Result<(), Error> {
        match self {
            Self::Sqlite(_) => self.script(sql),
            Self::Postgres(client) => client.end(sql),
        }
    }

    /// Waits until no other transaction holds this name, and holds it to the end of this one.
    pub(super) fn lock(&mut self, name: &str) -> Result<(), Error> {
        // SQLite has one writer in any case.
        if self.is_postgres() {
            self.execute("SELECT pg_advisory_xact_lock(hashtext($1))", &parameters![name])?;
        }
        Ok(())
    }

    pub(super) fn rows<T: FromRow>(&mut self, sql: &str, parameters: &[Parameter]) -> Result<Vec<T>, Error> {
        match self {
            Self::Sqlite(connection) => sqlite_rows(connection, sql, parameters),
            Self::Postgres(client) => {
                let typed: Vec<_> = parameters.iter().map(Parameter::for_postgres).collect();
                client.rows(sql, &typed)?.iter().map(|row| T::from_row(&Row::Postgres(row))).collect()
            }
        }
    }

    pub(super) fn row<T: FromRow>(&mut self, sql: &str, parameters: &[Parameter]) -> Result<Option<T>, Error> {
        Ok(self.rows(sql, parameters)?.pop())
    }

    /// Gives how many rows the statement has returned.
    pub(super) fn execute(&mut self, sql: &str, parameters: &[Parameter]) -> Result<usize, Error> {
        Ok(self.rows::<Ignored>(sql, parameters)?.len())
    }
}

struct Ignored;

impl FromRow for Ignored {
    fn from_row(_: &Row) -> Result<Self, Error> {
        Ok(Self)
    }
}

fn sqlite_rows<T: FromRow>(
    connection: &rusqlite::Connection,
    sql: &str,
    parameters: &[Parameter],
) -> Result<Vec<T>, Error> {
    let mut statement = connection.prepare_cached(&sql.replace('$', "?")).map_err(unavailable)?;
    let mut rows = statement.query(rusqlite::params_from_iter(parameters)).map_err(unavailable)?;
    let mut read = Vec::new();
    while let Some(row) = rows.next().map_err(unavailable)? {
        read.push(T::from_row(&Row::Sqlite(row))?);
    }
    Ok(read)
}
