//! Fills `{{…}}` placeholders in reasons and messages.

#![deny(clippy::string_slice, clippy::indexing_slicing)]

use serde_json::value::RawValue;

use crate::{json, limits, secrets};

/// Replaces each placeholder that `lookup` knows, in one pass: a value is never read as a template.
pub(crate) fn render(template: &str, lookup: impl Fn(&str) -> Option<String>) -> String {
    let mut out = String::with_capacity(template.len());
    let mut rest = template;
    while let Some((before, after_brace)) = rest.split_once('{') {
        out.push_str(before);
        let placeholder = after_brace.strip_prefix('{').and_then(|inner| inner.split_once("}}"));
        if let Some((value, after)) = placeholder.and_then(|(name, after)| Some((lookup(name)?, after))) {
            out.push_str(&value);
            rest = after;
        } else {
            out.push('{');
            rest = after_brace;
        }
    }
    out + rest
}

/// An argument in a message: a string as it is, and any other value as compact JSON.
pub(crate) fn argument(value: Option<&RawValue>) -> String {
    let Some(raw) = value.map(RawValue::get) else {
        return "<unknown>".into();
    };
    match json::string(raw) {
        Some(text) => text.into_owned(),
        None => serde_json::from_str::<serde_json::Value>(raw).map_or_else(|_| raw.into(), |value| value.to_string()),
    }
}

/// Makes an agent's text safe to quote: secrets masked, on one line, and short.
pub(crate) fn quote(text: &str) -> String {
    cleaned(text, limits::QUOTED_CHARS)
}

/// Makes a module's reason fit to be shown and stored.
pub fn sanitize(text: &str) -> String {
    cleaned(text, 10 * limits::QUOTED_CHARS)
}

/// As many whole characters as fit in so many bytes.
pub(crate) fn start_of(text: &str, bytes: usize) -> &str {
    text.get(..text.floor_char_boundary(bytes)).unwrap_or_default()
}

fn cleaned(text: &str, most: usize) -> String {
    // Masking looks well past the cut, so that the cut cannot hide what makes something a secret.
    let text = secrets::mask(start_of(text, most * 32));
    if text.len() <= most && text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return text.into_owned();
    }
    let mut out = String::new();
    for (count, c) in text.chars().enumerate() {
        if count == most {
            out.push('…');
            break;
        }
        let reorders = matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}
