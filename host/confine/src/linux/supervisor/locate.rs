//! Follows a confined program's path as the kernel would for that program, and learns the names of what it finds.
//!
//! The kernel cannot be left to follow links here: it would take `/` and `/proc/self` for the supervisor's.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, FileType, Mode, OFlags, PROC_SUPER_MAGIC, ResolveFlags, Stat, fstat, fstatfs, major, open, openat,
    openat2, readlinkat, statat,
};
use rustix::io::Errno;

use super::caller::Caller;
use super::files::{File, NAMING, Name, Realm, Slot, joined};

/// As many as the kernel follows.
const LINKS: usize = 40;
/// Of one path with links in it. Each takes a frame of the stack.
const STEPS: usize = 256;

/// A path as a call gives it.
pub(super) struct Named {
    /// Absent for an absolute path.
    start: Option<OwnedFd>,
    path: OsString,
}

impl Named {
    pub(super) fn new(caller: &Caller, folder: RawFd, path: OsString) -> Result<Self, Errno> {
        let start = match path.as_bytes() {
            [] => return Err(Errno::NOENT),
            [b'/', ..] => None,
            _ => Some(caller.file(folder)?),
        };
        Ok(Self { start, path })
    }
}

/// What becomes of a link at the end of a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Last {
    Followed,
    Kept,
}

pub(super) enum Located {
    Found(File),
    Missing(Slot),
}

/// The file system as the command sees it.
pub(super) struct Tree {
    root: OwnedFd,
    /// The supervisor's `/proc/self/fd`.
    descriptors: OwnedFd,
    own_processes: u64,
    /// Of its shared memory and its terminals.
    own_devices: Vec<u64>,
}

impl Tree {
    pub(super) fn new(root: OwnedFd) -> Result<Self, Errno> {
        let device = |path| statat(&root, path, AtFlags::SYMLINK_NOFOLLOW).map(|about| about.st_dev);
        let is_mounted = |mounted: &u64| device("dev") != Ok(*mounted);
        Ok(Self {
            descriptors: open("/proc/self/fd", NAMING, Mode::empty())?,
            own_processes: device("proc")?,
            own_devices: ["dev/pts", "dev/shm"].into_iter().flat_map(device).filter(is_mounted).collect(),
            root,
        })
    }

    pub(super) fn locate(&self, caller: &Caller, path: &Named, last: Last) -> Result<Located, Errno> {
        Walk::new(self, caller).locate(self.start_of(path), path.path.as_bytes(), last)
    }

    pub(super) fn existing(&self, caller: &Caller, path: &Named, last: Last) -> Result<File, Errno> {
        Walk::new(self, caller).existing(self.start_of(path), path.path.as_bytes(), last)
    }

    pub(super) fn slot(&self, caller: &Caller, path: &Named) -> Result<Slot, Errno> {
        Walk::new(self, caller).slot(self.start_of(path), path.path.as_bytes())
    }

    fn start_of<'a>(&'a self, path: &'a Named) -> BorrowedFd<'a> {
        path.start.as_ref().unwrap_or(&self.root).as_fd()
    }

    pub(super) fn name_of(&self, file: &File) -> Result<Name, Errno> {
        let mut real = self.path_of(&file.handle)?;
        // A program can hold on to a secret until an editor replaces it.
        if let Some(last_name) = real.as_os_str().as_bytes().strip_suffix(b" (deleted)") {
            real = OsStr::from_bytes(last_name).into();
        }
        Ok(Name { realm: self.realm(&file.handle, &file.about, &real)?, real, spellings: file.spellings.clone() })
    }

    pub(super) fn name_in(&self, slot: &Slot) -> Result<Name, Errno> {
        let folder = self.path_of(&slot.folder)?;
        let realm = self.realm(&slot.folder, &fstat(&slot.folder)?, &folder)?;
        Ok(Name { real: folder.join(&slot.entry), spellings: slot.spellings.clone(), realm })
    }

    fn path_of(&self, handle: &OwnedFd) -> Result<PathBuf, Errno> {
        let path = readlinkat(&self.descriptors, handle.as_raw_fd().to_string(), Vec::new())?;
        Ok(OsString::from_vec(path.into_bytes()).into())
    }

