//! Notes each session's turns and todos in the ledger, so that they travel with it.

mod amount;
mod followed;
mod history;
mod measured;
mod noted;
mod transcript;

use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use callgate_core::entry::{Event, TodoList};
use callgate_core::ledger::Ledger;
use callgate_core::progress::Reducers;
use callgate_core::progress::transcripts::{self, Found};
use callgate_core::{Error, text};

pub(crate) use self::followed::Followed;
use self::history::History;
use self::measured::Measured;
use self::noted::Origin;
use self::transcript::{Grown, Transcript};

/// A request's counts can still rise while its transcript is being written.
const SETTLING: Duration = Duration::from_secs(3);
/// A session whose files have not grown for so long loses its reader.
const READER_KEPT: Duration = Duration::from_secs(60);
/// A clock may have been set back by so much since a session began.
const CLOCK_SLACK: Duration = Duration::from_secs(86_400);

/// Which of a transcript's turns are noted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turns {
    /// The last one waits while the file is being written.
    Settled,
    /// There will be no later look.
    All,
}

/// What a look at transcripts has come to, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gained {
    Nothing,
    /// A file has grown, but by nothing that the ledger gets.
    Bytes,
    Entries,
}

pub(crate) struct Follower {
    ledger: Ledger,
    reducers: Reducers,
    /// The key of the engine and the prices that `open` are read by.
    key: String,
    /// For the sessions that are growing, so that only what they gain is read.
    open: BTreeMap<String, Transcript>,
    /// Every session that is followed.
    sessions: BTreeSet<String>,
    history: History,
}

/// With those that the session has had before. A file that is gone or unreadable has no usage to give.
fn files_of(followed: &Followed) -> Vec<Found> {
    let known = iter::once(&followed.transcript).chain(followed.files.keys());
    let is_present = |path: &&PathBuf| path.is_file() || transcripts::root_session(path).is_some();
    let present: Vec<PathBuf> = known.filter(|path| path.is_absolute()).filter(is_present).cloned().collect();
    transcripts::under(&present).unwrap_or_default()
}

fn idle_time(file: &Found) -> Duration {
    file.changed.elapsed().unwrap_or_default()
}

/// No entry of the session's usage is older.
fn beginning(files: &[Found], grown: &[Grown]) -> SystemTime {
    let made = files.iter().filter_map(|file| transcripts::made(&file.path.metadata().ok()?));
    let started = grown.iter().map(|grown| transcript::time_of(grown.session.started));
    made.chain(started).min().and_then(|time| time.checked_sub(CLOCK_SLACK)).unwrap_or(SystemTime::UNIX_EPOCH)
}

impl Follower {
    pub(crate) fn new(ledger: Ledger, reducers: Reducers) -> Self {
        Self {
            ledger,
            reducers,
            key: String::new(),
            open: BTreeMap::new(),
            sessions: BTreeSet::new(),
            history: History::default(),
        }
    }

    /// Comes before each look at these sessions.
    pub(crate) fn prepare(&mut self, sessions: BTreeSet<String>) -> Result<(), Error> {
        let key = self.reducers.key()?;
        self.open.retain(|session, _| key == self.key && sessions.contains(session));
        self.key = key;
        self.sessions = sessions;
        self.history = History::default();
        Ok(())
    }

    /// Appends what a session's transcripts have gained to the ledger. The cursor must have passed every entry.
    pub(crate) fn follow(&mut self, session: &str, followed: &mut Followed, turns: Turns) -> Result<Gained, Error> {
        let files = files_of(followed);
        let Some(idle) = files.iter().map(idle_time).min() else { return Ok(Gained::Nothing) };
        let is_read = |file: &Found| followed.files.get(&file.path).is_some_and(|known| known.size == file.size);
        if followed.read_by == self.key && files.iter().all(is_read) {
            if idle > READER_KEPT {
                self.open.remove(session);
            }
            return Ok(Gained::Nothing);
        }
        let mut transcript = match self.open.remove(session) {
            Some(transcript) => transcript,
            None => Transcript::new(&self.reducers)?,
        };
        let mut grown = transcript.read(&self.reducers, &files)?;
        grown.retain(|grown| grown.session.id == session || !self.sessions.contains(&grown.session.id));
        if followed.noted.is_none() {
            self.history.reach(&self.ledger, &self.sessions, beginning(&files, &grown))?;
            followed.noted = Some(self.history.take(session));
        }
        let is_settled = turns == Turns::All || idle > SETTLING;
        let mut measured = measure(session, &grown);
        if !is_settled {
            measured.leave_out_last_turn();
        }
        let gained = self.note_usage(session, followed, &measured)?.max(self.note_todos(session, followed, &grown)?);
        for file in files {
            // A session whose last turn waits must be looked at again, whether it grows or not.
            followed.files.entry(file.path).or_default().size = if is_settled { file.size } else { 0 };
        }
        followed.read_by.clone_from(&self.key);
        if idle <= READER_KEPT {
            self.open.insert(session.into(), transcript);
        }
        Ok(gained)
    }

    fn note_usage(&self, session: &str, followed: &Followed, measured: &Measured) -> Result<Gained, Error> {
        let digest = text::sha256(format!("{session} {}", followed.transcript.display()));
        let origin = Origin {
            session,
            agent: &followed.agent,
            person: followed.person.as_deref(),
            repository: followed.repository.as_deref(),
            prefix: &digest[..24],
        };
        let mut gained = Gained::Bytes;
        for spent in followed.noted.iter().flat_map(|noted| noted.missing(measured, &origin)) {
            self.ledger.append(&Event::Usage(spent))?;
            gained = Gained::Entries;
        }
        Ok(gained)
    }

    fn note_todos(&self, session: &str, followed: &mut Followed, grown: &[Grown]) -> Result<Gained, Error> {
        let own = grown.iter().map(|grown| &grown.session).max_by_key(|own| (own.id == session, own.updated));
        let Some(todos) = own.and_then(|own| own.todos.as_ref()) else { return Ok(Gained::Bytes) };
        let digest = text::sha256(serde_json::json!(todos).to_string());
        let has_never_had_any = todos.is_empty() && followed.todos.is_empty();
        if digest == followed.todos || has_never_had_any {
            return Ok(Gained::Bytes);
        }
        let todos = self.reducers.mask(todos)?;
        let list = TodoList {
            session: session.into(),
            agent: followed.agent.clone(),
            person: followed.person.clone(),
            repository: followed.repository.clone(),
            todos,
        };
        self.ledger.append(&Event::Todos(list))?;
        followed.todos = digest;
        Ok(Gained::Entries)
    }
}

/// What other files hold under the session's own id is its own too.
fn measure(session: &str, grown: &[Grown]) -> Measured {
    let mut measured = Measured::default();
    for grown in grown {
        measured.add(&grown.session, grown.before.filter(|before| before.id != session));
    }
    measured
}
