//! Where this machine's days end.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};

use crate::wit::accounting::Offset;

const DAY: i64 = 86_400;
/// No zone changes its offset, and changes it back, in less than this.
const STEP: i64 = 6 * DAY;
/// 2000-01-01. Earlier times get the offset of the present.
const EARLIEST: i64 = 946_684_800;

/// The days that must come out right.
#[derive(Clone, Copy)]
pub(crate) enum Days {
    All,
    /// A budget needs no others, and a hook has no time for them.
    AroundToday,
}

/// Seconds east of UTC here, at a time in seconds since 1970.
#[allow(unsafe_code, reason = "a time zone database would take longer to open than a hook has")]
fn offset_at(second: i64) -> i32 {
    let second = second as _;
    // SAFETY: `tm` is plain data, and the pointers are to live locals.
    unsafe {
        let mut local = std::mem::zeroed::<libc::tm>();
        libc::localtime_r(&second, &mut local);
        local.tm_gmtoff.try_into().unwrap_or(0)
    }
}

/// Seconds east of UTC, here and now.
pub(crate) fn utc_offset() -> i32 {
    offset_at(Timestamp::now().as_second())
}

/// The first second for which `is_before` no longer holds, or else the end.
fn bisect(mut seconds: Range<i64>, is_before: impl Fn(i64) -> bool) -> i64 {
    while !seconds.is_empty() {
        let middle = seconds.start.midpoint(seconds.end - 1);
        if is_before(middle) { seconds.start = middle + 1 } else { seconds.end = middle }
    }
    seconds.start
}

/// The offset at the start of a span, and each change within it.
fn offsets_in(seconds: Range<i64>) -> Vec<Offset> {
    let offset = |second: i64| Offset { since: second.max(0).cast_unsigned() * 1_000, seconds: offset_at(second) };
    let mut offsets = vec![offset(seconds.start)];
    let mut second = seconds.start;
    let mut present = offset_at(second);
    while second < seconds.end {
        if offset_at(second + STEP) == present {
            second += STEP;
        } else {
            second = bisect(second..second + STEP, |second| offset_at(second) == present);
            present = offset_at(second);
            offsets.push(offset(second));
        }
    }
    offsets
}

impl Days {
    pub(super) fn offsets(self) -> Vec<Offset> {
        static ALL: LazyLock<Vec<Offset>> =
            LazyLock::new(|| offsets_in(EARLIEST..Timestamp::now().as_second() + 5 * 365 * DAY));
        let now = Timestamp::now().as_second();
        match self {
            Self::All => ALL.clone(),
            Self::AroundToday => offsets_in(now - 3 * DAY..now + 3 * DAY),
        }
    }
}

/// The local date of a time, as rows give it.
pub fn day_of(time: Timestamp) -> String {
    let local = time.checked_add(SignedDuration::from_secs(offset_at(time.as_second()).into())).unwrap_or(time);
    local.to_string().chars().take(10).collect()
}

/// When a date begins here, given when it does in UTC. In some zones a day can lack its midnight.
pub fn local_start(in_utc: Timestamp) -> Timestamp {
    let midnight = in_utc.as_second();
    let start = bisect(midnight - DAY..midnight + DAY, |second| second + i64::from(offset_at(second)) < midnight);
    Timestamp::from_second(start).unwrap_or(in_utc)
}