    fn realm(&self, handle: &OwnedFd, about: &Stat, path: &Path) -> Result<Realm, Errno> {
        let is_of_process = || path.iter().nth(2).is_some_and(|name| name.as_bytes().iter().all(u8::is_ascii_digit));
        let is_in_memory = about.st_nlink == 0 && path.as_os_str().as_bytes().starts_with(b"/memfd:");
        Ok(match about.st_dev {
            device if device == self.own_processes && is_of_process() => Realm::Command,
            device if device == self.own_processes => Realm::Machine,
            device if self.own_devices.contains(&device) || is_in_memory || !path.is_absolute() => Realm::Command,
            // A file system with no disk has no major number.
            device if major(device) == 0 && fstatfs(handle)?.f_type == PROC_SUPER_MAGIC => Realm::OthersProcesses,
            _ => Realm::Machine,
        })
    }
}

/// The following of one path.
struct Walk<'a> {
    tree: &'a Tree,
    caller: &'a Caller,
    links: usize,
    steps: usize,
}

enum Link {
    To(OsString),
    /// One of those in `/proc` that lead to a process's file, whatever their text says.
    Magic(File),
}

impl<'a> Walk<'a> {
    fn new(tree: &'a Tree, caller: &'a Caller) -> Self {
        Self { tree, caller, links: 0, steps: 0 }
    }

    fn locate(&mut self, start: BorrowedFd, path: &[u8], last: Last) -> Result<Located, Errno> {
        let mut slot = self.slot(start, path)?;
        loop {
            let Some(file) = slot.file()? else { return Ok(Located::Missing(slot)) };
            let is_followed = file.kind() == FileType::Symlink && (last == Last::Followed || slot.ends_in_slash);
            let file = match is_followed.then(|| self.read_link(&slot, &file)).transpose()? {
                None => file,
                Some(Link::Magic(file)) => file,
                Some(Link::To(target)) => {
                    slot = self.beyond(slot, &target)?;
                    continue;
                }
            };
            let lacks_folder = slot.ends_in_slash && file.kind() != FileType::Directory;
            return if lacks_folder { Err(Errno::NOTDIR) } else { Ok(Located::Found(file)) };
        }
    }

    fn existing(&mut self, start: BorrowedFd, path: &[u8], last: Last) -> Result<File, Errno> {
        match self.locate(start, path, last)? {
            Located::Found(file) => Ok(file),
            Located::Missing(_) => Err(Errno::NOENT),
        }
    }

    fn slot(&mut self, start: BorrowedFd, path: &[u8]) -> Result<Slot, Errno> {
        self.steps += 1;
        if self.steps > STEPS {
            return Err(Errno::LOOP);
        }
        let start = if path.starts_with(b"/") { self.tree.root.as_fd() } else { start };
        let mut names: Vec<&[u8]> = path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()).collect();
        let entry = OsStr::from_bytes(names.pop().unwrap_or(b"."));
        let folders = if names.is_empty() { b".".to_vec() } else { names.join(&b'/') };
        let plainly = openat2(start, &*folders, NAMING | OFlags::DIRECTORY, Mode::empty(), ResolveFlags::NO_SYMLINKS);
        let (folder, spellings) = match plainly {
            Err(Errno::LOOP) => {
                let folder = self.existing(start, &folders, Last::Followed)?;
                (folder.handle, joined(&folder.spellings, entry))
            }
            opened => (opened?, Vec::new()),
        };
        Ok(Slot { folder, entry: entry.into(), ends_in_slash: path.ends_with(b"/"), spellings })
    }

    /// The slot that a link's text names.
    fn beyond(&mut self, link: Slot, target: &OsStr) -> Result<Slot, Errno> {
        let mut slot = self.slot(link.folder.as_fd(), target.as_bytes())?;
        slot.ends_in_slash |= link.ends_in_slash;
        slot.spellings.push(self.tree.path_of(&link.folder)?.join(&link.entry));
        slot.spellings.extend(link.spellings);
        Ok(slot)
    }

    fn read_link(&mut self, slot: &Slot, link: &File) -> Result<Link, Errno> {
        self.links += 1;
        if self.links > LINKS {
            return Err(Errno::LOOP);
        }
        let realm = self.tree.realm(&link.handle, &link.about, &self.tree.path_of(&link.handle)?)?;
        let is_in_proc = link.about.st_dev == self.tree.own_processes;
        Ok(match (realm, slot.entry.as_bytes()) {
            (Realm::OthersProcesses, _) => return Err(Errno::ACCESS),
            (Realm::Command, _) if is_in_proc => {
                Link::Magic(File::of(openat(&slot.folder, &slot.entry, NAMING, Mode::empty())?)?)
            }
            (_, b"self") if is_in_proc => Link::To(self.caller.own_process()?.into()),
            (_, b"thread-self") if is_in_proc => Link::To(self.caller.own_thread()?.into()),
            _ => Link::To(link.link_target()?),
        })
    }
}
