//! Syncs again and again: ships the ledger, sends heartbeats, and fetches the policy.
//!
//! One process does this for a state folder. A hook starts it when none is running, and it ends when all is quiet.
//! Heartbeats have a thread of their own, so that no backlog of entries delays them, or the policy that they bring.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use callgate_core::connection::ServerSettings;
use callgate_core::files::Stamp;
use callgate_core::gate::Exchange;
use callgate_core::{Error, Gate};

use crate::adopt::Adopter;
use crate::api::Api;
use crate::client::Client;
use crate::heartbeat;
use crate::progress::Turns;
use crate::shipping::Shipper;

const TICK: Duration = Duration::from_millis(500);
const HEARTBEAT: Duration = Duration::from_secs(5);
/// Transcripts grow while the ledger does not, so they are looked at this often in any case.
const ROUND: Duration = Duration::from_secs(5);
const LINGER: Duration = Duration::from_secs(120);
/// With the server away, entries wait in the ledger for the next hook after this long.
const GIVE_UP: Duration = Duration::from_secs(3_600);

/// When watching ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Until {
    Disconnected,
    /// That, or nothing has happened for a while.
    Idle,
}

/// When the ledger last grew, or a request was last seen pending.
struct Activity(Mutex<Instant>);

impl Activity {
    fn note(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    fn idle_time(&self) -> Duration {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).elapsed()
    }
}

/// Ends at once if another process is watching.
pub(crate) fn watch(client: &Client, gate: &Gate, until: Until, report: fn(&Error)) -> Result<(), Error> {
    // A hook holds the lock for a moment when it looks.
    let Some(_lock) = client.store.lock_sync(TICK) else { return Ok(()) };
    let activity = &Activity(Mutex::new(Instant::now()));
    let heartbeats = Heartbeats { client, adopter: client.adopter(gate.policies(), gate.swapper()), activity, report };
    let shipper = client.shipper(gate.reducers());
    let mut shipping = Shipping { client, shipper, activity, report, ledger_mark: None, is_behind: true };
    thread::scope(|scope| {
        let (_keeps_beating, stop) = mpsc::channel();
        let started = thread::Builder::new().spawn_scoped(scope, move || heartbeats.run(&stop));
        started.map_err(|error| Error::Input(format!("cannot start the heartbeat: {error}")))?;
        shipping.run(until)
    })
}

struct Heartbeats<'a> {
    client: &'a Client,
    adopter: Adopter,
    activity: &'a Activity,
    report: fn(&Error),
}

impl Heartbeats<'_> {
    /// Ends once the sender of `stop` is dropped.
    fn run(&self, stop: &Receiver<()>) {
        let mut pause = Duration::ZERO;
        while stop.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let start = Instant::now();
            if let Err(error) = self.send() {
                (self.report)(&error);
            }
            pause = HEARTBEAT.saturating_sub(start.elapsed());
        }
    }

    fn send(&self) -> Result<(), Error> {
        let Some(server) = self.client.connection.server()? else { return Ok(()) };
        let api = self.client.api(server, Exchange::default())?;
        if heartbeat::exchange(&api, &self.client.store, &self.adopter)?.pending > 0 {
            self.activity.note();
        }
        Ok(())
    }
}

struct Shipping<'a> {
    client: &'a Client,
    shipper: Shipper,
    activity: &'a Activity,
    report: fn(&Error),
    ledger_mark: Option<Stamp>,
    /// Some entries may not have reached the server.
    is_behind: bool,
}

impl Shipping<'_> {
    fn run(&mut self, until: Until) -> Result<(), Error> {
        while let Some(server) = self.client.connection.server()?
            && self.client.store.has_sync_lock()
        {
            self.round(server);
            if until == Until::Idle && self.is_idle() {
                break;
            }
        }
        Ok(())
    }

    /// Ships at once, and again whenever the ledger grows.
    fn round(&mut self, server: ServerSettings) {
        let start = Instant::now();
        let api = self.client.api(server, Exchange::default()).inspect_err(self.report).ok();
        let mut is_first = true;
        while is_first || start.elapsed() < ROUND {
            let has_grown = self.look_at_ledger();
            if let Some(api) = &api
                && (is_first || has_grown)
            {
                self.ship(api);
            }
            is_first = false;
            thread::sleep(TICK);
        }
    }

    /// Says whether it has changed since the last look.
    fn look_at_ledger(&mut self) -> bool {
        let mark = self.client.ledger.mark();
        if mark == self.ledger_mark {
            return false;
        }
        self.ledger_mark = mark;
        self.activity.note();
        true
    }

    fn ship(&mut self, api: &Api) {
        let shipped = self.client.ship(api, &mut self.shipper, Turns::Settled);
        self.is_behind = shipped.inspect_err(self.report).is_err();
    }

    fn is_idle(&self) -> bool {
        let patience = if self.is_behind { GIVE_UP } else { LINGER };
        self.activity.idle_time() > patience && self.ledger_mark == self.client.ledger.mark()
    }
}
