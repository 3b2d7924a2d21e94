//! Cuts bytes into lines, wherever the chunks end.

use serde::{Deserialize, Serialize};

use super::Reducer;
use crate::limits::LINE_BYTES;
use crate::stream::{Event, unread};
use crate::wit::accounting::Unread;
use crate::wit::progress::Reading;

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Lines {
    /// A line that has not ended, or a document so far.
    carry: Vec<u8>,
    /// The line that has not ended is past the limit, and is being dropped.
    is_too_long: bool,
    /// The source is one JSON value over many lines.
    is_document: bool,
    has_content: bool,
    ended: u64,
    broken: u64,
    first_broken: Option<u64>,
    pub(super) unread: Option<Unread>,
}

impl Lines {
    fn keep(&mut self, bytes: &[u8]) {
        self.is_too_long |= self.carry.len() + bytes.len() > LINE_BYTES;
        if self.is_too_long { self.carry = Vec::new() } else { self.carry.extend(bytes) }
    }

    fn note_broken(&mut self) {
        self.broken += 1;
        self.first_broken.get_or_insert(self.ended + 1);
    }

    fn note_unread(&mut self) {
        self.unread.get_or_insert(Unread { lines: 0, first_line: self.ended + 1 }).lines += 1;
    }
}

/// A chunk whose whole lines are decoded. What comes before and after them is left as it was.
#[derive(Deserialize, Serialize)]
struct Decoded<'a> {
    #[serde(serialize_with = "as_bytes")]
    head: &'a [u8],
    lines: u64,
    events: Vec<Event>,
    #[serde(serialize_with = "as_bytes")]
    tail: &'a [u8],
}

fn as_bytes<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

fn has_unread(events: &[Event]) -> bool {
    events.iter().any(|event| matches!(event, Event::Unread))
}

fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

impl Reducer {
    /// Takes the next bytes of the selected source.
    pub fn feed(&mut self, mut bytes: &[u8], now: u64) {
        while let Some(end) = memchr::memchr(b'\n', bytes).filter(|_| !self.state.source.lines.is_document) {
            let lines = &mut self.state.source.lines;
            if lines.carry.is_empty() && !lines.is_too_long {
                self.line(&bytes[..end], now);
            } else {
                lines.keep(&bytes[..end]);
                if std::mem::take(&mut lines.is_too_long) {
                    lines.has_content = true;
                    lines.note_broken();
                    // Nothing is known of it, so it may have been usage.
                    lines.note_unread();
                }
                let line = std::mem::take(&mut lines.carry);
                self.line(&line, now);
            }
            self.state.source.lines.ended += 1;
            bytes = &bytes[end + 1..];
        }
        self.state.source.lines.keep(bytes);
    }

    fn line(&mut self, line: &[u8], now: u64) {
        let line = trimmed(line);
        let lines = &mut self.state.source.lines;
        if line.is_empty() {
            return;
        }
        if !std::mem::replace(&mut lines.has_content, true) && matches!(line, b"{" | b"[") {
            lines.is_document = true;
            lines.carry = line.into();
        } else if !self.take(line, now) {
            self.state.source.lines.note_broken();
            if unread::in_broken_line(line) {
                self.state.source.lines.note_unread();
            }
        }
    }

    /// Folds a line or a document, and says whether it could be read.
    fn take(&mut self, json: &[u8], now: u64) -> bool {
        let is_read = self.decoder.decode(&mut self.tape, json);
        let events = self.decoder.drain();
        if has_unread(&events) {
            self.state.source.lines.note_unread();
        }
        events.into_iter().for_each(|event| self.apply(event, now));
        is_read
    }

    /// Takes a last line that is whole, and says how the reading stands.
    pub fn flush(&mut self, now: u64) -> Reading {
        let mut carry = std::mem::take(&mut self.state.source.lines.carry);
        if trimmed(&carry).ends_with(b"}") | trimmed(&carry).ends_with(b"]") && self.take(trimmed(&carry), now) {
            carry.clear();
            self.state.source.lines.is_document = false;
            self.state.source.lines.has_content = true;
        }
        let known = self.state.source.agent.is_some();
        let lines = &mut self.state.source.lines;
        let unfinished = lines.is_too_long || !trimmed(&carry).is_empty();
        lines.carry = carry;
        Reading {
            known,
            empty: !lines.has_content && !unfinished,
            broken: lines.broken,
            first_broken: lines.first_broken,
            unfinished,
        }
    }

    /// The half of [`Self::feed`] that needs no state.
    pub fn decode(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut ends = memchr::memchr_iter(b'\n', bytes);
        let first = ends.next().map_or(bytes.len(), |end| end + 1);
        let mut start = first;
        let mut lines = 0;
        let mut values = 0;
        let is_sound = ends.all(|end| {
            let line = trimmed(&bytes[start..end]);
            start = end + 1;
            lines += 1;
            values += u64::from(!line.is_empty());
            line.is_empty() || self.decoder.decode(&mut self.tape, line)
        });
        let events = self.decoder.drain();
        // Two whole values in a row cannot be inside a document. Anything else is left to `feed`, which alone
        // knows a line's number.
        let decoded = match is_sound && values > 1 && !has_unread(&events) {
            true => Decoded { head: &bytes[..first], lines, events, tail: &bytes[start..] },
            false => Decoded { head: bytes, lines: 0, events: Vec::new(), tail: &[] },
        };
        postcard::to_allocvec(&decoded).unwrap_or_default()
    }

    /// The other half.
    ///
    /// # Errors
    /// When the bytes are not what [`Self::decode`] returned.
    pub fn fold(&mut self, decoded: &[u8], now: u64) -> Result<(), String> {
        let Decoded { head, lines: count, events, tail } =
            postcard::from_bytes(decoded).map_err(|_| "the decoded chunk is damaged")?;
        self.feed(head, now);
        let lines = &mut self.state.source.lines;
        if count > 0 && lines.is_document {
            // No document has such lines, and this keeps it from being read without them.
            lines.keep(b"?");
        } else if count > 0 {
            lines.ended = lines.ended.saturating_add(count);
            lines.has_content = true;
            events.into_iter().for_each(|event| self.apply(event, now));
        }
        self.feed(tail, now);
        Ok(())
    }
}
