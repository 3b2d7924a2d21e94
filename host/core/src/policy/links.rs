//! Finds where guarded files really are, when they are links into a dotfiles repository or the like.

use std::fs;
use std::path::{Path, PathBuf};

use crate::world::{self, real_path};

/// The most links in a row that are guarded one by one.
const HOPS: usize = 8;

/// The real places of those files in `folder` that are reached through a link.
pub(super) fn beneath(folder: &Path, names: &[PathBuf]) -> Vec<PathBuf> {
    let mut places = Vec::new();
    // Every hook does this, and most agents are absent, so one look rules out all the files of each.
    for group in names.chunk_by(|one, other| one.iter().next() == other.iter().next()) {
        let shared = group.first().filter(|_| group.len() > 1).and_then(|name| name.iter().next());
        if shared.is_none_or(|shared| folder.join(shared).symlink_metadata().is_ok()) {
            places.extend(group.iter().flat_map(|name| of(&folder.join(name))));
        }
    }
    places
}

/// The places other than `path` at which a change would change what is read at `path`.
pub(super) fn of(path: &Path) -> Vec<PathBuf> {
    let location = world::resolve(&path.to_string_lossy());
    let mut places = location.real.map(|real| chain(path, real.into())).unwrap_or_default();
    if location.folder {
        let entries = fs::read_dir(path).into_iter().flatten().flatten();
        for link in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())) {
            places.extend(chain(&link.path(), real_path(&link.path())));
        }
    }
    // People switch a file off with a link to `/dev/null`.
    places.retain(|place| !place.starts_with("/dev"));
    places
}

/// The end, and the links on the way to it: replacing one of those leads elsewhere.
fn chain(start: &Path, end: PathBuf) -> Vec<PathBuf> {
    let in_real_folder = |path: &Path| Some(real_path(path.parent()?).join(path.file_name()?));
    let next = |link: &PathBuf| in_real_folder(&link.parent()?.join(fs::read_link(link).ok()?));
    let hops = std::iter::successors(in_real_folder(start), next).take(HOPS);
    let mut places: Vec<PathBuf> = hops.filter(|hop| hop != start && hop.is_symlink()).collect();
    places.push(end);
    places
}
