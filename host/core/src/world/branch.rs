//! The branch that is checked out, read from git's files. Starting git would take longer than a hook does.

use std::path::{Path, PathBuf};

use crate::wit::inquiry::Answer;
use crate::{files, git_files, text};

/// What `HEAD` names in a repository that keeps its real head in a reftable.
const REFTABLE_STAND_IN: &str = ".invalid";

pub(super) fn around(folder: &Path) -> Answer {
    // git looks upwards from where a link leads.
    let Ok(folder) = folder.canonicalize() else { return Answer::Unknown };
    let Some(root) = folder.ancestors().find(|folder| folder.join(".git").exists()) else { return Answer::No };
    let Some(head) = git_folder(root).and_then(|git| first_line(&git.join("HEAD"))) else { return Answer::Unknown };
    match head.strip_prefix("ref: refs/heads/") {
        Some(REFTABLE_STAND_IN) => Answer::Unknown,
        Some(branch) => Answer::Text(branch.into()),
        None if is_commit_id(&head) => Answer::No,
        None => Answer::Unknown,
    }
}

fn git_folder(root: &Path) -> Option<PathBuf> {
    Some(root.join(".git")).filter(|git| git.is_dir()).or_else(|| git_files::named_git_folder(root))
}

fn first_line(path: &Path) -> Option<String> {
    let bytes = files::read_ambient(path, 1).ok()??;
    Some(text::utf8(&bytes).ok()?.lines().next()?.into())
}

fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
