//! Small helpers for text.

use std::borrow::Cow;
use std::io;

use sha2::{Digest, Sha256};

use crate::Error;

/// Text from users or agents, made unable to steer a terminal or to disguise itself.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// At most the first `bytes` of a text.
pub(crate) fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

pub(crate) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// The text of a file, or what its encoding is instead.
pub(crate) fn utf8(bytes: &[u8]) -> Result<&str, String> {
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err("it is UTF-16, and must be UTF-8".into());
    }
    let bytes = without_bom(bytes);
    str::from_utf8(bytes).map_err(|error| {
        let line = 1 + bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
        format!("line {line} is not valid UTF-8")
    })
}

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

/// So many random bytes, in hex.
pub(crate) fn random_id(bytes: usize) -> Result<String, Error> {
    let mut id = vec![0; bytes];
    getrandom::fill(&mut id)
        .map_err(|error| Error::file("the system's random numbers")(io::Error::other(error.to_string())))?;
    Ok(hex(&id))
}

/// The present, as entries give it.
pub(crate) fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// A word as a shell must be given it.
pub(crate) fn quoted(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(Cow::Borrowed("''"))
}

pub(crate) const NAME_RULE: &str =
    "a name is up to 64 letters, digits, `-`, `_` and `.`, and starts with a letter or digit";

/// Whether it can name a module, a token or a runner.
pub(crate) fn is_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
