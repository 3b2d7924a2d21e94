//! Notes each session's turns and todos in the ledger, so that they travel with it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::slice;
use std::time::{Duration, SystemTime};

use callgate_core::entry::{Event, Spent, TodoList};
use callgate_core::ledger::Ledger;
use callgate_core::progress::transcripts::{self, Found};
use callgate_core::progress::{Options, Reader, Reducers, Summary, Turn, json};
use callgate_core::{Error, text};

use crate::cursor::Followed;

/// A request's counts can still rise while its transcript is being written.
const SETTLING: Duration = Duration::from_secs(3);
/// A file that has not grown for so long loses its reader.
const READER_KEPT: Duration = Duration::from_secs(60);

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
    /// For the files that are growing, so that only what they gain is read.
    readers: BTreeMap<PathBuf, Reader>,
}

/// A transcript that is gone or unreadable has no usage to give.
fn files_of(transcript: &Path) -> Vec<Found> {
    if !transcript.is_absolute() || !transcript.is_file() {
        return Vec::new();
    }
    transcripts::under(&[transcript.into()]).unwrap_or_default()
}

fn idle_time(path: &Path) -> Duration {
    let written = path.metadata().and_then(|about| about.modified()).unwrap_or(SystemTime::UNIX_EPOCH);
    written.elapsed().unwrap_or_default()
}

impl Follower {
    pub(crate) fn new(ledger: Ledger, reducers: Reducers) -> Self {
        Self { ledger, reducers, readers: BTreeMap::new() }
    }

    /// Appends what a session's transcripts have gained to the ledger.
    pub(crate) fn follow(&mut self, session: &str, followed: &mut Followed, turns: Turns) -> Result<Gained, Error> {
        let mut gained = Gained::Nothing;
        for file in files_of(&followed.transcript) {
            let position = followed.files.entry(file.path.clone()).or_default();
            if position.size == file.size {
                if idle_time(&file.path) > READER_KEPT {
                    self.readers.remove(&file.path);
                }
                continue;
            }
            let mut reader = self.take_reader(&file.path)?;
            reader.read(slice::from_ref(&file), drop)?;
            let summary = reader.reducer.summary()?;
            gained = gained.max(self.note_turns(session, followed, &file, &summary, turns)?);
            // A sub-agent's todos are not the session's.
            if file.is_named {
                gained = gained.max(self.note_todos(session, followed, &summary)?);
            }
            self.readers.insert(file.path, reader);
        }
        Ok(gained)
    }

    fn take_reader(&mut self, path: &Path) -> Result<Reader, Error> {
        if let Some(reader) = self.readers.remove(path) {
            return Ok(reader);
        }
        let mut options = Options::default();
        options.turns = true;
        Reader::new(&self.reducers, &options)
    }

    fn note_turns(
        &self,
        session: &str,
        followed: &mut Followed,
        file: &Found,
        summary: &Summary,
        wanted: Turns,
    ) -> Result<Gained, Error> {
        let is_settled = wanted == Turns::All || idle_time(&file.path) > SETTLING;
        let mut turns: Vec<&Turn> = summary.sessions.iter().flat_map(|session| &session.turns).collect();
        if !is_settled {
            turns.pop();
        }
        let file_id = text::sha256(format!("{session} {}", file.path.display()));
        let position = followed.files.entry(file.path.clone()).or_default();
        let mut gained = Gained::Bytes;
        for turn in turns.into_iter().skip(position.turns) {
            self.ledger.append(&Event::Usage(Spent {
                id: format!("{}:{}", &file_id[..24], position.turns),
                session: session.into(),
                agent: followed.agent.clone(),
                at: json::time(turn.time),
                model: turn.model.clone(),
                usage: turn.usage.clone(),
            }))?;
            position.turns += 1;
            gained = Gained::Entries;
        }
        // A file whose last turn waits must be looked at again, whether it grows or not.
        position.size = if is_settled { file.size } else { 0 };
        Ok(gained)
    }

    fn note_todos(&self, session: &str, followed: &mut Followed, summary: &Summary) -> Result<Gained, Error> {
        let Some(todos) = summary.sessions.last().and_then(|session| session.todos.as_ref()) else {
            return Ok(Gained::Bytes);
        };
        let digest = text::sha256(serde_json::json!(todos).to_string());
        let has_never_had_any = todos.is_empty() && followed.todos.is_empty();
        if digest == followed.todos || has_never_had_any {
            return Ok(Gained::Bytes);
        }
        let todos = self.reducers.mask(todos)?;
        let list = TodoList { session: session.into(), agent: followed.agent.clone(), todos };
        self.ledger.append(&Event::Todos(list))?;
        followed.todos = digest;
        Ok(Gained::Entries)
    }
}
