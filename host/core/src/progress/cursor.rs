//! How far a transcript has been read, and whether it can be read at all.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

const MARK_BYTES: u64 = 256;

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub(crate) struct Cursor {
    pub(crate) offset: u64,
    /// A checksum of the bytes just before, which shows whether the file was written anew.
    mark: u32,
}

impl Cursor {
    pub(crate) fn at(file: &File, offset: u64) -> io::Result<Self> {
        let mut last = vec![0; offset.min(MARK_BYTES) as usize];
        file.read_exact_at(&mut last, offset.saturating_sub(MARK_BYTES))?;
        Ok(Self { offset, mark: crc32fast::hash(&last) })
    }

    /// For a file of this size that could not be read. It is tried again, from its start, once it changes.
    pub(super) fn skipping(size: u64) -> Self {
        Self { offset: size, mark: 0 }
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
        _ if !start.contains(&b'\n') && start.windows(3).any(|three| three == b"}\r{") => {
            Err(io::Error::other("its lines end in a carriage return alone, and must end in a line feed"))
        }
        _ => Ok(()),
    }
}
