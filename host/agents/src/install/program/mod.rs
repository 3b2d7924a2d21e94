//! How a hook can name this program.

mod copy;
mod package;

use std::path::{Path, PathBuf};
use std::{env, fs};

use callgate_core::Error;

pub(crate) use self::copy::{OwnCopy, are_alike};
pub(crate) use self::package::is_fleeting;
use crate::on_path::first_on_path;
use crate::words::quoted;

pub(crate) struct Program {
    pub(crate) path: PathBuf,
    pub(crate) is_on_path: bool,
}

impl Program {
    /// Package managers keep the link on the `PATH` across upgrades, and move the file behind it.
    pub(crate) fn find() -> Result<Self, Error> {
        let real = this_file()?;
        let is_this = |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|path| path == real);
        if let Some(path) = first_on_path("callgate").filter(is_this) {
            return Ok(Self { path, is_on_path: true });
        }
        let called = env::args_os().next().and_then(|name| std::path::absolute(name).ok());
        Ok(Self { path: called.filter(is_this).unwrap_or(real), is_on_path: false })
    }

    /// This program where it is, or else `copy` if it cannot be relied on there. Nothing is written: the copy is
    /// given back if it has yet to be made.
    pub(crate) fn for_hook(copy: &OwnCopy) -> Result<(Self, Option<OwnCopy>), Error> {
        let found = Self::find()?;
        if !is_fleeting(&found.path) {
            return Ok((found, None));
        }
        let to_make = (!copy.is_current()).then(|| copy.clone());
        Ok((Self { path: copy.path(), is_on_path: false }, to_make))
    }

    /// Why a managed hook, which has no state folder for a copy, cannot name it.
    pub(crate) fn package_flaw(path: &Path) -> Option<String> {
        let name = path.to_string_lossy();
        is_fleeting(path).then(|| {
            format!(
                "the managed hook cannot rely on {name}: it is in a folder that a package manager may remove. Run \
                `sudo install -m 755 {} /usr/local/bin`, and install with that copy",
                quoted(&name)
            )
        })
    }
}

/// The file that this process runs.
pub(crate) fn this_file() -> Result<PathBuf, Error> {
    env::current_exe().and_then(fs::canonicalize).map_err(Error::file("this program"))
}
