//! The end of a session's transcript.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_millis(10);

/// Claude Code writes an answer down a moment after it has told its hooks of it, with all else that is unwritten.
pub(crate) fn wait_for_growth(transcript: &Path) {
    let size = || transcript.metadata().map_or(0, |about| about.len());
    let first_size = size();
    let start = Instant::now();
    while size() == first_size && start.elapsed() < PATIENCE {
        thread::sleep(PAUSE);
    }
}
