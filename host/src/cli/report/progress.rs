//! Shows how the reading of transcripts goes.

use callgate_core::text::printable;
use callgate_reports::reading::{Observer, Omission};
use indicatif::{ProgressBar, ProgressStyle};

use crate::cli::output;

/// Less than this is read before a progress bar would be seen.
const LONG_BYTES: u64 = 64 << 20;

pub(in crate::cli) struct Progress {
    bar: ProgressBar,
}

impl Progress {
    pub(in crate::cli) fn new() -> Self {
        Self { bar: ProgressBar::hidden() }
    }
}

impl Observer for Progress {
    fn begin(&mut self, bytes: u64) {
        if bytes >= LONG_BYTES
            && let Ok(style) = ProgressStyle::with_template("Reading {wide_bar} {bytes}/{total_bytes}")
        {
            self.bar = ProgressBar::new(bytes).with_style(style);
        }
    }

    fn advance(&mut self, bytes: u64) {
        self.bar.inc(bytes);
    }

    fn end(&mut self) {
        self.bar.finish_and_clear();
        self.bar = ProgressBar::hidden();
    }

    fn omit(&mut self, omission: Omission) {
        let message = match omission {
            Omission::File { name, why } => format!("{name} is left out: {why}"),
            Omission::BrokenLines { name, count, first } => {
                let lines = output::count(count, "broken line", "broken lines");
                format!("{name}: skipped {lines}, the first at line {first}")
            }
            Omission::UnfinishedLine { name } => {
                format!("{name}: the last line is cut short or still being written, and is left for next time")
            }
            Omission::Uncounted { name, count, first } => {
                let lines = output::count(count, "line", "lines");
                format!("{name}: could not count what looks like usage in {lines}, the first at line {first}")
            }
            Omission::Copies { name, origin } => {
                format!("{name}: the requests that it copies belong to session {origin}, whose transcript was not read")
            }
            Omission::Transcript(error) => format!("left out {error}"),
        };
        self.bar.suspend(|| output::note(&printable(&message)));
    }
}
