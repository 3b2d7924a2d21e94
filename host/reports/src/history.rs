//! What a policy would have made of a person's latest sessions. It holds counts and rules' ids, and nothing of a call.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant, SystemTime};
use std::{slice, thread};

use callgate_core::past::Past;
use callgate_core::progress::transcripts::{self, Found};
use callgate_core::progress::{ToolCall, layout};
use callgate_core::tally::Tally;
use callgate_core::{Cause, Decision, Error, Gate, Verdict, files};
use serde::Serialize;

use crate::met::Met;
use crate::reading::{CallReader, Observer, Omission};
use crate::replay::place;

/// The most transcripts that are read.
const NEWEST: usize = 200;
/// A larger transcript would take the time of all the others.
const MEBIBYTES: u64 = 128;
const TIME: Duration = Duration::from_secs(10);
/// Names the project of the transcripts beneath it. Gemini's do not say it themselves.
const PROJECT_MARKER: &str = ".project_root";

#[derive(Default, Serialize)]
pub struct History {
    pub calls: u64,
    #[serde(flatten)]
    pub verdicts: Tally,
    pub agents: BTreeMap<String, Tally>,
    /// How many calls each rule would have asked about.
    pub asked_by: BTreeMap<String, u64>,
    pub denied_by: BTreeMap<String, u64>,
    /// Calls whose folder is not known. They are judged as if they were made in the present one.
    pub unplaced: u64,
    /// Calls that are in no other count, as where their project's policy does not load.
    pub unjudged: u64,
    pub transcripts_found: usize,
    /// To their end, from the newest.
    pub transcripts_read: usize,
    /// Those that were read but for some lines.
    pub damaged: BTreeSet<String>,
    /// The files and folders that were not read, each with the cause.
    pub left_out: BTreeMap<String, String>,
    pub out_of_time: bool,
}

enum Event {
    Found(usize),
    Judged { agent: String, decision: Decision },
    Unplaced,
    Unjudged,
    Read,
    Damaged(String),
    LeftOut { name: String, why: String },
}

impl History {
    /// Records nothing. `workspace` is for the calls whose own is not known.
    ///
    /// One file can take any time to read, so a thread does that, and is left behind when the time is up.
    pub fn replay(gate: &Gate, home: &str, workspace: &str) -> Result<Self, Error> {
        let (events, received) = mpsc::channel();
        let replayer = Replayer { gate: gate.clone(), home: home.into(), workspace: workspace.into(), events };
        let thread = thread::spawn(move || replayer.run());
        let started = Instant::now();
        let mut history = Self::default();
        while let Some(left) = TIME.checked_sub(started.elapsed()) {
            match received.recv_timeout(left) {
                Ok(event) => history.add(event),
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => {
                    thread.join().map_err(|_| Error::Engine("the replay has stopped".into()))?;
                    return Ok(history);
                }
            }
        }
        history.out_of_time = true;
        Ok(history)
    }

    fn add(&mut self, event: Event) {
        match event {
            Event::Found(count) => self.transcripts_found = count,
            Event::Judged { agent, decision } => self.count(agent, decision),
            Event::Unplaced => self.unplaced += 1,
            Event::Unjudged => self.unjudged += 1,
            Event::Read => self.transcripts_read += 1,
            Event::Damaged(name) => {
                self.damaged.insert(name);
            }
            Event::LeftOut { name, why } => {
                self.left_out.insert(name, why);
            }
        }
    }

    fn count(&mut self, agent: String, decision: Decision) {
        self.calls += 1;
        self.verdicts.add(decision.verdict);
        self.agents.entry(agent).or_default().add(decision.verdict);
        match decision.verdict {
            Verdict::Ask => *self.asked_by.entry(decision.rule).or_default() += 1,
            Verdict::Deny => *self.denied_by.entry(decision.rule).or_default() += 1,
            Verdict::Allow | Verdict::Pass => {}
        }
    }
}

