//! Keeps what the engine has masked in a call's arguments out of the reasons too.
//!
//! A reason quotes one action after expansion, so it can hold a secret without what gave that away: `echo X` from
//! `echo X | gh secret set A`, or the value of a variable. A module can quote anything.

use std::cmp::Reverse;

use serde_json::Value;

use crate::decision::Decision;
use crate::{text, wit};

const MASK: &str = "***";
const DIGEST: &str = "sha256:";
/// Ends a text that was cut short.
const CUT: char = '…';
/// A shorter text is in too many ordinary words.
const LEAST_BYTES: usize = 4;
/// A reason quotes less than this of any value.
const QUOTED_BYTES: usize = 2_048;
const MOST_SECRETS: usize = 256;

/// The texts that were taken out of a call's arguments, the longest first.
#[derive(Default)]
pub(super) struct Masked(Vec<String>);

impl Masked {
    pub(super) fn of(call: &wit::Call, redacted: &wit::Redacted) -> Self {
        let mut masked = Self::default();
        if redacted.masked && redacted.args.contains(MASK) {
            let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap_or_default();
            // Some agents send the object as a string.
            let whole = match parse(&call.args) {
                Value::String(json) => parse(&json),
                object => object,
            };
            masked.compare(&whole, &parse(&redacted.args));
        }
        // What the arguments still show is an ordinary word, as in `API_KEY=test npm test`.
        masked.0.retain(|secret| !redacted.args.contains(secret));
        masked.0.sort_by_key(|secret| Reverse(secret.len()));
        masked
    }

    fn compare(&mut self, whole: &Value, kept: &Value) {
        match (whole, kept) {
            (Value::Object(members), Value::Object(kept)) => {
                for (key, member) in members {
                    self.compare(member, kept.get(key).unwrap_or(&Value::Null));
                }
            }
            (Value::Array(items), Value::Array(kept)) => {
                for (item, kept) in items.iter().zip(kept) {
                    self.compare(item, kept);
                }
            }
            (Value::Array(items), Value::String(_)) => items.iter().for_each(|item| self.compare(item, kept)),
            (Value::String(whole), Value::String(kept)) => self.add_gaps(whole, kept),
            (Value::Number(number), Value::String(_)) => self.add(&number.to_string()),
            _ => {}
        }
    }

    /// Adds what each mask in `kept` stands for.
    fn add_gaps(&mut self, whole: &str, kept: &str) {
        let mut rest = whole;
        let mut pieces = kept.split(MASK).peekable();
        let mut follows_mask = false;
        while let Some(piece) = pieces.next() {
            for (at, part) in between_digests(piece).enumerate() {
                let is_last = pieces.peek().is_none() && piece.ends_with(part) && !piece.contains(DIGEST);
                let found = if is_last { rest.rfind(part) } else { rest.find(part) };
                let Some((gap, after)) = found.map(|start| (&rest[..start], &rest[start + part.len()..])) else {
                    return;
                };
                if follows_mask && at == 0 {
                    self.add(gap);
                }
                rest = after;
            }
            follows_mask = true;
        }
    }

    /// Adds it as written, as a shell reads it, and as a reason escapes it.
    fn add(&mut self, secret: &str) {
        let secret = text::start(secret, QUOTED_BYTES);
        let unquoted = secret.replace(r"'\''", "\0").replace(['\\', '\'', '"'], "").replace('\0', "'");
        for form in [secret, &unquoted, &secret.replace('\\', "")].map(text::printable) {
            if form.len() >= LEAST_BYTES && self.0.len() < MOST_SECRETS && !self.0.iter().any(|known| *known == form) {
                self.0.push(form.into());
            }
        }
    }

    pub(super) fn hide_in_decision(&self, decision: &mut Decision) {
        self.hide(&mut decision.reason);
        if let Some(observed) = &mut decision.observed {
            self.hide(&mut observed.reason);
        }
    }

    pub(super) fn hide(&self, text: &mut String) {
        for secret in &self.0 {
            *text = without_start(&without_end(&text.replace(secret, MASK), secret), secret);
        }
    }
}

/// A digest stands for a here-document and the line feed that ends it.
fn between_digests(text: &str) -> impl Iterator<Item = &str> {
    text.split(DIGEST).enumerate().map(|(at, part)| match part.split_at_checked(64) {
        Some((digest, after)) if at > 0 && text::is_digest(digest) => after.strip_prefix('\n').unwrap_or(after),
        _ => part,
    })
}

/// Without the rest of a secret whose start is masked already, as `p;w` is once its quotes are gone.
fn without_end(text: &str, secret: &str) -> String {
    let ends = || secret.char_indices().filter(|(_, c)| !c.is_alphanumeric()).map(|(at, _)| &secret[at..]);
    let pieces = text.split(MASK).enumerate().map(|(at, piece)| {
        let trimmed = ends().filter(|end| at > 0 && end.len() > 1).find_map(|end| piece.strip_prefix(end));
        trimmed.unwrap_or(piece)
    });
    pieces.collect::<Vec<_>>().join(MASK)
}

/// Without the start of a secret that a cut has left.
fn without_start(text: &str, secret: &str) -> String {
    let mut kept = String::new();
    for piece in text.split_inclusive(CUT) {
        let mut starts = (LEAST_BYTES..secret.len()).rev().filter_map(|end| secret.get(..end));
        match piece.strip_suffix(CUT).and_then(|before| starts.find_map(|start| before.strip_suffix(start))) {
            Some(before) => kept += &format!("{before}{MASK}{CUT}"),
            None => kept += piece,
        }
    }
    kept
}
