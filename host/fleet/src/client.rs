//! The client for one state folder.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use callgate_core::connection::{Connection, ServerSettings};
use callgate_core::gate::{Exchange, TeamClient};
use callgate_core::ledger::Ledger;
use callgate_core::places::SERVER_FILE;
use callgate_core::policy::Policies;
use callgate_core::progress::Reducers;
use callgate_core::queue::Queue;
use callgate_core::swap::Swapper;
use callgate_core::{Error, State};

use crate::adopt::Adopter;
use crate::api::{Api, bad_response};
use crate::claims::OpenClaims;
use crate::heartbeat;
use crate::progress::Turns;
use crate::queue::RemoteQueue;
use crate::shipping::Shipper;
use crate::store::RunnerStore;
use crate::wire::{Batch, Receipt};

/// How long a command that is ending waits to hear that the server is there.
const FAREWELL_PATIENCE: Duration = Duration::from_secs(4);
/// How long it waits for each further answer, once it has heard nothing.
const SILENT_PATIENCE: Duration = Duration::from_secs(1);

pub struct Client {
    pub(crate) store: RunnerStore,
    pub(crate) connection: Connection,
    pub(crate) ledger: Ledger,
    /// The user's `server.json`, if the user has a folder for it.
    pub(crate) settings_file: Option<PathBuf>,
    /// The process that syncs is told of it.
    state_path: PathBuf,
    /// The server did not answer when the ledger was last to be shipped.
    is_silent: AtomicBool,
}

impl Client {
    /// Every hook makes one, so this touches neither the disk nor the network.
    pub fn new(state: &State) -> Self {
        let places = state.places();
        Self {
            store: RunnerStore::new(state),
            connection: Connection::new(state),
            ledger: Ledger::new(state),
            settings_file: places.config.as_ref().map(|folder| folder.join(SERVER_FILE)),
            state_path: places.state.clone().unwrap_or_default(),
            is_silent: AtomicBool::new(false),
        }
    }

    pub(crate) fn api(&self, server: ServerSettings, exchange: Exchange) -> Result<Api, Error> {
        Api::new(server, Some(self.store.runner_id()?), exchange)
    }

    pub(crate) fn adopter(&self, policies: &Policies, swapper: &Swapper) -> Adopter {
        Adopter::new(self.store.folder(), policies, swapper)
    }

    pub(crate) fn shipper(&self, reducers: &Reducers) -> Shipper {
        Shipper::new(self.store.folder(), &self.ledger, reducers)
    }

    /// Gives how many entries were shipped.
    pub(crate) fn ship(&self, api: &Api, shipper: &mut Shipper, turns: Turns) -> Result<usize, Error> {
        let _lock = self.store.lock_shipping()?;
        shipper.reload();
        shipper.ship(turns, &|entries| {
            let receipt: Receipt = api.post(&["ledger"], &Batch { entries })?;
            if receipt.received != entries.len() {
                return Err(bad_response("it did not take every entry"));
            }
            Ok(())
        })
    }
}

impl TeamClient for Client {
    fn queue(&self, server: ServerSettings, exchange: Exchange) -> Result<Box<dyn Queue>, Error> {
        let mut api = self.api(server, exchange)?;
        if self.is_silent.load(Ordering::Relaxed) {
            api = api.within(SILENT_PATIENCE);
        }
        Ok(Box::new(RemoteQueue::for_runner(api, OpenClaims(self.store.folder()))))
    }

    fn fetch_policy(
        &self,
        server: ServerSettings,
        exchange: Exchange,
        policies: &Policies,
        swapper: &Swapper,
    ) -> Result<(), Error> {
        let api = self.api(server, exchange)?;
        heartbeat::exchange(&api, &self.store, &self.adopter(policies, swapper))?;
        Ok(())
    }

    fn ship_ledger(&self, server: ServerSettings, reducers: &Reducers) -> Result<usize, Error> {
        let api = self.api(server, Exchange::default())?;
        // A batch is given long, and so is the process that may be shipping one. A heartbeat tells sooner.
        let heard = heartbeat::send(&api.within(FAREWELL_PATIENCE), &self.store);
        self.is_silent.store(heard.is_err(), Ordering::Relaxed);
        heard?;
        self.ship(&api, &mut self.shipper(reducers), Turns::All)
    }

    fn start_sync(&self, program: &Path) {
        let is_running = self.store.lock_sync(Duration::ZERO).is_none();
        if is_running {
            return;
        }
        let mut command = Command::new(program);
        command.args(["sync", "--watch", "--while-active", "--state"]).arg(&self.state_path);
        command.current_dir("/").process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // After a failure, the next call tries again.
        if let Ok(mut child) = command.spawn() {
            let _ = thread::Builder::new().spawn(move || child.wait());
        }
    }
}
