//! Takes a connection string apart, in either of libpq's forms.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::Chars;

use callgate_core::Error;
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;

use super::bad_url;

const SCHEMES: [&str; 2] = ["postgres://", "postgresql://"];
/// What the driver reads by itself.
const OF_DRIVER: [&str; 18] = [
    "application_name",
    "channel_binding",
    "connect_timeout",
    "dbname",
    "host",
    "hostaddr",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_retries",
    "load_balance_hosts",
    "options",
    "password",
    "port",
    "sslnegotiation",
    "target_session_attrs",
    "tcp_user_timeout",
    "user",
];
/// Providers print these for other clients, and they ask nothing of this one.
const IGNORED: [&str; 5] = ["client_encoding", "fallback_application_name", "pgbouncer", "sslcompression", "supa"];

/// The parameters that the driver does not read. Each is taken out as it is obeyed.
#[derive(Default)]
pub(super) struct Parameters(BTreeMap<String, String>);

impl Parameters {
    /// An empty value is none.
    pub(super) fn take(&mut self, key: &str) -> Option<String> {
        self.0.remove(key).filter(|value| !value.is_empty())
    }

    /// One that is left could ask for a check that is not made.
    pub(super) fn refuse_the_rest(self) -> Result<(), Error> {
        let Some(key) = self.0.into_keys().find(|key| !IGNORED.contains(&key.as_str())) else { return Ok(()) };
        // Any other text may be a part of a password.
        if key.len() <= 32 && key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_') {
            return Err(bad_url(format!("callgate does not support its parameter `{key}`")));
        }
        Err(malformed())
    }

    /// Keeps a parameter, or gives it back under the name that the driver knows.
    fn sort<'a>(&mut self, key: &'a str, value: &str) -> Option<&'a str> {
        let (key, value) = match (key, value) {
            ("keepalives_count", _) => return Some("keepalives_retries"),
            _ if OF_DRIVER.contains(&key) => return Some(key),
            ("ssl", "true") | ("requiressl", "1") => ("sslmode", "require"),
            other => other,
        };
        self.0.insert(key.into(), value.into());
        None
    }
}

fn malformed() -> Error {
    bad_url("write it as postgres://USER:PASSWORD@HOST/DATABASE?NAME=VALUE, or as NAME=VALUE pairs")
}

pub(super) fn parse(text: &str) -> Result<(Config, Parameters), Error> {
    let text = text.trim_start_matches('\u{feff}').trim_start().trim_end_matches(['\r', '\n']);
    let mut parameters = Parameters::default();
    let is_url = SCHEMES.iter().any(|scheme| text.starts_with(scheme));
    let rest = if is_url { sort_url(text, &mut parameters) } else { sort_pairs(text, &mut parameters) };
    let config = rest
        .ok_or_else(malformed)?
        .parse()
        .map_err(|error: tokio_postgres::Error| std::error::Error::source(&error).map_or_else(malformed, bad_url))?;
    Ok((config, parameters))
}

/// Gives the URL with only the driver's parameters.
fn sort_url(url: &str, parameters: &mut Parameters) -> Option<String> {
    let (start, query) = url.split_at(query_start(url));
    let mut kept = Vec::new();
    for pair in query.trim_start_matches('?').split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=')?;
        let key = percent_decode_str(key).decode_utf8().ok()?;
        if let Some(key) = parameters.sort(&key, &percent_decode_str(value).decode_utf8().ok()?) {
            // The driver takes the first `@` for the end of the password, wherever it is.
            kept.push(format!("{key}={}", value.replace('@', "%40")));
        }
    }
    Some(format!("{start}?{}", kept.join("&")))
}

/// A password may hold a bare `?` or `/`, and a parameter a bare `@`.
fn query_start(url: &str) -> usize {
    let before_at = url.split_once('@').map_or("", |(before, _)| before);
    let is_in_query = before_at.split_once('?').is_some_and(|(address, query)| {
        let has_path = address.matches('/').count() > 2;
        has_path && query.contains('=')
    });
    let host_start = if is_in_query { 0 } else { before_at.len() };
    url[host_start..].find('?').map_or(url.len(), |at| host_start + at)
}

/// Gives the driver's pairs.
fn sort_pairs(text: &str, parameters: &mut Parameters) -> Option<String> {
    let mut kept = String::new();
    let mut rest = text.chars().peekable();
    while skip_spaces(&mut rest).is_some() {
        let key: String = std::iter::from_fn(|| rest.next_if(|&next| next != '=' && !next.is_whitespace())).collect();
        skip_spaces(&mut rest);
        rest.next_if_eq(&'=')?;
        skip_spaces(&mut rest);
        let value = read_value(&mut rest)?;
        if let Some(key) = parameters.sort(&key, &value) {
            kept += &format!("{key}='{}' ", value.replace('\\', "\\\\").replace('\'', "\\'"));
        }
    }
    Some(kept)
}

/// Gives the character after them.
fn skip_spaces(rest: &mut Peekable<Chars>) -> Option<char> {
    while rest.next_if(|next| next.is_whitespace()).is_some() {}
    rest.peek().copied()
}

fn read_value(rest: &mut Peekable<Chars>) -> Option<String> {
    let is_quoted = rest.next_if_eq(&'\'').is_some();
    let mut value = String::new();
    while let Some(next) = rest.next() {
        match next {
            '\\' => value.extend(rest.next()),
            '\'' if is_quoted => return Some(value),
            _ if next.is_whitespace() && !is_quoted => break,
            _ => value.push(next),
        }
    }
    (!is_quoted).then_some(value)
}
