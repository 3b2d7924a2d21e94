//! Tells a run of the entries that its hooks could not write.
//!
//! The word goes through a named pipe, which still works when the disk is full or read-only.

use std::io::{self, Read, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};

use crate::decision::Verdict;
use crate::entry::Event;
use crate::error::Error;
use crate::state::{Area, Folder, State};
use crate::{files, text};

const TICK: Duration = Duration::from_millis(20);
/// With these a line is short enough for a pipe to take it whole.
const NAME_BYTES: usize = 64;
const CAUSE_BYTES: usize = 300;

/// What is left of an entry that could not be written.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Loss {
    pub time: String,
    /// The entry's kind. Absent if even that is not known.
    pub entry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
    pub why: String,
}

impl Loss {
    pub fn of(event: &Event, why: &str) -> Self {
        let name = |name: &str| text::start(name, NAME_BYTES).to_owned();
        let decided = event.decision();
        Self {
            entry: Some(name(event.kind())),
            verdict: decided.map(|decided| decided.verdict),
            rule: event.rule().map(name),
            tool: event.tool().map(name),
            request: decided.and_then(|decided| decided.request.as_deref()).map(name),
            ..Self::unknown(why)
        }
    }

    pub fn unknown(why: &str) -> Self {
        Self { time: text::now(), why: text::start(why, CAUSE_BYTES).into(), ..Self::default() }
    }
}

#[derive(Clone)]
pub struct Losses(Folder);

/// The name of a run's pipe, in [`Area::Runs`].
pub fn pipe_name(run: &str) -> String {
    format!("{run}.lost")
}

/// Where no pipe can be made, opening the name makes a plain file.
fn make_pipe(dir: &Dir, name: &str) {
    #[cfg(not(target_vendor = "apple"))]
    let _ = rustix::fs::mkfifoat(dir, name, rustix::fs::Mode::from_raw_mode(0o600));
    #[cfg(target_vendor = "apple")]
    let _ = (dir, name);
}

impl Losses {
    pub fn new(state: &State) -> Self {
        Self(state.folder(Area::Runs))
    }

    /// Does nothing for an event outside a run, or in one that has ended.
    pub fn report(&self, event: &Event, why: &str) {
        let Some(run) = event.run().filter(|run| text::is_name(run)) else { return };
        let _ = self.0.within(|dir| {
            let line = serde_json::to_string(&Loss::of(event, why))? + "\n";
            dir.open_with(pipe_name(run), files::private().append(true))?.write_all(line.as_bytes())
        });
    }

    pub fn listen(&self, run: &str) -> Result<Listener, Error> {
        self.0.within(|dir| {
            let name = pipe_name(run);
            make_pipe(dir, &name);
            let pipe = dir.open_with(name, files::private().read(true).write(true).create(true))?;
            let (running, ended) = mpsc::channel();
            let reader = thread::Builder::new().spawn(move || drain(pipe, &ended))?;
            Ok(Listener { running, reader })
        })
    }
}

/// A pipe holds little, so it is emptied all the while.
fn drain(mut pipe: impl Read, ended: &mpsc::Receiver<()>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let is_last = ended.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout);
        match pipe.read_to_end(&mut bytes) {
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            _ if is_last => return Ok(bytes),
            _ => {}
        }
    }
}

pub struct Listener {
    running: Sender<()>,
    reader: JoinHandle<io::Result<Vec<u8>>>,
}

impl Listener {
    /// All that was reported, in order.
    pub fn finish(self) -> Vec<Loss> {
        drop(self.running);
        let unreadable = || Loss::unknown("a hook's word of a lost entry could not be read");
        let Ok(Ok(bytes)) = self.reader.join() else { return vec![unreadable()] };
        let lines = bytes.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
        lines.map(|line| serde_json::from_slice(line).unwrap_or_else(|_| unreadable())).collect()
    }
}
