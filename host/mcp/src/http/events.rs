//! Streams of server-sent events.

use std::convert::Infallible;
use std::mem;

use axum::body::{Body, Bytes};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use crate::link::Awaited;
use crate::message::{self, MESSAGE_BYTES, Message};
use crate::reply::{Code, Reply};
use crate::session::{Passed, Session};

/// The client has closed the response.
pub(super) struct Closed;

/// The stream to the client.
pub(super) struct Events(mpsc::Sender<Bytes>);

/// A body that `write` fills in the background. It is stopped when the client closes the response.
pub(super) fn body<F>(write: impl FnOnce(Events) -> F) -> Body
where
    F: Future<Output = Result<(), Closed>> + Send + 'static,
{
    let (sender, chunks) = mpsc::channel(16);
    let writing = write(Events(sender.clone()));
    tokio::spawn(async move {
        tokio::select! {
            () = sender.closed() => {}
            _ = writing => {}
        }
    });
    Body::from_stream(ReceiverStream::new(chunks).map(Ok::<_, Infallible>))
}

impl Events {
    async fn write(&self, bytes: Vec<u8>) -> Result<(), Closed> {
        self.0.send(bytes.into()).await.map_err(|_| Closed)
    }

    pub(super) async fn send(&self, message: &[u8]) -> Result<(), Closed> {
        let line = message::one_line(message);
        self.write([b"event: message\ndata: ", &line[..], b"\n\n"].concat()).await
    }

    pub(super) async fn fail(&self, id: &Value, why: &str) -> Result<(), Closed> {
        self.send(&Reply::error(id, Code::InternalError, why).bytes).await
    }

    /// Passes the server's stream on in whole events, and ends it with an error if it never answers the request.
    pub(super) async fn pass_on(
        &self,
        mut response: reqwest::Response,
        session: &Session,
        awaited: &Awaited,
    ) -> Result<(), Closed> {
        let mut observer = Observer { session, awaited, event: Event::default(), owes_answer: !awaited.id.is_null() };
        let mut unread = Vec::new();
        while let Ok(Some(chunk)) = response.chunk().await {
            let chunk_start = unread.len();
            unread.extend_from_slice(&chunk);
            if unread.len() + observer.event.lines.len() > MESSAGE_BYTES {
                break;
            }
            let Some(last_break) = chunk.iter().rposition(|&byte| byte == b'\n') else { continue };
            let lines: Vec<u8> = unread.drain(..=chunk_start + last_break).collect();
            for line in lines.split_inclusive(|&byte| byte == b'\n') {
                if let Some(passed) = observer.take(line) {
                    self.write(passed).await?;
                }
            }
        }
        if observer.owes_answer {
            self.fail(&awaited.id, "the server's stream ended with no answer").await?;
        }
        Ok(())
    }
}

#[derive(Default)]
struct Event {
    /// As the server wrote them.
    lines: Vec<u8>,
    /// The lines that are not data, such as its id.
    other_lines: Vec<u8>,
    data: Vec<u8>,
    has_id: bool,
}

/// Finds the messages in the server's stream, and shows them to the session.
struct Observer<'a> {
    session: &'a Session,
    awaited: &'a Awaited,
    /// The one that has not ended yet.
    event: Event,
    owes_answer: bool,
}

impl Observer<'_> {
    /// Gives what the client can now be sent.
    fn take(&mut self, line: &[u8]) -> Option<Vec<u8>> {
        // A comment keeps the connection alive, and need not be part of an event.
        if line.starts_with(b":") {
            return Some(line.into());
        }
        self.event.lines.extend(line);
        if line.trim_ascii().is_empty() {
            return self.end_event();
        }
        match line.strip_prefix(b"data:") {
            Some(data) => self.event.data.extend(data),
            None => self.event.other_lines.extend(line),
        }
        self.event.has_id |= line.starts_with(b"id:");
        None
    }

    fn end_event(&mut self) -> Option<Vec<u8>> {
        let event = mem::take(&mut self.event);
        // With an event id, the client can resume the stream to get its answer.
        if event.has_id {
            self.owes_answer = false;
        }
        let Ok(message) = Message::parse(event.data.trim_ascii()) else { return Some(event.lines) };
        if message.is_response() {
            self.owes_answer = false;
        }
        match self.session.observe(&message, &self.awaited.watch) {
            Passed::Unchanged => Some(event.lines),
            Passed::Changed(changed) => {
                Some([&event.other_lines[..], b"data: ", &message::one_line(&changed), b"\n\n"].concat())
            }
            Passed::Nothing => None,
        }
    }
}
