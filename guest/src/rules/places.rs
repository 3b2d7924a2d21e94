//! The spellings of a path: as written, through links, and under the other names of known folders.

use std::borrow::Cow;

use super::model::{Anchor, Header};
use crate::action::PathUse;
use crate::path::{beneath, normalize};
use crate::wild::{self, ANY, DEEP, NAME, SPLIT};
use crate::wit::{Access, Machine};
use crate::{Resolve, limits};

/// A folder, and where it really is.
pub(super) type Alias = (String, String);

pub(super) fn alias(folder: &str, resolve: Resolve) -> Option<Alias> {
    let real = resolve(folder).real?;
    Some((folder.into(), normalize(&wild::literal(&real)).into_owned()))
        .filter(|(folder, real)| folder != real && real.len() > 1)
}

/// The folders of a machine that are links, found once when a policy is loaded.
#[derive(Default)]
pub(crate) struct Aliases {
    /// Either name is as good as the other, as with `/tmp` and `/private/tmp` on macOS.
    pub(super) system: Vec<Alias>,
    /// A rule on the name also guards the real place, as when `~/.ssh` is a link into dotfiles.
    pub(super) guarded: Vec<Alias>,
}

impl Aliases {
    pub(crate) fn find(header: &Header, machine: &Machine, resolve: Resolve) -> Self {
        let system = [machine.home.as_str(), "/etc", "/var"].into_iter().chain(machine.temp.iter().map(String::as_str));
        let named = header.guarded_folders.iter().map(|folder| match folder.anchor {
            Anchor::Home => [&machine.home, folder.rest.as_str()].concat(),
            _ => folder.rest.clone(),
        });
        Self {
            system: system.filter(|folder| !folder.is_empty()).filter_map(|folder| alias(folder, resolve)).collect(),
            guarded: named.chain(machine.gate.iter().cloned()).filter_map(|folder| alias(&folder, resolve)).collect(),
        }
    }
}

/// One file or set of files. A symlinked path is two places, and takes the stricter verdict.
pub(super) struct Place<'a> {
    pub(super) path: Cow<'a, str>,
    /// Other spellings, of which the last `guarded` count only for asks and denies.
    others: Vec<String>,
    guarded: usize,
    pub(super) is_exact: bool,
    /// For a path with unknown text: the path if that text is a plain name.
    pub(super) face: Option<String>,
}

impl<'a> Place<'a> {
    pub(super) fn written(path: &'a str) -> Self {
        let is_exact = wild::is_exact(path);
        let tidy = normalize(path);
        let climbs = |segment: &str| {
            segment.starts_with('.') && !wild::is_exact(segment) && wild::fit("..", segment) != wild::Fit::No
        };
        let is_lost = path.len() > limits::PATH_BYTES
            || is_magic(&tidy)
            || tidy.len() < path.len()
                && path.match_indices("/..").take(64).any(|(at, _)| is_magic(&(normalize(&path[..at]) + "/x")))
            || !is_exact && path.rsplit('/').skip(1).any(climbs);
        if !is_lost && (is_exact || !wild::is_unknown(path)) {
            let path = if is_exact { tidy } else { normalize(&wild::without_classes(path)).into_owned().into() };
            return Self { path, others: Vec::new(), guarded: 0, is_exact, face: None };
        }
        let path = wild::without_classes(path);
        let tail = path.rsplit_once(ANY).filter(|_| !is_lost && !path.contains(SPLIT)).map_or("", |(_, tail)| tail);
        let face = if path.len() > limits::PATH_BYTES { "" } else { &path }.replace([ANY, SPLIT], "\x03");
        let face = normalize(&if face.starts_with('/') { face } else { format!("/{DEEP}/{face}") }).into_owned();
        let path = normalize(&format!("/{DEEP}/{NAME}{tail}")).into_owned().into();
        Self { path, others: Vec::new(), guarded: 0, is_exact: false, face: Some(face) }
    }

    /// Where the path leads through links, if that is another place.
    pub(super) fn real(&self, used: &PathUse, resolve: Resolve) -> Option<Place<'static>> {
        let path = used.path.as_str();
        if self.face.is_some() {
            return None;
        }
        // Only the folders of a glob can be followed, and deleting a link leaves its target alone.
        let wild_at = (!self.is_exact).then(|| path.bytes().position(wild::is_mark)).flatten();
        let keeps_link = used.access == Access::Delete && !path.ends_with(['/', '.']);
        let end =
            wild_at.or(keeps_link.then_some(path.len())).map_or(path.len(), |at| path[..at].rfind('/').unwrap_or(0));
        let real = resolve(path.get(..end).filter(|known| !known.is_empty())?).real?;
        let real = [&wild::literal(&real), &path[end..]].concat();
        let place = Place::written(&real);
        (place.path != self.path).then(|| Place { path: place.path.into_owned().into(), ..place })
    }

    pub(super) fn respell(&mut self, aliases: &Aliases, workspace: &[Alias]) {
        let swap = |path: &str, from: &str, to: &str| beneath(path, from).map(|rest| [to, rest].concat());
        for (name, real) in aliases.system.iter().chain(workspace) {
            let found: Vec<String> = self
                .spellings(true)
                .take(8)
                .filter_map(|path| swap(path, real, name).or_else(|| swap(path, name, real)))
                .collect();
            self.others.extend(found.into_iter().filter(|path| *path != self.path));
        }
        for (name, real) in &aliases.guarded {
            if let Some(path) = swap(&self.path, real, name) {
                self.others.push(path);
                self.guarded += 1;
            }
        }
    }

    pub(super) fn spellings(&self, guarded: bool) -> impl Iterator<Item = &str> {
        let count = self.others.len() - if guarded { 0 } else { self.guarded };
        std::iter::once(&*self.path).chain(self.others[..count].iter().map(String::as_str))
    }
}

/// Whether the path leads to wherever the process that opens it happens to be.
fn is_magic(path: &str) -> bool {
    let of_process = |name: &str| matches!(name, "cwd" | "root" | "fd" | "task" | "map_files") || !wild::is_exact(name);
    let mut names = crate::path::segments(path).skip(2);
    path.starts_with("/dev/fd/")
        || path.starts_with("/proc/") && names.next().is_some_and(of_process) && names.next().is_some()
}
