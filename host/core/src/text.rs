//! Small helpers for text.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

use crate::error::Error;

/// Text from users or agents, made unable to steer a terminal or to disguise itself.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// At most the first `bytes` of a text.
pub fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Each tool that passes a text on can add a mark. Cursor on Windows sends two.
pub fn without_bom(mut bytes: &[u8]) -> &[u8] {
    while let Some(rest) = bytes.strip_prefix("\u{feff}".as_bytes()) {
        bytes = rest;
    }
    bytes
}

/// The text of a file, or what its encoding is instead.
pub fn utf8(bytes: &[u8]) -> Result<&str, String> {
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

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

/// So many random bytes, in hex.
pub fn random_id(bytes: usize) -> Result<String, Error> {
    let mut id = vec![0; bytes];
    getrandom::fill(&mut id).map_err(|error| Error::bad_file("the system's random numbers", error.to_string()))?;
    Ok(hex(&id))
}

/// The present, as entries give it.
pub fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}

/// Whether it has the form of what [`sha256`] gives.
pub(crate) fn is_digest(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub const NAME_RULE: &str = "a name is up to 64 letters, digits, `-`, `_` and `.`, and starts with a letter or digit";

/// Whether it can name a module, a token or a runner.
pub fn is_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
