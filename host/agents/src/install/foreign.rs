//! Changes files that belong to other programs.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use callgate_core::{files, world};

use super::entry::Kind;
use super::undo::Exclusion;

/// Heads the lines that keep a personal or temporary file out of commits.
const EXCLUDE_NOTE: &str = "# callgate: ";

/// Where a path leads through links. It need not exist.
pub(super) fn real_path(path: &Path) -> PathBuf {
    match world::resolve(&path.to_string_lossy()).real {
        Some(real) => real.into(),
        None => path.into(),
    }
}

/// Replaces a file in one step, through a link if it is one, and keeps its permissions.
pub(super) fn write(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let real = real_path(file);
    if let Some(folder) = real.parent() {
        fs::create_dir_all(folder)?;
    }
    if !real.exists() {
        File::create_new(&real)?;
    }
    let permissions = fs::metadata(&real)?.permissions();
    files::replace_at(&real, bytes)?;
    fs::set_permissions(real, permissions)
}

/// The folders that writing a file would make, innermost first.
pub(super) fn missing_folders(file: &Path) -> impl Iterator<Item = PathBuf> {
    file.ancestors().skip(1).take_while(|folder| fs::symlink_metadata(folder).is_err()).map(PathBuf::from)
}

impl Exclusion {
    /// What keeps a file out of the workspace's commits, if that has an exclude file.
    pub(super) fn of(file: &Path, kind: Kind, workspace: &Path) -> Option<Self> {
        let list = workspace.join(".git/info/exclude");
        let name = file.strip_prefix(workspace).ok()?;
        let lines = format!("\n{EXCLUDE_NOTE}{}\n/{}\n", kind.name(), name.display());
        list.is_file().then_some(Self(list, lines))
    }

    pub(super) fn add(&self) -> io::Result<()> {
        let Self(list, lines) = self;
        if fs::read_to_string(list)?.contains(lines) {
            return Ok(());
        }
        File::options().append(true).open(list)?.write_all(lines.as_bytes())
    }

    pub(super) fn remove(&self) -> io::Result<()> {
        let Self(list, lines) = self;
        let text = fs::read_to_string(list)?;
        if !text.contains(lines) {
            return Ok(());
        }
        write(list, text.replacen(lines, "", 1).as_bytes())
    }
}
