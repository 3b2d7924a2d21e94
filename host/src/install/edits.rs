//! Edits of other programs' files that can be undone. What undoing needs is on disk before a file changes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::entry::{Entry, Kind};
use super::settings;
use crate::store::{Store, files};
use crate::{Error, text};

/// Heads the lines that keep a personal or temporary file out of commits.
const EXCLUDE_NOTE: &str = "# callgate: ";

#[derive(Deserialize, Serialize)]
struct Undo {
    version: u32,
    file: PathBuf,
    kind: Kind,
    /// The file as it was, less stale entries. Absent if there was none.
    original: Option<Vec<u8>>,
    /// The original could not be added to, so all or part of it is only here.
    set_aside: bool,
    /// The digest of what was written.
    written: String,
    /// The folders that were made for it, innermost first.
    folders: Vec<PathBuf>,
    /// git's exclude file, and the text that was added to it.
    excluded: Option<(PathBuf, String)>,
}

fn undo_name(file: &Path, kind: Kind) -> String {
    format!("{}-{}.json", kind.name(), &text::sha256(file.as_os_str().as_encoded_bytes())[..32])
}

fn read(file: &Path) -> Result<Option<Vec<u8>>, Error> {
    files::read_ambient(file, 16).map_err(Error::file(file))
}

/// Where a path leads through links. It need not exist.
fn real_path(path: &Path) -> PathBuf {
    crate::runtime::resolve(&path.to_string_lossy()).real.map_or(path.into(), PathBuf::from)
}

/// Replaces a file in one step, through a link if it is one, and keeps its permissions.
fn write(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let real = real_path(file);
    real.parent().map_or(Ok(()), fs::create_dir_all)?;
    if !real.exists() {
        File::create_new(&real)?;
    }
    let permissions = fs::metadata(&real)?.permissions();
    files::replace_at(&real, bytes)?;
    fs::set_permissions(real, permissions)
}

impl Store {
    fn undo(&self, name: &str) -> Result<Option<Undo>, Error> {
        let bytes = self.within("installs", |folder| files::if_present(files::read_private(folder, name)))?;
        // Without it the entries are still removed, only not byte for byte.
        Ok(bytes.and_then(|bytes| serde_json::from_slice::<Undo>(&bytes).ok()).filter(|undo| undo.version == 1))
    }

    fn state(&self) -> &Path {
        self.places.state.as_deref().unwrap_or(Path::new(""))
    }
}

/// A change to one settings file, worked out and not yet made.
pub(crate) struct Edit {
    pub(crate) file: PathBuf,
    kind: Kind,
    present: Option<Vec<u8>>,
    /// What the file will hold. Absent if it will not exist.
    pub(crate) result: Option<Vec<u8>>,
    /// What undoes an installation, or for a removal, what is being undone.
    undo: Option<Undo>,
    installs: bool,
}

impl Edit {
    pub(crate) fn removal(store: &Store, file: &Path, kind: Kind) -> Result<Self, Error> {
        let (present, undo) = (read(file)?, store.undo(&undo_name(file, kind))?);
        let result = match (&present, &undo) {
            (None, _) => None,
            (Some(bytes), Some(undo)) if text::sha256(bytes) == undo.written => undo.original.clone(),
            (Some(bytes), _) => {
                let original = undo.as_ref().map(|undo| {
                    settings::value_of(undo.original.as_deref().unwrap_or_default(), true).unwrap_or_default()
                });
                match settings::without(bytes, kind, store.state(), original.as_ref()) {
                    Ok(rest) => Some(rest),
                    Err(_) if kind == Kind::Run => Some(bytes.clone()),
                    Err(why) => return Err(refusal(file, &why)),
                }
            }
        };
        Ok(Self { file: file.into(), kind, present, result, undo, installs: false })
    }

