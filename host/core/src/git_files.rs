//! git's files of one line, which name other folders.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::text;

/// A path and the word before it.
const LINK_BYTES: usize = 4_200;

/// The path after `prefix` in one of git's files of one line. A relative one starts from the file's folder.
pub fn path_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    let mut opened = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(file).ok()?;
    let mut buffer = [0; LINK_BYTES];
    let length = opened.read(&mut buffer).ok()?;
    let path = text::without_bom(&buffer[..length]).trim_ascii_end().strip_prefix(prefix.as_bytes())?;
    Some(file.parent()?.join(OsStr::from_bytes(path)))
}

/// In a worktree or a submodule, `.git` is a file that names a folder.
pub(crate) fn named_git_folder(root: &Path) -> Option<PathBuf> {
    path_in(&root.join(".git"), "gitdir: ")
}
