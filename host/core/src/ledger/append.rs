//! Appends to the ledger, under a lock.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use cap_std::fs::Dir;

use super::link::{self, Link, VERSION};
use super::prune;
use super::segments::{self, CURRENT};
use crate::calendar::{self, Calendar};
use crate::connection::Connection;
use crate::entry::Event;
use crate::{files, text};

const FILE_BYTES: u64 = 16 << 20;

/// Gives the entry's number.
pub(super) fn append(dir: &Dir, event: &Event, connection: &Connection) -> io::Result<u64> {
    let _lock = segments::lock(dir)?;
    let mut file = open_current(dir)?;
    let about = file.metadata()?;
    if about.len() == 0 || !about.modified().is_ok_and(calendar::is_today) {
        Calendar::note_today(dir);
    }
    let size = repair(dir, &mut file, about.len())?;
    let last = match Link::last_in(&file, size)? {
        Some(last) if last.v != VERSION => {
            return Err(io::Error::other(format!("it has version {}, which this callgate cannot add to", last.v)));
        }
        Some(last) => {
            let full_name = segments::full_name(last.seq);
            if size >= size_limit() && !dir.exists(&full_name) {
                dir.rename(CURRENT, dir, full_name)?;
                file = open_current(dir)?;
                // The next full file tries again.
                let _ = prune::prune(dir, connection.shipped());
            }
            last
        }
        None => link_before_current(dir)?,
    };
    file.write_all(last.next_line(&text::now(), event)?.as_bytes())?;
    Ok(last.seq.saturating_add(1))
}

fn open_current(dir: &Dir) -> io::Result<File> {
    Ok(dir.open_with(CURRENT, files::private().read(true).append(true).create(true))?.into_std())
}

fn size_limit() -> u64 {
    env::var("CALLGATE_LEDGER_BYTES").ok().and_then(|bytes| bytes.parse().ok()).unwrap_or(FILE_BYTES)
}

/// What the first entry of the current file follows.
fn link_before_current(dir: &Dir) -> io::Result<Link> {
    if let Some(name) = segments::full(dir)?.pop() {
        let full = dir.open(name)?.into_std();
        if let Some(last) = Link::last_in(&full, full.metadata()?.len())? {
            return Ok(last);
        }
    }
    match prune::checkpoint(dir)? {
        Some(pruned) => Ok(pruned),
        None => Link::origin(),
    }
}

/// Sets aside a last line that a crash cut short, and gives the file's size after that.
fn repair(dir: &Dir, file: &mut File, size: u64) -> io::Result<u64> {
    let mut last = [b'\n'];
    if size > 0 {
        file.read_exact_at(&mut last, size - 1)?;
    }
    if last == *b"\n" {
        return Ok(size);
    }
    let (start, line) = link::line_before(file, size)?;
    if Link::of(&line).is_some() || link::trimmed(&line).is_empty() {
        file.write_all(b"\n")?;
        return Ok(size + 1);
    }
    let mut torn = dir.open_with("torn.txt", files::private().append(true).create(true))?;
    torn.write_all(&[&line[..], b"\n"].concat())?;
    file.set_len(start)?;
    Ok(start)
}
