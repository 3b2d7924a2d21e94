//! Which folders can be a workspace.

use std::cell::OnceCell;
use std::path::{Component, Path, PathBuf};

use crate::error::Error;
use crate::world;

pub(super) struct Home<'a> {
    /// Empty if there is none.
    named: &'a Path,
    real: OnceCell<PathBuf>,
}

impl<'a> Home<'a> {
    pub(super) fn new(named: &'a str) -> Self {
        Self { named: Path::new(named), real: OnceCell::new() }
    }

    /// Whether a folder with no link in its path is `/`, the home folder, or above that.
    pub(super) fn is_within(&self, folder: &Path) -> bool {
        // The usual case needs no look at the disk.
        if self.named.is_absolute() && folder.parent().is_some_and(|parent| parent.starts_with(self.named)) {
            return false;
        }
        folder.is_absolute() && (holds(folder, self.named) || holds(folder, self.real()))
    }

    /// The same by the name alone, which may be one of Windows.
    pub(super) fn is_named_by(&self, root: &str) -> bool {
        if let [_, b':', b'\\' | b'/', ..] = root.as_bytes() {
            let on_drive = tidy(Path::new(&root[2..].replace('\\', "/")));
            let someones_home = Path::new("/Users").join(on_drive.file_name().unwrap_or_default());
            return holds(&on_drive, &someones_home);
        }
        root.starts_with('/') && holds(&tidy(Path::new(root)), &tidy(self.named))
    }

    fn real(&self) -> &Path {
        self.real.get_or_init(|| real(&without_climbs(&self.named.to_string_lossy())))
    }
}

/// Whether `folder` is `/`, or is `inner` or above it. Case is ignored, because some file systems do that.
fn holds(folder: &Path, inner: &Path) -> bool {
    let mut inner = inner.iter().skip(1);
    folder.iter().skip(1).all(|name| inner.next().is_some_and(|own| own.eq_ignore_ascii_case(name)))
}

/// Without `.`, `..` and spare slashes. No link is followed.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}

/// The engine takes `..` by the text, and the system from where a link leads. Without any, they agree.
pub(super) fn without_climbs(path: &str) -> PathBuf {
    let path = Path::new(path);
    if path.components().any(|part| part == Component::ParentDir) { real(path) } else { tidy(path) }
}

/// Where a path leads. It need not exist.
pub(super) fn real(path: &Path) -> PathBuf {
    let Some(text) = path.to_str() else { return path.canonicalize().unwrap_or_else(|_| tidy(path)) };
    match world::resolve(text).real {
        // Only the system gives a name that is not UTF-8 as it is.
        Some(real) => path.canonicalize().unwrap_or_else(|_| real.into()),
        None => tidy(path),
    }
}

/// Whether bytes that are not UTF-8 were lost when the path became text, here or in an agent.
pub(super) fn is_garbled(path: &Path) -> bool {
    path.to_str().is_none_or(|text| text.contains(char::REPLACEMENT_CHARACTER) && !path.exists())
}

pub fn unreadable_name(folder: &Path) -> Error {
    let why = "this folder's path is not UTF-8, so callgate cannot apply a project's policy in it. Rename the folder";
    Error::bad_file(folder, why)
}
