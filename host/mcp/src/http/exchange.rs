//! Sends a request on to the server, and its answer back.

use std::sync::Arc;

use axum::body::Body;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::channel::{Output, Outputs};
use super::events::{self, Closed, Events};
use super::headers;
use super::proxy::Proxy;
use crate::link::{Awaited, Forward};
use crate::message::{MESSAGE_BYTES, Message};
use crate::reply::{Code, Reply};
use crate::session::{Passed, Session};

/// Why the client cannot be given the server's answer.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("the server cannot be reached: {0}")]
    Unreachable(reqwest::Error),
    /// The client must not see it, since it would follow it past the gate.
    #[error(
        "the server redirects ({0}). Only a few 307s or 308s within its origin are followed: give --url the target"
    )]
    Redirect(StatusCode),
    #[error("the server answered {0}")]
    Status(StatusCode),
    #[error("the server's answer was cut short")]
    CutShort,
    #[error("the server's answer is larger than 32 MiB")]
    TooLarge,
    #[error("the server's answer was malformed")]
    Malformed,
}

pub(super) fn json_response(status: StatusCode, reply: Reply) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], reply.bytes).into_response()
}

fn bad_gateway(awaited: &Awaited, failure: &Failure) -> Response {
    json_response(StatusCode::BAD_GATEWAY, Reply::error(&awaited.id, Code::InternalError, &failure.to_string()))
}

/// One request of a client, on its way to the server.
pub(super) struct Exchange {
    pub(super) proxy: Arc<Proxy>,
    pub(super) session: Arc<Session>,
    pub(super) headers: HeaderMap,
}

impl Exchange {
    /// Responds with the server's own status, headers and body.
    pub(super) async fn forward(self, method: Method, body: Vec<u8>, awaited: Awaited) -> Response {
        let response = match self.send(method, body).await {
            Ok(response) => response,
            Err(failure) => return bad_gateway(&awaited, &failure),
        };
        let status = response.status();
        let passed = headers::passed(response.headers());
        let body = if headers::is_event_stream(response.headers()) {
            events::body(|events| async move { events.pass_on(response, &self.session, &awaited).await })
        } else {
            match self.read_whole(response, &awaited).await {
                Ok(bytes) => Body::from(bytes),
                Err(failure) => return bad_gateway(&awaited, &failure),
            }
        };
        (status, passed, body).into_response()
    }

    /// Responds with a stream that begins with the proxy's own question or progress, and goes on with what comes of it.
    pub(super) fn stream(self, first: Reply, mut outputs: Outputs) -> Response {
        let body = events::body(|events| async move {
            events.send(&first.bytes).await?;
            while let Some(output) = outputs.recv().await {
                match output {
                    Output::ToClient(reply) => events.send(&reply.bytes).await?,
                    Output::ToServer(forward) => return self.forward_within(&events, forward).await,
                }
            }
            Ok(())
        });
        ([(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-cache")], body).into_response()
    }

    /// The response has begun, so whatever the server says must become events of it.
    async fn forward_within(&self, events: &Events, Forward { line, awaited }: Forward) -> Result<(), Closed> {
        let answer = match self.send(Method::POST, line).await {
            Ok(response) if headers::is_event_stream(response.headers()) => {
                return events.pass_on(response, &self.session, &awaited).await;
            }
            Ok(response) if response.status().is_success() => self.read_whole(response, &awaited).await,
            Ok(response) => Err(Failure::Status(response.status())),
            Err(failure) => Err(failure),
        };
        match answer {
            Ok(message) => events.send(&message).await,
            Err(failure) => events.fail(&awaited.id, &failure.to_string()).await,
        }
    }

    async fn send(&self, method: Method, body: Vec<u8>) -> Result<reqwest::Response, Failure> {
        let request = self.proxy.client.request(method, self.proxy.url.clone());
        let sent = request.headers(headers::passed(&self.headers)).body(body).send().await;
        let response = sent.map_err(|error| Failure::Unreachable(error.without_url()))?;
        if response.status().is_redirection() {
            return Err(Failure::Redirect(response.status()));
        }
        self.proxy.remember_session(response.headers(), &self.session);
        Ok(response)
    }

    /// The whole of a response that is no stream. If it should answer a request, it must be a message.
    async fn read_whole(&self, mut response: reqwest::Response, awaited: &Awaited) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|_| Failure::CutShort)? {
            bytes.extend(chunk);
            if bytes.len() > MESSAGE_BYTES {
                return Err(Failure::TooLarge);
            }
        }
        let must_be_message = !awaited.id.is_null() && response.status().is_success();
        let passed = match Message::parse(bytes.trim_ascii()) {
            Ok(message) => self.session.observe(&message, &awaited.watch),
            Err(_) if must_be_message => return Err(Failure::Malformed),
            Err(_) => Passed::Unchanged,
        };
        match passed {
            Passed::Changed(changed) => Ok(changed),
            Passed::Unchanged | Passed::Nothing => Ok(bytes),
        }
    }
}
