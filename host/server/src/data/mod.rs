//! The server's store: the state folder with SQLite in it, or PostgreSQL.

mod accounts;
mod answers;
mod backfill;
mod connection;
mod costs;
mod database;
mod deeds;
mod feed;
mod handouts;
mod horizon;
mod ledger;
mod migrations;
mod outbox;
mod parameter;
mod postgres;
mod publishing;
mod queue;
mod record;
mod requests;
mod retention;
mod row;
mod runners;
mod search;
mod senders;
mod sessions;
mod spend;
mod tidying;
mod tokens;
mod trial;
mod versions;
mod words;

use callgate_core::queue::LocalQueue;
use callgate_core::state::Area;
use callgate_core::{Error, State, files};

pub(crate) use self::costs::Cost;
use self::database::Database;
pub(crate) use self::feed::{Counted, Fed};
pub(crate) use self::handouts::Recipient;
pub(crate) use self::outbox::{Message, NewMessage};
pub(crate) use self::queue::Revision;
pub(crate) use self::record::Record;
pub(crate) use self::requests::{Selection, Stage};
pub(crate) use self::runners::LastHeartbeat;
pub(crate) use self::search::{Order, Search};
pub(crate) use self::sessions::{NewSession, Opened, Session, SessionSearch};
use self::tidying::SlowClock;
pub use self::tokens::FIRST_TOKEN_NAME;
pub(crate) use self::versions::{Content, VersionSearch};

const FILE: &str = "server.sqlite";
pub(crate) const DAY_SECONDS: i64 = 86_400;

pub struct Data {
    database: Database,
    /// With no database server, requests are the state folder's, which the hooks of this machine use too.
    local_queue: Option<LocalQueue>,
    slow_clock: SlowClock,
}

/// The present, as the tables hold it.
pub(crate) fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}

fn sqlite_in(state: &State) -> Result<Database, Error> {
    let folder = state.folder(Area::Server);
    // SQLite opens its files by path, and gives them the mode of this one. It must not be a link.
    folder.within(|dir| dir.open_with(FILE, files::private().write(true).create(true)))?;
    Ok(Database::in_file(folder.path().join(FILE)))
}

impl Data {
    /// `url` is that of a PostgreSQL database. With none, everything is kept in the state folder.
    pub fn open(state: &State, url: Option<&str>) -> Result<Self, Error> {
        let (database, local_queue) = match url {
            Some(url) => (Database::at_url(url)?, None),
            None => (sqlite_in(state)?, Some(LocalQueue::for_server(state))),
        };
        database.transaction(migrations::migrate)?;
        let slow_clock = SlowClock::start(&database, local_queue.is_none())?;
        Ok(Self { database, local_queue, slow_clock })
    }

    pub(crate) fn local_queue(&self) -> Option<&LocalQueue> {
        self.local_queue.as_ref()
    }

    /// Succeeds while the store answers.
    pub(crate) fn probe(&self) -> Result<(), Error> {
        self.database.rows::<i64>("SELECT version FROM migrations LIMIT 1", &[])?;
        Ok(())
    }
}
