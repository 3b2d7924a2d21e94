//! The ledger's files: the current one, and the full ones before it.

use std::fs::File;
use std::io;
use std::time::Duration;

use cap_std::fs::Dir;

use crate::files;

pub(super) const CURRENT: &str = "ledger.jsonl";

/// Less than a hook's deadline, so that a stuck lock changes no verdict.
const PATIENCE: Duration = Duration::from_secs(3);
const UNLOCKED_LOOKS: usize = 100;

pub(super) fn lock(dir: &Dir) -> io::Result<File> {
    files::lock(dir, "lock", PATIENCE)
}

/// The name of a full file whose last entry has this number.
pub(super) fn full_name(last_seq: u64) -> String {
    format!("ledger-{last_seq:012}.jsonl")
}

/// The number of the last entry in a full file.
pub(super) fn last_seq(name: &str) -> u64 {
    name.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(u64::MAX)
}

/// The names of the full files, oldest first.
pub(super) fn full(dir: &Dir) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in dir.entries()? {
        if let Ok(name) = entry?.file_name().into_string()
            && name.starts_with("ledger-")
            && name.ends_with(".jsonl")
        {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}

/// The ledger's files at one moment.
pub(super) struct Snapshot {
    /// Their names, oldest first.
    pub(super) full: Vec<String>,
    /// With its size then.
    pub(super) current: Option<(File, u64)>,
}

impl Snapshot {
    pub(super) fn take(dir: &Dir) -> io::Result<Self> {
        // A ledger that cannot be locked, such as a read-only copy, is still worth reading.
        match lock(dir) {
            Ok(_lock) => Self::look(dir),
            Err(_) => Self::look_between_rollovers(dir),
        }
    }

    /// A file that fills during a look would be in it twice, or not at all.
    fn look_between_rollovers(dir: &Dir) -> io::Result<Self> {
        for _ in 0..UNLOCKED_LOOKS {
            let before = full(dir)?;
            let snapshot = Self::look(dir)?;
            if snapshot.full == before {
                return Ok(snapshot);
            }
        }
        Err(io::Error::other("it cannot be locked, and its files keep changing. Try again"))
    }

    fn look(dir: &Dir) -> io::Result<Self> {
        let mut current = None;
        if let Some(file) = files::if_present(dir.open(CURRENT))? {
            let size = file.metadata()?.len();
            current = Some((file.into_std(), size));
        }
        Ok(Self { full: full(dir)?, current })
    }
}
