//! Gives files new names for a confined program. No file loses its protection that way, and none becomes a protected one.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, RenameFlags, linkat, openat, renameat_with};
use rustix::io::Errno;

use super::caller::Caller;
use super::files::{File, NAMING, Name};
use super::locate::Named;
use super::permits::Intent;
use super::requests::Target;
use super::{Served, Supervisor};

/// Each takes a frame of the stack and two descriptors.
const DEPTH: usize = 128;

/// One file's way from one name to another.
struct Move<'a> {
    file: &'a File,
    from: &'a Name,
    to: &'a Name,
}

impl Supervisor<'_> {
    pub(super) fn link(&mut self, caller: &Caller, from: &Target, to: &Named) -> Served<()> {
        let file = self.target(caller, from)?;
        let slot = self.vacant(caller, to)?;
        let from = self.tree.name_of(&file)?;
        let to = self.tree.name_in(&slot)?;
        // It could be written under its new name. On this error, programs make a copy instead.
        if !self.permits.permits(self.permits.on(file.id(), Intent::WRITE), &from)? {
            return Err(Errno::XDEV.into());
        }
        self.require_arrival(&Move { file: &file, from: &from, to: &to })?;
        Ok(linkat(CWD, file.pinned(), &slot.folder, slot.as_given(), AtFlags::SYMLINK_FOLLOW)?)
    }

    pub(super) fn rename(&mut self, caller: &Caller, from: &Named, to: &Named, flags: RenameFlags) -> Served<()> {
        if !(RenameFlags::EXCHANGE | RenameFlags::NOREPLACE).contains(flags) {
            return Err(Errno::INVAL.into());
        }
        let source = self.tree.slot(caller, from)?;
        let destination = self.tree.slot(caller, to)?;
        let file = source.file()?.ok_or(Errno::NOENT)?;
        let from = self.tree.name_in(&source)?;
        let to = self.tree.name_in(&destination)?;
        match destination.file()? {
            None => {}
            Some(_) if flags.contains(RenameFlags::NOREPLACE) => return Err(Errno::EXIST.into()),
            Some(other) if flags.contains(RenameFlags::EXCHANGE) => {
                self.require_move(&Move { file: &other, from: &to, to: &from }, 0)?;
            }
            Some(link) if link.kind() == FileType::Symlink => self.require_removal(&link, &to)?,
            Some(replaced) => self.permits.require(self.permits.on(replaced.id(), Intent::WRITE), &to)?,
        }
        self.require_move(&Move { file: &file, from: &from, to: &to }, 0)?;
        Ok(renameat_with(&source.folder, source.as_given(), &destination.folder, destination.as_given(), flags)?)
    }

    /// To move a folder is to move each thing in it.
    fn require_move(&mut self, moved: &Move, depth: usize) -> Served<()> {
        self.require_removal(moved.file, moved.from)?;
        self.require_arrival(moved)?;
        if moved.file.kind() != FileType::Directory {
            return Ok(());
        }
        if depth == DEPTH {
            return Err(Errno::NAMETOOLONG.into());
        }
        let folder = &moved.file.handle;
        for entry in Dir::new(openat(folder, ".", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?)? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name != "." && name != ".." {
                let handle = openat(folder, name, NAMING | OFlags::NOFOLLOW, Mode::empty())?;
                let within = Move { file: &File::of(handle)?, from: &moved.from.join(name), to: &moved.to.join(name) };
                self.require_move(&within, depth + 1)?;
            }
        }
        Ok(())
    }

    fn require_arrival(&mut self, Move { file, from, to }: &Move) -> Served<()> {
        match file.kind() {
            FileType::Symlink => return self.require_link(to, &file.link_target()?),
            FileType::Directory => return self.permits.require(Intent::MAKE_FOLDER, to),
            _ => self.permits.require(Intent::CREATE, to)?,
        }
        let reading = self.permits.on(file.id(), Intent::READ);
        if self.permits.permits(reading, from)? {
            return self.permits.adopt(file, to);
        }
        // A spelling through a link would protect it only for as long as that link is used.
        let stays_unreadable = !self.permits.permits(Intent::READ, &Name { spellings: Vec::new(), ..(*to).clone() })?;
        if stays_unreadable { Ok(()) } else { self.permits.require(reading, from) }
    }
}
