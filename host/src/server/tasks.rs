//! What a replica does between requests. Each task has a thread, and carries on after any failure.

use std::io;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use postgres::fallible_iterator::FallibleIterator;

use super::App;
use super::data::{CHANNEL, Connection, FOLDER, Who, unavailable};
use crate::Error;
use crate::remote::shipping::Shipper;

fn every(
    app: &Arc<App>,
    pause: Duration,
    mut work: impl FnMut(&App) -> Result<(), Error> + Send + 'static,
) -> io::Result<()> {
    let app = app.clone();
    let repeat = move || {
        let mut last = None;
        while !*app.stopping.borrow() {
            // A failure that goes on is reported once.
            let failure = work(&app).err();
            let said = failure.as_ref().map(ToString::to_string);
            failure.iter().filter(|_| said != last).for_each(|error| app.report(error));
            last = said;
            thread::sleep(pause);
        }
    };
    thread::Builder::new().spawn(repeat).map(drop)
}

/// Passes on the database's notifications, until its connection is lost.
fn listen(app: &App) -> Result<(), Error> {
    let Connection::Postgres(mut client) = app.data.database.connect()? else { return Ok(()) };
    client.batch_execute(&format!("LISTEN {CHANNEL}")).map_err(unavailable)?;
    // Some may have been missed.
    let _ = app.changes.send(String::new());
    let relay = |notification: postgres::Notification| {
        let _ = app.changes.send(notification.payload().into());
        Ok(())
    };
    client.notifications().blocking_iter().for_each(relay).map_err(unavailable)
}

pub(super) fn start(app: &Arc<App>) -> io::Result<()> {
    let (mut published, mut tidied) = (app.policy_file().ok().flatten(), None::<Instant>);
    every(app, Duration::from_secs(1), move |app| {
        if let Some(text) = app.policy_file()?.filter(|text| Some(text) != published.as_ref()) {
            app.publish(&text)?;
            published = Some(text);
        }
        if tidied.is_none_or(|tidied| tidied.elapsed().as_secs() >= 60) {
            app.data.tidy()?;
            tidied = Some(Instant::now());
        }
        Ok(())
    })?;
    every(app, Duration::from_secs(1), App::follow_handout)?;
    let mut sent = Default::default();
    every(app, Duration::from_millis(500), move |app| app.options.webhooks.announce(&app.data, &mut sent))?;
    let Some(store) = app.data.local.clone() else { return every(app, Duration::from_millis(500), listen) };
    // The hooks of this machine write to the same folder.
    let (queue, mut changed) = (store.path("approvals"), None);
    every(app, Duration::from_millis(200), move |app| {
        let now = queue.metadata().and_then(|about| about.modified()).ok();
        if std::mem::replace(&mut changed, now) != now {
            let _ = app.changes.send(String::new());
        }
        Ok(())
    })?;
    let (mut shipper, mut last) = (Shipper::new(&app.gate, FOLDER), None::<(_, Instant)>);
    every(app, Duration::from_millis(200), move |app| {
        let mark = store.ledger_mark();
        // A machine that is connected ships its ledger as a runner does.
        if last.is_none_or(|(known, at)| known != mark || at.elapsed().as_secs() >= 5) && store.server()?.is_none() {
            shipper.ship(false, &|entries| app.data.append(&Who::local(), entries).map(drop))?;
            last = Some((mark, Instant::now()));
        }
        Ok(())
    })
}
