//! Writes text into a policy so that it stands for itself: in a pattern, in a command and in TOML.

use std::fmt::Write;

/// The characters that mean something in a pattern.
const GLOB_SYNTAX: &str = "\\*?{}[]";

/// Text that stands for itself in a pattern.
pub(crate) fn escaped(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for c in text.chars() {
        if GLOB_SYNTAX.contains(c) {
            pattern.push('\\');
        }
        pattern.push(c);
    }
    pattern
}

/// A pattern as one word of `run`.
pub(super) fn word(pattern: &str) -> String {
    let needs_quotes = pattern.is_empty() || pattern.contains(|c: char| c.is_whitespace() || "'\"|;&<>`".contains(c));
    if needs_quotes { format!("'{}'", pattern.replace('\'', "'\"'\"'")) } else { pattern.into() }
}

/// A TOML string on one line, with nothing in it that is invisible or reorders what an editor shows.
pub(crate) fn string(text: &str) -> String {
    let is_hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
    };
    if text.contains(['\\', '"']) && !text.contains('\'') && !text.contains(is_hidden) {
        return format!("'{text}'");
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            _ if is_hidden(c) => drop(write!(quoted, "\\u{:04X}", u32::from(c))),
            _ => quoted.push(c),
        }
    }
    quoted + "\""
}

/// A TOML list of strings.
pub(crate) fn list(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let strings: Vec<String> = texts.into_iter().map(|text| string(text.as_ref())).collect();
    format!("[{}]", strings.join(", "))
}

/// A TOML key.
pub(super) fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_bare { name.into() } else { string(name) }
}
