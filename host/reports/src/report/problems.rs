//! What a report's figures leave out.

use std::collections::BTreeMap;
use std::path::Path;

use callgate_core::Error;
use callgate_core::progress::Reader;
use serde::Serialize;

use crate::reading::{self, Observer, Omission};

/// A file that was not read in full, or not counted in full.
#[derive(Default, PartialEq, Serialize)]
pub(super) struct Problem {
    file: String,
    pub(super) error: Option<String>,
    broken_lines: u64,
    first_broken: Option<u64>,
    unfinished: bool,
    pub(super) uncounted_lines: u64,
    first_uncounted: Option<u64>,
    /// Sessions that it has copied requests from, and whose own transcripts were not read.
    missing_origins: Vec<String>,
}

impl Problem {
    pub(super) fn all_of(reader: &mut Reader) -> Result<Vec<Self>, Error> {
        let omissions = reader.omissions()?.into_iter().map(|omission| (omission.source.clone(), omission));
        let mut omissions: BTreeMap<_, _> = omissions.collect();
        let mut problems = Vec::new();
        for (path, reading) in &reader.readings {
            let file = path.to_string_lossy();
            let mut problem = Self { error: reader.fault(path).map(String::from), ..Self::default() };
            if let Ok(reading) = reading {
                problem.broken_lines = reading.broken;
                problem.first_broken = reading.first_broken;
                problem.unfinished = reading.unfinished;
            }
            if let Some(omission) = omissions.remove(&*file) {
                problem.uncounted_lines = omission.unread.map_or(0, |unread| unread.lines);
                problem.first_uncounted = omission.unread.map(|unread| unread.first_line);
                problem.missing_origins = omission.missing_origins;
            }
            if problem != Self::default() {
                problems.push(Self { file: file.into(), ..problem });
            }
        }
        Ok(problems)
    }

    /// Tells of the usage that the file holds, and the figures do not.
    pub(super) fn tell_uncounted(&self, observer: &mut dyn Observer) {
        let name = &reading::name_of(Path::new(&self.file));
        if let Some(first) = self.first_uncounted {
            observer.omit(Omission::Uncounted { name, count: self.uncounted_lines, first });
        }
        for origin in &self.missing_origins {
            observer.omit(Omission::Copies { name, origin });
        }
    }
}
