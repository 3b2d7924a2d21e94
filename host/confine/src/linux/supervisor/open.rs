//! Opens files for a confined program.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{
    FileType, MemfdFlags, Mode, OFlags, SeekFrom, fcntl_getfl, fstat, major, memfd_create, minor, open, openat, seek,
};
use rustix::io::Errno;

use super::caller::Caller;
use super::files::{File, FileId, Slot};
use super::listener::Reply;
use super::locate::{Last, Located, Named};
use super::permits::Intent;
use super::{Fault, Served, Supervisor};

/// By their major and minor numbers: null, zero, full, random, urandom, and the maker of terminals.
const HARMLESS_DEVICES: [(u32, u32); 6] = [(1, 3), (1, 5), (1, 7), (1, 8), (1, 9), (5, 2)];
/// `/dev/tty`, which is another terminal for each session.
const OWN_TERMINAL: (u32, u32) = (5, 0);
/// The descriptor is the supervisor's until it is handed over, and must not become its terminal.
const FOR_ANOTHER: OFlags = OFlags::CLOEXEC.union(OFlags::NOCTTY);

/// What some flags let a program do to a file.
#[derive(Clone, Copy)]
struct Use {
    reads: bool,
    writes: bool,
}

impl Use {
    fn of(flags: OFlags) -> Self {
        let access = flags & OFlags::ACCMODE;
        Self { reads: access != OFlags::WRONLY, writes: access != OFlags::RDONLY || flags.contains(OFlags::TRUNC) }
    }
}

/// The command's standard input, output and error. It has them already, so it may open them again as `/dev/stdout`.
pub(super) struct Streams(Vec<(FileId, Use)>);

impl Streams {
    pub(super) fn of_this_process() -> Self {
        let describe = |stream: &dyn AsFd| {
            Some((FileId::of(&fstat(stream.as_fd()).ok()?), Use::of(fcntl_getfl(stream.as_fd()).ok()?)))
        };
        Self([describe(&io::stdin()), describe(&io::stdout()), describe(&io::stderr())].into_iter().flatten().collect())
    }

    fn cover(&self, file: &File, wanted: Use) -> bool {
        self.0.iter().any(|(id, had)| *id == file.id() && had.reads >= wanted.reads && had.writes >= wanted.writes)
    }
}

fn opened(file: OwnedFd, flags: OFlags) -> Reply {
    Reply::Opened { file, closes_on_exec: flags.contains(OFlags::CLOEXEC) }
}

fn reopen(file: &File, flags: OFlags) -> Result<Reply, Errno> {
    let again = flags - (OFlags::CREATE | OFlags::NOFOLLOW);
    Ok(opened(open(file.pinned(), again | FOR_ANOTHER, Mode::empty())?, flags))
}

fn holding(text: &str) -> Result<OwnedFd, Errno> {
    let file = memfd_create("callgate", MemfdFlags::CLOEXEC)?;
    rustix::io::write(&file, text.as_bytes())?;
    seek(&file, SeekFrom::Start(0))?;
    Ok(file)
}

impl Supervisor<'_> {
    pub(super) fn open(&mut self, caller: &Caller, path: &Named, flags: OFlags, mode: Mode) -> Served<Reply> {
        if flags.contains(OFlags::TMPFILE) {
            return self.open_nameless(caller, path, flags, mode);
        }
        let must_be_new = flags.contains(OFlags::CREATE | OFlags::EXCL);
        let last = if must_be_new || flags.contains(OFlags::NOFOLLOW) { Last::Kept } else { Last::Followed };
        match self.tree.locate(caller, path, last)? {
            Located::Found(_) if must_be_new => Err(Errno::EXIST.into()),
            Located::Found(file) => self.open_existing(caller, file, flags),
            Located::Missing(_) if !flags.contains(OFlags::CREATE) => Err(Errno::NOENT.into()),
            Located::Missing(slot) => match self.create(caller, &slot, flags, mode) {
                // A process outside has made it just now.
                Err(Fault::Call(Errno::EXIST)) if !must_be_new => self.open(caller, path, flags - OFlags::CREATE, mode),
                created => created,
            },
        }
    }

    fn create(&mut self, caller: &Caller, slot: &Slot, flags: OFlags, mode: Mode) -> Served<Reply> {
        let name = self.tree.name_in(slot)?;
        self.permits.require(Intent::CREATE, &name)?;
        caller.lend_umask()?;
        let file = File::of(openat(&slot.folder, slot.as_given(), flags | OFlags::EXCL | FOR_ANOTHER, mode)?)?;
        self.permits.adopt(&file, &name)?;
        Ok(opened(file.handle, flags))
    }

    fn open_nameless(&mut self, caller: &Caller, path: &Named, flags: OFlags, mode: Mode) -> Served<Reply> {
        let folder = self.tree.existing(caller, path, Last::Followed)?;
        self.permits.require(Intent::CREATE, &self.tree.name_of(&folder)?.join("a file with no name".as_ref()))?;
        caller.lend_umask()?;
        Ok(opened(openat(&folder.handle, ".", flags | FOR_ANOTHER, mode)?, flags))
    }

    fn open_existing(&mut self, caller: &Caller, file: File, flags: OFlags) -> Served<Reply> {
        let wanted = Use::of(flags);
        let device = (major(file.about.st_rdev), minor(file.about.st_rdev));
        match file.kind() {
            FileType::Symlink => return Err(Errno::LOOP.into()),
            FileType::Directory if flags.contains(OFlags::CREATE) => return Err(Errno::ISDIR.into()),
            FileType::Directory => {}
            FileType::CharacterDevice if HARMLESS_DEVICES.contains(&device) => {}
            FileType::CharacterDevice if device == OWN_TERMINAL => return self.open_terminal(caller, &file, flags),
            _ if self.streams.cover(&file, wanted) => {}
            // To read a disk is to read every file on it, and a device takes orders however it is opened.
            FileType::CharacterDevice | FileType::BlockDevice => {
                self.permits.require(Intent::WRITE, &self.tree.name_of(&file)?)?;
            }
            _ if wanted.writes => {
                let name = self.tree.name_of(&file)?;
                self.permits.require(self.permits.on(file.id(), Intent::WRITE), &name)?;
                if wanted.reads {
                    self.permits.require(self.permits.on(file.id(), Intent::READ), &name)?;
                }
            }
            _ => {
                if let Some(text) = self.permits.require_read(file.id(), &self.tree.name_of(&file)?)? {
                    return Ok(opened(holding(&text)?, flags));
                }
            }
        }
        if file.kind() == FileType::Fifo {
            return Ok(Reply::Later(Box::new(move || reopen(&file, flags))));
        }
        Ok(reopen(&file, flags)?)
    }

    fn open_terminal(&self, caller: &Caller, supervisors: &File, flags: OFlags) -> Served<Reply> {
        let own = match caller.own_terminal()? {
            None => return Ok(reopen(supervisors, flags)?),
            Some(0) => return Err(Errno::NXIO.into()),
            Some(device) => format!("/dev/pts/{}", minor(device.into())),
        };
        let path = Named::new(caller, libc::AT_FDCWD, own.into())?;
        Ok(reopen(&self.tree.existing(caller, &path, Last::Kept)?, flags)?)
    }
}
