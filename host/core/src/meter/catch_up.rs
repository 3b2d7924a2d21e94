//! Reads what a session's transcripts have gained since its last call, and no more.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::thread;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::progress::layout::Form;
use crate::progress::transcripts::{self, Found};
use crate::progress::{
    CHUNK_BYTES, Cursor, Days, Omission, Options, Reducer, Reducers, Summary, UNKNOWN_FORMAT, Unpacker, Usage,
    check_encoding, day_of, is_open, is_packed, rewritten, utc_offset,
};
use crate::spend::{Account, Amounts};

/// A long first reading is saved this often, so that a hook which meets its deadline has not read in vain.
const SAVE_BYTES: u64 = 32 << 20;
/// An agent can make its first calls before it has written its transcript.
const GRACE_SECONDS: i64 = 30;
/// These write an answer's counts only after its calls, of which there can be many.
const LATE_WRITERS: [&str; 2] = ["droid", "opencode"];
/// Cline writes its documents in place, so one that is not whole is tried again after each of these.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(20), Duration::from_millis(100)];

/// What spares reading a transcript again. It is dropped when the engine or the prices change.
#[derive(Default, Deserialize, Serialize)]
struct Bookmark {
    key: String,
    cursors: BTreeMap<String, Cursor>,
    snapshot: String,
}

fn source_name(found: &Found) -> String {
    found.path.to_string_lossy().into()
}

fn still_fits(cursor: Cursor, found: &Found) -> bool {
    match found.form {
        Form::Lines => transcripts::open(&found.path).is_ok_and(|file| cursor.fits(&file)),
        _ => rewritten::can_go_on(found, cursor),
    }
}

pub(super) fn is_new(account: &Account, now: Timestamp) -> bool {
    now.as_second() - account.session.began.as_second() < GRACE_SECONDS
}

/// Whether any agent would have written some counts by now.
fn is_late(account: &Account, now: Timestamp) -> bool {
    account.session.calls > 2 && !is_new(account, now)
}

impl Bookmark {
    fn cursor(&self, found: &Found) -> Option<Cursor> {
        self.cursors.get(&source_name(found)).copied()
    }

    fn is_behind(&self, found: &Found) -> bool {
        let Some(cursor) = self.cursor(found) else { return true };
        cursor.is_behind(found) || found.is_named && found.form == Form::Lines && !still_fits(cursor, found)
    }

    fn was_rewritten(&self, found: &Found) -> bool {
        self.is_behind(found) && self.cursor(found).is_some_and(|cursor| !still_fits(cursor, found))
    }

    fn keep(&mut self, reducer: &mut Reducer, account: &mut Account) -> Result<(), Error> {
        self.snapshot = STANDARD.encode(reducer.snapshot()?);
        account.bookmark = serde_json::to_vec(self).unwrap_or_default();
        Ok(())
    }

    /// A transcript that cannot be read stays behind, and so is tried at every call.
    fn read_update(&mut self, found: &Found, reducer: &mut Reducer) -> Result<(), Error> {
        let source = source_name(found);
        let mut why = "it is empty, damaged or cut short";
        for pause in PAUSES {
            thread::sleep(pause);
            let cursor = self.cursor(found).unwrap_or_default();
            let update = rewritten::read(found, cursor).map_err(Error::file(&found.path))?;
            if update.restart { reducer.restart(&source) } else { reducer.select(&source) }?;
            reducer.feed(&update.text)?;
            let reading = reducer.flush()?;
            if reading.known && !reading.unfinished {
                self.cursors.insert(source, update.cursor);
                return Ok(());
            }
            if !reading.empty && !reading.unfinished && reading.broken == 0 {
                why = UNKNOWN_FORMAT;
            }
        }
        Err(Error::file(&found.path)(io::Error::other(why)))
    }

    fn read_to_end(&mut self, found: &Found, reducer: &mut Reducer, account: &mut Account) -> Result<(), Error> {
        let file = transcripts::open(&found.path).map_err(Error::file(&found.path))?;
        reducer.select(&source_name(found))?;
        loop {
            let from = self.cursor(found).map_or(0, |cursor| cursor.offset);
            let cursor = if starts_packed(&file) {
                feed_packed(reducer, &file, &found.path, from)?
            } else {
                feed(reducer, &file, &found.path, from, found.size.min(from + SAVE_BYTES))?
            };
            self.cursors.insert(source_name(found), cursor);
            if cursor.offset >= found.size {
                return Ok(());
            }
            self.keep(reducer, account)?;
            account.write()?;
        }
    }
}

