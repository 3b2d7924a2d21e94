//! What a person does with a machine's connection: makes it, syncs over it, and ends it.

use std::ops::ControlFlow;
use std::path::Path;
use std::{fs, io};

use callgate_core::connection::ServerSettings;
use callgate_core::gate::{Exchange, TeamClient};
use callgate_core::places::SERVER_FILE;
use callgate_core::{Error, Gate, files};
use jiff::Timestamp;
use serde::Serialize;

use crate::client::Client;
use crate::cursor::Cursor;
use crate::heartbeat;
use crate::progress::Turns;
use crate::watch::{self, Until};

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("set HOME or CALLGATE_HOME to give the settings a place")]
    NoPlace,
    #[error("the admin's {SERVER_FILE} names another server, and wins")]
    AdminNamesAnother,
    #[error("the admin's {SERVER_FILE} keeps this machine connected")]
    AdminKeepsConnected,
    #[error("this machine has no server. See: callgate connect --help")]
    NotConnected,
    #[error(transparent)]
    Failed(#[from] Error),
}

/// The entries of this machine's ledger that a server has yet to get.
#[derive(Default, Serialize)]
pub struct Backlog {
    pub entries: u64,
    pub bytes: u64,
    /// The time of the oldest.
    pub since: Option<Timestamp>,
}

/// What becomes of the entries from before a connection.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Past {
    Upload,
    KeepBack,
}

fn write_settings(path: &Path, server: &ServerSettings) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let json = serde_json::to_string_pretty(server)? + "\n";
    files::replace_at(path, json.as_bytes())
}

/// Each `gate` here must be on this client's state folder.
impl Client {
    /// What connecting to this server would upload of the ledger as it is now. Nothing is sent.
    pub fn backlog(&self, server: &ServerSettings) -> Result<Backlog, Error> {
        let is_connected = self.is_connected_to(server).unwrap_or(false);
        let shipped = if is_connected { Cursor::load(&self.store.folder()).seq } else { 0 };
        let mut backlog = Backlog::default();
        self.ledger.read_after(shipped, |line| {
            if let Some(entry) = line.entry().filter(|entry| entry.seq > shipped) {
                backlog.entries += 1;
                backlog.bytes += line.bytes.len() as u64;
                backlog.since = backlog.since.or(entry.time);
            }
            ControlFlow::Continue(())
        })?;
        Ok(backlog)
    }

    /// Keeps the settings only once the server's policy is taken on. Gives this machine's name as a runner.
    pub fn connect(&self, gate: &Gate, server: &ServerSettings, past: Past) -> Result<String, ConnectError> {
        let path = self.settings_file.as_ref().ok_or(ConnectError::NoPlace)?;
        self.fetch_policy(server.clone(), Exchange::default(), gate.policies(), gate.swapper())?;
        if past == Past::KeepBack {
            self.skip_to_the_end()?;
        } else if !self.is_connected_to(server).unwrap_or(false) {
            self.rewind()?;
        }
        write_settings(path, server).map_err(Error::file(path))?;
        if !self.is_connected_to(server)? {
            return Err(ConnectError::AdminNamesAnother);
        }
        Ok(self.store.runner_id()?)
    }

    /// A failure to ship the last entries does not stop it, and goes to `unshipped`.
    pub fn disconnect(&self, gate: &Gate, unshipped: impl FnOnce(&Error)) -> Result<(), ConnectError> {
        let path = self.settings_file.as_ref().ok_or(ConnectError::NoPlace)?;
        if let Ok(Some(server)) = self.connection.server()
            && let Err(error) = self.ship_ledger(server, gate.reducers())
        {
            unshipped(&error);
        }
        files::if_present(fs::remove_file(path)).map_err(Error::file(path))?;
        if self.connection.server()?.is_some() {
            return Err(ConnectError::AdminKeepsConnected);
        }
        Ok(self.adopter(gate.policies(), gate.swapper()).give_up()?)
    }

    /// Fetches the policy and ships the ledger, once. Gives how many entries were shipped.
    pub fn sync(&self, gate: &Gate) -> Result<usize, ConnectError> {
        let api = self.api(self.server()?, Exchange::default())?;
        let fetched = heartbeat::exchange(&api, &self.store, &self.adopter(gate.policies(), gate.swapper()));
        // A policy that cannot be taken on does not hold the ledger back.
        let shipped = self.ship(&api, &mut self.shipper(gate.reducers()), Turns::All)?;
        fetched?;
        Ok(shipped)
    }

    /// Syncs again and again. A failed exchange goes to `report`, and is tried again.
    pub fn watch(&self, gate: &Gate, until: Until, report: fn(&Error)) -> Result<(), ConnectError> {
        self.server()?;
        Ok(watch::watch(self, gate, until, report)?)
    }

    fn server(&self) -> Result<ServerSettings, ConnectError> {
        self.connection.server()?.ok_or(ConnectError::NotConnected)
    }

    fn is_connected_to(&self, server: &ServerSettings) -> Result<bool, Error> {
        Ok(self.connection.server()?.is_some_and(|used| used.url == server.url))
    }

    fn rewind(&self) -> Result<(), Error> {
        let folder = self.store.folder();
        let mut cursor = Cursor::load(&folder);
        cursor.kept_back = None;
        cursor.rewind();
        cursor.save(&folder)
    }

    fn skip_to_the_end(&self) -> Result<(), Error> {
        let _lock = self.store.lock_shipping()?;
        let folder = self.store.folder();
        let mut cursor = Cursor::load(&folder);
        if let Some(newest) = self.ledger.newest()? {
            cursor.keep_back(&newest);
        }
        cursor.save(&folder)
    }
}
