//! A cursor over the ledger. It also notes each session's turns and todos there, so that they travel with it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::progress::reading::Reader;
use crate::progress::{Options, json, transcripts};
use crate::store::{Store, files};
use crate::{Error, Gate, text};

const FILE: &str = "cursor.json";
const BATCH_ENTRIES: usize = 500;
const BATCH_BYTES: usize = 4 << 20;
/// A request's counts can still rise while its transcript is being written.
const SETTLING: Duration = Duration::from_secs(3);
/// A session that has made no call for so long is no longer followed.
const FOLLOWED_SECONDS: i64 = 86_400;

#[derive(Default, Deserialize, Serialize)]
struct Followed {
    transcript: PathBuf,
    agent: String,
    last_call: i64,
    /// By file: its size when it was last read whole, and how many of its turns are in the ledger.
    files: BTreeMap<PathBuf, (u64, usize)>,
    /// The digest of the todos that were last noted.
    todos: String,
}

#[derive(Default, Deserialize, Serialize)]
struct Cursor {
    version: u32,
    /// The last entry that the other side has acknowledged.
    seq: u64,
    hash: String,
    sessions: BTreeMap<String, Followed>,
}

pub(crate) struct Shipper {
    gate: Gate,
    folder: &'static str,
    cursor: Cursor,
    /// For the files that are growing, so that only what they gain is read.
    readers: BTreeMap<PathBuf, Reader>,
}

/// A lost cursor only means that entries are sent again, and stored once.
fn cursor(store: &Store, folder: &str) -> Cursor {
    let bytes = store.within(folder, |folder| files::read_private(folder, FILE)).unwrap_or_default();
    serde_json::from_slice(&bytes)
        .ok()
        .filter(|cursor: &Cursor| cursor.version == 1)
        .unwrap_or(Cursor { version: 1, ..Cursor::default() })
}

/// The number of the last entry that has been shipped to the server.
pub(crate) fn shipped(store: &Store) -> u64 {
    cursor(store, super::FOLDER).seq
}

impl Shipper {
    pub(crate) fn new(gate: &Gate, folder: &'static str) -> Self {
        Self { gate: gate.clone(), folder, cursor: cursor(&gate.0.store, folder), readers: BTreeMap::new() }
    }

    /// Takes up where another process may have left off.
    pub(crate) fn reload(&mut self) {
        self.cursor = cursor(&self.gate.0.store, self.folder);
    }

    fn save(&self) -> Result<(), Error> {
        self.gate.0.store.within(self.folder, |folder| files::replace(folder, FILE, &serde_json::to_vec(&self.cursor)?))
    }

    /// Sends all that is new, and gives how many entries that was. With `is_final`, no turn is left to settle.
    pub(crate) fn ship(
        &mut self,
        is_final: bool,
        send: &dyn Fn(&[Value]) -> Result<(), Error>,
    ) -> Result<usize, Error> {
        let sent = self.send_entries(send)?;
        Ok(sent + if self.note_progress(is_final)? { self.send_entries(send)? } else { 0 })
    }

    fn send_entries(&mut self, send: &dyn Fn(&[Value]) -> Result<(), Error>) -> Result<usize, Error> {
        let mut sent = 0;
        loop {
            let mut entries = self.gate.0.store.entries_after(self.cursor.seq.saturating_sub(1), BATCH_ENTRIES)?;
            if self.cursor.seq > 0 {
                // The ledger was begun afresh, or a power cut took its end.
                if entries.first().is_none_or(|first| first["hash"] != self.cursor.hash) {
                    self.cursor.seq = 0;
                    continue;
                }
                entries.remove(0);
            }
            let mut size = 0;
            let batch: Vec<Value> = entries
                .into_iter()
                .take_while(|entry| {
                    let has_room = size < BATCH_BYTES;
                    size += entry.to_string().len();
                    has_room
                })
                .collect();
            let Some(last) = batch.last() else { return Ok(sent) };
            send(&batch)?;
            (self.cursor.seq, self.cursor.hash) =
                (last["seq"].as_u64().unwrap_or(0), last["hash"].as_str().unwrap_or_default().into());
            for (entry, (session, path)) in batch
                .iter()
                .filter_map(|entry| Some((entry, entry["session"].as_str().zip(entry["transcript"].as_str())?)))
            {
                let followed = self.cursor.sessions.entry(session.into()).or_default();
                (followed.transcript, followed.agent) =
                    (path.into(), entry["agent"].as_str().unwrap_or_default().into());
                followed.last_call = jiff::Timestamp::now().as_second();
            }
            sent += batch.len();
            self.save()?;
        }
    }

