//! Reads and verifies the ledger.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde_json::Value;

use super::{CURRENT, HASH_KEY, Link, NO_HASH, VERSION, append, last_seq, prune, rotated, trimmed};
use crate::store::{Store, files};
use crate::{Error, text};

/// A line of the ledger that is not blank.
pub(crate) struct Line<'a> {
    pub(crate) file: &'a str,
    pub(crate) number: usize,
    pub(crate) bytes: &'a [u8],
    /// It is the very last, and a crash cut it short.
    pub(crate) is_torn: bool,
}

#[derive(Default, Serialize)]
pub(crate) struct Verified {
    pub(crate) ok: bool,
    /// How many entries are intact, from the first on.
    pub(crate) entries: u64,
    /// How many of those have been pruned, and are taken on the word of the checkpoint.
    pub(crate) pruned: u64,
    /// The hash of the last of them all.
    pub(crate) head: Option<String>,
    pub(crate) torn_tail: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fault: Option<Fault>,
}

#[derive(Serialize)]
pub(crate) struct Fault {
    pub(crate) seq: u64,
    pub(crate) file: String,
    pub(crate) line: usize,
    pub(crate) problem: String,
}

impl Store {
    /// Visits every line, oldest first, as the ledger was when this began. Files that were full
    /// before `since` are left out.
    pub(crate) fn read_ledger(
        &self,
        since: Option<SystemTime>,
        visit: impl FnMut(Line) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.read_files(since, 0, visit)
    }

    /// What changes with each entry.
    pub(crate) fn ledger_mark(&self) -> Option<files::Stamp> {
        self.within("ledger", |folder| folder.open(CURRENT)?.into_std().metadata()).ok().as_ref().map(files::Stamp::of)
    }

    /// Up to `limit` entries that follow the one numbered `after`.
    pub(crate) fn entries_after(&self, after: u64, limit: usize) -> Result<Vec<Value>, Error> {
        let mut entries = Vec::new();
        self.read_files(None, after, |line| {
            // Most lines are too early, which their start shows.
            let start = String::from_utf8_lossy(line.bytes.get(..90).unwrap_or(line.bytes));
            let is_early = start
                .split_once("\"seq\":")
                .and_then(|(_, rest)| rest.split_once(',')?.0.parse::<u64>().ok())
                .is_some_and(|seq| seq <= after);
            if !is_early && entries.len() < limit && Link::of(line.bytes).is_some_and(|link| link.seq > after) {
                entries.extend(serde_json::from_slice::<Value>(line.bytes));
            }
            if entries.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(entries)
    }

    fn read_files(
        &self,
        since: Option<SystemTime>,
        after: u64,
        mut visit: impl FnMut(Line) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        self.within("ledger", |folder| {
            // A ledger that cannot be locked, such as a read-only copy, is still worth reading.
            let lock = files::lock(folder, "lock", append::PATIENCE);
            let mut current = files::if_present(folder.open(CURRENT))?
                .map(|file| Ok::<_, io::Error>((file.metadata()?.len(), file)))
                .transpose()?;
            let mut names = rotated(folder)?;
            names.retain(|name| {
                last_seq(name) > after
                    && folder
                        .metadata(name)
                        .and_then(|about| about.modified())
                        .map_or(true, |time| Some(time.into_std() + Duration::from_secs(2)) >= since)
            });
            drop(lock);
            for name in names.iter().map(String::as_str).chain([CURRENT]) {
                let Some((size, file)) =
                    (if name == CURRENT { current.take() } else { Some((u64::MAX, folder.open(name)?)) })
                else {
                    break;
                };
                let (mut reader, mut bytes) = (BufReader::new(file.take(size)), Vec::new());
                for number in 1.. {
                    bytes.clear();
                    if reader.read_until(b'\n', &mut bytes)? == 0 {
                        break;
                    }
                    let is_torn = name == CURRENT && !bytes.ends_with(b"\n") && Link::of(&bytes).is_none();
                    if !trimmed(&bytes).is_empty()
                        && visit(Line { file: name, number, bytes: trimmed(&bytes), is_torn }).is_break()
                    {
                        return Ok(());
                    }
                }
            }
            Ok(())
        })
    }

    /// Visits the entries whose line holds `text`, as JSON writes it.
    pub(crate) fn find_entries(
        &self,
        since: Option<SystemTime>,
        text: &str,
        mut visit: impl FnMut(Value, &[u8]),
    ) -> Result<(), Error> {
        let written = Value::from(text).to_string();
        let wanted = &written[1..written.len() - 1];
        self.read_ledger(since, |line| {
            if let Some(entry) = str::from_utf8(line.bytes)
                .ok()
                .filter(|line| line.contains(wanted))
                .and_then(|line| serde_json::from_str(line).ok())
            {
                visit(entry, line.bytes);
            }
            ControlFlow::Continue(())
        })
    }

    pub(crate) fn verify_ledger(&self) -> Result<Verified, Error> {
        let (mut verified, mut last) = (Verified::default(), self.within("ledger", prune::checkpoint)?);
        verified.pruned = last.as_ref().map_or(0, |last| last.seq);
        self.read_files(None, verified.pruned, |line| {
            match check(line.bytes, last.as_ref()) {
                Ok(link) => last = Some(link),
                Err(_) if line.is_torn => verified.torn_tail = true,
                Err(problem) => {
                    let seq = last.as_ref().map_or(1, |last| last.seq + 1);
                    verified.fault = Some(Fault { seq, file: line.file.into(), line: line.number, problem });
                    return ControlFlow::Break(());
                }
            }
            ControlFlow::Continue(())
        })?;
        Ok(Verified {
            ok: verified.fault.is_none(),
            entries: last.as_ref().map_or(0, |last| last.seq),
            head: last.map(|last| last.hash),
            ..verified
        })
    }
}

fn check(line: &[u8], last: Option<&Link>) -> Result<Link, String> {
    let link = Link::of(line).ok_or("it was altered: the line is not a ledger entry")?;
    let hashed = line.strip_suffix([HASH_KEY, &link.hash, "\"}"].concat().as_bytes());
    let expected = last.map_or(1, |last| last.seq + 1);
    Err(match () {
        () if hashed.is_none_or(|hashed| text::sha256(hashed) != link.hash) => {
            "it was altered: its hash does not match its content".into()
        }
        () if link.v != VERSION => format!("it has version {}, which this callgate cannot read", link.v),
        () if link.seq != expected => format!("it is missing or out of order: entry {} is in its place", link.seq),
        () if link.prev != last.map_or(NO_HASH, |last| &last.hash)
            || last.is_some_and(|last| last.chain != link.chain) =>
        {
            "it does not follow from the entry before, so one of the two was replaced".into()
        }
        () => return Ok(link),
    })
}
