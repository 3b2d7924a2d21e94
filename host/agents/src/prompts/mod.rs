//! Records how the agents' own prompts ended.
//!
//! No hook hears a person say no, nor who said yes, but some transcripts show both. So a call that is left to its agent
//! is noted as open, and is looked up later. None of this can change a verdict.

mod open;

use std::io;
use std::ops::ControlFlow;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use callgate_core::calendar::Calendar;
use callgate_core::entry::{Entry, Event, PromptEnded};
use callgate_core::ledger::Ledger;
use callgate_core::state::{Area, Folder};
use callgate_core::{Error, State, files, text};
use cap_std::fs::Dir;

pub(crate) use self::open::{Left, Open};
use crate::witness::Seen;

/// For the lock, and for all that a hook does about earlier calls.
const PATIENCE: Duration = Duration::from_secs(1);
/// In one session. Past that the oldest pass is given up, or else the oldest ask.
const MOST_OPEN: usize = 32;
const RECENT_ENTRIES: usize = 256;
const KEPT_DAYS: u64 = 7;
const FILE_END: &str = ".jsonl";

/// The open calls, in a file for each session.
#[derive(Clone)]
pub struct Prompts {
    folder: Folder,
    ledger: Ledger,
}

/// An ending that the ledger did not take. Its call stays open, so it is tried again.
pub struct Unwritten {
    pub(crate) event: Event,
    pub error: Error,
}

/// One ending, and the open calls that it ends: one for each hook that the call passed.
struct Found {
    entry: PromptEnded,
    calls: Vec<Open>,
}

fn file_name(session: &str) -> String {
    format!("{}{FILE_END}", &text::sha256(session)[..32])
}

/// A line that is damaged is left out, and its call stays unanswered.
fn read(dir: &Dir, name: &str) -> io::Result<Vec<Open>> {
    let bytes = files::if_present(files::read_private(dir, name))?.unwrap_or_default();
    let lines = text::without_bom(&bytes).split(|&byte| byte == b'\n');
    let calls = lines.filter_map(|line| serde_json::from_slice::<Open>(line).ok());
    Ok(calls.filter(|call| call.version == open::VERSION).collect())
}

fn to_lines(calls: &[Open]) -> io::Result<String> {
    calls.iter().map(|call| Ok(serde_json::to_string(call)? + "\n")).collect()
}

/// Waits for the work only so long, and then lets it go on for as long as the process does.
fn briefly(work: impl FnOnce() + Send + 'static) {
    let (done, wait) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || {
        work();
        done.send(())
    });
    let _ = wait.recv_timeout(PATIENCE);
}

impl Prompts {
    pub fn new(state: &State) -> Self {
        Self { folder: state.folder(Area::Prompts), ledger: Ledger::new(state) }
    }

    /// The first of each day also catches up on the sessions that have ended.
    pub(crate) fn add(&self, call: Open) {
        let is_first_today = self.folder.within(|dir| {
            let _lock = files::lock(dir, "lock", PATIENCE)?;
            let name = file_name(&call.session);
            let mut calls = read(dir, &name)?;
            if calls.len() >= MOST_OPEN {
                calls.remove(calls.iter().position(|call| !call.sought.was_asked).unwrap_or(0));
            }
            calls.push(call);
            files::replace(dir, &name, to_lines(&calls)?.as_bytes())?;
            let is_first_today = !Calendar::of(dir).ends_today();
            if is_first_today {
                Calendar::note_today(dir);
            }
            Ok(is_first_today)
        });
        if is_first_today.unwrap_or(false) {
            let prompts = self.clone();
            briefly(move || prompts.clear_up());
        }
    }

    fn clear_up(&self) {
        if self.catch_up().is_empty()
            && let Ok(dir) = self.folder.within(Dir::try_clone)
        {
            Calendar::of(&dir).forget(&dir, KEPT_DAYS);
        }
    }

    /// For a hook. With no open call in the session, this is one system call.
    pub(crate) fn catch_up_on(&self, session: &str, has_run: Option<String>) {
        let name = file_name(session);
        if self.folder.has(&name) {
            let prompts = self.clone();
            briefly(move || drop(prompts.settle(&name, has_run.as_deref())));
        }
    }

    /// Records each ending that can be seen by now, in any session. It stops at a session where the ledger fails.
    pub fn catch_up(&self) -> Vec<Unwritten> {
        if !self.folder.has(".") {
            return Vec::new();
        }
        // A lock that is stuck is then waited for once, and not for each session.
        let list = |dir: &Dir| files::lock(dir, "lock", PATIENCE).map(|_lock| files::by_age(dir, ""));
        let files = self.folder.within(list).unwrap_or_default();
        let sessions = files.iter().rev().filter(|(_, name)| name.ends_with(FILE_END));
        let mut failures = sessions.filter_map(|(_, name)| self.settle(name, None).ok());
        failures.find(|unwritten| !unwritten.is_empty()).unwrap_or_default()
    }

    /// An announced prompt has no entry of its own. That of its call is found by the id, if it is recent.
    fn decision_on(&self, ended: &PromptEnded) -> Option<u64> {
        let is_its_call = |entry: &Entry| {
            let call = entry.event.decision().and_then(|decided| decided.call.as_ref());
            entry.event.session() == ended.session.as_deref() && call.is_some_and(|call| call.id == ended.call_id)
        };
        ended.call_id.as_ref()?;
        let mut seq = None;
        let mut left = RECENT_ENTRIES;
        let searched = self.ledger.read_backwards(|entry| {
            seq = entry.filter(is_its_call).map(|entry| entry.seq);
            left -= 1;
            if seq.is_some() || left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        searched.ok().and(seq)
    }

    /// The ledger is written first, so a crash can repeat an ending and cannot lose one.
    fn settle(&self, name: &str, has_run: Option<&str>) -> Result<Vec<Unwritten>, Error> {
        self.folder.within(|dir| {
            let _lock = files::lock(dir, "lock", PATIENCE)?;
            let calls = read(dir, name)?;
            let before = to_lines(&calls)?;
            let (found, mut open) = sort_out(calls, has_run);
            let mut unwritten = Vec::new();
            for Found { mut entry, calls } in found {
                if entry.decisions.is_empty() {
                    entry.decisions.extend(self.decision_on(&entry));
                }
                let event = Event::Prompt(entry);
                if let Err(error) = self.ledger.try_append(&event) {
                    unwritten.push(Unwritten { event, error });
                    open.extend(calls);
                }
            }
            let after = to_lines(&open)?;
            if open.is_empty() {
                files::if_present(dir.remove_file(name))?;
            } else if after != before {
                files::replace(dir, name, after.as_bytes())?;
            }
            Ok(unwritten)
        })
    }
}

/// The endings that show, and the calls that are still open.
fn sort_out(calls: Vec<Open>, has_run: Option<&str>) -> (Vec<Found>, Vec<Open>) {
    let mut found: Vec<Found> = Vec::new();
    let mut open = Vec::new();
    for mut call in calls {
        let entry = match call.look(has_run) {
            Seen::Ended(ending) => call.entry(ending),
            Seen::Nothing => continue,
            Seen::NotYet => {
                open.push(call);
                continue;
            }
        };
        match found.iter_mut().find(|known| entry.call_id.is_some() && known.entry.call_id == entry.call_id) {
            Some(known) => {
                known.entry.decisions.extend(call.decision);
                known.calls.push(call);
            }
            None => found.push(Found { entry, calls: vec![call] }),
        }
    }
    (found, open)
}
