//! Reads transcripts, and accounts for what could not be read.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use callgate_core::Error;
use callgate_core::past::Past;
use callgate_core::progress::layout;
use callgate_core::progress::transcripts::{self, Found};
use callgate_core::progress::{Options, Reader, Reducers, ToolCall};

use crate::met::Met;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

/// Is told how the reading goes.
pub trait Observer {
    /// So many bytes are about to be read.
    fn begin(&mut self, bytes: u64);
    fn advance(&mut self, bytes: u64);
    fn end(&mut self);
    fn omit(&mut self, omission: Omission);
}

/// What was left out, while the rest was read.
pub enum Omission<'a> {
    File {
        name: &'a str,
        why: &'a str,
    },
    BrokenLines {
        name: &'a str,
        count: u64,
        first: u64,
    },
    UnfinishedLine {
        name: &'a str,
    },
    /// Lines that look like usage.
    Uncounted {
        name: &'a str,
        count: u64,
        first: u64,
    },
    /// A fork's copies of the requests of a session that was not read.
    Copies {
        name: &'a str,
        origin: &'a str,
    },
    /// A transcript that only the ledger names. The error says which.
    Transcript(&'a Error),
}

pub(crate) fn total_size(found: &[Found]) -> u64 {
    found.iter().map(|found| found.size).sum()
}

pub(crate) fn name_of(path: &Path) -> Cow<'_, str> {
    if path == Path::new(STDIN) { "standard input".into() } else { path.to_string_lossy() }
}

/// Fails for a named file that could not be read, and tells of all else that was left out.
pub(crate) fn account_for(reader: &Reader, found: &[Found], observer: &mut dyn Observer) -> Result<(), Error> {
    for Found { path, is_named, .. } in found {
        let name = &*name_of(path);
        if let Some(why) = reader.fault(path) {
            if *is_named {
                return Err(Error::bad_file(name, why));
            }
            observer.omit(Omission::File { name, why });
        } else if let Some(Ok(reading)) = reader.readings.get(path) {
            if let Some(first) = reading.first_broken {
                observer.omit(Omission::BrokenLines { name, count: reading.broken, first });
            }
            if reading.unfinished {
                observer.omit(Omission::UnfinishedLine { name });
            }
        }
    }
    Ok(())
}

/// Finds the tool calls in transcripts.
pub struct CallReader<'a> {
    pub reducers: &'a Reducers,
    /// The user's home, which is never taken for a call's workspace.
    pub home: &'a str,
    pub observer: &'a mut dyn Observer,
}

impl CallReader<'_> {
    /// Visits each call in some transcripts once.
    pub(crate) fn each(
        &mut self,
        paths: &[PathBuf],
        visit: impl FnMut(Past, &ToolCall) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let found = transcripts::under(paths)?;
        self.observer.begin(total_size(&found));
        let visited = self.each_in(&found, visit);
        self.observer.end();
        visited
    }

    /// The sessions are read one by one, to bound what is held.
    fn each_in(
        &mut self,
        found: &[Found],
        mut visit: impl FnMut(Past, &ToolCall) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut met = Met::default();
        for files in found.chunk_by(|one, next| layout::main_of(&one.path) == layout::main_of(&next.path)) {
            let mut reader = self.read(files)?;
            for session in reader.reducer.summary()?.sessions {
                for call in &session.calls {
                    if met.is_new(&session.id, call) {
                        visit(Past::streamed(&session, call, self.home), call)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn read(&mut self, files: &[Found]) -> Result<Reader, Error> {
        let mut options = Options::default();
        options.calls = true;
        let mut reader = Reader::new(self.reducers, &options)?;
        reader.read(files, |bytes| self.observer.advance(bytes))?;
        account_for(&reader, files, self.observer)?;
        Ok(reader)
    }
}
