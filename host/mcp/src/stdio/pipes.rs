//! Writes to both sides, and answers with an error the requests that the server never will.

use std::io::{self, Write};
use std::process::ChildStdin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, Thread};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::Value;

use super::outbox::Outbox;
use super::pending::Pending;
use crate::link::Forward;
use crate::lock::locked;
use crate::reply::{Code, Reply};

pub(super) struct Pipes {
    outbox: Mutex<Outbox>,
    pending: Mutex<Pending>,
    is_open: AtomicBool,
    /// The thread that calls [`Self::pump`].
    pumping: Thread,
}

impl Pipes {
    /// The thread that calls this must go on to pump.
    pub(super) fn new(server: ChildStdin) -> io::Result<Self> {
        let outbox = Mutex::new(Outbox::new(server)?);
        Ok(Self { outbox, pending: Mutex::default(), is_open: AtomicBool::new(true), pumping: thread::current() })
    }

    pub(super) fn to_client(&self, mut message: Vec<u8>) {
        message.push(b'\n');
        let mut out = io::stdout().lock();
        if out.write_all(&message).and_then(|()| out.flush()).is_err() {
            self.is_open.store(false, Ordering::Relaxed);
        }
    }

    pub(super) fn to_server(&self, Forward { line, awaited }: Forward) {
        let id = awaited.id.clone();
        if !id.is_null() {
            self.pending().add(awaited);
        }
        let mut outbox = locked(&self.outbox);
        let unsent = outbox.send(id, line);
        if outbox.full_pipe().is_some() {
            self.pumping.unpark();
        }
        drop(outbox);
        self.fail_unsent(&unsent);
    }

    /// Waits for at most this long, and sends on what the server has made room for.
    pub(super) fn pump(&self, most: Duration) {
        let Some(pipe) = locked(&self.outbox).full_pipe() else { return thread::park_timeout(most) };
        let _ = poll(&mut [PollFd::new(&pipe, PollFlags::OUT)], Timespec::try_from(most).ok().as_ref());
        let unsent = locked(&self.outbox).flush();
        self.fail_unsent(&unsent);
    }

    /// The client no longer wants this request.
    pub(super) fn withdraw(&self, id: &Value) {
        if self.pending().take(id).is_some() {
            locked(&self.outbox).withdraw(id);
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    /// No call is forwarded after this, and the server reads the end of its input.
    pub(super) fn close(&self) {
        self.is_open.store(false, Ordering::Relaxed);
        locked(&self.outbox).close();
    }

    pub(super) fn pending(&self) -> MutexGuard<'_, Pending> {
        locked(&self.pending)
    }

    pub(super) fn fail_lost(&self) {
        let lost = self.pending().take_lost();
        self.fail(&lost, "the server's answer was malformed");
    }

    pub(super) fn fail_pending(&self, why: &str) {
        let all = self.pending().take_all();
        self.fail(&all, why);
    }

    fn fail_unsent(&self, ids: &[Value]) {
        let awaited: Vec<Value> = ids.iter().filter(|id| self.pending().take(id).is_some()).cloned().collect();
        self.fail(&awaited, "the server no longer reads");
    }

    pub(super) fn fail(&self, ids: &[Value], why: &str) {
        for id in ids {
            self.to_client(Reply::error(id, Code::InternalError, why).bytes);
        }
    }
}
