//! Reads the server's messages, and passes them to the client.

use std::process::ChildStdout;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use callgate_core::text;

use super::lines::{Line, Lines};
use super::pipes::Pipes;
use crate::link::Watch;
use crate::message::Message;
use crate::session::Session;

/// How much of a malformed line the user is shown.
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
                Line::TooLong => self.report_malformed("more than 32 MiB"),
            }
        }
    }

    fn take(&self, bytes: &[u8]) {
        let Ok(message) = Message::parse(bytes) else {
            let start = &bytes[..bytes.len().min(SHOWN_BYTES)];
            return self.report_malformed(&String::from_utf8_lossy(start));
        };
        let mut watch = Watch::Nothing;
        if message.is_response() && !message.id.is_null() {
            // If nobody waits for it, it must not pass for the answer to a held call.
            let Some(of_request) = self.pipes.take_pending(&message.id) else { return };
            watch = of_request;
        }
        self.session.observe(&message, &watch);
        self.pipes.to_client(bytes.into());
    }

    fn report_malformed(&self, shown: &str) {
        self.session.setup.note(&format!("the server wrote a line that is no message: {}", text::printable(shown)));
        self.pipes.doubt_pending();
    }
}
