//! The engine's one import: where a path leads. It reads links, and never a file's contents.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::wit::Location;

/// More links than any system follows in one path.
const LINKS: usize = 64;

/// What the engine was told about a path.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PathAnswer {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub real: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub folder: bool,
}

/// Where a path leads through links. It need not exist.
pub fn real_path(path: &Path) -> PathBuf {
    resolve(&path.to_string_lossy()).real.map_or_else(|| path.into(), PathBuf::from)
}

pub(crate) fn resolve(path: &str) -> Location {
    if !path.starts_with('/') || path.len() > 4_096 {
        return Location { real: None, folder: false };
    }
    without_links(path).map_or_else(|| walk(path), |folder| Location { real: None, folder })
}

/// Whether the path is a folder, if one system call shows that it passes no link.
#[cfg(target_os = "linux")]
fn without_links(path: &str) -> Option<bool> {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
    use rustix::io::Errno;

    match openat2(
        CWD,
        path,
        OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    ) {
        Ok(_) => Some(true),
        // The command may make the missing folder, and then climb out of it to a link.
        Err(Errno::NOENT | Errno::NOTDIR) if !path.as_bytes().windows(2).any(|pair| pair == b"..") => Some(false),
        Err(_) => None,
    }
}

#[cfg(not(target_os = "linux"))]
fn without_links(_: &str) -> Option<bool> {
    None
}

/// Follows links as the system would. Names that do not exist yet are kept as they are.
fn walk(path: &str) -> Location {
    let parts =
        |path: &Path| path.components().rev().map(|part| part.as_os_str().to_owned()).collect::<Vec<OsString>>();
    let mut real = PathBuf::from("/");
    let mut todo = parts(Path::new(path));
    let mut links = 0;
    while let Some(part) = todo.pop() {
        if part == ".." {
            real.pop();
        } else if part != "." {
            real.push(part);
            if let Some(target) = fs::read_link(&real).ok().filter(|_| links < LINKS) {
                links += 1;
                real.pop();
                todo.extend(parts(&target));
            }
        }
    }
    Location { folder: Path::new(path).is_dir(), real: (links > 0).then(|| real.to_string_lossy().into()) }
}
