//! Sends the ledger's new entries in batches.

use callgate_core::Error;
use callgate_core::entry::Entry;
use callgate_core::ledger::Ledger;
use callgate_core::progress::Reducers;
use callgate_core::state::Folder;

use crate::cursor::Cursor;
use crate::progress::{Follower, Gained, Turns};

const BATCH_ENTRIES: usize = 500;
const BATCH_BYTES: usize = 4 << 20;

/// Takes a batch to the other side. Success means that all of it is stored.
type Deliver<'a> = &'a dyn Fn(&[Entry]) -> Result<(), Error>;

pub struct Shipper {
    /// Holds the cursor.
    folder: Folder,
    cursor: Cursor,
    ledger: Ledger,
    follower: Follower,
}

impl Shipper {
    pub fn new(folder: Folder, ledger: &Ledger, reducers: &Reducers) -> Self {
        let follower = Follower::new(ledger.clone(), reducers.clone());
        Self { cursor: Cursor::load(&folder), folder, ledger: ledger.clone(), follower }
    }

    /// Takes up where another process may have left off.
    pub(crate) fn reload(&mut self) {
        self.cursor = Cursor::load(&self.folder);
    }

    /// Sends all that is new, with the sessions' usage and todos. Gives how many entries that was.
    pub fn ship(&mut self, turns: Turns, send: Deliver) -> Result<usize, Error> {
        let mut sent = self.send_entries(send)?;
        if self.follow_sessions(turns)? == Gained::Entries {
            sent += self.send_entries(send)?;
        }
        Ok(sent)
    }

    fn send_entries(&mut self, send: Deliver) -> Result<usize, Error> {
        let mut sent = 0;
        loop {
            let batch = first_batch(self.unsent()?);
            if batch.is_empty() {
                return Ok(sent);
            }
            let is_sent = |entry: &&Entry| is_readable(entry) && !self.cursor.is_kept_back(entry);
            let readable: Vec<Entry> = batch.iter().filter(is_sent).cloned().collect();
            if !readable.is_empty() {
                send(&readable)?;
            }
            for entry in &batch {
                self.cursor.pass(entry);
            }
            self.cursor.save(&self.folder)?;
            sent += readable.len();
        }
    }

    fn unsent(&mut self) -> Result<Vec<Entry>, Error> {
        if self.cursor.seq > 0 {
            let mut entries = self.ledger.entries_after(self.cursor.seq - 1, BATCH_ENTRIES)?;
            if entries.first().is_some_and(|last_sent| last_sent.hash == self.cursor.hash) {
                return Ok(entries.split_off(1));
            }
            // The ledger was begun afresh, or a power cut took its end.
            self.cursor.rewind();
        }
        self.ledger.entries_after(0, BATCH_ENTRIES)
    }

    fn follow_sessions(&mut self, turns: Turns) -> Result<Gained, Error> {
        if self.cursor.sessions.is_empty() {
            return Ok(Gained::Nothing);
        }
        self.follower.prepare(self.cursor.sessions.keys().cloned().collect())?;
        let mut gained = Gained::Nothing;
        for (session, followed) in &mut self.cursor.sessions {
            gained = gained.max(self.follower.follow(session, followed, turns)?);
        }
        // This comes last, so that a clock which has jumped costs no turn.
        if gained == Gained::Nothing {
            self.cursor.forget_quiet_sessions();
        } else {
            self.cursor.save(&self.folder)?;
        }
        Ok(gained)
    }
}

/// The entry that fills a batch is still in it, so none is too large to be sent.
fn first_batch(entries: Vec<Entry>) -> Vec<Entry> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    for entry in entries {
        bytes += entry.line().len();
        batch.push(entry);
        if bytes >= BATCH_BYTES {
            break;
        }
    }
    batch
}

/// A server refuses a whole batch for one entry that it cannot parse, such as one that is nested too deeply.
fn is_readable(entry: &Entry) -> bool {
    serde_json::from_str::<serde_json::Value>(entry.line()).is_ok()
}
