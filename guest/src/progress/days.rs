//! Which local day a time falls on.

use crate::wit::accounting::Offset;

const DAY: u64 = 86_400_000;

pub(super) struct Zone {
    /// Seconds east of UTC, before the first of the offsets.
    pub(super) usual: i32,
    pub(super) offsets: Vec<Offset>,
}

impl Zone {
    /// The start of the local day, on a clock that shows local time.
    pub(super) fn day_of(&self, time: u64) -> u64 {
        let begun = self.offsets.partition_point(|offset| offset.since <= time);
        let seconds = self.offsets[..begun].last().map_or(self.usual, |offset| offset.seconds);
        time.saturating_add_signed(i64::from(seconds) * 1_000) / DAY * DAY
    }
}
