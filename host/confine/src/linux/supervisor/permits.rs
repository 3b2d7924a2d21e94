//! Asks the plan about a file under each of its names, and notes what it refuses.

use std::collections::{HashMap, HashSet};
use std::os::fd::OwnedFd;
use std::path::Path;

use callgate_core::wit::confinement::{Answer, FileUse, Operation};
use rustix::fs::{Mode, open};
use rustix::io::Errno;

use super::files::{File, FileId, NAMING, Name, Realm};
use super::{Fault, Served};
use crate::cell::Judge;
use crate::refusals::{Refusal, Refusals};

/// The most reads that are remembered as permitted.
const REMEMBERED: usize = 50_000;
/// The most files that are held as the command's own. Past that, a new one is judged by its name like any other.
const OWN_FILES: usize = 4_000;

/// What a program is about to do.
#[derive(Clone, Copy)]
pub(super) struct Intent {
    operation: Operation,
    is_whole: bool,
    is_own: bool,
}

impl Intent {
    pub(super) const READ: Self = Self::to(Operation::Read);
    pub(super) const WRITE: Self = Self::to(Operation::Write);
    pub(super) const DELETE: Self = Self::to(Operation::Delete);
    pub(super) const CREATE: Self = Self { is_own: true, ..Self::WRITE };
    pub(super) const MAKE_FOLDER: Self = Self { is_own: true, ..Self::to(Operation::MakeFolder) };

    const fn to(operation: Operation) -> Self {
        Self { operation, is_whole: false, is_own: false }
    }

    /// The same, for all that could be beneath the path.
    pub(super) fn whole(self) -> Self {
        Self { is_whole: true, ..self }
    }
}

pub(super) struct Permits<'a> {
    judge: Judge<'a>,
    refusals: Refusals,
    /// Paths, each with where it leads.
    readable: HashSet<(String, Option<String>)>,
    /// Files that the command has made under a name that it could not read otherwise, such as a test's key. Each is
    /// held open, so that its number cannot pass to a file of the user's.
    own_files: HashMap<FileId, OwnedFd>,
}

fn as_text(path: &Path) -> String {
    path.to_string_lossy().into()
}

impl<'a> Permits<'a> {
    pub(super) fn new(judge: Judge<'a>, refusals: Refusals) -> Self {
        Self { judge, refusals, readable: HashSet::new(), own_files: HashMap::new() }
    }

    /// The intent, for a file that exists.
    pub(super) fn on(&self, file: FileId, intent: Intent) -> Intent {
        Intent { is_own: self.own_files.contains_key(&file), ..intent }
    }

    /// Takes a file that holds nothing which the command may not read, and has just been given this name.
    pub(super) fn adopt(&mut self, file: &File, name: &Name) -> Served<()> {
        if self.own_files.len() < OWN_FILES && !self.permits(Intent::READ, name)? {
            // A copy of the program's descriptor would keep its locks alive.
            self.own_files.insert(file.id(), open(file.pinned(), NAMING, Mode::empty())?);
        }
        Ok(())
    }

    pub(super) fn permits(&mut self, intent: Intent, name: &Name) -> Served<bool> {
        Ok(self.answer(intent, name)? == Answer::Permitted)
    }

    pub(super) fn require(&mut self, intent: Intent, name: &Name) -> Served<()> {
        match self.answer(intent, name)? {
            Answer::Permitted => Ok(()),
            Answer::Refused(rule) => Err(self.refuse(intent, name, rule)),
            Answer::Replaced(_) => Err(self.refuse(intent, name, "secrets".into())),
        }
    }

    /// Like [`Self::require`] for opening a file only to read it. Gives the text that takes its place, if one does.
    pub(super) fn require_read(&mut self, file: FileId, name: &Name) -> Served<Option<String>> {
        match self.answer(self.on(file, Intent::READ), name)? {
            Answer::Permitted => Ok(None),
            Answer::Refused(rule) => Err(self.refuse(Intent::READ, name, rule)),
            Answer::Replaced(text) => {
                self.refusals.add(Refusal::Contents(name.real.clone()));
                Ok(Some(text))
            }
        }
    }

    fn refuse(&self, intent: Intent, name: &Name, rule: String) -> Fault {
        self.refusals.add(Refusal::File { operation: intent.operation, path: name.real.clone(), rule });
        Errno::ACCESS.into()
    }

    fn answer(&mut self, intent: Intent, name: &Name) -> Served<Answer> {
        match name.realm {
            Realm::Command => return Ok(Answer::Permitted),
            Realm::OthersProcesses => return Ok(Answer::Refused("other processes".into())),
            Realm::Machine => {}
        }
        let mut answer = self.ask(intent, as_text(&name.real), None)?;
        for spelling in &name.spellings {
            if answer == Answer::Permitted {
                answer = self.ask(intent, as_text(spelling), Some(as_text(&name.real)))?;
            }
        }
        Ok(answer)
    }

    fn ask(&mut self, intent: Intent, path: String, real: Option<String>) -> Served<Answer> {
        let Intent { operation, is_whole, is_own } = intent;
        let is_plain_read = operation == Operation::Read && !is_whole && !is_own;
        let key = (path, real);
        if is_plain_read && self.readable.contains(&key) {
            return Ok(Answer::Permitted);
        }
        let (path, real) = key;
        let file = FileUse { operation, path, real, is_whole, is_own };
        let answer = (self.judge)(&file).map_err(Fault::Policy)?;
        if is_plain_read && answer == Answer::Permitted {
            if self.readable.len() == REMEMBERED {
                self.readable.clear();
            }
            self.readable.insert((file.path, file.real));
        }
        Ok(answer)
    }
}
