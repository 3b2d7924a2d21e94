//! Which headers are accepted, and which are passed on.

use axum::http::{HeaderMap, HeaderValue, header};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Url;

use crate::message::Message;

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

pub(super) fn passed(headers: &HeaderMap) -> HeaderMap {
    let mut passed = HeaderMap::new();
    for (name, value) in headers {
        if !NOT_PASSED.contains(&name.as_str()) {
            passed.append(name, value.clone());
        }
    }
    passed
}

pub(super) fn is_event_stream(headers: &HeaderMap) -> bool {
    headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

/// Whether the request is from this machine, and not from a web page that a browser here has open.
pub(super) fn is_local(headers: &HeaderMap) -> bool {
    let is_local_origin = |origin: &HeaderValue| origin.to_str().is_ok_and(is_loopback);
    let is_local_host = |host: &HeaderValue| host.to_str().is_ok_and(|host| is_loopback(&format!("http://{host}")));
    headers.get_all(header::ORIGIN).iter().all(is_local_origin)
        && headers.get_all(header::HOST).iter().all(is_local_host)
}

fn is_loopback(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| callgate_net::is_loopback(&url))
}

/// Whether the headers that repeat parts of the body agree with it.
pub(super) fn agree_with(headers: &HeaderMap, message: &Message) -> bool {
    if !all_say(headers, "mcp-method", message.method.as_deref()) {
        return false;
    }
    let params = message.params();
    let name = params.value("name");
    let uri = params.value("uri");
    match name.as_str().or(uri.as_str()) {
        Some(target) => all_say(headers, "mcp-name", Some(target)),
        None => true,
    }
}

/// Where nothing is expected, the header must be absent.
fn all_say(headers: &HeaderMap, name: &str, expected: Option<&str>) -> bool {
    let Some(expected) = expected else { return !headers.contains_key(name) };
    headers.get_all(name).iter().all(|value| decoded(value).is_some_and(|text| text == expected.as_bytes()))
}

/// MCP wraps a value that a header cannot hold as it is.
fn decoded(value: &HeaderValue) -> Option<Vec<u8>> {
    let bytes = value.as_bytes();
    match bytes.strip_prefix(b"=?base64?").and_then(|rest| rest.strip_suffix(b"?=")) {
        Some(encoded) => STANDARD.decode(encoded).ok(),
        None => Some(bytes.into()),
    }
}
