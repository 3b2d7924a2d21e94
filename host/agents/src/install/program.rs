//! How a hook can name this program.

use std::path::PathBuf;
use std::{env, fs};

use callgate_core::Error;

pub(crate) struct Program {
    pub(crate) path: PathBuf,
    pub(crate) is_on_path: bool,
}

impl Program {
    /// Package managers keep the link on the `PATH` across upgrades, and move the file behind it.
    pub(crate) fn find() -> Result<Self, Error> {
        let real = env::current_exe().and_then(fs::canonicalize).map_err(Error::file("this program"))?;
        let is_this = |path: &PathBuf| path.is_absolute() && path.canonicalize().is_ok_and(|path| path == real);
        if let Some(path) = first_on_path("callgate").filter(is_this) {
            return Ok(Self { path, is_on_path: true });
        }
        let called = env::args_os().next().and_then(|name| std::path::absolute(name).ok());
        Ok(Self { path: called.filter(is_this).unwrap_or(real), is_on_path: false })
    }
}

pub(super) fn first_on_path(name: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.exists())
}
