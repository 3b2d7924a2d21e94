//! Locks on files. Each wait is bounded, since whoever holds a lock can be stopped for days.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt as _;
use std::time::{Duration, Instant};
use std::{io, thread};

use cap_std::fs::{Dir, MetadataExt as _};

use super::{if_present, private};

/// The kind of error for a lock that was not given up in time.
pub(crate) const STUCK: io::ErrorKind = io::ErrorKind::TimedOut;

fn open(folder: &Dir, name: &str) -> io::Result<File> {
    match folder.open_with(name, private().read(true).write(true).create(true)) {
        Ok(file) => Ok(file.into_std()),
        Err(error) => Err(io::Error::new(error.kind(), format!("{name}: {error}"))),
    }
}

fn wait(name: &str, patience: Duration, try_lock: impl Fn() -> Result<(), TryLockError>) -> io::Result<()> {
    let start = Instant::now();
    let mut pause = Duration::from_micros(100);
    loop {
        match try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::WouldBlock) if start.elapsed() < patience => thread::sleep(pause),
            Err(TryLockError::WouldBlock) => {
                let why = format!("another process keeps `{name}` locked. See: callgate doctor");
                return Err(io::Error::new(STUCK, why));
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
        pause = (pause * 2).min(Duration::from_millis(5));
    }
}

/// Takes a lock that lasts as long as the file is open.
pub fn lock(folder: &Dir, name: &str, patience: Duration) -> io::Result<File> {
    let file = open(folder, name)?;
    wait(name, patience, || file.try_lock())?;
    Ok(file)
}

/// Like [`lock`], but it keeps out only those who use that.
pub(crate) fn share_lock(folder: &Dir, name: &str, patience: Duration) -> io::Result<File> {
    let file = open(folder, name)?;
    wait(name, patience, || file.try_lock_shared())?;
    Ok(file)
}

/// Whether some process holds the lock right now.
pub(crate) fn is_locked(folder: &Dir, name: &str) -> bool {
    let Ok(file) = folder.open_with(name, private().read(true)) else { return false };
    matches!(file.into_std().try_lock_shared(), Err(TryLockError::WouldBlock))
}

/// A lock on one record of a store, so that a stuck holder stops no other. Its file goes with it.
pub(crate) struct Turn<'a> {
    folder: &'a Dir,
    name: String,
    _file: File,
}

impl<'a> Turn<'a> {
    pub(crate) fn take(folder: &'a Dir, record: &str, patience: Duration) -> io::Result<Self> {
        let name = format!("{record}.lock");
        let start = Instant::now();
        loop {
            let file = lock(folder, &name, patience.saturating_sub(start.elapsed()))?;
            let inode = file.metadata()?.ino();
            // The last holder may have removed the file that was waited on.
            if if_present(folder.metadata(&name))?.is_some_and(|named| named.ino() == inode) {
                return Ok(Self { folder, name, _file: file });
            }
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let _ = self.folder.remove_file(&self.name);
    }
}
