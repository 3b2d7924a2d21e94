//! One way to speak to SQLite and to PostgreSQL. Parameters are `$1`, `$2`… and values are JSON.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use postgres::config::{Host, SslMode};
use postgres::types::{ToSql, Type};
use rusqlite::types::{Value as Cell, ValueRef};
use serde_json::{Map, Value};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, ServerFailure};

pub(crate) fn unavailable(error: impl std::error::Error) -> Error {
    let detail =
        format!("the database: {error}{}", error.source().map(|cause| format!(": {cause}")).unwrap_or_default());
    Error::Server { failure: ServerFailure::Unavailable, status: None, detail }
}

pub(crate) enum Connection {
    Sqlite(rusqlite::Connection),
    Postgres(Box<postgres::Client>),
}

/// PostgreSQL's text cannot hold a zero.
fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.replace('\0', "\u{fffd}"))
}

impl Connection {
    pub(crate) fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub(crate) fn script(&mut self, sql: &str) -> Result<(), Error> {
        match self {
            Self::Sqlite(connection) => connection.execute_batch(sql).map_err(unavailable),
            Self::Postgres(client) => client.batch_execute(sql).map_err(unavailable),
        }
    }

    /// Each row as an object. A parameter is an integer, a float, or text; anything else goes as its JSON.
    pub(crate) fn rows(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Value>, Error> {
        match self {
            Self::Sqlite(connection) => {
                let mut statement = connection.prepare_cached(&sql.replace('$', "?")).map_err(unavailable)?;
                let names: Vec<String> = statement.column_names().map(Into::into).collect();
                let cells = parameters.iter().map(|value| {
                    value
                        .as_i64()
                        .map(Cell::Integer)
                        .or(value.as_f64().map(Cell::Real))
                        .unwrap_or_else(|| Cell::Text(text(value)))
                });
                let read = |row: &rusqlite::Row| {
                    let cell = |at| match row.get_ref(at)? {
                        ValueRef::Integer(number) => Ok(number.into()),
                        ValueRef::Real(number) => Ok(number.into()),
                        other => Ok::<_, rusqlite::Error>(other.as_str().ok().into()),
                    };
                    names
                        .iter()
                        .enumerate()
                        .map(|(at, name)| Ok((name.clone(), cell(at)?)))
                        .collect::<Result<Map<_, _>, _>>()
                        .map(Value::Object)
                };
                statement
                    .query_map(rusqlite::params_from_iter(cells), read)
                    .and_then(Iterator::collect)
                    .map_err(unavailable)
            }
            Self::Postgres(client) => {
                let own = |value: &Value| -> (Box<dyn ToSql + Sync>, Type) {
                    match (value.as_i64(), value.as_f64()) {
                        (Some(number), _) => (Box::new(number), Type::INT8),
                        (_, Some(number)) => (Box::new(number), Type::FLOAT8),
                        _ => (Box::new(text(value)), Type::TEXT),
                    }
                };
                let owned: Vec<_> = parameters.iter().map(own).collect();
                let typed: Vec<_> = owned.iter().map(|(value, kind)| (&**value, kind.clone())).collect();
                let read = |row: postgres::Row| {
                    let cell = |at: usize| match *row.columns()[at].type_() {
                        Type::INT8 => row.try_get::<_, i64>(at).ok().into(),
                        Type::FLOAT8 => row.try_get::<_, f64>(at).ok().into(),
                        _ => Value::from(row.try_get::<_, &str>(at).ok()),
                    };
                    row.columns().iter().enumerate().map(|(at, column)| (column.name(), cell(at))).collect()
                };
                Ok(client.query_typed(sql, &typed).map_err(unavailable)?.into_iter().map(read).collect())
            }
        }
    }

    pub(crate) fn row(&mut self, sql: &str, parameters: &[Value]) -> Result<Option<Value>, Error> {
        Ok(self.rows(sql, parameters)?.pop())
    }
}

enum Place {
    File(PathBuf),
    Server(Box<postgres::Config>, MakeRustlsConnect),
}

/// A pool. The number of threads that may block bounds its size.
pub(crate) struct Database {
    place: Place,
    idle: Mutex<Vec<Connection>>,
    /// SQLite has one writer, and would have the others sleep and try again.
    writer: Mutex<()>,
}

impl Database {
    pub(crate) fn in_file(path: &Path) -> Self {
        Self { place: Place::File(path.into()), idle: Mutex::default(), writer: Mutex::default() }
    }

    pub(crate) fn at_url(url: &str) -> Result<Self, Error> {
        // The URL is not quoted, since it can hold a password.
        let mut config: postgres::Config =
            url.parse().map_err(|error| Error::Input(format!("the database's URL cannot be read: {error}")))?;
        let is_near = |host: &Host| !matches!(host, Host::Tcp(name) if !crate::net::is_loopback_host(name));
        if config.get_ssl_mode() == SslMode::Prefer {
            config.ssl_mode(if config.get_hosts().iter().all(is_near) { SslMode::Disable } else { SslMode::Require });
        }
        config
            .connect_timeout(Duration::from_secs(3))
            .tcp_user_timeout(Duration::from_secs(20))
            .keepalives_idle(Duration::from_secs(20));
        let tls = rustls::ClientConfig::builder_with_provider(crate::net::cryptography())
            .with_safe_default_protocol_versions()
            .map_err(unavailable)?;
        let mut roots = rustls::RootCertStore::empty();
        if config.get_ssl_mode() != SslMode::Disable {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let tls = MakeRustlsConnect::new(tls.with_root_certificates(roots).with_no_client_auth());
        Ok(Self { place: Place::Server(Box::new(config), tls), idle: Mutex::default(), writer: Mutex::default() })
    }

    pub(crate) fn connect(&self) -> Result<Connection, Error> {
        let (mut connection, settings) = match &self.place {
            Place::File(path) => (
                Connection::Sqlite(rusqlite::Connection::open(path).map_err(unavailable)?),
                "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL",
            ),
            Place::Server(config, tls) => (
                Connection::Postgres(Box::new(config.connect(tls.clone()).map_err(unavailable)?)),
                "SET statement_timeout = '20s'; SET idle_in_transaction_session_timeout = '30s'; SET jit = off",
            ),
        };
        connection.script(settings).map(|()| connection)
    }

    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T, Error>) -> Result<T, Error> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut connection = spare.map_or_else(|| self.connect(), Ok)?;
        let result = work(&mut connection);
        match &result {
            // After a restart of the database, the others are dead too.
            Err(Error::Server { failure: ServerFailure::Unavailable, .. }) => drop(std::mem::take(&mut *idle())),
            _ => idle().push(connection),
        }
        result
    }

    /// All of the work, or none of it.
    pub(crate) fn transaction<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T, Error>) -> Result<T, Error> {
        let _turn =
            matches!(self.place, Place::File(_)).then(|| self.writer.lock().unwrap_or_else(PoisonError::into_inner));
        self.with(|connection| {
            connection.script(if connection.is_postgres() { "BEGIN" } else { "BEGIN IMMEDIATE" })?;
            match work(connection) {
                Ok(result) => connection.script("COMMIT").map(|()| result),
                Err(error) => connection.script("ROLLBACK").and(Err(error)),
            }
        })
    }

    pub(crate) fn rows(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Value>, Error> {
        self.with(|connection| connection.rows(sql, parameters))
    }

    /// One statement that writes.
    pub(crate) fn write(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Value>, Error> {
        let _turn =
            matches!(self.place, Place::File(_)).then(|| self.writer.lock().unwrap_or_else(PoisonError::into_inner));
        self.rows(sql, parameters)
    }
}
