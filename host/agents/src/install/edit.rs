//! An edit of a settings file that can be undone.

use std::fs;
use std::path::{Path, PathBuf};

use callgate_core::world::real_path;
use callgate_core::{Error, files, text};

use super::entry::{Entry, Kind};
use super::foreign;
use super::json::Obstacles;
use super::program::OwnCopy;
use super::settings;
use super::undo::{self, Exclusion, Undo, Undos};
use crate::form::Form;
use crate::loading::MEBIBYTES;

/// A change to one settings file, worked out and not yet made.
pub struct Edit {
    pub file: PathBuf,
    /// What the file will hold. Absent if it will not exist.
    pub result: Option<Vec<u8>>,
    present: Option<Vec<u8>>,
    kind: Kind,
    direction: Direction,
    undos: Undos,
    /// The program that the hook names, if that has yet to be made.
    copy: Option<OwnCopy>,
}

enum Direction {
    /// With what will undo it.
    Install(Undo),
    /// With what is known of the installation.
    Remove(Option<Undo>),
}

pub(super) fn refusal(file: &Path, why: &str) -> Error {
    Error::Input(format!("{} is left alone: {why}", file.display()))
}

fn says_the_same(form: Form, one: &[u8], other: &[u8]) -> bool {
    let value = |bytes| form.with_comments().value(bytes);
    value(one) == value(other)
}

/// A file as it is, and as it would be without callgate's entries of one kind.
struct Stripped {
    present: Option<Vec<u8>>,
    rest: Option<Vec<u8>>,
    undo: Option<Undo>,
}

fn strip(undos: &Undos, file: &Path, kind: Kind) -> Result<Stripped, Error> {
    let present = files::read_ambient(file, MEBIBYTES).map_err(Error::file(file))?;
    let undo = undos.get(file, kind)?;
    let rest = match (&present, &undo) {
        (None, _) => None,
        (Some(bytes), Some(undo)) if text::sha256(bytes) == undo.written => undo.original.clone(),
        (Some(bytes), _) => {
            let original = undo.as_ref().map(|undo| undo.original.as_deref().unwrap_or_default());
            match settings::without_hook(file, bytes, kind, &undos.state_path, original) {
                Ok(rest) => rest,
                Err(_) if kind == Kind::Run => Some(bytes.clone()),
                Err(why) => return Err(refusal(file, &why)),
            }
        }
    };
    Ok(Stripped { present, rest, undo })
}

impl Edit {
    pub(crate) fn removal(undos: &Undos, file: &Path, kind: Kind) -> Result<Self, Error> {
        let Stripped { present, rest, undo } = strip(undos, file, kind)?;
        let direction = Direction::Remove(undo);
        Ok(Self { file: file.into(), result: rest, present, kind, direction, undos: undos.clone(), copy: None })
    }

    pub(crate) fn installation(undos: &Undos, entry: &Entry, command: &str) -> Result<Self, Error> {
        let Entry { file, kind, workspace, .. } = entry;
        let Stripped { present, rest: original, undo: earlier } = strip(undos, file, *kind)?;
        let leads_out = |workspace: &PathBuf| !real_path(file).starts_with(real_path(workspace));
        if *kind == Kind::Run && workspace.as_ref().is_some_and(leads_out) {
            return Err(refusal(file, "it is a link that leads out of the workspace"));
        }

        let add = |obstacles| settings::with_hook(original.as_deref().unwrap_or_default(), entry, command, obstacles);
        let mut added = add(Obstacles::Refuse);
        let set_aside = added.is_err() && *kind == Kind::Run;
        if set_aside {
            added = add(Obstacles::Replace);
        }
        let mut result = added.map_err(|why| refusal(file, &why))?;
        // A file that already says the same keeps its own layout.
        if let Some(present) = present.as_ref().filter(|present| says_the_same(entry.form, present, &result)) {
            result.clone_from(present);
        }

        let (mut folders, mut excluded) = earlier.map(|undo| (undo.folders, undo.excluded)).unwrap_or_default();
        folders.extend(foreign::missing_folders(file));
        if excluded.is_none() && !entry.is_shared() {
            excluded = workspace.as_ref().and_then(|workspace| Exclusion::of(file, *kind, workspace));
        }
        let written = text::sha256(&result);
        let undo = Undo {
            version: undo::VERSION,
            file: file.clone(),
            kind: *kind,
            original,
            set_aside,
            written,
            folders,
            excluded,
        };
        let direction = Direction::Install(undo);
        Ok(Self {
            file: file.clone(),
            result: Some(result),
            present,
            kind: *kind,
            direction,
            undos: undos.clone(),
            copy: None,
        })
    }

    pub(crate) fn after_making(self, copy: Option<OwnCopy>) -> Self {
        Self { copy, ..self }
    }

    pub fn changes_anything(&self) -> bool {
        self.present != self.result || self.copy.is_some()
    }

    pub fn apply(&self) -> Result<(), Error> {
        match &self.direction {
            Direction::Install(undo) => self.install(undo),
            Direction::Remove(Some(undo)) => self.undo(undo),
            Direction::Remove(None) => {
                self.write()?;
                self.undos.remove(&self.file, self.kind)
            }
        }
    }

    fn install(&self, undo: &Undo) -> Result<(), Error> {
        // The edit for another agent may have made it since this one was worked out.
        if let Some(copy) = self.copy.as_ref().filter(|copy| !copy.is_current()) {
            copy.make()?;
        }
        self.undos.put(undo)?;
        self.write()?;
        if let Some(exclusion) = &undo.excluded {
            // Without this the hook still works, and git only shows one more file.
            let _ = exclusion.add();
        }
        Ok(())
    }

    fn undo(&self, undo: &Undo) -> Result<(), Error> {
        // Edits made since are kept, so the file that was set aside goes beside them.
        let is_overtaken = undo.set_aside && undo.original != self.result;
        if let Some(original) = undo.original.as_ref().filter(|_| is_overtaken) {
            let beside = self.file.with_added_extension("before-callgate");
            files::replace_at(&beside, original).map_err(Error::file(&beside))?;
        }
        self.write()?;
        if let Some(exclusion) = &undo.excluded {
            let _ = exclusion.remove();
        }
        for folder in &undo.folders {
            // One that holds other files by now stays.
            let _ = fs::remove_dir(folder);
        }
        self.undos.remove(&self.file, self.kind)
    }

    fn write(&self) -> Result<(), Error> {
        if self.present == self.result {
            return Ok(());
        }
        let written = match &self.result {
            Some(bytes) => foreign::write(&self.file, bytes),
            None => fs::canonicalize(&self.file).and_then(fs::remove_file),
        };
        written.map_err(Error::file(&self.file))
    }
}

/// Undoes the edits of runs, but for those to the files that are `in_use`. Gives what failed.
pub(crate) fn restore_abandoned(undos: &Undos, in_use: &[&PathBuf]) -> Vec<Error> {
    let restore = |undo: Undo| {
        if in_use.contains(&&undo.file) { Ok(()) } else { Edit::removal(undos, &undo.file, Kind::Run)?.apply() }
    };
    undos.of_runs().into_iter().filter_map(|undo| undo.and_then(restore).err()).collect()
}
