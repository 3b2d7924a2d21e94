//! Reads one session's files, so that they come to what a report of their folder gives that session.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use callgate_core::Error;
use callgate_core::progress::transcripts::{Found, made};
use callgate_core::progress::{Options, Reader, Reducers, Session};

/// A file's times are coarser than those of its lines.
const CLOCK_TICK: Duration = Duration::from_secs(1);

pub(super) struct Transcript {
    reader: Reader,
    /// What the files that it may have copied turns from come to. Absent until it has a turn.
    earlier: Option<Vec<Session>>,
}

/// A session that the files have added to.
pub(super) struct Grown<'a> {
    pub(super) session: Session,
    pub(super) before: Option<&'a Session>,
}

fn new_reader(reducers: &Reducers) -> Result<Reader, Error> {
    let mut options = Options::default();
    options.turns = true;
    options.utc_offset = Some(0);
    Reader::new(reducers, &options)
}

pub(super) fn time_of(milliseconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds)
}

/// Some forks copy their parent's turns with no mark. Such a turn is older than its file, and its parent is an older
/// file of the same folder that was in use at the time.
fn possible_parents(path: &Path, first_turn: SystemTime) -> Option<Vec<Found>> {
    let own = (made(&path.metadata().ok()?)?, path.to_owned());
    if first_turn > own.0 + CLOCK_TICK {
        return None;
    }
    let mut parents = Vec::new();
    for entry in fs::read_dir(path.parent()?).ok()?.flatten() {
        let other = entry.path();
        if other.extension() == path.extension()
            && let Ok(about) = other.metadata()
            && about.is_file()
            && about.modified().is_ok_and(|written| written + CLOCK_TICK >= first_turn)
            && let Some(made) = made(&about)
            && (made, other.clone()) < own
        {
            parents.push(Found::file(other, &about));
        }
    }
    Some(parents)
}

impl Transcript {
    pub(super) fn new(reducers: &Reducers) -> Result<Self, Error> {
        Ok(Self { reader: new_reader(reducers)?, earlier: None })
    }

    /// Reads what the files have gained. The first is the session's own, and the rest are mostly its sub-agents'.
    pub(super) fn read(&mut self, reducers: &Reducers, files: &[Found]) -> Result<Vec<Grown<'_>>, Error> {
        let mut sessions = self.sessions_with(files)?;
        let first_turn = sessions.iter().flat_map(|session| &session.turns).map(|turn| turn.time).min();
        if self.earlier.is_none()
            && let Some((main, first_turn)) = files.first().zip(first_turn)
        {
            let mut parents = possible_parents(&main.path, time_of(first_turn)).unwrap_or_default();
            parents.retain(|parent| files.iter().all(|own| own.path != parent.path));
            let mut earlier = Vec::new();
            if !parents.is_empty() {
                self.reader = new_reader(reducers)?;
                earlier = self.sessions_with(&parents)?;
                sessions = self.sessions_with(files)?;
            }
            self.earlier = Some(earlier);
        }
        let mut grown = Vec::new();
        for session in sessions {
            let before = self.earlier.iter().flatten().find(|before| before.id == session.id);
            if before != Some(&session) {
                grown.push(Grown { session, before });
            }
        }
        Ok(grown)
    }

    fn sessions_with(&mut self, files: &[Found]) -> Result<Vec<Session>, Error> {
        self.reader.read(files, drop)?;
        Ok(self.reader.reducer.summary()?.sessions)
    }
}
