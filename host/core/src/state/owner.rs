//! Names the files that another user has left in this one's folders, as `sudo callgate` did.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::Access;
use rustix::process::geteuid;

use super::{Flaw, Harm};
use crate::error::Error;
use crate::places::Places;

/// A refusal of the system's, with its reason.
#[derive(Debug, thiserror::Error)]
#[error("{cause}. {flaw}")]
struct Explained {
    cause: io::Error,
    flaw: Flaw,
}

/// The owner, if that keeps this user from using it. callgate trusts no file of another's, whatever its mode.
fn other_owner(path: &Path) -> Option<u32> {
    let about = fs::metadata(path).ok().filter(|about| about.uid() != geteuid().as_raw())?;
    let all = Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK;
    let is_usable = about.is_dir() && rustix::fs::access(path, all).is_ok();
    (!is_usable).then(|| about.uid())
}

fn own_folder<'a>(places: &'a Places, path: &Path) -> Option<&'a Path> {
    [&places.state, &places.config].into_iter().flatten().map(PathBuf::as_path).find(|own| path.starts_with(own))
}

/// What must change hands. It is never more than callgate's own folder, or a part of the user's home.
fn to_take_back<'a>(places: &'a Places, path: &'a Path) -> Option<&'a Path> {
    let home = Path::new(&places.home);
    let is_in_home = home.parent().is_some() && path.starts_with(home) && path != home;
    own_folder(places, path).or(is_in_home.then_some(path))
}

/// The flaw of a path that belongs to someone else, or that a folder of someone else's hides or keeps from being made.
pub(crate) fn flaw_at(places: &Places, path: &Path) -> Option<Flaw> {
    let nearest = path.ancestors().find(|path| path.exists())?;
    let owner = other_owner(nearest)?;
    let folder = to_take_back(places, nearest)?.to_string_lossy();
    let detail = if owner == 0 {
        let command = format!("sudo chown -R {} {}", geteuid().as_raw(), shlex::try_quote(&folder).ok()?);
        format!("it belongs to root, as after a callgate that ran under sudo. To take it back, run: {command}")
    } else {
        format!("it belongs to the user {owner}. Run callgate as that user, or set CALLGATE_HOME to your own folder")
    };
    Some(Flaw { path: nearest.into(), harm: Harm::Stops, detail })
}

/// What explains a lack of permission in callgate's own folders, unless the error says so already.
pub fn flaw_behind(places: &Places, error: &Error) -> Option<Flaw> {
    let Error::File { path, cause } = error else { return None };
    let is_explained = cause.get_ref().is_some_and(|why| why.is::<Explained>());
    if cause.kind() != io::ErrorKind::PermissionDenied || is_explained || own_folder(places, path).is_none() {
        return None;
    }
    let in_it = || fs::read_dir(path).ok()?.flatten().find_map(|entry| flaw_at(places, &entry.path()));
    flaw_at(places, path).or_else(in_it)
}

/// The error, with the flaw behind it.
pub(crate) fn explain(places: &Places, error: Error) -> Error {
    match (flaw_behind(places, &error), error) {
        (Some(flaw), Error::File { path, cause }) => {
            Error::File { path, cause: io::Error::new(cause.kind(), Explained { cause, flaw }) }
        }
        (_, error) => error,
    }
}
