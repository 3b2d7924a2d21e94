//! The messages on their way to the server. Writing never waits, so a server that does not read holds up nothing else.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::process::ChildStdin;
use std::sync::Arc;

use serde_json::Value;

use crate::message::MESSAGE_BYTES;

/// The most that waits for the server to read it.
const MOST_BYTES: usize = 2 * MESSAGE_BYTES;
const MOST_MESSAGES: usize = 10_000;

struct Unsent {
    /// Null unless it is a request.
    id: Value,
    line: Vec<u8>,
    written: usize,
}

pub(super) struct Outbox {
    /// Absent once either side has closed it.
    pipe: Option<Arc<ChildStdin>>,
    waiting: VecDeque<Unsent>,
    is_closing: bool,
}

impl Outbox {
    pub(super) fn new(pipe: ChildStdin) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok(Self { pipe: Some(Arc::new(pipe)), waiting: VecDeque::new(), is_closing: false })
    }

    /// Sends as much as the pipe takes. Gives the ids of the messages that will never arrive.
    pub(super) fn send(&mut self, id: Value, mut line: Vec<u8>) -> Vec<Value> {
        let bytes: usize = self.waiting.iter().map(|message| message.line.len()).sum();
        let is_full = bytes + line.len() > MOST_BYTES || self.waiting.len() >= MOST_MESSAGES;
        if is_full || self.is_closing {
            return vec![id];
        }
        line.push(b'\n');
        self.waiting.push_back(Unsent { id, line, written: 0 });
        self.flush()
    }

    /// Like [`Self::send`], for what is waiting.
    pub(super) fn flush(&mut self) -> Vec<Value> {
        let is_broken = self.write_waiting().is_err_and(|error| error.kind() != ErrorKind::WouldBlock);
        if is_broken {
            self.pipe = None;
            return self.waiting.drain(..).map(|message| message.id).collect();
        }
        if self.is_closing && self.waiting.is_empty() {
            self.pipe = None;
        }
        Vec::new()
    }

    fn write_waiting(&mut self) -> io::Result<()> {
        let mut pipe = self.pipe.as_deref().ok_or(ErrorKind::BrokenPipe)?;
        while let Some(message) = self.waiting.front_mut() {
            message.written += pipe.write(&message.line[message.written..])?;
            if message.written == message.line.len() {
                self.waiting.pop_front();
            }
        }
        Ok(())
    }

    /// The pipe, if messages wait for room in it.
    pub(super) fn full_pipe(&self) -> Option<Arc<ChildStdin>> {
        if self.waiting.is_empty() { None } else { self.pipe.clone() }
    }

    /// Takes a request back, unless the server has part of it.
    pub(super) fn withdraw(&mut self, id: &Value) {
        self.waiting.retain(|message| message.written > 0 || message.id != *id);
    }

    /// Takes no more. The server reads the end of its input after what is waiting.
    pub(super) fn close(&mut self) {
        self.is_closing = true;
        if self.waiting.is_empty() {
            self.pipe = None;
        }
    }
}
