//! Finds the workspace of a call that names none.

use std::path::Path;

/// The repository that holds `cwd`, or else `cwd`. Neither `/` nor the home folder is ever taken for
/// a workspace, since everything in one may be edited.
pub fn around(cwd: &str, home: &str) -> Option<String> {
    let is_narrow = |folder: &&Path| folder.parent().is_some() && !Path::new(home).starts_with(folder);
    let start = Path::new(cwd);
    let climbs = start.components().any(|part| part == std::path::Component::ParentDir);
    let real = climbs.then(|| start.canonicalize().ok());
    let start = real.as_ref().map_or(Some(start), Option::as_deref)?;
    let mut folders = start.ancestors().filter(|folder| folder.is_absolute()).take_while(is_narrow);
    let root = folders
        .find(|folder| folder.join(".git").exists())
        .or(Some(start).filter(|_| !cwd.is_empty()).filter(is_narrow));
    root.map(|root| root.to_string_lossy().into())
}
