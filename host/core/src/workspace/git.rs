//! How checkouts belong together, read from git's files. Starting git would take longer than a hook does.
//!
//! An agent can write these files within its workspace. So a link to another folder is confirmed only by a file in
//! that folder which leads back.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::folder::{Home, real};
use crate::files::{self, Stamp};
use crate::git_files::{named_git_folder, path_in};
use crate::text;

const GIT: &str = ".git";
const WORKTREES: &str = "worktrees";

pub(super) struct Link {
    pub(super) to: PathBuf,
    /// That folder's own files confirm it.
    pub(super) is_mutual: bool,
}

pub(super) struct Checkout {
    /// The main checkout of a linked worktree, or the superproject of a submodule.
    pub(super) parent: Option<Link>,
    /// Absent unless the repository is surely this checkout's.
    pub(super) worktrees: Option<WorktreeList>,
}

impl Checkout {
    /// `root` has no link in its path.
    pub(super) fn at(root: &Path, home: &Home) -> Option<Self> {
        let dot_git = root.join(GIT);
        if fs::symlink_metadata(&dot_git).ok()?.is_dir() {
            let parent = listing_superproject(root, home);
            return Some(Self { parent, worktrees: Some(WorktreeList::of(&dot_git)) });
        }
        let own = real(&named_git_folder(root)?);
        if let Some(repository) = own.parent().filter(|list| list.ends_with(WORKTREES)).and_then(Path::parent) {
            let is_mutual = named_worktree(&own).is_some_and(|worktree| worktree == root);
            let parent = main_checkout(repository).map(|to| Link { to, is_mutual });
            return Some(Self { parent, worktrees: is_mutual.then(|| WorktreeList::of(repository)) });
        }
        let holder = holding_superproject(root, &own, home);
        let is_its_own = holder.is_some() || own.starts_with(root);
        let parent = holder.or_else(|| listing_superproject(root, home));
        Some(Self { parent, worktrees: is_its_own.then(|| WorktreeList::of(&own)) })
    }
}

/// The folder in which a repository notes its linked worktrees.
#[derive(Clone, PartialEq)]
pub(super) struct WorktreeList {
    folder: PathBuf,
    /// Absent if there is no such folder.
    stamp: Option<Stamp>,
}

impl WorktreeList {
    fn of(repository: &Path) -> Self {
        let folder = repository.join(WORKTREES);
        Self { stamp: stamp(&folder), folder }
    }

    pub(super) fn stands(&self) -> bool {
        self.stamp == stamp(&self.folder)
    }

    /// Those that lead back to their entry here.
    pub(super) fn worktrees(&self) -> Vec<PathBuf> {
        let Some(entries) = self.stamp.and_then(|_| fs::read_dir(&self.folder).ok()) else { return Vec::new() };
        let mut worktrees = Vec::new();
        for entry in entries.flatten().map(|entry| entry.path()) {
            let Some(worktree) = named_worktree(&entry) else { continue };
            // The entry is not resolved: as a link into another repository, it must not match.
            let is_entry = |named: PathBuf| named == entry || real(&named) == entry;
            if named_git_folder(&worktree).is_some_and(is_entry) {
                worktrees.push(worktree);
            }
        }
        worktrees.sort();
        worktrees
    }
}

fn stamp(folder: &Path) -> Option<Stamp> {
    fs::symlink_metadata(folder).ok().map(|about| Stamp::of(&about))
}

fn named_worktree(entry: &Path) -> Option<PathBuf> {
    let dot_git = path_in(&entry.join("gitdir"), "").filter(|path| path.ends_with(GIT))?;
    Some(real(dot_git.parent()?))
}

/// A bare repository has none.
pub(super) fn main_checkout(repository: &Path) -> Option<PathBuf> {
    let parent = repository.parent()?;
    if repository.ends_with(GIT) {
        return Some(parent.into());
    }
    // A submodule's repository names its checkout.
    let mut candidates = settings(&repository.join("config"), "worktree");
    candidates.push(parent.into());
    let leads_back = |root: &PathBuf| named_git_folder(root).is_some_and(|named| real(&named) == repository);
    candidates.iter().map(|named| real(&repository.join(named))).find(leads_back)
}

fn above<'a>(root: &'a Path, home: &'a Home) -> impl Iterator<Item = &'a Path> {
    root.ancestors().skip(1).take_while(|folder| !home.is_within(folder))
}

/// The checkout around `root` that keeps `own`, its repository, among its modules.
fn holding_superproject(root: &Path, own: &Path, home: &Home) -> Option<Link> {
    let keeps_it = |folder: &&Path| {
        let repository = named_git_folder(folder).map_or_else(|| folder.join(GIT), |named| real(&named));
        own.starts_with(repository.join("modules"))
    };
    above(root, home).find(keeps_it).map(|folder| Link { to: folder.into(), is_mutual: true })
}

/// The checkout around `root` whose `.gitmodules` names it. A clone that was made a submodule keeps its own `.git`.
fn listing_superproject(root: &Path, home: &Home) -> Option<Link> {
    let lists_it = |folder: &&Path| {
        let is_listed = settings(&folder.join(".gitmodules"), "path").iter().any(|path| folder.join(path) == root);
        is_listed && folder.join(GIT).exists()
    };
    above(root, home).find(lists_it).map(|folder| Link { to: folder.into(), is_mutual: true })
}

/// The paths that a file of git's settings gives to a key, in any section.
fn settings(file: &Path, key: &str) -> Vec<PathBuf> {
    let Ok(Some(bytes)) = files::read_ambient(file, 1) else { return Vec::new() };
    let lines = text::without_bom(&bytes).split(|&byte| byte == b'\n');
    let values =
        lines.filter_map(|line| line.trim_ascii().strip_prefix(key.as_bytes())?.trim_ascii().strip_prefix(b"="));
    let unquoted = values.map(|value| match value.trim_ascii() {
        [b'"', inner @ .., b'"'] => inner,
        plain => plain,
    });
    unquoted.map(|value| OsStr::from_bytes(value).into()).collect()
}
