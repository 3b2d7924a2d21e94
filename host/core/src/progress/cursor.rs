//! How far a transcript has been read, and whether it can be read at all.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use super::layout::Form;
use super::transcripts::Found;

const MARK_BYTES: u64 = 256;

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(crate) struct Cursor {
    /// In bytes, or in a database's messages.
    pub(crate) offset: u64,
    /// A checksum of the bytes just before, which shows whether the file was written anew.
    pub(super) mark: u32,
    /// Of a transcript that does not simply grow, as it was read.
    #[serde(default)]
    pub(super) revision: u32,
}

impl Cursor {
    pub(crate) fn at(file: &File, offset: u64) -> io::Result<Self> {
        let mut last = vec![0; offset.min(MARK_BYTES) as usize];
        file.read_exact_at(&mut last, offset.saturating_sub(MARK_BYTES))?;
        Ok(Self { offset, mark: crc32fast::hash(&last), revision: 0 })
    }

    /// For a file that could not be read. It is tried again, from its start, once it changes.
    pub(super) fn skipping(found: &Found) -> Self {
        Self { offset: found.size, mark: 0, revision: found.revision() }
    }

    pub(crate) fn is_behind(self, found: &Found) -> bool {
        match found.form {
            Form::Lines => self.offset != found.size,
            _ => self.revision != found.revision(),
        }
    }

    pub(crate) fn fits(self, file: &File) -> bool {
        Self::at(file, self.offset).is_ok_and(|now| now.mark == self.mark)
    }
}

pub(crate) fn check_encoding(start: &[u8]) -> io::Result<()> {
    match start {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Err(io::Error::other("it is UTF-16, and must be UTF-8")),
        [0x1f, 0x8b, ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] | [b'B', b'Z', b'h', ..] => {
            Err(io::Error::other("it is compressed, and not with zstd. Unpack it into standard input"))
        }
        _ if start.starts_with(b"SQLite format") => Err(io::Error::other("it is a database, and not named `*.db`")),
        _ if !start.contains(&b'\n') && start.windows(3).any(|three| three == b"}\r{") => {
            Err(io::Error::other("its lines end in a carriage return alone, and must end in a line feed"))
        }
        _ => Ok(()),
    }
}
