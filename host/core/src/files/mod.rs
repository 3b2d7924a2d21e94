//! File operations that are owner-only, atomic or bounded.

mod locks;

use std::fs::{File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt as _, OpenOptionsExt as _, PermissionsExt as _};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};
use std::{fmt, process};

use cap_std::fs::{Dir, DirBuilder, DirBuilderExt, OpenOptions, OpenOptionsExt};

pub use self::locks::lock;
pub(crate) use self::locks::{STUCK, Turn, is_locked, share_lock};
use crate::error::Error;
use crate::memory;

/// What changes whenever a file is written or replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    pub size: u64,
    changed: (i64, i64),
    modified: (i64, i64),
}

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self {
            inode: file.ino(),
            size: file.size(),
            changed: (file.ctime(), file.ctime_nsec()),
            modified: (file.mtime(), file.mtime_nsec()),
        }
    }

    /// Whether the file system's clock has ticked since, so that another write would change the stamp.
    pub(crate) fn has_settled(&self) -> bool {
        let (seconds, nanoseconds) = self.changed;
        let tick = Duration::from_millis(if nanoseconds == 0 { 2_000 } else { 30 });
        let changed = Duration::from_secs(seconds.unsigned_abs()) + Duration::from_nanos(nanoseconds.unsigned_abs());
        SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now > changed + tick)
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}-{:?}-{:?}", self.inode, self.size, self.changed, self.modified)
    }
}

pub(crate) fn private_folder(parent: &Dir, name: &str) -> io::Result<Dir> {
    parent.open_dir(name).or_else(|_| match parent.create_dir_with(name, DirBuilder::new().mode(0o700)) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => parent.open_dir(name),
    })
}

/// Options for a file that only its owner can use. Opening never waits, even on a pipe.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600).custom_flags(libc::O_NONBLOCK);
    options
}

/// Opens a file that nobody else could have written.
pub fn open_private(folder: &Dir, name: &str) -> io::Result<File> {
    let file = folder.open_with(name, private().read(true))?.into_std();
    let about = file.metadata()?;
    let why = if !about.is_file() {
        "is not a regular file"
    } else if about.uid() != rustix::process::geteuid().as_raw() {
        "belongs to another user"
    } else if about.mode() & 0o022 != 0 {
        "can be written by others"
    } else {
        return Ok(file);
    };
    Err(io::Error::new(io::ErrorKind::PermissionDenied, format!("{name} {why}")))
}

pub fn read_private(folder: &Dir, name: &str) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open_private(folder, name)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Opens a file that the user names, outside the state folder.
pub fn open_ambient(path: &Path) -> io::Result<(File, Stamp)> {
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let about = file.metadata()?;
    if about.is_file() { Ok((file, Stamp::of(&about))) } else { Err(io::Error::other("it is not a regular file")) }
}

/// Reads a file that the user names, unless it is larger than `mebibytes`. `None` if there is none.
pub fn read_ambient(path: &Path, mebibytes: usize) -> io::Result<Option<Vec<u8>>> {
    if_present(open_ambient(path).and_then(|(file, _)| read_up_to(file, mebibytes)))
}

/// Reads a file that the user names, and that must be there.
pub fn read_named(path: &Path, mebibytes: usize) -> Result<Vec<u8>, Error> {
    open_ambient(path).and_then(|(file, _)| read_up_to(file, mebibytes)).map_err(Error::file(path))
}

/// Reads to the end, unless that is past `mebibytes`.
pub fn read_up_to(source: impl Read, mebibytes: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    source.take((mebibytes << 20) as u64 + 1).read_to_end(&mut bytes).map_err(memory::explain)?;
    if bytes.len() > mebibytes << 20 {
        Err(io::Error::other(format!("it is larger than {mebibytes} MiB")))
    } else {
        Ok(bytes)
    }
}

/// `None` in place of the error that a file does not exist.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

/// What a file must outlast.
#[derive(PartialEq, Eq)]
enum Survives {
    Crash,
    PowerCut,
}

/// Writes a file whole under a temporary name, and then gives it its own. With no mode it is owner-only.
fn write_and_rename(folder: &Dir, name: &Path, bytes: &[u8], survives: Survives, mode: Option<u32>) -> io::Result<()> {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    // Processes in different containers can share an id and a folder.
    let nanoseconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let staged = format!(".new-{}-{nanoseconds}-{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    let mut file = folder.open_with(&staged, private().write(true).create_new(true))?.into_std();
    let mut write = || {
        file.write_all(bytes)?;
        if let Some(mode) = mode {
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        if survives == Survives::PowerCut {
            file.sync_data()?;
        }
        folder.rename(&staged, folder, name)
    };
    let result = write();
    let _ = folder.remove_file(&staged);
    result
}

pub fn replace(folder: &Dir, name: &str, bytes: &[u8]) -> io::Result<()> {
    write_and_rename(folder, name.as_ref(), bytes, Survives::Crash, None)
}

/// Like [`replace`], for a file that must be whole after a power cut too.
pub fn replace_durably(folder: &Dir, name: &str, bytes: &[u8]) -> io::Result<()> {
    write_and_rename(folder, name.as_ref(), bytes, Survives::PowerCut, None)
}

/// Like [`replace_durably`], where a power cut must not bring the old file back either.
pub(crate) fn commit(folder: &Dir, name: &str, bytes: &[u8]) -> io::Result<()> {
    replace_durably(folder, name, bytes)?;
    folder.open(".")?.sync_all()
}

/// Like [`replace_durably`], for a file that the user names.
pub fn replace_at(path: &Path, bytes: &[u8]) -> io::Result<()> {
    replace_with_mode(path, bytes, 0o600)
}

/// Like [`replace_at`], for a file that is not owner-only.
pub fn replace_with_mode(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let folder = Dir::open_ambient_dir(parent, cap_std::ambient_authority())?;
    write_and_rename(&folder, name.as_ref(), bytes, Survives::PowerCut, Some(mode))
}

/// The files whose names start so, the newest first, each with its age.
pub fn by_age(folder: &Dir, start: &str) -> Vec<(Duration, String)> {
    let aged = folder.entries().into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok().filter(|name| name.starts_with(start))?;
        let age = entry.metadata().ok()?.modified().ok()?.into_std().elapsed();
        // What a wrong clock has dated years ahead must not outlast all that is written since.
        Some((age.unwrap_or_else(|ahead| ahead.duration()), name))
    });
    let mut aged: Vec<_> = aged.collect();
    aged.sort();
    aged
}

/// Removes all but the newest files of a kind, and what killed writers left behind.
pub fn prune(folder: &Dir, start: &str, kept: usize) {
    let abandoned = by_age(folder, ".new-").into_iter().filter(|(age, _)| age.as_secs() > 3_600);
    for (_, name) in by_age(folder, start).into_iter().skip(kept).chain(abandoned) {
        let _ = folder.remove_file(name);
    }
}
