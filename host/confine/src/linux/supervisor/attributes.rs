//! Changes a file's mode, owner, times or length for a confined program.

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, chmod, chownat, ftruncate, open, utimensat};
use rustix::io::{Errno, fcntl_dupfd_cloexec};

use super::caller::Caller;
use super::files::File;
use super::permits::Intent;
use super::requests::{Change, Target};
use super::{Served, Supervisor};

impl Supervisor<'_> {
    pub(super) fn target(&self, caller: &Caller, target: &Target) -> Result<File, Errno> {
        match target {
            Target::Path(path, last) => self.tree.existing(caller, path, *last),
            Target::Descriptor(handle) => File::of(fcntl_dupfd_cloexec(handle, 0)?),
        }
    }

    pub(super) fn change(&mut self, caller: &Caller, target: &Target, change: &Change) -> Served<()> {
        let file = self.target(caller, target)?;
        let name = self.tree.name_of(&file)?;
        self.permits.require(self.permits.on(file.id(), Intent::WRITE), &name)?;
        match *change {
            Change::Mode(_) if file.kind() == FileType::Symlink => return Err(Errno::OPNOTSUPP.into()),
            Change::Mode(mode) => {
                // To close a folder takes away all that it holds, as an agent's settings with their hooks.
                if file.kind() == FileType::Directory && !mode.contains(Mode::RUSR | Mode::XUSR) {
                    self.permits.require(Intent::DELETE.whole(), &name)?;
                }
                chmod(file.pinned(), mode)?;
            }
            Change::Owner(user, group) => chownat(&file.handle, "", user, group, AtFlags::EMPTY_PATH)?,
            Change::Times(ref times) => utimensat(CWD, file.pinned(), times, AtFlags::empty())?,
            Change::Length(_) if file.kind() != FileType::RegularFile => return Err(Errno::INVAL.into()),
            Change::Length(length) => {
                ftruncate(open(file.pinned(), OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, length)?;
            }
        }
        Ok(())
    }
}
