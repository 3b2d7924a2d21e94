//! A pool of connections. The number of threads that may block bounds its size.

use std::mem;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use callgate_core::{Error, ErrorKind, ServerFailure};

use super::connection::{Connection, unavailable};
use super::parameter::Parameter;
use super::postgres::{Client, Target};
use super::row::FromRow;

const SQLITE_SETTINGS: &str = "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";

enum Place {
    File {
        path: PathBuf,
        /// SQLite has one writer, and would have the others sleep and try again.
        writer: Mutex<()>,
    },
    Server(Box<Target>),
}

pub(super) struct Database {
    place: Place,
    idle: Mutex<Vec<Connection>>,
}

/// Whether the connection that gave this must not be used again.
fn is_broken<T>(result: &Result<T, Error>) -> bool {
    result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Server(ServerFailure::Unavailable))
}

impl Database {
    pub(super) fn in_file(path: PathBuf) -> Self {
        Self { place: Place::File { path, writer: Mutex::default() }, idle: Mutex::default() }
    }

    pub(super) fn at_url(url: &str) -> Result<Self, Error> {
        Ok(Self { place: Place::Server(Box::new(Target::parse(url)?)), idle: Mutex::default() })
    }

    fn connect(&self) -> Result<Connection, Error> {
        match &self.place {
            Place::File { path, .. } => {
                let mut connection = Connection::Sqlite(rusqlite::Connection::open(path).map_err(unavailable)?);
                connection.script(SQLITE_SETTINGS)?;
                Ok(connection)
            }
            Place::Server(target) => Ok(Connection::Postgres(Box::new(Client::connect(target)?))),
        }
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T, Error>) -> Result<T, Error> {
        let spare = self.idle().pop();
        let mut connection = match spare {
            Some(connection) => connection,
            None => self.connect()?,
        };
        let result = work(&mut connection);
        if is_broken(&result) {
            // After a restart of the database, the others are dead too.
            let dead = mem::take(&mut *self.idle());
            drop(dead);
        } else {
            self.idle().push(connection);
        }
        result
    }

    /// All of the work, or none of it.
    pub(super) fn transaction<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T, Error>) -> Result<T, Error> {
        let _turn = self.turn_to_write();
        self.with(|connection| {
            connection.begin()?;
            let result = work(connection);
            // Closing a connection that has failed rolls back too, and takes no second wait.
            if !is_broken(&result) {
                connection.end(if result.is_ok() { "COMMIT" } else { "ROLLBACK" })?;
            }
            result
        })
    }

    pub(super) fn rows<T: FromRow>(&self, sql: &str, parameters: &[Parameter]) -> Result<Vec<T>, Error> {
        self.with(|connection| connection.rows(sql, parameters))
    }

    pub(super) fn row<T: FromRow>(&self, sql: &str, parameters: &[Parameter]) -> Result<Option<T>, Error> {
        self.with(|connection| connection.row(sql, parameters))
    }

    /// One statement that writes. Gives how many rows it has returned.
    pub(super) fn write(&self, sql: &str, parameters: &[Parameter]) -> Result<usize, Error> {
        let _turn = self.turn_to_write();
        self.with(|connection| connection.execute(sql, parameters))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn turn_to_write(&self) -> Option<MutexGuard<'_, ()>> {
        match &self.place {
            Place::File { writer, .. } => Some(writer.lock().unwrap_or_else(PoisonError::into_inner)),
            Place::Server(_) => None,
        }
    }
}
