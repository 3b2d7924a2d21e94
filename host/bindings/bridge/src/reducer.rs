//! A reducer. Threads take turns at it.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use callgate::progress::{self, Summary};
use callgate_core::progress::json::{call_status, todo_status};
use callgate_core::standalone;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::guard::{guarded, opening};
use crate::results::json;

/// Each `now` is the time of events that state none, in milliseconds since 1970.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Select(String),
    Flush { now: u64 },
    Join { denials: String, now: u64 },
    MarkPersisted,
    Summary,
}

pub struct Reducer(Mutex<progress::Reducer>);

fn at(reducer: &mut progress::Reducer, now: u64) -> &mut progress::Reducer {
    reducer.set_clock(UNIX_EPOCH + Duration::from_millis(now));
    reducer
}

/// The contract's record, with each status in the word that a report has for it.
fn with_words(summary: &Summary) -> Value {
    let mut value = json!(summary);
    for (number, session) in summary.sessions.iter().enumerate() {
        let sent = &mut value["sessions"][number];
        for (at, todo) in session.todos.iter().flatten().enumerate() {
            sent["todos"][at]["status"] = todo_status(todo.status).into();
        }
        for (at, call) in session.calls.iter().enumerate() {
            sent["calls"][at]["status"] = call_status(call.status).into();
        }
    }
    value
}

impl Reducer {
    pub(crate) fn new(reducer: progress::Reducer) -> Self {
        Self(Mutex::new(reducer))
    }

    /// One that belongs to no gate.
    pub fn open(options: &str, snapshot: Option<&[u8]>) -> Result<Self, Failure> {
        opening(|| Ok(Self::new(standalone::reducer(&serde_json::from_str(options)?, snapshot)?)))
    }

    fn with<T>(&self, work: impl FnOnce(&mut progress::Reducer) -> Result<T, Failure>) -> Result<T, Failure> {
        guarded(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    pub fn run(&self, operation: &str) -> Result<String, Failure> {
        self.with(|reducer| match serde_json::from_str(operation)? {
            Operation::Select(source) => json(&reducer.select(&source)?),
            Operation::Flush { now } => json(&at(reducer, now).flush()?),
            Operation::Join { denials, now } => json(&at(reducer, now).join(&denials)?),
            Operation::MarkPersisted => json(&reducer.mark_persisted()?),
            Operation::Summary => json(&with_words(&reducer.summary()?)),
        })
    }

    pub fn feed(&self, bytes: &[u8], now: u64) -> Result<(), Failure> {
        self.with(|reducer| Ok(at(reducer, now).feed(bytes)?))
    }

    pub fn snapshot(&self) -> Result<Vec<u8>, Failure> {
        self.with(|reducer| Ok(reducer.snapshot()?))
    }
}
