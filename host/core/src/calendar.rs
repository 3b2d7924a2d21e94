//! What is safely old.
//!
//! A clock can jump by years, either way, so it cannot alone say that something may be deleted. Each store therefore
//! keeps the days on which it was used, in the order in which they came. A jump of any size adds one day to those.

use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::Dir;
use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use crate::{files, text};

/// One date a line, in UTC.
const FILE: &str = ".days";
const DAY: SignedDuration = SignedDuration::from_hours(24);

/// The days on which one store was used. Each is there once, in the place of its latest use.
pub struct Calendar(Vec<Date>);

fn date_of(time: SystemTime) -> Date {
    let beyond = if time < UNIX_EPOCH { Timestamp::MIN } else { Timestamp::MAX };
    Offset::UTC.to_datetime(Timestamp::try_from(time).unwrap_or(beyond)).date()
}

pub(crate) fn is_today(time: SystemTime) -> bool {
    date_of(time) == date_of(SystemTime::now())
}

impl Calendar {
    /// What cannot be read is left out, and so only makes things younger.
    pub fn of(folder: &Dir) -> Self {
        let bytes = files::read_private(folder, FILE).unwrap_or_default();
        let lines = String::from_utf8_lossy(text::without_bom(&bytes));
        Self(lines.lines().filter_map(|line| line.trim().parse().ok()).collect())
    }

    /// Counts today as a day of use. A store calls this on each day on which it writes.
    pub fn note_today(folder: &Dir) -> Self {
        let mut calendar = Self::of(folder);
        if calendar.add(date_of(SystemTime::now())) {
            let lines: String = calendar.0.iter().map(|date| format!("{date}\n")).collect();
            // A day that is not counted only keeps things for longer.
            let _ = files::replace(folder, FILE, lines.as_bytes());
        }
        calendar
    }

    pub fn ends_today(&self) -> bool {
        self.0.last() == Some(&date_of(SystemTime::now()))
    }

    /// Says whether that has changed anything.
    fn add(&mut self, today: Date) -> bool {
        if self.0.last() == Some(&today) {
            return false;
        }
        self.0.retain(|date| *date != today);
        self.0.push(today);
        true
    }

    /// Whether more than so many days have passed since `written`, both by the clock and in days of use.
    pub(crate) fn is_older(&self, written: SystemTime, days: u64) -> bool {
        let is_by_clock = written.elapsed().is_ok_and(|age| age.as_secs() > days.saturating_mul(86_400));
        is_by_clock && self.days_since(date_of(written)) as u64 > days
    }

    /// It goes by place and not by date, so what was written under a clock that was years behind is still young.
    fn days_since(&self, written: Date) -> usize {
        // Work that was begun before midnight can be written after it.
        let is_near = |date: &Date| date.duration_since(written).abs() <= DAY;
        match self.0.iter().rev().position(is_near) {
            Some(later) => later,
            None => self.0.iter().filter(|date| **date > written).count(),
        }
    }

    /// Removes the store's files that have not been written for more than so many days.
    pub fn forget(&self, folder: &Dir, days: u64) {
        for entry in folder.entries().into_iter().flatten().flatten() {
            let name = entry.file_name();
            let written = entry.metadata().and_then(|about| about.modified());
            if name != FILE && name != "lock" && written.is_ok_and(|written| self.is_older(written.into_std(), days)) {
                let _ = entry.remove_file();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::ToSpan;
    use jiff::civil::{Date, date};

    use super::Calendar;

    const START: Date = date(2026, 1, 1);

    fn used_daily(days: usize) -> Calendar {
        Calendar(START.series(1.day()).take(days).collect())
    }

    #[test]
    fn a_jump_forward_counts_as_one_day() {
        let mut calendar = used_daily(10);
        assert_eq!(calendar.days_since(START), 8);
        calendar.add(date(2040, 6, 1));
        assert_eq!(calendar.days_since(START), 9);
    }

    #[test]
    fn what_was_written_while_the_clock_was_behind_is_young() {
        let mut calendar = used_daily(400);
        calendar.add(date(1970, 1, 1));
        calendar.add(date(2027, 2, 5));
        assert_eq!([date(1970, 1, 1), date(1970, 1, 2)].map(|written| calendar.days_since(written)), [1, 1]);
    }

    #[test]
    fn a_clock_that_goes_to_and_fro_adds_nothing_more() {
        let mut calendar = used_daily(10);
        for _ in 0..500 {
            calendar.add(date(2040, 6, 1));
            calendar.add(date(2026, 1, 10));
        }
        assert_eq!(calendar.days_since(START), 9);
    }

    #[test]
    fn what_is_from_before_the_calendar_ages_with_it() {
        assert_eq!([0, 30].map(|days| used_daily(days).days_since(date(2020, 1, 1))), [0, 30]);
    }
}
