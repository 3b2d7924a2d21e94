//! The server's store: the state folder with SQLite in it, or PostgreSQL.

mod accounts;
mod connection;
mod costs;
mod database;
mod feed;
mod handouts;
mod ledger;
mod migrations;
mod outbox;
mod postgres;
mod queue;
mod record;
mod requests;
mod runners;
mod search;
mod senders;
mod sessions;
mod tokens;
mod words;

use callgate_core::queue::LocalQueue;
use callgate_core::state::Area;
use callgate_core::{Error, State, files};
use serde_json::json;

use self::database::Database;
pub(crate) use self::feed::{Counted, Fed};
pub(crate) use self::outbox::{Message, NewMessage};
pub(crate) use self::queue::Revision;
pub(crate) use self::record::Record;
pub(crate) use self::requests::Selection;
pub(crate) use self::search::Search;
pub(crate) use self::sessions::{NewSession, Opened};
pub use self::tokens::{FIRST_TOKEN_NAME, TokenInfo};

const FILE: &str = "server.sqlite";
/// How long announcements, messages that no webhook takes, and silent runners are kept.
const KEPT_SECONDS: i64 = 31 * 86_400;
/// An expired request is kept this long, so that deciding it late is told why it fails.
const EXPIRED_KEPT_SECONDS: i64 = 600;

pub struct Data {
    database: Database,
    /// With no database server, requests are the state folder's, which the hooks of this machine use too.
    local_queue: Option<LocalQueue>,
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
        let data = match url {
            Some(url) => Self { database: Database::at_url(url)?, local_queue: None },
            None => Self { database: sqlite_in(state)?, local_queue: Some(LocalQueue::new(state)) },
        };
        data.database.transaction(migrations::migrate)?;
        Ok(data)
    }

    pub(crate) fn local_queue(&self) -> Option<&LocalQueue> {
        self.local_queue.as_ref()
    }

    /// Succeeds while the store answers.
    pub(crate) fn probe(&self) -> Result<(), Error> {
        self.database.rows("SELECT version FROM migrations LIMIT 1", &[])?;
        Ok(())
    }

    /// Forgets what nothing needs any more. Entries and sessions stay.
    pub(crate) fn tidy(&self) -> Result<(), Error> {
        let long_ago = [json!(now() - KEPT_SECONDS)];
        self.database.write("DELETE FROM announcements WHERE made < $1", &long_ago)?;
        self.database.write("DELETE FROM outbox WHERE made < $1", &long_ago)?;
        self.database.write("DELETE FROM runners WHERE seen < $1", &long_ago)?;
        if self.local_queue.is_none() {
            self.database.write("DELETE FROM requests WHERE expires < $1", &[json!(now() - EXPIRED_KEPT_SECONDS)])?;
        }
        Ok(())
    }
}
