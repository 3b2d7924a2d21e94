//! Time that has surely passed, whatever the clock says.

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// Nobody can set it, and it goes on while the machine sleeps.
#[cfg(target_os = "linux")]
const SINCE_BOOT: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const SINCE_BOOT: ClockId = ClockId::Monotonic;

/// Seconds since the machine started.
pub(super) fn uptime() -> u64 {
    clock_gettime(SINCE_BOOT).tv_sec.unsigned_abs()
}

/// Adds up the time that the machine has run. A restart loses some, which only makes it slow.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(super) struct Stopwatch {
    pub(super) seconds: u64,
    /// When it was last wound on.
    uptime: u64,
}

impl Stopwatch {
    pub(super) fn wind_on(&mut self, uptime: u64) {
        let passed = uptime.checked_sub(self.uptime).unwrap_or(uptime);
        self.seconds = self.seconds.saturating_add(passed);
        self.uptime = uptime;
    }
}
