//! Writes a run's entries to a file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use callgate_core::files;

/// Where the run's entries go.
pub(super) enum Export<'a> {
    /// It is replaced, so that a link which the agent puts there is not followed.
    File(&'a Path),
    /// A link or a device that was there before the agent started.
    Stream(File),
}

impl<'a> Export<'a> {
    pub(super) fn prepare(path: &'a Path) -> io::Result<Self> {
        match fs::symlink_metadata(path) {
            Ok(about) if about.is_file() => Ok(Self::File(path)),
            Ok(_) => File::options().append(true).open(path).map(Self::Stream),
            Err(_) => File::create_new(path).and_then(|_| fs::remove_file(path)).map(|()| Self::File(path)),
        }
    }

    pub(super) fn write(self, entries: &[u8]) -> io::Result<()> {
        match self {
            Self::File(path) => files::replace_at(path, entries),
            Self::Stream(mut stream) => stream.write_all(entries),
        }
    }
}
