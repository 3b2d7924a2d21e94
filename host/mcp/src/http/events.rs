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
use crate::session::Session;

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

    /// Passes the server's stream on in whole lines, and ends it with an error if it never answers the request.
    pub(super) async fn pass_on(
        &self,
        mut response: reqwest::Response,
        session: &Session,
        awaited: &Awaited,
    ) -> Result<(), Closed> {
        let mut observer = Observer { session, awaited, data: Vec::new(), owes_answer: !awaited.id.is_null() };
        let mut unsent = Vec::new();
        while let Ok(Some(chunk)) = response.chunk().await {
            let chunk_start = unsent.len();
            unsent.extend_from_slice(&chunk);
            if unsent.len() + observer.data.len() > MESSAGE_BYTES {
                break;
            }
            let Some(last_break) = chunk.iter().rposition(|&byte| byte == b'\n') else { continue };
            let lines: Vec<u8> = unsent.drain(..=chunk_start + last_break).collect();
            for line in lines.split_inclusive(|&byte| byte == b'\n') {
                observer.take(line);
            }
            self.write(lines).await?;
        }
        if observer.owes_answer {
            // A blank line ends any event that was cut short.
            self.write(b"\n".into()).await?;
            self.fail(&awaited.id, "the server's stream ended with no answer").await?;
        }
        Ok(())
    }
}

/// Finds the messages in the server's stream, and shows them to the session.
struct Observer<'a> {
    session: &'a Session,
    awaited: &'a Awaited,
    /// Of the event that has not ended yet.
    data: Vec<u8>,
    owes_answer: bool,
}

impl Observer<'_> {
    fn take(&mut self, line: &[u8]) {
        if line.starts_with(b"id:") {
            // With an event id, the client can resume the stream to get its answer.
            self.owes_answer = false;
        } else if let Some(more) = line.strip_prefix(b"data:") {
            self.data.extend(more);
        } else if line.trim_ascii().is_empty() {
            self.end_event();
        }
    }

    fn end_event(&mut self) {
        let data = mem::take(&mut self.data);
        let Ok(message) = Message::parse(data.trim_ascii()) else { return };
        if message.is_response() {
            self.owes_answer = false;
        }
        self.session.observe(&message, &self.awaited.watch);
    }
}
