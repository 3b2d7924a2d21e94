//! Sends a request on to the server, and its answer back.

use std::convert::Infallible;
use std::sync::{Arc, PoisonError};

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use super::{Event, Proxy, SESSION};
use crate::mcp::MESSAGE_BYTES;
use crate::mcp::message::{self, INTERNAL_ERROR, Message};
use crate::mcp::relay::{Relay, Watch};

const SESSIONS: usize = 1_000;
/// Headers that are about one connection, or that would keep the proxy from reading a body.
const NOT_PASSED: &[&str] = &[
    "host",
    "origin",
    "connection",
    "keep-alive",
    "transfer-encoding",
    "content-length",
    "content-encoding",
    "accept-encoding",
    "upgrade",
    "te",
    "expect",
];

pub(super) fn json(status: StatusCode, message: Vec<u8>) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], message).into_response()
}

pub(super) fn event(message: &[u8]) -> Bytes {
    let line = message::one_line(message);
    [b"event: message\ndata: ", &line[..], b"\n\n"].concat().into()
}

pub(super) fn stream(chunks: mpsc::Receiver<Bytes>) -> Body {
    Body::from_stream(ReceiverStream::new(chunks).map(Ok::<_, Infallible>))
}

fn passed(headers: &HeaderMap) -> HeaderMap {
    headers
        .iter()
        .filter(|(name, _)| !NOT_PASSED.contains(&name.as_str()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// One request of a client, on its way to the server.
pub(super) struct Exchange {
    pub(super) proxy: Arc<Proxy>,
    pub(super) relay: Arc<Relay>,
    pub(super) headers: HeaderMap,
}

fn is_stream(response: &reqwest::Response) -> bool {
    response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

impl Exchange {
    async fn send(&self, method: Method, body: Vec<u8>) -> Result<reqwest::Response, String> {
        let sent = self
            .proxy
            .client
            .request(method, self.proxy.url.clone())
            .headers(passed(&self.headers))
            .body(body)
            .send()
            .await;
        let response = sent.map_err(|error| format!("the server cannot be reached: {}", error.without_url()))?;
        if response.status().is_redirection() {
            return Err("the server redirects, and the client would follow it past the gate".into());
        }
        if let Some(id) = response.headers().get(SESSION).filter(|_| !Arc::ptr_eq(&self.relay, &self.proxy.sessionless))
        {
            let mut sessions = self.proxy.sessions.lock().unwrap_or_else(PoisonError::into_inner);
            // A session that is forgotten is still gated, and its asks go to the queue.
            if sessions.len() >= SESSIONS {
                sessions.pop_first();
            }
            sessions.insert(id.as_bytes().into(), self.relay.clone());
        }
        Ok(response)
    }

    /// The whole of a response that is no stream. If it should answer a request, it must be a message.
    async fn whole(&self, mut response: reqwest::Response, id: &Value, watch: &Watch) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|_| "the server's answer was cut short")? {
            bytes.extend(chunk);
            if bytes.len() > MESSAGE_BYTES {
                return Err("the server's answer is larger than 32 MiB".into());
            }
        }
        match Message::parse(bytes.trim_ascii()) {
            Ok(message) => self.relay.observe(&message, watch),
            Err(_) if !id.is_null() && response.status().is_success() => {
                return Err("the server's answer was malformed".into());
            }
            Err(_) => {}
        }
        Ok(bytes)
    }

    /// Passes a stream on, a line at a time, and ends it with an error if it never answers the request.
    async fn pump(
        &self,
        mut response: reqwest::Response,
        id: &Value,
        watch: &Watch,
        chunks: &mpsc::Sender<Bytes>,
    ) -> Option<()> {
        let (mut rest, mut data, mut is_settled) = (Vec::new(), Vec::new(), id.is_null());
        while let Ok(Some(chunk)) = response.chunk().await {
            let end = chunk.iter().rposition(|&byte| byte == b'\n').map(|at| rest.len() + at + 1);
            rest.extend(chunk);
            if rest.len() + data.len() > MESSAGE_BYTES {
                break;
            }
            let Some(end) = end else { continue };
            let lines: Vec<u8> = rest.drain(..end).collect();
            for line in lines.split_inclusive(|&byte| byte == b'\n') {
                // With an event id, the client can resume the stream to get its answer.
                is_settled |= line.starts_with(b"id:");
                if let Some(more) = line.strip_prefix(b"data:") {
                    data.extend(more);
                } else if line.trim_ascii().is_empty()
                    && let Ok(message) = Message::parse(std::mem::take(&mut data).trim_ascii())
                {
                    is_settled |= message.method.is_none();
                    self.relay.observe(&message, watch);
                }
            }
            chunks.send(lines.into()).await.ok()?;
        }
        if !is_settled {
            chunks.send(Bytes::from_static(b"\n")).await.ok()?;
            chunks
                .send(event(&message::error(id, INTERNAL_ERROR, "the server's stream ended with no answer")))
                .await
                .ok()?;
        }
        Some(())
    }

    pub(super) async fn respond(self, method: Method, message: Vec<u8>, id: Value, watch: Watch) -> Response {
        let failure = |why: String| json(StatusCode::BAD_GATEWAY, message::error(&id, INTERNAL_ERROR, &why));
        let response = match self.send(method, message).await {
            Ok(response) => response,
            Err(why) => return failure(why),
        };
        let (status, headers) = (response.status(), passed(response.headers()));
        if !is_stream(&response) {
            return self
                .whole(response, &id, &watch)
                .await
                .map_or_else(failure, |bytes| (status, headers, Body::from(bytes)).into_response());
        }
        let (chunks, body) = mpsc::channel(16);
        tokio::spawn(async move {
            tokio::select! {
                () = chunks.closed() => {}
                _ = self.pump(response, &id, &watch, &chunks) => {}
            }
        });
        (status, headers, stream(body)).into_response()
    }

    /// Goes on with a response that began with the proxy's own question.
    pub(super) async fn after_question(
        &self,
        question: Bytes,
        mut events: mpsc::UnboundedReceiver<Event>,
        chunks: &mpsc::Sender<Bytes>,
    ) -> Option<()> {
        chunks.send(question).await.ok()?;
        loop {
            let reply = match events.recv().await? {
                Event::Reply(reply) => reply,
                Event::Forward(message, id, watch) => {
                    let answer = match self.send(Method::POST, message).await {
                        Ok(response) if is_stream(&response) => return self.pump(response, &id, &watch, chunks).await,
                        Ok(response) if response.status().is_success() => self.whole(response, &id, &watch).await,
                        Ok(response) => Err(format!("the server answered {}", response.status())),
                        Err(why) => Err(why),
                    };
                    answer.unwrap_or_else(|why| message::error(&id, INTERNAL_ERROR, &why))
                }
            };
            chunks.send(event(&reply)).await.ok()?;
        }
    }
}
