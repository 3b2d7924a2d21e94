//! What a gate needs of a team server. The `callgate-fleet` crate provides it, so that this one needs no network.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::connection::{Connection, ServerSettings};
use crate::error::{Error, ServerFailure};
use crate::policy::Policies;
use crate::progress::Reducers;
use crate::queue::Queue;
use crate::swap::Swapper;

/// The client for one state folder.
pub trait TeamClient: Send + Sync {
    fn queue(&self, server: ServerSettings, exchange: Exchange) -> Result<Box<dyn Queue>, Error>;

    /// Sends a heartbeat, and takes on the server's policy and modules if they have changed.
    fn fetch_policy(
        &self,
        server: ServerSettings,
        exchange: Exchange,
        policies: &Policies,
        swapper: &Swapper,
    ) -> Result<(), Error>;

    /// Ships all of the ledger that is new, with the sessions' usage and todos. Gives how many entries that was.
    fn ship_ledger(&self, server: ServerSettings, reducers: &Reducers) -> Result<usize, Error>;

    /// Starts `program sync --watch`, unless that is running.
    fn start_sync(&self, program: &Path);
}

/// For whom a client speaks, and how long it may take.
#[derive(Clone, Default)]
pub struct Exchange {
    /// The id of the run that the requests are made for.
    pub run: Option<String>,
    /// The most that one request may take, with its retries.
    pub patience: Option<Duration>,
    /// When all must have ended.
    pub deadline: Option<Instant>,
}

/// Whether the server may soon answer again, as it does after a restart.
pub fn is_outage(error: &Error) -> bool {
    matches!(error, Error::Server { failure: ServerFailure::Unavailable | ServerFailure::Shed, .. })
}

pub(super) struct Team {
    connection: Connection,
    client: Option<Arc<dyn TeamClient>>,
    /// The program that syncs, if the machine had a server when the gate was opened.
    syncing_program: Option<PathBuf>,
}

impl Team {
    pub(super) fn new(connection: Connection, client: Option<Arc<dyn TeamClient>>, program: Option<PathBuf>) -> Self {
        let syncing_program = program.filter(|_| matches!(connection.server(), Ok(Some(_))));
        Self { connection, client, syncing_program }
    }

    /// The server and its client, if the machine has a server. It is an error to have one and no client, since the
    /// local queue would then let this machine's user approve what the team must.
    pub(super) fn server(&self) -> Result<Option<(ServerSettings, &dyn TeamClient)>, Error> {
        let Some(server) = self.connection.server()? else { return Ok(None) };
        let client = self.client.as_deref().ok_or(Error::NoClient)?;
        Ok(Some((server, client)))
    }

    pub(super) fn start_sync(&self) {
        if let (Some(client), Some(program)) = (&self.client, &self.syncing_program) {
            client.start_sync(program);
        }
    }
}
