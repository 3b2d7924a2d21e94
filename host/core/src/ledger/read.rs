//! Reads the ledger's lines, across its files.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::time::{Duration, SystemTime};

use cap_std::fs::Dir;

use super::link::{Link, trimmed};
use super::segments::{self, CURRENT, Snapshot};
use crate::entry::Entry;

/// Some file systems keep times no finer than this.
const CLOCK_TICK: Duration = Duration::from_secs(2);
/// An entry's number is within so many bytes of its start.
const HEAD_BYTES: usize = 90;

/// A line of the ledger that is not blank.
pub struct Line<'a> {
    pub file: &'a str,
    pub number: usize,
    pub bytes: &'a [u8],
    /// It is the very last, and a crash cut it short.
    pub is_torn: bool,
}

impl Line<'_> {
    pub fn entry(&self) -> Option<Entry> {
        Entry::parse(self.bytes)
    }

    /// Whether it is an entry of the chain, and a later one than that numbered `seq`.
    pub(super) fn follows(&self, seq: u64) -> bool {
        // Most lines are too early, which their start shows.
        if self.leading_seq().is_some_and(|own| own <= seq) {
            return false;
        }
        Link::of(self.bytes).is_some_and(|link| link.seq > seq)
    }

    fn leading_seq(&self) -> Option<u64> {
        let head = String::from_utf8_lossy(self.bytes.get(..HEAD_BYTES).unwrap_or(self.bytes));
        let (_, rest) = head.split_once("\"seq\":")?;
        let (digits, _) = rest.split_once(',')?;
        digits.parse().ok()
    }
}

/// Which of the full files are wanted.
pub(super) struct Window {
    pub(super) since: Option<SystemTime>,
    pub(super) after: u64,
}

impl Window {
    fn includes(&self, dir: &Dir, name: &str) -> bool {
        if segments::last_seq(name) <= self.after {
            return false;
        }
        match (self.since, dir.metadata(name).and_then(|about| about.modified())) {
            (Some(since), Ok(filled)) => filled.into_std() + CLOCK_TICK >= since,
            _ => true,
        }
    }
}

pub(super) fn each_line(dir: &Dir, window: Window, mut visit: impl FnMut(Line) -> ControlFlow<()>) -> io::Result<()> {
    let Snapshot { mut full, current } = Snapshot::take(dir)?;
    full.retain(|name| window.includes(dir, name));
    for name in &full {
        if lines_of(name, dir.open(name)?, &mut visit)?.is_break() {
            return Ok(());
        }
    }
    if let Some((file, size)) = current {
        let _ = lines_of(CURRENT, file.take(size), &mut visit)?;
    }
    Ok(())
}

fn lines_of(
    name: &str,
    file: impl Read,
    visit: &mut impl FnMut(Line) -> ControlFlow<()>,
) -> io::Result<ControlFlow<()>> {
    let mut reader = BufReader::new(file);
    let mut bytes = Vec::new();
    for number in 1.. {
        bytes.clear();
        if reader.read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        let is_torn = name == CURRENT && !bytes.ends_with(b"\n") && Link::of(&bytes).is_none();
        let line = Line { file: name, number, bytes: trimmed(&bytes), is_torn };
        if !line.bytes.is_empty() && visit(line).is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}
