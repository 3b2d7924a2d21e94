//! Reads the server's messages, and passes them to the client.

use std::process::ChildStdout;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use callgate_core::text;

use super::lines::{Line, Lines};
use super::pipes::Pipes;
use super::stray::{Owner, Stray};
use crate::link::Watch;
use crate::message::Message;
use crate::session::{Passed, Session};

/// How much of a stray line the user is shown.
const SHOWN_BYTES: usize = 200;

struct Reader {
    session: Arc<Session>,
    pipes: Arc<Pipes>,
}

pub(super) fn start(output: ChildStdout, session: Arc<Session>, pipes: Arc<Pipes>) -> JoinHandle<()> {
    thread::spawn(move || Reader { session, pipes }.run(Lines::new(output)))
}

impl Reader {
    fn run(&self, mut lines: Lines<ChildStdout>) {
        let mut buffer = Vec::new();
        while let Some(line) = lines.read(&mut buffer) {
            match line {
                Line::Text(bytes) => self.take(bytes),
                Line::TooLong => self.report(&Stray::BrokenAnswer(Owner::Unknown), "more than 32 MiB"),
            }
        }
    }

    fn take(&self, bytes: &[u8]) {
        let Ok(message) = Message::parse(bytes) else {
            let start = &bytes[..bytes.len().min(SHOWN_BYTES)];
            return self.report(&Stray::of(bytes), &String::from_utf8_lossy(start));
        };
        let mut watch = Watch::Nothing;
        if message.is_response() && !message.id.is_null() {
            // If nobody waits for it, it must not pass for the answer to a held call.
            let Some(of_request) = self.pipes.pending().take(&message.id) else { return };
            watch = of_request;
        }
        match self.session.observe(&message, &watch) {
            Passed::Unchanged => self.pipes.to_client(bytes.into()),
            Passed::Changed(bytes) => self.pipes.to_client(bytes),
            Passed::Nothing => {}
        }
    }

    fn report(&self, stray: &Stray, shown: &str) {
        self.session.setup.note(&format!("the server wrote a line that is no message: {}", text::printable(shown)));
        if let Stray::BrokenAnswer(owner) = stray {
            self.pipes.pending().doubt(owner);
        }
    }
}
