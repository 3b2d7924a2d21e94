//! Takes one HTTP request of a client.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use super::channel::{self, Output, Outputs};
use super::exchange::{Exchange, json_response};
use super::headers;
use super::proxy::Proxy;
use crate::link::Awaited;
use crate::message::{self, MESSAGE_BYTES, Message};
use crate::reply::{Code, Kind, Reply};

fn refuse(status: StatusCode, why: &str) -> Response {
    json_response(status, Reply::error(&Value::Null, Code::InvalidRequest, why))
}

pub(super) async fn handle(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    if !headers::is_local(&parts.headers) {
        return refuse(StatusCode::FORBIDDEN, "the request's Origin or Host is not this machine");
    }
    let exchange = Exchange { session: proxy.session_of(&parts.headers), proxy, headers: parts.headers };
    match parts.method {
        Method::POST => post(exchange, body).await,
        Method::GET => exchange.forward(Method::GET, Vec::new(), Awaited::default()).await,
        Method::DELETE => {
            exchange.proxy.end_session(&exchange.headers);
            exchange.forward(Method::DELETE, Vec::new(), Awaited::default()).await
        }
        _ => refuse(StatusCode::METHOD_NOT_ALLOWED, "only POST, GET and DELETE are relayed"),
    }
}

async fn post(mut exchange: Exchange, body: Body) -> Response {
    let Ok(body) = axum::body::to_bytes(body, MESSAGE_BYTES).await else {
        return refuse(StatusCode::PAYLOAD_TOO_LARGE, "the message is larger than 32 MiB, or was cut short");
    };
    match Message::parse(message::trimmed(&body)) {
        Err(why) => return json_response(StatusCode::BAD_REQUEST, Reply::malformed(&why)),
        Ok(message) if !headers::agree_with(&exchange.headers, &message) => {
            let mismatch = Reply::error(&message.id, Code::HeaderMismatch, "a header disagrees with the body");
            return json_response(StatusCode::BAD_REQUEST, mismatch);
        }
        Ok(message) if message.method.as_deref() == Some("initialize") => {
            exchange.session = exchange.proxy.new_session()
        }
        Ok(_) => {}
    }
    // The server must read the body as the proxy did.
    exchange.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    let outputs = channel::start_relay(exchange.session.clone(), body, exchange.proxy.workers.clone()).await;
    respond(exchange, outputs).await
}

/// The first thing that the relay says decides the form of the response.
async fn respond(exchange: Exchange, mut outputs: Outputs) -> Response {
    match outputs.recv().await {
        None => StatusCode::ACCEPTED.into_response(),
        Some(Output::ToServer(forward)) => exchange.forward(Method::POST, forward.line, forward.awaited).await,
        Some(Output::ToClient(reply)) => match reply.kind {
            Kind::Outcome => json_response(StatusCode::OK, reply),
            Kind::Error => json_response(StatusCode::BAD_REQUEST, reply),
            Kind::Interim => exchange.stream(reply, outputs),
        },
    }
}
