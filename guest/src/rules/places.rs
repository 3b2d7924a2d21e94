//! The spellings of a path: as written, through links, and under the other names of known folders.

use std::borrow::Cow;

use super::model::{Anchor, Header, Side};
use crate::action::PathUse;
use crate::path::{Folders, beneath, normalize};
use crate::wild::Wildcard::{Any, Split};
use crate::wild::{self, DEEP, EMPTY, NAME, SLASH, SPLIT, UNKNOWN, WildStr, WildString, plain};
use crate::wit::Access;
use crate::{Resolve, limits};

/// A folder that is a link, or has been moved.
#[derive(Clone)]
pub(super) struct Alias {
    pub(super) name: WildString,
    pub(super) real: WildString,
}

pub(super) fn alias(folder: &WildStr, resolve: Resolve) -> Option<Alias> {
    let real = resolve(folder).real?;
    let real = normalize(&wild::literal(&real)).into_owned();
    (real != folder && real.len() > 1).then(|| Alias { name: folder.into(), real })
}

/// The folders of a machine that are links, found once when a policy is loaded.
#[derive(Clone, Default)]
pub(crate) struct Aliases {
    /// Either name is as good as the other, as with `/tmp` and `/private/tmp` on macOS.
    pub(super) system: Vec<Alias>,
    /// A rule on the name also guards the real place, as when `~/.ssh` is a link into dotfiles.
    pub(super) guarded: Vec<Alias>,
}

impl Aliases {
    pub(crate) fn find(header: &Header, folders: &Folders, resolve: Resolve) -> Self {
        let system = [&folders.home, plain("/etc"), plain("/var")]
            .into_iter()
            .chain(folders.temp.iter().map(WildString::as_text));
        let named = header.guarded_folders.iter().map(|folder| match folder.anchor {
            Anchor::Home => WildString::concat([&folders.home, &folder.rest]),
            _ => folder.rest.clone(),
        });
        Self {
            system: system.filter(|folder| !folder.is_empty()).filter_map(|folder| alias(folder, resolve)).collect(),
            guarded: named.chain(folders.gate.iter().cloned()).filter_map(|folder| alias(&folder, resolve)).collect(),
        }
    }
}

/// One file or set of files. A symlinked path is two places, and takes the stricter verdict.
pub(super) struct Place<'a> {
    pub(super) path: Cow<'a, WildStr>,
    /// Other spellings, of which the last `guarded` count only for asks and denies.
    others: Vec<WildString>,
    guarded: usize,
    pub(super) is_exact: bool,
    /// For a path with unknown text: the path if that text is a plain name.
    pub(super) nominal: Option<WildString>,
}

impl<'a> Place<'a> {
    pub(super) fn written(path: &'a WildStr) -> Self {
        let is_exact = path.is_exact();
        let tidy = normalize(path);
        let climbs = |segment: &WildStr| {
            segment.starts_with('.') && !segment.is_exact() && wild::fit(plain(".."), segment) != wild::Fit::No
        };
        let is_unresolvable = path.len() > limits::PATH_BYTES
            || is_magic_link(&tidy)
            || tidy.len() < path.len()
                && path
                    .match_indices("/..")
                    .take(64)
                    .any(|(at, _)| is_magic_link(&WildString::concat([&normalize(&path[..at]), plain("/x")])))
            || !is_exact && path.split('/').rev().skip(1).any(climbs);
        if !is_unresolvable && (is_exact || !path.is_unknown()) {
            let path = if is_exact { tidy } else { Cow::Owned(normalize(&path.without_classes()).into_owned()) };
            return Self { path, others: Vec::new(), guarded: 0, is_exact, nominal: None };
        }
        let path = path.without_classes();
        let last_unknown = path.rfind(|c| Any.is(c)).filter(|_| !is_unresolvable && !path.has(Split));
        let tail = last_unknown.map_or(EMPTY, |at| &path[at + 1..]);
        let nominal = if path.len() > limits::PATH_BYTES { EMPTY } else { &path };
        let nominal = nominal.replace(UNKNOWN, NAME).replace(SPLIT, NAME);
        let anywhere = |name: &WildStr, tail| WildString::concat([SLASH, DEEP, SLASH, name, tail]);
        let nominal =
            normalize(&if nominal.starts_with('/') { nominal } else { anywhere(&nominal, EMPTY) }).into_owned();
        let path = Cow::Owned(normalize(&anywhere(NAME, tail)).into_owned());
        Self { path, others: Vec::new(), guarded: 0, is_exact: false, nominal: Some(nominal) }
    }

    /// Where the path leads through links, if that is another place.
    pub(super) fn real(&self, used: &PathUse, resolve: Resolve) -> Option<Place<'static>> {
        let path = used.path.as_text();
        if self.nominal.is_some() {
            return None;
        }
        // Only the folders of a glob can be followed, and deleting a link leaves its target alone.
        let wild_at = if self.is_exact { None } else { path.find_wildcard(|_| true) };
        let keeps_link = used.access == Access::Delete && !path.ends_with(['/', '.']);
        let end =
            wild_at.or(keeps_link.then_some(path.len())).map_or(path.len(), |at| path[..at].rfind('/').unwrap_or(0));
        let real = resolve(path.get(..end).filter(|known| !known.is_empty())?).real?;
        let real = WildString::concat([&wild::literal(&real), &path[end..]]);
        let place = Place::written(&real);
        (place.path != self.path).then(|| Place { path: Cow::Owned(place.path.into_owned()), ..place })
    }

    pub(super) fn respell(&mut self, aliases: &Aliases, workspace: &[Alias]) {
        for Alias { name, real } in aliases.system.iter().chain(workspace) {
            let found: Vec<WildString> = self
                .spellings(Side::Strict)
                .take(8)
                .filter_map(|path| swap(path, real, name).or_else(|| swap(path, name, real)))
                .collect();
            self.others.extend(found.into_iter().filter(|path| *path != *self.path));
        }
        self.respell_guarded(&aliases.guarded);
    }

    /// Adds the spellings that count for every rule from another name of the same file.
    pub(super) fn take_spellings_of(&mut self, other: &Place) {
        self.others.splice(0..0, other.spellings(Side::Lenient).map(Into::into));
    }

    /// Adds spellings that only asks and denies count.
    pub(super) fn respell_guarded(&mut self, aliases: &[Alias]) {
        for Alias { name, real } in aliases {
            if let Some(path) = swap(&self.path, real, name) {
                self.others.push(path);
                self.guarded += 1;
            }
        }
    }

    pub(super) fn spellings(&self, side: Side) -> impl Iterator<Item = &WildStr> {
        let count = self.others.len() - if side == Side::Strict { 0 } else { self.guarded };
        std::iter::once(&*self.path).chain(self.others[..count].iter().map(WildString::as_text))
    }
}

/// The path with `to` in place of the folder `from`, if it is in that.
fn swap(path: &WildStr, from: &WildStr, to: &WildStr) -> Option<WildString> {
    beneath(path, from).map(|rest| WildString::concat([to, rest]))
}

/// Whether the path leads to wherever the process that opens it happens to be.
fn is_magic_link(path: &WildStr) -> bool {
    let of_process =
        |name: &WildStr| matches!(name.as_str(), "cwd" | "root" | "fd" | "task" | "map_files") || !name.is_exact();
    let mut names = crate::path::segments(path).skip(2);
    path.starts_with("/dev/fd/")
        || path.starts_with("/proc/") && names.next().is_some_and(of_process) && names.next().is_some()
}
