//! The proxy over streamable HTTP.

mod exchange;

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tokio::sync::mpsc;

use self::exchange::{Exchange, event, json, stream};
use super::MESSAGE_BYTES;
use super::message::{self, INVALID_REQUEST, Message};
use super::relay::{Link, Relay, Setup, Watch};

const SESSION: &str = "mcp-session-id";
const HEADER_MISMATCH: i32 = -32020;

struct Proxy {
    setup: Setup,
    url: reqwest::Url,
    client: reqwest::Client,
    sessionless: Arc<Relay>,
    sessions: Mutex<BTreeMap<Vec<u8>, Arc<Relay>>>,
}

enum Event {
    Reply(Vec<u8>),
    Forward(Vec<u8>, Value, Watch),
}

impl Link for mpsc::UnboundedSender<Event> {
    fn to_client(&self, message: Vec<u8>) {
        let _ = self.send(Event::Reply(message));
    }

    fn to_server(&self, message: Vec<u8>, id: &Value, watch: Watch) {
        let _ = self.send(Event::Forward(message, id.clone(), watch));
    }

    /// Closing the response is how a client cancels.
    fn is_open(&self) -> bool {
        !self.is_closed()
    }
}

/// Serves until the process is ended.
pub(crate) fn serve(setup: Setup, listener: std::net::TcpListener, url: reqwest::Url) -> io::Result<()> {
    let client = crate::net::client_for(&url);
    let proxy = Proxy {
        sessionless: Relay::new(setup.clone(), true),
        setup,
        url,
        client: client.build().map_err(io::Error::other)?,
        sessions: Mutex::default(),
    };
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_multi_thread().enable_all().build()?.block_on(async {
        let listener = axum::serve::ListenerExt::tap_io(tokio::net::TcpListener::from_std(listener)?, |stream| {
            drop(stream.set_nodelay(true))
        });
        axum::serve(listener, axum::Router::new().fallback(handle).with_state(Arc::new(proxy))).await
    })
}

/// Whether the request is from this machine, and not from a web page that a browser here has open.
fn is_local(headers: &HeaderMap) -> bool {
    let names_loopback = |url: &str| reqwest::Url::parse(url).is_ok_and(|url| crate::net::is_loopback(&url));
    let all = |name, start: &str| {
        headers
            .get_all(name)
            .iter()
            .all(|value| value.to_str().is_ok_and(|value| names_loopback(&[start, value].concat())))
    };
    all(header::ORIGIN, "") && all(header::HOST, "http://")
}

/// Whether the headers that repeat parts of the body agree with it.
fn agrees(headers: &HeaderMap, message: &Message) -> bool {
    use base64::Engine;
    let params = message.part("params");
    let name = [message::value(&params, "name"), message::value(&params, "uri")].into_iter().find(Value::is_string);
    let is = |header: &str, expected: Option<&str>| {
        headers.get_all(header).iter().all(|value| {
            let encoded = value.as_bytes().strip_prefix(b"=?base64?").and_then(|rest| rest.strip_suffix(b"?="));
            let decoded = encoded.map_or(Some(value.as_bytes().into()), |text| {
                base64::engine::general_purpose::STANDARD.decode(text).ok()
            });
            decoded.is_some() && decoded.as_deref() == expected.map(str::as_bytes)
        })
    };
    is("mcp-method", message.method.as_deref())
        && (name.is_none() || is("mcp-name", name.as_ref().and_then(Value::as_str)))
}

async fn handle(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let refuse = |status, code, why| json(status, message::error(&Value::Null, code, why));
    if !is_local(&parts.headers) {
        return refuse(StatusCode::FORBIDDEN, INVALID_REQUEST, "the request's Origin or Host is not this machine");
    }
    let session = parts.headers.get(SESSION).map(|id| id.as_bytes().to_vec());
    let known =
        session.as_ref().and_then(|id| proxy.sessions.lock().unwrap_or_else(PoisonError::into_inner).get(id).cloned());
    let mut exchange =
        Exchange { relay: known.unwrap_or_else(|| proxy.sessionless.clone()), proxy, headers: parts.headers };
    if parts.method == Method::GET || parts.method == Method::DELETE {
        if let Some(id) = session.filter(|_| parts.method == Method::DELETE) {
            exchange.proxy.sessions.lock().unwrap_or_else(PoisonError::into_inner).remove(&id);
        }
        return exchange.respond(parts.method, Vec::new(), Value::Null, Watch::Nothing).await;
    }
    if parts.method != Method::POST {
        return refuse(StatusCode::METHOD_NOT_ALLOWED, INVALID_REQUEST, "only POST, GET and DELETE are relayed");
    }
    let Ok(body) = axum::body::to_bytes(body, MESSAGE_BYTES).await else {
        return refuse(
            StatusCode::PAYLOAD_TOO_LARGE,
            INVALID_REQUEST,
            "the message is larger than 32 MiB, or was cut short",
        );
    };
    match Message::parse(crate::text::without_bom(&body).trim_ascii()) {
        Ok(message) if !agrees(&exchange.headers, &message) => {
            return json(
                StatusCode::BAD_REQUEST,
                message::error(&message.id, HEADER_MISMATCH, "a header disagrees with the body"),
            );
        }
        Ok(message) if message.method.as_deref() == Some("initialize") => {
            exchange.relay = Relay::new(exchange.proxy.setup.clone(), false)
        }
        Ok(_) => {}
        Err((code, why)) => return refuse(StatusCode::BAD_REQUEST, code, &why),
    }
    // The server must read the body as the proxy did.
    exchange.headers.insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
    let (sender, mut events) = mpsc::unbounded_channel();
    let relay = exchange.relay.clone();
    tokio::task::spawn_blocking(move || relay.take(&body, &(Arc::new(sender) as Arc<dyn Link>)));
    match events.recv().await {
        None => StatusCode::ACCEPTED.into_response(),
        Some(Event::Forward(message, id, watch)) => exchange.respond(Method::POST, message, id, watch).await,
        Some(Event::Reply(reply)) => match Message::parse(&reply) {
            Ok(message) if message.method.is_some() => {
                let (chunks, body) = mpsc::channel(16);
                let question = event(&reply);
                tokio::spawn(async move {
                    tokio::select! {
                        () = chunks.closed() => {}
                        _ = exchange.after_question(question, events, &chunks) => {}
                    }
                });
                ([(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-cache")], stream(body))
                    .into_response()
            }
            Ok(message) if message.members.contains_key("error") => json(StatusCode::BAD_REQUEST, reply),
            _ => json(StatusCode::OK, reply),
        },
    }
}
