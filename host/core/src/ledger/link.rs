//! What chains an entry to the one before.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use crate::entry::Event;
use crate::text;

pub(super) const VERSION: u32 = 1;
/// What an entry's line ends with: this, the hash of all before it, and `"}`.
const HASH_KEY: &str = ",\"hash\":\"";
pub(super) const NO_HASH: &str = "0000000000000000000000000000000000000000000000000000000000000000";

#[derive(Deserialize, Serialize)]
pub(super) struct Link {
    pub(super) v: u32,
    pub(super) chain: String,
    pub(super) seq: u64,
    pub(super) prev: String,
    pub(super) hash: String,
}

/// All of an entry that its hash covers.
#[derive(Serialize)]
struct Unsealed<'a> {
    v: u32,
    chain: &'a str,
    seq: u64,
    prev: &'a str,
    time: &'a str,
    kind: &'a str,
    #[serde(flatten)]
    event: &'a Event,
}

/// A line as it was written, whatever an editor has since put around it.
pub(super) fn trimmed(line: &[u8]) -> &[u8] {
    text::without_bom(line).trim_ascii()
}

impl Link {
    pub(super) fn of(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(trimmed(line)).ok()
    }

    /// What the first entry of a new chain follows.
    pub(super) fn origin() -> io::Result<Self> {
        let chain = text::random_id(16).map_err(io::Error::other)?;
        Ok(Self { v: VERSION, chain, seq: 0, prev: NO_HASH.into(), hash: NO_HASH.into() })
    }

    /// The line that follows this entry, with its line feed.
    pub(super) fn next_line(&self, time: &str, event: &Event) -> io::Result<String> {
        let seq = self.seq.saturating_add(1);
        let entry = Unsealed { v: VERSION, chain: &self.chain, seq, prev: &self.hash, time, kind: event.kind(), event };
        let mut line = serde_json::to_string(&entry)?;
        // The hash goes before the closing brace.
        line.pop();
        let hash = text::sha256(&line);
        line.extend([HASH_KEY, &hash, "\"}\n"]);
        Ok(line)
    }

    /// Whether its hash is that of this line.
    pub(super) fn seals(&self, line: &[u8]) -> bool {
        let hashed = line.strip_suffix([HASH_KEY, &self.hash, "\"}"].concat().as_bytes());
        hashed.is_some_and(|hashed| text::sha256(hashed) == self.hash)
    }

    /// The last entry before `end` that can be read. Lines after it are left for `ledger verify` to report.
    pub(super) fn last_in(file: &File, mut end: u64) -> io::Result<Option<Self>> {
        while end > 0 {
            let (start, line) = line_before(file, end)?;
            if let Some(link) = Self::of(&line) {
                return Ok(Some(link));
            }
            end = start;
        }
        Ok(None)
    }
}

/// The line that ends at `end`, with its line feed if it has one, and where it starts.
pub(super) fn line_before(file: &File, end: u64) -> io::Result<(u64, Vec<u8>)> {
    let mut length = 2_048;
    loop {
        let start = end.saturating_sub(length);
        let mut bytes = vec![0; usize::try_from(end - start).map_err(io::Error::other)?];
        file.read_exact_at(&mut bytes, start)?;
        match bytes[..bytes.len().saturating_sub(1)].iter().rposition(|&byte| byte == b'\n') {
            Some(at) => return Ok((start + at as u64 + 1, bytes.split_off(at + 1))),
            None if start == 0 => return Ok((0, bytes)),
            None => length *= 8,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Link;
    use crate::entry::{Entry, Event};

    #[test]
    fn each_entry_of_the_first_release_is_written_again_byte_for_byte() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/1/ledger/ledger.jsonl");
        let text = std::fs::read_to_string(path).unwrap();
        let lines: Vec<&str> = text.lines().collect();
        assert_eq!(lines.len(), 23);
        for [before, line] in lines.array_windows() {
            let entry = Entry::parse(line.as_bytes()).unwrap();
            assert!(!matches!(entry.event, Event::Other(_)), "{line}");
            let time = format!("{:.3}", entry.time.unwrap());
            let written = Link::of(before.as_bytes()).unwrap().next_line(&time, &entry.event).unwrap();
            assert_eq!(written, format!("{line}\n"));
        }
    }
}
