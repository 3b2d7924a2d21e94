//! Writes to both sides, and keeps track of the requests that the server owes an answer.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ChildStdin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::link::{Awaited, Forward, Watch};
use crate::lock::locked;
use crate::reply::{Code, Reply};

/// How long a response may follow a malformed line.
const DOUBT: Duration = Duration::from_secs(2);

/// A request that the server has not answered.
struct Pending {
    awaited: Awaited,
    /// When the server wrote a malformed line that may have been the answer.
    doubted: Option<Instant>,
}

pub(super) struct Pipes {
    server: Mutex<Option<ChildStdin>>,
    /// By their ids, as JSON.
    pending: Mutex<BTreeMap<String, Pending>>,
    is_open: AtomicBool,
}

impl Pipes {
    pub(super) fn new(server: Option<ChildStdin>) -> Self {
        Self { server: Mutex::new(server), pending: Mutex::default(), is_open: AtomicBool::new(true) }
    }

    pub(super) fn to_client(&self, mut message: Vec<u8>) {
        message.push(b'\n');
        let mut out = io::stdout().lock();
        if out.write_all(&message).and_then(|()| out.flush()).is_err() {
            self.is_open.store(false, Ordering::Relaxed);
        }
    }

    pub(super) fn to_server(&self, Forward { mut line, awaited }: Forward) {
        let id = awaited.id.clone();
        if !id.is_null() {
            locked(&self.pending).insert(id.to_string(), Pending { awaited, doubted: None });
        }
        line.push(b'\n');
        let is_written = locked(&self.server).as_mut().is_some_and(|server| server.write_all(&line).is_ok());
        if !is_written {
            self.fail_where("the server no longer reads", |pending| pending.awaited.id == id);
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    /// No call is forwarded after this, and the server reads the end of its input.
    pub(super) fn close(&self) {
        self.is_open.store(false, Ordering::Relaxed);
        // A writer that is stuck on a full pipe holds the lock, and is freed when the server is stopped.
        if let Ok(mut server) = self.server.try_lock() {
            *server = None;
        }
    }

    pub(super) fn has_pending(&self) -> bool {
        !locked(&self.pending).is_empty()
    }

    /// The server has answered this request. `None` if nobody waits for that.
    pub(super) fn take_pending(&self, id: &Value) -> Option<Watch> {
        locked(&self.pending).remove(&id.to_string()).map(|pending| pending.awaited.watch)
    }

    /// The server has written a line that is no message, and could have been meant for any pending request.
    pub(super) fn doubt_pending(&self) {
        for pending in locked(&self.pending).values_mut() {
            pending.doubted.get_or_insert_with(Instant::now);
        }
    }

    pub(super) fn fail_doubted(&self) {
        let is_overdue = |pending: &Pending| pending.doubted.is_some_and(|since| since.elapsed() > DOUBT);
        self.fail_where("the server's answer was malformed", is_overdue);
    }

    pub(super) fn fail_pending(&self, why: &str) {
        self.fail_where(why, |_| true);
    }

    fn fail_where(&self, why: &str, is_chosen: impl Fn(&Pending) -> bool) {
        let failed: Vec<_> = locked(&self.pending).extract_if(.., |_, pending| is_chosen(pending)).collect();
        for (_, pending) in failed {
            self.fail(&pending.awaited.id, why);
        }
    }

    pub(super) fn fail(&self, id: &Value, why: &str) {
        self.to_client(Reply::error(id, Code::InternalError, why).bytes);
    }
}
