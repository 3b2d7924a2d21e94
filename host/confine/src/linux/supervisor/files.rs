//! The files that the supervisor holds, the places where it may make one, and their names.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use rustix::fs::{FileType, Mode, OFlags, Stat, fstat, openat, readlinkat};
use rustix::io::Errno;

/// Opens a file only to name it.
pub(super) const NAMING: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// What the plan is asked about.
#[derive(Clone)]
pub(super) struct Name {
    /// With no link in it. It is not absolute for a pipe or a socket that is in no folder.
    pub(super) real: PathBuf,
    /// The same file, from each link that was followed to it.
    pub(super) spellings: Vec<PathBuf>,
    pub(super) realm: Realm,
}

impl Name {
    pub(super) fn join(&self, entry: &OsStr) -> Self {
        Self { real: self.real.join(entry), spellings: joined(&self.spellings, entry), realm: self.realm }
    }
}

pub(super) fn joined(folders: &[PathBuf], entry: &OsStr) -> Vec<PathBuf> {
    match entry.as_bytes() {
        // That leaves the folder which the link has led to.
        b".." => Vec::new(),
        _ => folders.iter().map(|folder| folder.join(entry)).collect(),
    }
}

/// Whose a file is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Realm {
    Machine,
    /// It exists only for the command, as its shared memory, its terminals and its processes do.
    Command,
    /// It is in another `/proc`, which shows processes outside.
    OthersProcesses,
}

/// A file or folder that exists.
pub(super) struct File {
    pub(super) handle: OwnedFd,
    pub(super) about: Stat,
    pub(super) spellings: Vec<PathBuf>,
}

impl File {
    pub(super) fn of(handle: OwnedFd) -> Result<Self, Errno> {
        Ok(Self { about: fstat(&handle)?, handle, spellings: Vec::new() })
    }

    pub(super) fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.about.st_mode)
    }

    pub(super) fn id(&self) -> FileId {
        FileId::of(&self.about)
    }

    /// A path that leads to this very file, whatever is renamed meanwhile.
    pub(super) fn pinned(&self) -> String {
        format!("/proc/self/fd/{}", self.handle.as_raw_fd())
    }

    pub(super) fn link_target(&self) -> Result<OsString, Errno> {
        Ok(OsString::from_vec(readlinkat(&self.handle, "", Vec::new())?.into_bytes()))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub(super) fn of(about: &Stat) -> Self {
        Self { device: about.st_dev, inode: about.st_ino }
    }
}

/// A place in a folder, where a file may be.
pub(super) struct Slot {
    pub(super) folder: OwnedFd,
    pub(super) entry: OsString,
    pub(super) ends_in_slash: bool,
    pub(super) spellings: Vec<PathBuf>,
}

impl Slot {
    /// A link there is not followed.
    pub(super) fn file(&self) -> Result<Option<File>, Errno> {
        match openat(&self.folder, &self.entry, NAMING | OFlags::NOFOLLOW, Mode::empty()) {
            Ok(handle) => Ok(Some(File { spellings: self.spellings.clone(), ..File::of(handle)? })),
            Err(Errno::NOENT) => Ok(None),
            Err(errno) => Err(errno),
        }
    }

    /// For a call that follows no link at the end of its path. The kernel then says what a slash means there.
    pub(super) fn as_given(&self) -> OsString {
        let mut entry = self.entry.clone();
        entry.push(if self.ends_in_slash { "/" } else { "" });
        entry
    }
}
