//! A pool of connections. The number of threads that may block bounds its size.

use std::mem;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use callgate_core::{Error, ErrorKind, ServerFailure};
use postgres::config::{Host, SslMode};
use rustls::{ClientConfig, RootCertStore};
use serde_json::Value;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::{Connection, unavailable};

const SQLITE_SETTINGS: &str = "PRAGMA busy_timeout = 10000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";
const POSTGRES_SETTINGS: &str =
    "SET statement_timeout = '20s'; SET idle_in_transaction_session_timeout = '30s'; SET jit = off";

enum Place {
    File {
        path: PathBuf,
        /// SQLite has one writer, and would have the others sleep and try again.
        writer: Mutex<()>,
    },
    Server {
        config: Box<postgres::Config>,
        tls: MakeRustlsConnect,
    },
}

pub(super) struct Database {
    place: Place,
    idle: Mutex<Vec<Connection>>,
}

fn is_on_this_machine(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => callgate_net::is_loopback_host(name),
        Host::Unix(_) => true,
    }
}

fn postgres_config(url: &str) -> Result<postgres::Config, Error> {
    // The URL is not quoted, since it can hold a password.
    let unreadable = |error| Error::Input(format!("the database's URL cannot be read: {error}"));
    let mut config: postgres::Config = url.parse().map_err(unreadable)?;
    if config.get_ssl_mode() == SslMode::Prefer {
        let is_local = config.get_hosts().iter().all(is_on_this_machine);
        config.ssl_mode(if is_local { SslMode::Disable } else { SslMode::Require });
    }
    config.connect_timeout(Duration::from_secs(3));
    config.tcp_user_timeout(Duration::from_secs(20));
    config.keepalives_idle(Duration::from_secs(20));
    Ok(config)
}

fn postgres_tls(mode: SslMode) -> Result<MakeRustlsConnect, Error> {
    let mut roots = RootCertStore::empty();
    if mode != SslMode::Disable {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    let builder = ClientConfig::builder_with_provider(callgate_net::cryptography());
    let builder = builder.with_safe_default_protocol_versions().map_err(unavailable)?;
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

impl Database {
    pub(super) fn in_file(path: PathBuf) -> Self {
        Self { place: Place::File { path, writer: Mutex::default() }, idle: Mutex::default() }
    }

    pub(super) fn at_url(url: &str) -> Result<Self, Error> {
        let config = Box::new(postgres_config(url)?);
        let tls = postgres_tls(config.get_ssl_mode())?;
        Ok(Self { place: Place::Server { config, tls }, idle: Mutex::default() })
    }

    /// A connection that is not the pool's.
    pub(super) fn connect(&self) -> Result<Connection, Error> {
        let mut connection = match &self.place {
            Place::File { path, .. } => Connection::Sqlite(rusqlite::Connection::open(path).map_err(unavailable)?),
            Place::Server { config, tls } => {
                Connection::Postgres(Box::new(config.connect(tls.clone()).map_err(unavailable)?))
            }
        };
        connection.script(if connection.is_postgres() { POSTGRES_SETTINGS } else { SQLITE_SETTINGS })?;
        Ok(connection)
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T, Error>) -> Result<T, Error> {
        let spare = self.idle().pop();
        let mut connection = match spare {
            Some(connection) => connection,
            None => self.connect()?,
        };
        let result = work(&mut connection);
        if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Server(ServerFailure::Unavailable)) {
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
            connection.script(if connection.is_postgres() { "BEGIN" } else { "BEGIN IMMEDIATE" })?;
            let result = work(connection);
            connection.script(if result.is_ok() { "COMMIT" } else { "ROLLBACK" })?;
            result
        })
    }

    pub(super) fn rows(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Value>, Error> {
        self.with(|connection| connection.rows(sql, parameters))
    }

    pub(super) fn row(&self, sql: &str, parameters: &[Value]) -> Result<Option<Value>, Error> {
        self.with(|connection| connection.row(sql, parameters))
    }

    /// One statement that writes.
    pub(super) fn write(&self, sql: &str, parameters: &[Value]) -> Result<Vec<Value>, Error> {
        let _turn = self.turn_to_write();
        self.rows(sql, parameters)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn turn_to_write(&self) -> Option<MutexGuard<'_, ()>> {
        match &self.place {
            Place::File { writer, .. } => Some(writer.lock().unwrap_or_else(PoisonError::into_inner)),
            Place::Server { .. } => None,
        }
    }
}
