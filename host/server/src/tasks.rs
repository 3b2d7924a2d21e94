//! What a replica does between requests. Each task has a thread, and carries on after any failure.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use callgate_core::connection::Connection;
use callgate_core::entry::Entry;
use callgate_core::files::Stamp;
use callgate_core::ledger::Ledger;
use callgate_core::queue::LocalQueue;
use callgate_core::state::Area;
use callgate_core::{Error, State};
use callgate_fleet::{Shipper, Turns};

use crate::app::App;
use crate::changes::Notice;
use crate::data::{Record, Revision};
use crate::rehearsal::Observer;
use crate::webhook::Announced;
use crate::who::Who;
use crate::{log, publisher};

const TIDY_PAUSE: Duration = Duration::from_secs(60);
/// Transcripts grow while the ledger does not, so they are looked at this often in any case.
const SHIP_PAUSE: Duration = Duration::from_secs(5);

/// What an admin has asked of this replica.
pub(crate) struct Chores {
    pub(crate) policy: Option<PathBuf>,
    pub(crate) keep_days: Option<u32>,
}

pub(crate) fn start(app: &Arc<App>, state: &State, chores: &Chores) -> io::Result<()> {
    if let Some(days) = chores.keep_days {
        every(app, TIDY_PAUSE, move |app| app.data.keep_only(days))?;
    }
    let mut observer = Observer::default();
    every(app, Duration::from_secs(1), move |app| observer.catch_up(app))?;
    let mut upkeep = Upkeep::new(chores.policy.clone());
    every(app, Duration::from_secs(1), move |app| upkeep.run(app))?;
    every(app, Duration::from_secs(1), |app| app.publisher.follow_handout())?;
    let mut announced = Announced::default();
    every(app, Duration::from_millis(500), move |app| app.webhooks.announce(&app.data, &mut announced))?;
    for mut courier in app.webhooks.couriers() {
        every(app, Duration::from_millis(250), move |app| courier.deliver(&app.data))?;
    }
    let Some(queue) = app.data.local_queue() else { return watch_other_replicas(app) };
    // The hooks of this machine write to the same state folder.
    watch_local_queue(app, queue.clone())?;
    let mut ledger = LocalLedger::new(app, state);
    every(app, Duration::from_millis(200), move |app| ledger.ship(app))
}

fn every(
    app: &Arc<App>,
    pause: Duration,
    mut work: impl FnMut(&App) -> Result<(), Error> + Send + 'static,
) -> io::Result<()> {
    let app = app.clone();
    thread::Builder::new().spawn(move || {
        let mut last_message = None;
        while !app.is_stopping() {
            let failure = work(&app).err();
            let message = failure.as_ref().map(ToString::to_string);
            // A failure that goes on is reported once.
            if let Some(error) = &failure
                && message != last_message
            {
                log::failure(error);
            }
            last_message = message;
            thread::sleep(pause);
        }
    })?;
    Ok(())
}

/// Publishes the named policy when it changes, and tidies the store.
struct Upkeep {
    policy: Option<PathBuf>,
    published: Option<String>,
    tidied_at: Option<Instant>,
}

impl Upkeep {
    fn new(policy: Option<PathBuf>) -> Self {
        let published = policy.as_ref().and_then(|name| publisher::policy_text(name).ok());
        Self { policy, published, tidied_at: None }
    }

    fn run(&mut self, app: &App) -> Result<(), Error> {
        if let Some(name) = &self.policy {
            let text = publisher::policy_text(name)?;
            if self.published.as_ref() != Some(&text) {
                app.publisher.publish_file(text.clone())?;
                self.published = Some(text);
            }
        }
        if self.tidied_at.is_none_or(|time| time.elapsed() >= TIDY_PAUSE) {
            app.data.tidy()?;
            self.tidied_at = Some(Instant::now());
        }
        Ok(())
    }
}

/// It asks again and again, since `LISTEN` needs a session of its own, which a pooler does not give.
fn watch_other_replicas(app: &Arc<App>) -> io::Result<()> {
    let mut known: Option<BTreeSet<Revision>> = None;
    every(app, Duration::from_millis(200), move |app| {
        let before = known.take();
        let recent = app.data.recent_revisions()?;
        match before {
            Some(before) => {
                for revision in recent.difference(&before) {
                    app.changes.send(Notice::Request(revision.request.clone()));
                }
            }
            // The database was away, so some may have been missed.
            None => app.changes.send(Notice::Any),
        }
        known = Some(recent);
        Ok(())
    })
}

fn watch_local_queue(app: &Arc<App>, queue: LocalQueue) -> io::Result<()> {
    let mut last_mark = None;
    every(app, Duration::from_millis(200), move |app| {
        let mark = queue.mark();
        if mark != last_mark {
            last_mark = mark;
            app.changes.send(Notice::Any);
        }
        Ok(())
    })
}

/// Copies this machine's own ledger into the fleet's.
struct LocalLedger {
    ledger: Ledger,
    connection: Connection,
    shipper: Shipper,
    shipped_mark: Option<Stamp>,
    shipped_at: Option<Instant>,
}

impl LocalLedger {
    fn new(app: &App, state: &State) -> Self {
        let ledger = Ledger::new(state);
        let shipper = Shipper::new(state.folder(Area::Server), &ledger, app.gate.reducers());
        Self { ledger, connection: Connection::new(state), shipper, shipped_mark: None, shipped_at: None }
    }

    fn ship(&mut self, app: &App) -> Result<(), Error> {
        let mark = self.ledger.mark();
        let is_due = mark != self.shipped_mark || self.shipped_at.is_none_or(|time| time.elapsed() >= SHIP_PAUSE);
        // A machine that is connected ships its ledger as a runner does.
        if !is_due || self.connection.server()?.is_some() {
            return Ok(());
        }
        self.shipper.ship(Turns::Settled, &|entries| store(app, entries))?;
        self.shipped_mark = mark;
        self.shipped_at = Some(Instant::now());
        Ok(())
    }
}

fn store(app: &App, entries: &[Entry]) -> Result<(), Error> {
    let records = entries.iter().map(Record::of).collect::<Result<Vec<_>, _>>()?;
    app.append(&Who::local(), &records)?;
    Ok(())
}
