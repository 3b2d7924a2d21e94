//! What can be made again: compiled code, policies and prices. Without it callgate is slow, and no less right.

use std::sync::{Arc, OnceLock};

use cap_std::fs::Dir;
use memmap2::{Mmap, MmapOptions};

use crate::files;
use crate::state::{Area, Folder, State};

/// Entries of one kind that are kept on disk.
const KEPT: usize = 64;
const CHECKSUM_BYTES: usize = 4;

#[derive(Clone)]
pub(crate) struct Cache {
    folder: Folder,
    dir: Arc<OnceLock<Option<Dir>>>,
}

/// A compiled policy or price table.
pub(crate) enum Compiled {
    Fresh(Vec<u8>),
    /// Mapping spares a large policy one of its two copies.
    Mapped(Mmap),
}

impl Compiled {
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Fresh(bytes) => bytes,
            Self::Mapped(map) => &map[..map.len() - CHECKSUM_BYTES],
        }
    }
}

/// It ends each entry, and covers the entry's name too.
fn checksum(key: &str, bytes: &[u8]) -> [u8; CHECKSUM_BYTES] {
    (crc32fast::hash(bytes) ^ crc32fast::hash(key.as_bytes())).to_le_bytes()
}

impl Cache {
    pub(crate) fn new(state: &State) -> Self {
        Self { folder: state.folder(Area::Cache), dir: Arc::default() }
    }

    /// Absent if the folder cannot be made.
    pub(crate) fn dir(&self) -> Option<&Dir> {
        self.dir.get_or_init(|| self.folder.open().ok()).as_ref()
    }

    #[allow(unsafe_code, reason = "a mapped file must not change, which is argued here")]
    pub(crate) fn get(&self, key: &str) -> Option<Compiled> {
        let file = files::open_private(self.dir()?, key).ok()?;
        // SAFETY: only its owner can write the file, and entries are replaced by renaming.
        let map = unsafe { MmapOptions::new().populate().map(&file) }.ok()?;
        let (bytes, stored) = map.split_last_chunk()?;
        (*stored == checksum(key, bytes)).then_some(Compiled::Mapped(map))
    }

    /// A key is the entry's kind, a dash, and a digest of all that it was made from.
    pub(crate) fn put(&self, key: &str, bytes: &[u8]) {
        let Some(dir) = self.dir() else { return };
        let kind = key.split_inclusive('-').next().unwrap_or(key);
        files::prune(dir, kind, KEPT);
        let _ = files::replace(dir, key, &[bytes, &checksum(key, bytes)].concat());
    }
}
