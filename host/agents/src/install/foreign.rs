//! Changes files that belong to other programs.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};

use callgate_core::files;
use callgate_core::world::real_path;

use super::entry::Kind;
use super::undo::Exclusion;
use crate::repository::Repository;

/// Heads the lines that keep a personal or temporary file out of commits.
const EXCLUDE_NOTE: &str = "# callgate: ";

/// Replaces a file in one step, through a link if it is one, and keeps its permissions and its owner.
pub(super) fn write(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let real = real_path(file);
    let nearest = real.ancestors().find_map(|path| fs::metadata(path).ok());
    let made: Vec<PathBuf> = missing_folders(&real).collect();
    if let Some(folder) = real.parent() {
        fs::create_dir_all(folder)?;
    }
    if !real.exists() {
        File::create_new(&real)?;
    }
    let permissions = fs::metadata(&real)?.permissions();
    files::replace_at(&real, bytes)?;
    fs::set_permissions(&real, permissions)?;
    // Under sudo, the agent could otherwise no longer change its own settings, or read them.
    if let Some(theirs) = nearest.filter(|_| rustix::process::geteuid().is_root()) {
        for path in [&real].into_iter().chain(&made) {
            // Some file systems have no owners.
            let _ = lchown(path, Some(theirs.uid()), Some(theirs.gid()));
        }
    }
    Ok(())
}

/// The folders that writing a file would make, innermost first.
pub(super) fn missing_folders(file: &Path) -> impl Iterator<Item = PathBuf> {
    file.ancestors().skip(1).take_while(|folder| fs::symlink_metadata(folder).is_err()).map(PathBuf::from)
}

/// A path as a pattern of git's that matches nothing else.
fn pattern(path: &Path) -> String {
    let mut pattern = String::from("/");
    for character in path.to_string_lossy().chars() {
        match character {
            '*' | '?' | '[' | '\\' => pattern.extend(['\\', character]),
            '\n' => pattern.push('?'),
            _ => pattern.push(character),
        }
    }
    pattern
}

impl Exclusion {
    /// What keeps a file out of the workspace's commits, if that is in a repository.
    pub(super) fn of(file: &Path, kind: Kind, workspace: &Path) -> Option<Self> {
        let repository = Repository::around(workspace)?;
        let file = real_path(workspace).join(file.strip_prefix(workspace).ok()?);
        let pattern = pattern(file.strip_prefix(&repository.root).ok()?);
        // Worktrees share the list, and each must be able to take its own lines out.
        let owner = repository.worktree_name().map(|name| format!(" in {name}")).unwrap_or_default();
        let lines = format!("\n{EXCLUDE_NOTE}{}{owner}\n{pattern}\n", kind.name());
        Some(Self(repository.exclude_file(), lines))
    }

    pub(super) fn add(&self) -> io::Result<()> {
        let Self(list, lines) = self;
        match files::if_present(fs::read_to_string(list))? {
            Some(text) if text.contains(lines) => Ok(()),
            Some(_) => File::options().append(true).open(list)?.write_all(lines.as_bytes()),
            None => write(list, lines.as_bytes()),
        }
    }

    pub(super) fn remove(&self) -> io::Result<()> {
        let Self(list, lines) = self;
        let text = fs::read_to_string(list)?;
        if !text.contains(lines) {
            return Ok(());
        }
        if text != *lines || list.is_symlink() {
            return write(list, text.replacen(lines, "", 1).as_bytes());
        }
        // `add` has made the list, and perhaps its folder. One that holds other files stays.
        fs::remove_file(list)?;
        list.parent().map_or(Ok(()), fs::remove_dir)
    }
}
