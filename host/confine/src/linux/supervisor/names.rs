//! Makes and removes folders, pipes and links for a confined program.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use callgate_core::{workspace, world};
use rustix::fs::{Access, AtFlags, FileType, access, mkdirat, mknodat, symlinkat, unlinkat};
use rustix::io::Errno;

use super::caller::Caller;
use super::files::{File, Name, Realm, Slot};
use super::locate::Named;
use super::permits::Intent;
use super::requests::Kind;
use super::{Served, Supervisor};
use crate::refusals::Refusal;

impl Supervisor<'_> {
    pub(super) fn make(&mut self, caller: &Caller, path: &Named, kind: &Kind) -> Served<()> {
        let slot = self.vacant(caller, path)?;
        let name = self.tree.name_in(&slot)?;
        match *kind {
            Kind::Folder(mode) => {
                self.permits.require(Intent::MAKE_FOLDER, &name)?;
                caller.lend_umask()?;
                Ok(mkdirat(&slot.folder, slot.as_given(), mode)?)
            }
            Kind::Node(kind @ (FileType::Fifo | FileType::RegularFile), mode) => {
                self.permits.require(Intent::CREATE, &name)?;
                caller.lend_umask()?;
                Ok(mknodat(&slot.folder, slot.as_given(), kind, mode, 0)?)
            }
            Kind::Node(..) => Err(Errno::PERM.into()),
            Kind::LinkTo(ref target) => {
                self.require_link(&name, target)?;
                Ok(symlinkat(target, &slot.folder, slot.as_given())?)
            }
        }
    }

    pub(super) fn remove(&mut self, caller: &Caller, path: &Named, flags: AtFlags) -> Served<()> {
        let slot = self.tree.slot(caller, path)?;
        let file = slot.file()?.ok_or(Errno::NOENT)?;
        self.require_removal(&file, &self.tree.name_in(&slot)?)?;
        Ok(unlinkat(&slot.folder, slot.as_given(), flags)?)
    }

    pub(super) fn vacant(&self, caller: &Caller, path: &Named) -> Result<Slot, Errno> {
        let slot = self.tree.slot(caller, path)?;
        if slot.file()?.is_some() { Err(Errno::EXIST) } else { Ok(slot) }
    }

    /// With a link goes all that was reached through it.
    pub(super) fn require_removal(&mut self, file: &File, name: &Name) -> Served<()> {
        let intent = self.permits.on(file.id(), Intent::DELETE);
        self.permits.require(if file.kind() == FileType::Symlink { intent.whole() } else { intent }, name)
    }

    /// A link gives its own name to all that its target holds. And the rest of the agent's command, which was judged
    /// before the link was there, must not be led through it to what is protected.
    pub(super) fn require_link(&mut self, link: &Name, target: &OsStr) -> Served<()> {
        self.permits.require(Intent::CREATE.whole(), link)?;
        if link.realm == Realm::Command || self.may_lead_to(link, Path::new(target))? {
            return Ok(());
        }
        self.refusals.add(Refusal::LinkTo(target.into()));
        Err(Errno::ACCESS.into())
    }

    fn may_lead_to(&mut self, link: &Name, target: &Path) -> Served<bool> {
        // Where such a path leads depends on links that can be made later.
        let mut later_parts = target.components().skip_while(|part| !matches!(part, Component::Normal(_)));
        if later_parts.any(|part| part == Component::ParentDir) {
            return Ok(false);
        }
        // The folders that a leading `..` climbs through are no links.
        let spelled = workspace::tidy(&link.real.with_file_name(target));
        let real = world::real_path(&spelled);
        // The others there lead elsewhere for each process.
        if spelled.starts_with("/dev") || spelled.starts_with("/proc") {
            return Ok(spelled == Path::new("/dev/null"));
        }
        let target = Name { real, spellings: vec![spelled], realm: Realm::Machine };
        let is_writable = self.permits.permits(Intent::CREATE.whole(), &target)?;
        Ok(self.permits.permits(Intent::READ.whole(), &target)? && (is_writable || is_installed(&target.real)))
    }
}

/// Whether it is the system's, which the user could not write anyway, or the interpreter for a virtual environment.
fn is_installed(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    let is_interpreter = (name.starts_with(b"python") || name.starts_with(b"pypy")) && path.is_file();
    let nearest = path.ancestors().find(|folder| folder.exists());
    is_interpreter || path.starts_with("/usr") || nearest.is_some_and(|found| access(found, Access::WRITE_OK).is_err())
}