    pub(crate) fn installation(store: &Store, entry: &Entry, command: &str) -> Result<Self, Error> {
        let Self { file, kind, present, result: original, undo: earlier, .. } =
            Self::removal(store, &entry.file, entry.kind)?;
        let leads_out = |workspace: &PathBuf| !real_path(&file).starts_with(real_path(workspace));
        if kind == Kind::Run && entry.workspace.as_ref().is_some_and(leads_out) {
            return Err(refusal(&file, "it is a link that leads out of the workspace"));
        }
        let add = |forces| settings::with(original.as_deref().unwrap_or_default(), entry, command, forces);
        let added = add(false);
        let set_aside = added.is_err() && kind == Kind::Run;
        let mut result = if set_aside { add(true) } else { added }.map_err(|why| refusal(&file, &why))?;
        let mut written = text::sha256(&result);
        // A file that already says the same keeps its own layout.
        if let Some(same) = present.as_ref().filter(|present| {
            **present != result && settings::value_of(present, true).ok() == settings::value_of(&result, true).ok()
        }) {
            (result, written) = (same.clone(), text::sha256(same));
        }
        let (mut folders, mut excluded) = earlier.map(|undo| (undo.folders, undo.excluded)).unwrap_or_default();
        folders.extend(
            file.ancestors().skip(1).take_while(|folder| fs::symlink_metadata(folder).is_err()).map(PathBuf::from),
        );
        if let Some(workspace) = entry.workspace.as_ref().filter(|_| !entry.is_shared() && excluded.is_none()) {
            let list = workspace.join(".git/info/exclude");
            let line = file
                .strip_prefix(workspace)
                .map(|name| format!("\n{EXCLUDE_NOTE}{}\n/{}\n", kind.name(), name.display()));
            excluded = line.ok().filter(|_| list.is_file()).map(|line| (list, line));
        }
        let undo = Undo { version: 1, file: file.clone(), kind, original, set_aside, written, folders, excluded };
        Ok(Self { file, kind, present, result: Some(result), undo: Some(undo), installs: true })
    }

    pub(crate) fn changes_anything(&self) -> bool {
        self.present != self.result
    }

    pub(crate) fn apply(&self, store: &Store) -> Result<(), Error> {
        let name = undo_name(&self.file, self.kind);
        if self.installs {
            store
                .within("installs", |folder| files::replace_durably(folder, &name, &serde_json::to_vec(&self.undo)?))?;
        }
        // Edits made since are kept, so the file that was set aside goes beside them.
        if let Some(Undo { original: Some(original), set_aside: true, .. }) =
            self.undo.as_ref().filter(|undo| !self.installs && undo.original != self.result)
        {
            let beside = self.file.with_added_extension("before-callgate");
            files::replace_at(&beside, original).map_err(Error::file(&beside))?;
        }
        match &self.result {
            _ if !self.changes_anything() => Ok(()),
            Some(bytes) => write(&self.file, bytes),
            None => fs::canonicalize(&self.file).and_then(fs::remove_file),
        }
        .map_err(Error::file(&self.file))?;
        if let Some((list, lines)) = self.undo.as_ref().and_then(|undo| undo.excluded.as_ref()) {
            // Without this the hook still works, and git only shows one more file.
            let _ = fs::read_to_string(list).and_then(|text| match (self.installs, text.contains(lines)) {
                (true, false) => File::options().append(true).open(list)?.write_all(lines.as_bytes()),
                (false, true) => write(list, text.replacen(lines, "", 1).as_bytes()),
                _ => Ok(()),
            });
        }
        if !self.installs {
            for folder in self.undo.iter().flat_map(|undo| &undo.folders) {
                // One that holds other files by now stays.
                let _ = fs::remove_dir(folder);
            }
            store.within("installs", |folder| files::if_present(folder.remove_file(&name)))?;
        }
        Ok(())
    }
}

fn refusal(file: &Path, why: &str) -> Error {
    Error::Input(format!("{} is left alone: {why}", file.display()))
}

/// Undoes the edits of runs, but for those to the files that are `held`. Gives what failed.
pub(crate) fn restore_abandoned(store: &Store, held: &[&PathBuf]) -> Vec<Error> {
    let names = store.within("installs", |folder| Ok(files::by_age(folder, "run-"))).unwrap_or_default();
    let restore = |name: &str| match store.undo(name)?.filter(|undo| !held.contains(&&undo.file)) {
        Some(undo) => Edit::removal(store, &undo.file, Kind::Run)?.apply(store),
        None => Ok(()),
    };
    names.iter().filter_map(|(_, name)| restore(name).err()).collect()
}
