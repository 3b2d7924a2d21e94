//! Finds a program as a shell would.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::{env, fs};

/// The first file of this name on the `PATH` that can be run.
pub(crate) fn first_on_path(name: &str) -> Option<PathBuf> {
    let can_run = |about: fs::Metadata| about.is_file() && about.permissions().mode() & 0o111 != 0;
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.metadata().is_ok_and(can_run))
}
