//! URLs, in the one spelling that rules are matched against.

use ::url::Url;

use crate::action::{Action, PathUse};
use crate::wild::Wildcard::{Any, Digits, Split};
use crate::wild::{self, EMPTY, UNKNOWN, WildStr, WildString};
use crate::wit::{Access, Reach};

/// The action of fetching a URL: `scheme://host:port/path?query`, or unknown text.
pub(crate) fn fetch(text: &WildStr) -> Action {
    // An unquoted `?` or `*` in a URL matches no file, so it stays as it is.
    let known = text.find_wildcard(|wildcard| matches!(wildcard, Any | Split | Digits)).unwrap_or(text.len());
    let start = text[..known].part(str::trim).show();
    let is_cut = known < text.len();
    if start.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:")) {
        let path = Url::parse(&start).ok().filter(|_| !is_cut && !start.contains(['{', '[']));
        let path = path.map_or(UNKNOWN.into(), |url| wild::literal(&decode(url.path(), |_| true)).into_owned());
        return Action::Path(PathUse::new(Access::Read, path, Reach::One));
    }
    let has_scheme = start
        .split_once("://")
        .is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+'));
    let full = if has_scheme { start.into_owned() } else { format!("http://{start}") };
    let after_scheme = full.split_once("://").map_or("", |(_, rest)| rest);
    let end = after_scheme.find(['/', '?', '#']);
    let authority = &after_scheme[..end.unwrap_or(after_scheme.len())];
    // Clients disagree on which host such a URL names.
    let is_doubtful = authority.contains(['\\', '{', ' ', '\t', '\n', '\r'])
        || authority.matches('@').count() > 1
        || authority.ends_with(':');
    let url = Url::parse(&full).ok().filter(|_| !(is_doubtful || text.has(Split) || is_cut && end.is_none()));
    let Some((url, host)) = url.as_ref().and_then(|url| Some((url, url.host_str()?))) else {
        return Action::Fetch(UNKNOWN.into());
    };
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    let path = if url.path().is_empty() { "/".into() } else { decode(url.path(), unreserved) };
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    let known = format!("{}://{host}{port}{path}{query}", url.scheme());
    Action::Fetch(WildString::concat([&wild::literal(&known), if is_cut { UNKNOWN } else { EMPTY }]))
}

/// Undoes the percent escapes of the bytes that `wanted` accepts.
pub(crate) fn decode(text: &str, wanted: impl Fn(u8) -> bool) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let byte = piece.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()).filter(|&byte| wanted(byte));
        bytes.push(byte.unwrap_or(b'%'));
        bytes.extend(&piece.as_bytes()[if byte.is_some() { 2 } else { 0 }..]);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
