//! A git repository and its worktrees, read from git's files.

use std::fs;
use std::path::{Path, PathBuf};

use callgate_core::workspace;

/// One checkout of a repository. Its paths are real ones.
#[derive(Clone)]
pub(crate) struct Repository {
    pub(crate) root: PathBuf,
    /// git's folder for this checkout.
    own: PathBuf,
    /// git's folder for what all worktrees share.
    common: PathBuf,
}

fn named_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    workspace::path_in_git_file(file, prefix)?.canonicalize().ok()
}

impl Repository {
    pub(crate) fn around(folder: &Path) -> Option<Self> {
        let folder = folder.canonicalize().ok()?;
        let root = folder.ancestors().find(|folder| folder.join(".git").exists())?;
        let git = root.join(".git");
        // In a linked worktree or a submodule it is a file.
        let own = if git.is_dir() { git } else { named_in(&git, "gitdir: ")? };
        let common = named_in(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        Some(Self { root: root.into(), own, common })
    }

    /// git's name for this checkout, if it is a linked worktree.
    pub(crate) fn worktree_name(&self) -> Option<&str> {
        self.own.file_name().filter(|_| self.own != self.common)?.to_str()
    }

    /// The checkout that the others are linked to. This one stands in for that of a bare repository.
    pub(crate) fn main_root(&self) -> &Path {
        let is_linked = self.own != self.common;
        self.common.parent().filter(|_| is_linked && self.common.ends_with(".git")).unwrap_or(&self.root)
    }

    /// The roots of the other checkouts that still exist.
    pub(crate) fn other_worktrees(&self) -> Vec<PathBuf> {
        let mut roots = vec![self.main_root().to_owned()];
        for linked in fs::read_dir(self.common.join("worktrees")).into_iter().flatten().flatten() {
            if let Some(git) = named_in(&linked.path().join("gitdir"), "") {
                roots.extend(git.parent().map(PathBuf::from));
            }
        }
        roots.retain(|root| *root != self.root);
        roots.sort();
        roots
    }

    /// The list of files that git ignores on this machine. All worktrees share it.
    pub(crate) fn exclude_file(&self) -> PathBuf {
        self.common.join("info/exclude")
    }
}
