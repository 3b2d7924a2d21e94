//! A day's record, which every session adds to and none may be stopped by.
//!
//! It is usually one file. Where that is stuck or damaged, the day goes on in a further part, and is the sum of its
//! parts. Where a part cannot be read, the day is counted again from the sessions' own records.

use std::io;
use std::time::Duration;

use cap_std::fs::Dir;

use super::{Day, Locked, Opened, Session, VERSION, open_in, peek};
use crate::files;

/// A part is held for one read and one write.
const PATIENCE: Duration = Duration::from_secs(1);
/// A session's file that is older has nothing of today, in any time zone.
const RECENT: Duration = Duration::from_secs(50 * 3_600);
/// So many faults in a day are not those of single files.
const PARTS: u32 = 64;

fn name(date: &str, number: u32) -> String {
    if number == 0 { format!("day-{date}.json") } else { format!("day-{date}.{number}.json") }
}

/// The part of a day that is added to, locked for as long as this lives.
pub(super) struct Part {
    pub(super) locked: Locked,
    pub(super) day: Day,
    /// The earlier parts that it does not stand for.
    earlier: Vec<Day>,
}

impl Part {
    /// `prices` are those in force, for a day that is counted again.
    pub(super) fn open(dir: &Dir, date: &str, prices: Option<&str>) -> io::Result<Self> {
        let (number, Opened { locked, record, .. }) = open_last(dir, date)?;
        let earlier = match &record {
            Some(day) if day.is_recounted => Some(Vec::new()),
            // It is a new day, or one whose file was lost.
            None if number == 0 => None,
            _ => parts_before(dir, date, number),
        };
        let day = match earlier {
            Some(_) => record.unwrap_or(Day { version: VERSION, ..Day::default() }),
            None => recount(dir, date, prices),
        };
        Ok(Self { locked, day, earlier: earlier.unwrap_or_default() })
    }

    pub(super) fn whole_day(self) -> Day {
        let mut day = self.day;
        for part in self.earlier {
            let unpriced = if part.prices == day.prices { &part.spent.unpriced[..] } else { &[] };
            day.spent.add(part.spent.usd, part.spent.tokens, unpriced);
            day.calls = day.calls.saturating_add(part.calls);
        }
        day
    }
}

fn open_last(dir: &Dir, date: &str) -> io::Result<(u32, Opened<Day>)> {
    let exists = |number| dir.symlink_metadata(name(date, number)).is_ok();
    let mut number = 0;
    loop {
        if !exists(number + 1) {
            match open_in(dir, &name(date, number), PATIENCE, |day: &Day| day.version) {
                // Another call may have given up on this part meanwhile.
                Ok(opened) if !exists(number + 1) => return Ok((number, opened)),
                Err(error) if !exists(number) || number >= PARTS => return Err(error),
                _ => {}
            }
        }
        number += 1;
    }
}

/// Absent if one cannot be read. They are read with no lock: each write is whole, and they get no more.
fn parts_before(dir: &Dir, date: &str, number: u32) -> Option<Vec<Day>> {
    let mut parts = Vec::new();
    for number in (0..number).rev() {
        let part = peek(dir, &name(date, number), |day: &Day| day.version).ok()??;
        let is_first = part.is_recounted;
        parts.push(part);
        if is_first {
            break;
        }
    }
    Some(parts)
}

fn recount(dir: &Dir, date: &str, prices: Option<&str>) -> Day {
    let prices = prices.unwrap_or_default().into();
    let mut day = Day { version: VERSION, is_recounted: true, prices, ..Day::default() };
    for (_, name) in files::by_age(dir, "").iter().filter(|(age, name)| *age < RECENT && name.ends_with(".jsonl")) {
        let Ok(Some(session)) = peek(dir, name, |session: &Session| session.version) else { continue };
        let (last_date, added) = &session.day;
        if last_date == date {
            day.spent.add(added.usd, added.tokens, &session.spent.unpriced);
            day.calls = day.calls.saturating_add(session.day_calls.unwrap_or(session.calls));
        }
    }
    day
}
