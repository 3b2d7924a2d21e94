//! Reads the client's messages. The thread that reads a call also takes it through the gate, so an allowed call costs
//! no thread. Before it waits for a person, it hands the input over to a new one.

use std::io::{self, Stdin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use serde_json::Value;

use super::lines::{Line, Lines};
use super::pipes::Pipes;
use crate::held::Order;
use crate::link::{Forward, Link};
use crate::relay;
use crate::reply::{Code, Reply};
use crate::session::Session;

/// Says whether reading has stopped, whichever thread did it last.
pub(super) struct Reading(Arc<AtomicBool>);

impl Reading {
    pub(super) fn is_finished(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}

/// One thread has it at a time, which keeps the messages in order.
struct Input {
    lines: Lines<Stdin>,
    is_finished: Arc<AtomicBool>,
}

impl Drop for Input {
    /// At the end of the input, and also if the thread that has it panics.
    fn drop(&mut self) {
        self.is_finished.store(true, Ordering::Release);
    }
}

struct Reader {
    session: Arc<Session>,
    pipes: Arc<Pipes>,
    /// Absent once it is handed over.
    input: Option<Input>,
}

pub(super) fn start(session: Arc<Session>, pipes: Arc<Pipes>) -> Reading {
    let is_finished = Arc::new(AtomicBool::new(false));
    let input = Input { lines: Lines::new(io::stdin()), is_finished: is_finished.clone() };
    thread::spawn(move || Reader { session, pipes, input: Some(input) }.run());
    Reading(is_finished)
}

impl Reader {
    fn run(mut self) {
        let session = self.session.clone();
        let mut buffer = Vec::new();
        while let Some(input) = &mut self.input {
            match input.lines.read(&mut buffer) {
                Some(Line::Text(bytes)) => relay::take(&session, bytes, &mut self),
                Some(Line::TooLong) => {
                    let why = "the message is larger than 32 MiB";
                    self.to_client(Reply::error(&Value::Null, Code::InvalidRequest, why));
                }
                None => return,
            }
        }
    }
}

impl Link for Reader {
    fn to_client(&self, reply: Reply) {
        self.pipes.to_client(reply.bytes);
    }

    fn to_server(&self, forward: Forward) {
        self.pipes.to_server(forward);
    }

    fn withdraw(&self, id: &Value) {
        self.pipes.withdraw(id);
    }

    fn order(&self) -> Order {
        Order::Kept
    }

    fn is_open(&self) -> bool {
        self.pipes.is_open()
    }

    fn hand_over(&mut self) -> io::Result<()> {
        // The input is sent only to a thread that has started. If none can, this one goes on reading.
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || receiver.recv().map(Self::run))?;
        let next = Self { session: self.session.clone(), pipes: self.pipes.clone(), input: self.input.take() };
        let _ = sender.send(next);
        Ok(())
    }
}
