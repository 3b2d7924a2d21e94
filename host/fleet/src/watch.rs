//! Syncs again and again: ships the ledger, sends heartbeats, and fetches the policy.
//!
//! One process does this for a state folder. A hook starts it when none is running, and it ends when all is quiet.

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

struct Watcher<'a> {
    client: &'a Client,
    adopter: Adopter,
    shipper: Shipper,
    report: fn(&Error),
    /// When the ledger last grew, or a request was last seen pending.
    active_at: Instant,
    ledger_mark: Option<Stamp>,
    /// Some entries may not have reached the server.
    is_behind: bool,
}

/// Ends at once if another process is watching.
pub(crate) fn watch(client: &Client, gate: &Gate, until: Until, report: fn(&Error)) -> Result<(), Error> {
    // A hook holds the lock for a moment when it looks.
    let Some(_lock) = client.store.lock_sync(TICK) else { return Ok(()) };
    let mut watcher = Watcher {
        client,
        adopter: client.adopter(gate.policies(), gate.swapper()),
        shipper: client.shipper(gate.reducers()),
        report,
        active_at: Instant::now(),
        ledger_mark: None,
        is_behind: true,
    };
    while let Some(server) = client.connection.server()?
        && client.store.has_sync_lock()
    {
        watcher.round(server);
        if until == Until::Idle && watcher.is_idle() {
            break;
        }
    }
    Ok(())
}

impl Watcher<'_> {
    /// One heartbeat, and the shipping until the next is due.
    fn round(&mut self, server: ServerSettings) {
        let start = Instant::now();
        let api = self.client.api(server, Exchange::default()).inspect_err(self.report).ok();
        if let Some(api) = &api {
            self.send_heartbeat(api);
        }
        // Transcripts grow while the ledger does not, so each round ships at least once.
        let mut is_first = true;
        while is_first || start.elapsed() < HEARTBEAT {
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

    fn send_heartbeat(&mut self, api: &Api) {
        match heartbeat::exchange(api, &self.client.store, &self.adopter) {
            Ok(reply) if reply.pending > 0 => self.active_at = Instant::now(),
            Ok(_) => {}
            Err(error) => (self.report)(&error),
        }
    }

    /// Says whether it has changed since the last look.
    fn look_at_ledger(&mut self) -> bool {
        let mark = self.client.ledger.mark();
        if mark == self.ledger_mark {
            return false;
        }
        self.ledger_mark = mark;
        self.active_at = Instant::now();
        true
    }

    fn ship(&mut self, api: &Api) {
        let shipped = self.client.ship(api, &mut self.shipper, Turns::Settled);
        self.is_behind = shipped.inspect_err(self.report).is_err();
    }

    fn is_idle(&self) -> bool {
        let patience = if self.is_behind { GIVE_UP } else { LINGER };
        self.active_at.elapsed() > patience && self.ledger_mark == self.client.ledger.mark()
    }
}