pub(super) fn catch_up(
    reducers: &Reducers,
    account: &mut Account,
    transcript: &Path,
    prices: &str,
    now: Timestamp,
) -> Result<(), Error> {
    let key = format!("{} {prices} {}", reducers.engine()?.digest, utc_offset());
    let known = serde_json::from_slice::<Bookmark>(&account.bookmark).ok();
    let mut bookmark = known.filter(|known| known.key == key).unwrap_or_default();
    let files = transcripts::under(&[std::path::absolute(transcript).map_err(Error::file(transcript))?])?;
    // With no counts yet, time alone can make a session unmeasured.
    let is_overdue = account.session.spent.tokens == 0 && account.session.unmeasured.is_none() && is_late(account, now);
    if !is_overdue && !files.iter().any(|found| bookmark.is_behind(found)) {
        return Ok(());
    }
    let setup = reducers.complete(&Options { bounded: true, ..Options::default() }, Days::AroundToday)?;
    let can_resume = !bookmark.snapshot.is_empty() && !files.iter().any(|found| bookmark.was_rewritten(found));
    let snapshot = if can_resume { STANDARD.decode(&bookmark.snapshot).ok() } else { None };
    let mut reducer = match snapshot.and_then(|bytes| reducers.open(&setup, Some(&bytes)).ok()) {
        Some(reducer) => reducer,
        None => {
            bookmark = Bookmark { key, ..Bookmark::default() };
            reducers.open(&setup, None)?
        }
    };
    let mut foreign = None;
    for found in &files {
        if !bookmark.is_behind(found) {
            continue;
        }
        if found.form != Form::Lines {
            // What the other files hold counts all the same.
            match bookmark.read_update(found, &mut reducer) {
                Err(Error::File { path, cause }) => foreign = Some(unreadable(&path, cause)),
                read => read?,
            }
            continue;
        }
        bookmark.read_to_end(found, &mut reducer, account)?;
        let reading = reducer.flush()?;
        // A line or two of a kind that is new, before the first message, is no foreign format.
        let should_be_known = reading.broken > 0 || found.size > 64 << 10 || account.session.calls > 2;
        if found.is_named && !reading.known && should_be_known {
            foreign = Some(unreadable(&found.path, UNKNOWN_FORMAT));
        }
    }
    bookmark.keep(&mut reducer, account)?;
    take_totals(account, &reducer.summary()?, now);
    if let Some(why) = foreign.or(reducer.omissions()?.iter().find_map(uncounted)) {
        account.session.unmeasured = Some(why);
    }
    Ok(())
}

pub(super) fn unreadable(path: &Path, why: impl Display) -> String {
    format!("the transcript {} cannot be read: {why}", path.display())
}

/// What a fork has copied is another session's spend, and so no gap in this one's.
fn uncounted(omission: &Omission) -> Option<String> {
    let line = omission.unread?.first_line;
    Some(format!("what looks like usage could not be counted, at line {line} of {}", omission.source))
}

fn starts_packed(file: &File) -> bool {
    let mut start = [0; 4];
    file.read_exact_at(&mut start, 0).is_ok() && is_packed(&start)
}

/// Compressed data can only be taken up again at the end of a frame, so it is read to its end.
fn feed_packed(reducer: &mut Reducer, mut file: &File, path: &Path, from: u64) -> Result<Cursor, Error> {
    file.seek(SeekFrom::Start(from)).map_err(Error::file(path))?;
    let mut text = Unpacker::new(file);
    let mut chunk = vec![0; CHUNK_BYTES];
    while let size @ 1.. = text.read(&mut chunk).map_err(Error::file(path))? {
        reducer.feed(&chunk[..size])?;
    }
    file.stream_position().and_then(|end| Cursor::at(file, end)).map_err(Error::file(path))
}

fn feed(reducer: &mut Reducer, file: &File, path: &Path, from: u64, to: u64) -> Result<Cursor, Error> {
    let mut chunk = Vec::new();
    for offset in (from..to).step_by(CHUNK_BYTES) {
        chunk.resize((to - offset).min(CHUNK_BYTES as u64) as usize, 0);
        file.read_exact_at(&mut chunk, offset).map_err(Error::file(path))?;
        if offset == 0 {
            check_encoding(&chunk).map_err(Error::file(path))?;
        }
        reducer.feed(&chunk)?;
    }
    Cursor::at(file, to).map_err(Error::file(path))
}

fn amounts<'a>(usages: impl IntoIterator<Item = &'a Usage>) -> Amounts {
    let mut sum = Amounts::default();
    for usage in usages {
        sum.add(usage.cost_usd.unwrap_or(0.0), usage.total, &usage.unpriced);
    }
    sum
}

/// A transcript that shrinks gives nothing back.
fn take_totals(account: &mut Account, summary: &Summary, now: Timestamp) {
    let today = day_of(now);
    let spent = amounts([&summary.usage]);
    if spent.tokens >= account.session.spent.tokens {
        account.session.spent = spent;
    }
    let sessions = &summary.sessions;
    let todays_rows = sessions.iter().flat_map(|session| &session.rows).filter(|row| row.day == today);
    account.today = Some(amounts(todays_rows.map(|row| &row.usage)));
    account.session.open_todos = match sessions.iter().max_by_key(|session| session.updated) {
        Some(latest) => latest.todos.as_ref().map(|todos| todos.iter().filter(|todo| is_open(todo)).count() as u32),
        None => Some(0),
    };
    let should_have_counts = sessions.iter().any(|session| match session.agent.as_str() {
        // Its transcripts never hold counts, which shows before any call.
        "cursor" => true,
        agent if LATE_WRITERS.contains(&agent) => is_late(account, now),
        _ => session.call_count > 2,
    });
    let is_silent = summary.usage.turns == 0 && should_have_counts;
    account.session.unmeasured = is_silent.then(|| "the transcript holds no token counts".into());
}
