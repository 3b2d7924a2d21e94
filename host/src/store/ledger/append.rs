//! Appends to the ledger, under a lock.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use cap_std::fs::Dir;
use serde::Serialize;

use super::{CURRENT, HASH_KEY, Link, NO_HASH, Record, VERSION, rotated, trimmed};
use crate::runtime::Answer;
use crate::store::{Store, files};
use crate::{Decision, Error, text};

/// Less than a hook's deadline, so that a stuck lock changes no verdict.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);
const FILE_BYTES: u64 = 16 << 20;

#[derive(Serialize)]
struct Entry<'a, T> {
    v: u32,
    chain: &'a str,
    seq: u64,
    prev: &'a str,
    time: String,
    kind: &'a str,
    #[serde(flatten)]
    body: &'a T,
}

#[derive(Serialize)]
struct Decided<'a> {
    #[serde(flatten)]
    decision: &'a Decision,
    #[serde(flatten)]
    record: &'a Record,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    paths: Vec<&'a Answer>,
}

impl Record {
    /// The body of its entry.
    pub(crate) fn with<'a>(&'a self, decision: &'a Decision) -> impl Serialize {
        // A path that is left out was neither a link nor a folder.
        Decided {
            decision,
            record: self,
            paths: self.paths.iter().filter(|answer| answer.real.is_some() || answer.folder).collect(),
        }
    }
}

impl Store {
    pub(crate) fn record(&self, record: &Record, decision: &Decision) -> Result<(), Error> {
        self.append("decision", &record.with(decision))
    }

    pub(crate) fn append(&self, kind: &str, body: &impl Serialize) -> Result<(), Error> {
        self.within("ledger", |folder| {
            let _lock = files::lock(folder, "lock", PATIENCE)?;
            let open = || {
                folder
                    .open_with(CURRENT, files::private().read(true).append(true).create(true))
                    .map(cap_std::fs::File::into_std)
            };
            let mut file = open()?;
            let size = repair(folder, &mut file)?;
            let mut last = last_link(&file, size)?;
            if let Some(later) = last.as_ref().filter(|last| last.v != VERSION) {
                return Err(io::Error::other(format!("it has version {}, which this callgate cannot add to", later.v)));
            }
            let limit =
                env::var("CALLGATE_LEDGER_BYTES").ok().and_then(|bytes| bytes.parse().ok()).unwrap_or(FILE_BYTES);
            match &last {
                Some(last) if size >= limit => {
                    let name = format!("ledger-{:012}.jsonl", last.seq);
                    if !folder.exists(&name) {
                        folder.rename(CURRENT, folder, name)?;
                        file = open()?;
                        // The next full file tries again.
                        let _ = self.prune_ledger(folder);
                    }
                }
                Some(_) => {}
                None => {
                    if let Some(name) = rotated(folder)?.pop() {
                        let full = folder.open(name)?.into_std();
                        last = last_link(&full, full.metadata()?.len())?;
                    }
                    last = last.map_or_else(|| super::prune::checkpoint(folder), |last| Ok(Some(last)))?;
                }
            }
            file.write_all(line(last, kind, body)?.as_bytes())
        })
    }
}

fn line(last: Option<Link>, kind: &str, body: &impl Serialize) -> io::Result<String> {
    let (chain, seq, prev) = match last {
        Some(last) => (last.chain, last.seq.saturating_add(1), last.hash),
        None => (text::random_id(16).map_err(io::Error::other)?, 1, NO_HASH.into()),
    };
    let time = text::now();
    let mut line = serde_json::to_string(&Entry { v: VERSION, chain: &chain, seq, prev: &prev, time, kind, body })?;
    line.pop();
    let hash = text::sha256(&line);
    line.extend([HASH_KEY, &hash, "\"}\n"]);
    Ok(line)
}

/// The line that ends at `end`, with its line feed if it has one, and where it starts.
fn line_before(file: &File, end: u64) -> io::Result<(u64, Vec<u8>)> {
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

/// Sets aside a last line that a crash cut short, and gives the file's size.
fn repair(folder: &Dir, file: &mut File) -> io::Result<u64> {
    let size = file.metadata()?.len();
    let mut last = [b'\n'];
    if size > 0 {
        file.read_exact_at(&mut last, size - 1)?;
    }
    if last == *b"\n" {
        return Ok(size);
    }
    let (start, line) = line_before(file, size)?;
    if Link::of(&line).is_some() || trimmed(&line).is_empty() {
        file.write_all(b"\n")?;
        return Ok(size + 1);
    }
    folder
        .open_with("torn.txt", files::private().append(true).create(true))?
        .write_all(&[&line[..], b"\n"].concat())?;
    file.set_len(start)?;
    Ok(start)
}

/// The last entry that can be read. Lines after it are left for `ledger verify` to report.
pub(super) fn last_link(file: &File, mut end: u64) -> io::Result<Option<Link>> {
    while end > 0 {
        let (start, line) = line_before(file, end)?;
        if let Some(link) = Link::of(&line) {
            return Ok(Some(link));
        }
        end = start;
    }
    Ok(None)
}
