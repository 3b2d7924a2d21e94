//! The cache of compiled policies and price tables. An entry ends in a checksum that covers its name too.

use cap_std::fs::Dir;
use memmap2::{Mmap, MmapOptions};

use crate::store::files;

/// Entries that are kept on disk.
const KEPT: usize = 64;

pub(crate) enum Compiled {
    Fresh(Vec<u8>),
    /// Mapping spares a large policy one of its two copies.
    Mapped(Mmap),
}

fn checksum(key: &str, bytes: &[u8]) -> [u8; 4] {
    (crc32fast::hash(bytes) ^ crc32fast::hash(key.as_bytes())).to_le_bytes()
}

impl Compiled {
    #[allow(unsafe_code, reason = "a mapped file must not change, which is argued here")]
    pub(crate) fn cached(cache: &Dir, key: &str) -> Option<Self> {
        // SAFETY: only its owner can write the file, and entries are replaced by renaming.
        let map = unsafe { MmapOptions::new().populate().map(&files::open_private(cache, key).ok()?) }.ok()?;
        let (bytes, sum) = map.split_last_chunk()?;
        (*sum == checksum(key, bytes)).then_some(Self::Mapped(map))
    }

    /// Without the entry the next start is slow, and no less right.
    pub(crate) fn keep(bytes: Vec<u8>, cache: Option<&Dir>, key: &str) -> Self {
        if let Some(cache) = cache {
            files::prune(cache, key.split_inclusive('-').next().unwrap_or(key), KEPT);
            let _ = files::replace(cache, key, &[&bytes[..], &checksum(key, &bytes)].concat());
        }
        Self::Fresh(bytes)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Fresh(bytes) => bytes,
            Self::Mapped(map) => &map[..map.len() - 4],
        }
    }
}