struct Replayer {
    gate: Gate,
    home: String,
    workspace: String,
    events: Sender<Event>,
}

/// A transcript, with the other files of its session.
struct Transcript {
    path: PathBuf,
    size: u64,
    changed: SystemTime,
}

impl Replayer {
    fn run(&self) {
        let found = self.newest_first();
        self.tell(Event::Found(found.len()));
        let mut met = Met::default();
        for file in found.iter().take(NEWEST) {
            if file.size > MEBIBYTES << 20 {
                self.leave_out(&file.path, &format!("it is larger than {MEBIBYTES} MiB"));
                continue;
            }
            let marked = marked_project(&file.path);
            let mut reader = CallReader { reducers: self.gate.reducers(), home: &self.home, observer: &mut &*self };
            let read = reader.each(slice::from_ref(&file.path), |past, call: &ToolCall| {
                if met.is_new(past.call.session.as_deref().unwrap_or_default(), call) {
                    self.judge(past, marked.as_deref());
                }
                Ok(())
            });
            match read {
                Ok(()) => self.tell(Event::Read),
                Err(error) => self.leave_out(&file.path, &cause(&error, &file.path)),
            }
        }
    }

    fn newest_first(&self) -> Vec<Transcript> {
        let mut found: BTreeMap<PathBuf, Transcript> = BTreeMap::new();
        for folder in callgate_agents::transcript_folders(&self.home) {
            let files = transcripts::under(slice::from_ref(&folder)).unwrap_or_else(|error| {
                self.leave_out(&folder, &cause(&error, &folder));
                Vec::new()
            });
            for Found { path, size, changed, .. } in files {
                let path = layout::main_of(&path);
                let transcript = found.entry(path.clone()).or_insert(Transcript { path, size: 0, changed });
                transcript.size += size;
                transcript.changed = transcript.changed.max(changed);
            }
        }
        let mut found: Vec<Transcript> = found.into_values().collect();
        found.sort_by_key(|transcript| Reverse(transcript.changed));
        found
    }

    fn judge(&self, past: Past, marked: Option<&str>) {
        if past.call.inner.cwd.is_empty() && marked.is_none() {
            self.tell(Event::Unplaced);
        }
        let past = place(past, marked.unwrap_or(&self.workspace));
        self.tell(match past.replay(self.gate.policies()) {
            Ok(decision) if !matches!(decision.cause, Cause::Failure(_)) => {
                Event::Judged { agent: past.call.inner.agent, decision }
            }
            _ => Event::Unjudged,
        });
    }

    fn leave_out(&self, path: &Path, why: &str) {
        self.tell(Event::LeftOut { name: path.to_string_lossy().into(), why: why.into() });
    }

    fn tell(&self, event: Event) {
        // Nobody listens once the time is up.
        let _ = self.events.send(event);
    }
}

impl Observer for &Replayer {
    fn begin(&mut self, _: u64) {}

    fn advance(&mut self, _: u64) {}

    fn end(&mut self) {}

    fn omit(&mut self, omission: Omission) {
        match omission {
            Omission::File { name, why } => self.leave_out(Path::new(name), why),
            Omission::BrokenLines { name, .. } | Omission::UnfinishedLine { name } => {
                self.tell(Event::Damaged(name.into()));
            }
            // The others are about usage.
            _ => {}
        }
    }
}

/// The error's message, without the path where it starts with that.
fn cause(error: &Error, path: &Path) -> String {
    let message = error.to_string();
    message.strip_prefix(&format!("{}: ", path.display())).unwrap_or(&message).into()
}

fn marked_project(transcript: &Path) -> Option<String> {
    let markers = transcript.ancestors().skip(1).take(3).map(|folder| folder.join(PROJECT_MARKER));
    let bytes = markers.filter_map(|marker| files::read_ambient(&marker, 1).ok()?).next()?;
    Some(String::from_utf8(bytes).ok()?.trim().into())
}
