//! The proxy over streamable HTTP.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use super::MESSAGE_BYTES;
use super::message::{self, INTERNAL_ERROR, INVALID_REQUEST, Message};
use super::relay::{Link, Relay, Setup, Watch};

const SESSION: &str = "mcp-session-id";
const SESSIONS: usize = 1_000;
const HEADER_MISMATCH: i32 = -32020;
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

fn json(status: StatusCode, message: Vec<u8>) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], message).into_response()
}

fn event(message: &[u8]) -> Bytes {
    let line = message::one_line(message);
    [b"event: message\ndata: ", &line[..], b"\n\n"].concat().into()
}

fn stream(chunks: mpsc::Receiver<Bytes>) -> Body {
    Body::from_stream(ReceiverStream::new(chunks).map(Ok::<_, Infallible>))
}

fn passed(headers: &HeaderMap) -> HeaderMap {
    headers
        .iter()
        .filter(|(name, _)| !NOT_PASSED.contains(&name.as_str()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// Whether the request is from this machine, and not from a web page that a browser here has open.
fn is_local(headers: &HeaderMap) -> bool {
    let names_loopback = |url: &str| {
        let host = reqwest::Url::parse(url)
            .ok()
            .and_then(|url| Some(url.host_str()?.trim_matches(['[', ']']).to_owned()))
            .unwrap_or_default();
        host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
    };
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

/// One request of a client, on its way to the server.
struct Exchange {
    proxy: Arc<Proxy>,
    relay: Arc<Relay>,
    headers: HeaderMap,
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

    async fn respond(self, method: Method, message: Vec<u8>, id: Value, watch: Watch) -> Response {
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
    async fn after_question(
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
