//! How far the ledger has been shipped, and how far each session's transcripts have been read.

use std::collections::BTreeMap;

use callgate_core::connection::CURSOR_FILE;
use callgate_core::entry::{Entry, Event};
use callgate_core::state::Folder;
use callgate_core::{Error, files};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::progress::Followed;

const VERSION: u32 = 1;
/// A session that has made no call for so long is no longer followed.
const FOLLOWED_SECONDS: i64 = 86_400;

#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Cursor {
    version: u32,
    /// The last entry that the other side has acknowledged.
    pub(crate) seq: u64,
    pub(crate) hash: String,
    /// The entries of its chain up to this one are never sent, even if the cursor loses its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) kept_back: Option<Place>,
    pub(crate) sessions: BTreeMap<String, Followed>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Place {
    chain: String,
    seq: u64,
}

impl Place {
    fn of(entry: &Entry) -> Option<Self> {
        serde_json::from_str(entry.line()).ok()
    }
}

impl Cursor {
    /// A lost cursor only means that entries are sent again, and stored once.
    pub(crate) fn load(folder: &Folder) -> Self {
        let bytes = folder.within(|dir| files::read_private(dir, CURSOR_FILE)).unwrap_or_default();
        match serde_json::from_slice::<Self>(&bytes) {
            Ok(cursor) if cursor.version == VERSION => cursor,
            _ => Self { version: VERSION, ..Self::default() },
        }
    }

    pub(crate) fn save(&self, folder: &Folder) -> Result<(), Error> {
        folder.within(|dir| files::replace(dir, CURSOR_FILE, &serde_json::to_vec(self)?))
    }

    /// Starts from the first entry again, for a server that may have none of them.
    pub(crate) fn rewind(&mut self) {
        self.seq = 0;
        for followed in self.sessions.values_mut() {
            followed.noted = None;
        }
    }

    /// Moves past an entry, and all before it, without sending them.
    pub(crate) fn keep_back(&mut self, newest: &Entry) {
        self.seq = newest.seq;
        self.hash.clone_from(&newest.hash);
        self.kept_back = Place::of(newest);
        self.sessions.clear();
    }

    pub(crate) fn is_kept_back(&self, entry: &Entry) -> bool {
        let Some(last) = &self.kept_back else { return false };
        entry.seq <= last.seq && Place::of(entry).is_some_and(|place| place.chain == last.chain)
    }

    /// Moves past an entry that was acknowledged, and follows its session if it names a transcript.
    pub(crate) fn pass(&mut self, entry: &Entry) {
        self.seq = entry.seq;
        self.hash.clone_from(&entry.hash);
        if self.is_kept_back(entry) {
            return;
        }
        if let Event::Usage(spent) = &entry.event
            && let Some(noted) = self.sessions.get_mut(&spent.session).and_then(|followed| followed.noted.as_mut())
        {
            noted.add(spent);
        }
        if let Some(decided) = entry.event.decision()
            && let Some(session) = &decided.session
            && let Some(transcript) = &decided.transcript
        {
            let followed = self.sessions.entry(session.clone()).or_default();
            followed.transcript = transcript.into();
            followed.agent.clone_from(&decided.agent);
            followed.person = decided.person.clone().or(followed.person.take());
            followed.repository = decided.repository.clone().or(followed.repository.take());
            followed.last_call = Timestamp::now().as_second();
        }
    }

    pub(crate) fn forget_quiet_sessions(&mut self) {
        let now = Timestamp::now().as_second();
        self.sessions.retain(|_, followed| now - followed.last_call < FOLLOWED_SECONDS);
    }
}
