//! One connection that blocks, and never for ever.
//!
//! It keeps nothing in its session: no setting, named statement, lock or `LISTEN` outlives a transaction. A pooler may
//! therefore give each transaction to another backend.

use std::time::Duration;

use callgate_core::{Error, ServerFailure};
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};

use super::target::Target;
use crate::data::connection::unavailable;

const BEGIN: &str = "BEGIN; SET LOCAL statement_timeout = '20s'; \
    SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL jit = off";
/// A database that has not even said by then that the statement took too long is gone.
const PATIENCE: Duration = Duration::from_secs(25);
const GOODBYE_TIME: Duration = Duration::from_millis(100);

/// How long a statement may take.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// No transaction is open, so each statement gets its own.
    Idle,
    Limited,
    Unlimited,
}

pub(in crate::data) struct Client {
    /// It is dropped before the driver, which then says goodbye.
    client: tokio_postgres::Client,
    driver: Driver,
    phase: Phase,
}

/// Moves the connection's bytes while a caller waits.
struct Driver {
    runtime: Runtime,
    task: JoinHandle<Result<(), tokio_postgres::Error>>,
}

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = self.runtime.block_on(async { timeout(GOODBYE_TIME, &mut self.task).await });
    }
}

fn wait<T>(
    runtime: &Runtime,
    patience: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Error> {
    match runtime.block_on(async { timeout(patience, work).await }) {
        Ok(outcome) => outcome.map_err(unavailable),
        Err(_) => {
            let detail = format!("the database: it has not answered in {} seconds", patience.as_secs());
            Err(Error::server(ServerFailure::Unavailable, None, detail))
        }
    }
}

/// libpq checks no certificate under `sslmode=require`, so a URL that serves `psql` can fail here.
fn with_advice(mut error: Error) -> Error {
    if let Error::Server { detail, .. } = &mut error
        && detail.contains("invalid peer certificate")
    {
        *detail += ". Its certificate is always checked. Name the authority's file with `sslrootcert=` in the URL";
    }
    error
}

impl Client {
    pub(in crate::data) fn connect(target: &Target) -> Result<Self, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(unavailable)?;
        let connecting = target.config.connect(target.tls.clone());
        let (client, connection) = wait(&runtime, target.patience(), connecting).map_err(with_advice)?;
        let task = runtime.spawn(connection);
        Ok(Self { client, driver: Driver { runtime, task }, phase: Phase::Idle })
    }

    pub(in crate::data) fn begin(&mut self) -> Result<(), Error> {
        self.phase = Phase::Limited;
        self.script(BEGIN)
    }

    /// Lets the statements of this transaction take as long as they need.
    pub(in crate::data) fn lift_time_limit(&mut self) -> Result<(), Error> {
        self.script("SET LOCAL statement_timeout = 0")?;
        self.phase = Phase::Unlimited;
        Ok(())
    }

    /// `sql` commits, or rolls back.
    pub(in crate::data) fn end(&mut self, sql: &str) -> Result<(), Error> {
        self.phase = Phase::Idle;
        self.script(sql)
    }

    /// For use within a transaction.
    pub(in crate::data) fn script(&self, sql: &str) -> Result<(), Error> {
        self.wait(self.client.batch_execute(sql))
    }

    pub(in crate::data) fn rows(
        &self,
        sql: &str,
        parameters: &[(&(dyn ToSql + Sync), Type)],
    ) -> Result<Vec<Row>, Error> {
        let query = self.client.query_typed(sql, parameters);
        if self.phase != Phase::Idle {
            return self.wait(query);
        }
        // The three are sent in this order before any answer is read, so they take one round trip.
        self.wait(async {
            let (begun, rows, committed) =
                tokio::join!(biased; self.client.batch_execute(BEGIN), query, self.client.batch_execute("COMMIT"));
            let rows = begun.and(rows)?;
            committed.map(|()| rows)
        })
    }

    fn wait<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T, Error> {
        let patience = if self.phase == Phase::Unlimited { Duration::MAX } else { PATIENCE };
        wait(&self.driver.runtime, patience, work)
    }
}