    /// Appends what the followed transcripts have gained to the ledger, and says whether there was any.
    fn note_progress(&mut self, is_final: bool) -> Result<bool, Error> {
        let (now, mut is_noted, mut has_changed) = (jiff::Timestamp::now().as_second(), false, false);
        self.cursor.sessions.retain(|_, followed| now - followed.last_call < FOLLOWED_SECONDS);
        for (session, followed) in &mut self.cursor.sessions {
            // A transcript that is gone or unreadable has no usage to give.
            let found = Some(&followed.transcript)
                .filter(|path| path.is_absolute() && path.is_file())
                .and_then(|path| transcripts::under(std::slice::from_ref(path)).ok());
            for file in found.unwrap_or_default().chunks(1) {
                let (path, (size, noted)) = (&file[0].path, followed.files.entry(file[0].path.clone()).or_default());
                if *size == file[0].size {
                    if idle(path) > 20 * SETTLING {
                        self.readers.remove(path);
                    }
                    continue;
                }
                let fresh = || Reader::new(&self.gate, &Options { turns: true, ..Options::default() });
                let mut reader = self.readers.remove(path).map_or_else(fresh, Ok)?;
                reader.read(file, drop)?;
                let (summary, is_settled) = (reader.reducer.summary()?, is_final || idle(path) > SETTLING);
                let turns: Vec<_> = summary.sessions.iter().flat_map(|session| &session.turns).collect();
                for turn in turns.iter().take(turns.len().saturating_sub(usize::from(!is_settled))).skip(*noted) {
                    let id = format!("{}:{noted}", &text::sha256(format!("{session} {}", path.display()))[..24]);
                    let entry = json!({"id": id, "session": session, "agent": followed.agent, "at": json::time(turn.time), "model": turn.model, "usage": turn.usage});
                    self.gate.0.store.append("usage", &entry)?;
                    (*noted, is_noted) = (*noted + 1, true);
                }
                *size = if is_settled { file[0].size } else { 0 };
                let todos =
                    summary.sessions.last().and_then(|session| session.todos.as_ref()).filter(|_| file[0].is_named);
                let digest = todos
                    .map(|todos| text::sha256(json!(todos).to_string()))
                    .filter(|digest| *digest != followed.todos);
                if let Some((todos, digest)) =
                    todos.zip(digest).filter(|(todos, _)| !todos.is_empty() || !followed.todos.is_empty())
                {
                    self.gate.0.store.append(
                        "todos",
                        &json!({"session": session, "agent": followed.agent, "todos": self.gate.masked_todos(todos)?}),
                    )?;
                    (followed.todos, is_noted) = (digest, true);
                }
                self.readers.insert(path.clone(), reader);
                has_changed = true;
            }
        }
        if has_changed { self.save().map(|()| is_noted) } else { Ok(false) }
    }
}

impl Gate {
    /// Todos as they may be stored.
    pub(crate) fn masked_todos(&self, todos: &[crate::progress::Todo]) -> Result<Value, Error> {
        let mut instance = self.engine()?.instance()?;
        let mask = |todo: &crate::progress::Todo| {
            Ok(
                json!({"id": text::start(&todo.id, 100), "content": instance.sanitize(&todo.content)?, "status": json::todo_status(todo.status)}),
            )
        };
        todos.iter().take(200).map(mask).collect()
    }
}

fn idle(path: &Path) -> Duration {
    let written = path.metadata().and_then(|about| about.modified()).unwrap_or(SystemTime::UNIX_EPOCH);
    written.elapsed().unwrap_or_default()
}

/// Starts from the first entry again, for a server that may have none of them.
pub(crate) fn rewind(store: &Store) -> Result<(), Error> {
    let cursor = Cursor { seq: 0, ..cursor(store, super::FOLDER) };
    store.within(super::FOLDER, |folder| files::replace(folder, FILE, &serde_json::to_vec(&cursor)?))
}
