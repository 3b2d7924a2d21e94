//! Path actions, and what earlier parts of a command do to the disk.

use std::rc::Rc;

use super::Reader;
use super::state::MadeFolder;
use super::walk::Failure;
use crate::action::{Action, PathUse, Step, Weight};
use crate::path::{beneath, is_relative, join, normalize, segments};
use crate::wild::{self, UNKNOWN, WildStr, WildString, plain};
use crate::wit::{Access, Reach};

/// What a process substitution expands to.
pub(super) const PIPE: &WildStr = plain("/dev/fd/63");

/// The most links and new folders that are tracked in one command.
const TRACKED: usize = 64;

/// How a change of folder reads `..` after a link.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Links {
    /// As text, like `cd -L`.
    Logical,
    /// From where the link leads, like `cd -P` and every program.
    Physical,
}

#[derive(Clone, Default)]
pub(super) struct Disk {
    /// Each folder that the command may have made.
    folders: Vec<WildString>,
    /// Each link that the command makes or moves, and where it can lead.
    links: Vec<(WildString, WildString)>,
    /// Something was removed or locked, so a folder that exists now may be gone later.
    pub(super) may_lack_folders: bool,
}

/// The work that a path brings later, in the unit of [`crate::limits::WORK_BYTES`]. The index finds the few rules
/// for one known file, but a glob or a whole folder is held against all of them.
fn cost_of_judging(path: &WildStr, reach: Reach) -> usize {
    match (path.is_exact(), reach) {
        (true, Reach::One) => path.len().saturating_sub(64) * 8,
        (true, _) => 256 + path.len() * 64,
        (false, _) => 8_192 * segments(path).filter(|name| !name.is_exact()).count() + path.len() * 256,
    }
}

impl Reader<'_> {
    pub(super) fn path(&mut self, access: Access, path: &WildStr, reach: Reach) {
        self.weighted_path(access, path, reach, Weight::Full);
    }

    pub(super) fn weighted_path(&mut self, access: Access, path: &WildStr, reach: Reach, weight: Weight) {
        let is_stream = match access {
            Access::Read => path == PIPE || matches!(path.as_str(), "/dev/stdin" | "/dev/fd/0"),
            Access::Write => {
                path == PIPE || matches!(path.as_str(), "/dev/stdout" | "/dev/stderr" | "/dev/fd/1" | "/dev/fd/2")
            }
            Access::Delete => false,
        };
        if is_stream || path.is_empty() || !self.spend(path.len() + self.state.cwd.len()) {
            return;
        }
        self.disk.may_lack_folders |= access == Access::Delete;
        self.absolute_path(access, join(&self.state.cwd, path), reach, weight);
        if is_relative(path) && weight == Weight::Full {
            for folder in self.state.scope.other_folders.clone() {
                self.absolute_path(access, join(&folder, path), reach, Weight::Tentative);
            }
        }
    }

    fn absolute_path(&mut self, access: Access, path: WildString, reach: Reach, weight: Weight) {
        let mut forms = vec![];
        if !self.disk.links.is_empty() {
            // The newest link first, since its target can lead through an older one.
            forms.push(path.clone());
            for (link, target) in self.disk.links.iter().rev() {
                let through: Vec<WildString> =
                    forms.iter().filter_map(|form| through(form, link, target, access)).collect();
                forms.extend(through);
                if forms.len() > TRACKED {
                    forms = vec![path.clone(), UNKNOWN.into()];
                    break;
                }
            }
            self.work += 16 * self.disk.links.len() * forms.len();
        }
        for path in std::iter::once(path).chain(forms.into_iter().skip(1)) {
            if !self.spend(cost_of_judging(&path, reach)) {
                return;
            }
            self.steps.push(Step { action: Action::Path(PathUse::new(access, path, reach)), weight });
        }
    }

    /// Notes that `link` now leads to `target`. Both are as seen from the current folder.
    pub(super) fn link(&mut self, link: &WildStr, target: &WildStr) {
        if self.disk.links.len() == TRACKED {
            return self.unknown("the command makes or moves more links than callgate follows");
        }
        self.disk.links.push((normalize(&join(&self.state.cwd, link)).into_owned(), join(&self.state.cwd, target)));
    }

    /// Whether moving this path can move a link, or a folder with links in it.
    pub(super) fn may_hold_link(&self, path: &WildStr) -> bool {
        let path = join(&self.state.cwd, path);
        let location = path.is_exact().then(|| (self.context.resolve)(&path));
        !self.disk.links.is_empty() && self.disk.links.len() < TRACKED / 2
            || location.is_some_and(|location| location.folder || location.real.is_some())
    }

    /// Notes the folder that a word of the command names.
    pub(super) fn made_folder(&mut self, word: &WildStr) {
        let path = self.normal_path(word);
        let spelling = self.spelling(word).filter(|_| !path.is_exact()).cloned();
        if path.is_exact() || spelling.is_some() {
            self.surely_made(MadeFolder { path: path.clone(), spelling });
        }
        self.perhaps_made(path);
    }

    /// Notes a folder whose random name the command learns from the program that makes it.
    pub(super) fn made_random_folder(&mut self, path: &WildStr) {
        let path = self.normal_path(path);
        self.surely_made(MadeFolder { path: path.clone(), spelling: None });
        self.perhaps_made(path);
    }

    fn surely_made(&mut self, folder: MadeFolder) {
        if self.state.made_folders.len() < TRACKED && !self.state.made_folders.contains(&folder) {
            Rc::make_mut(&mut self.state.made_folders).push(folder);
        }
    }

    fn perhaps_made(&mut self, path: WildString) {
        if self.disk.folders.len() < TRACKED {
            self.disk.folders.push(path);
        }
    }

    pub(super) fn is_folder(&self, path: &WildStr) -> bool {
        self.disk.folders.contains(&self.normal_path(path)) || self.is_folder_on_disk(path)
    }

    /// The same, but a folder that only some branch has made does not count, nor one whose name is only alike.
    fn is_surely_folder(&self, word: &WildStr) -> bool {
        let path = self.normal_path(word);
        let is_named = |made: &MadeFolder| made.spelling.is_none() || made.spelling.as_ref() == self.spelling(word);
        let is_made = self.state.made_folders.iter().any(|made| made.path == path && is_named(made));
        !self.disk.may_lack_folders && (is_made || self.is_folder_on_disk(word))
    }

    fn is_folder_on_disk(&self, path: &WildStr) -> bool {
        let path = join(&self.state.cwd, path);
        path.is_exact() && (self.context.resolve)(&path).folder
    }

    fn normal_path(&self, path: &WildStr) -> WildString {
        normalize(&join(&self.state.cwd, path)).into_owned()
    }

    pub(super) fn is_temporary(&self, path: &WildStr) -> bool {
        let path = join(&self.state.cwd, path);
        self.context.folders.temp.iter().any(|temp| beneath(&normalize(&path), temp).is_some())
    }

    /// Moves to a folder. Unless it surely exists, the shell may stay where it is.
    pub(super) fn enter(&mut self, target: &WildStr, links: Links) -> Failure {
        let before = self.state.clone();
        let searches = self.state.variable("CDPATH").is_some() && !target.starts_with(['/', '.']);
        let is_sure = before.scope.other_folders.is_empty() && self.is_surely_folder(target);
        let moved = |from: &WildStr| -> Rc<WildString> {
            let path = join(from, target);
            match path {
                _ if searches || path.is_unknown() || path.len() > crate::limits::PATH_BYTES => UNKNOWN.into(),
                // Keeping `..` leaves it to be resolved through links.
                _ if links == Links::Physical => path.into(),
                _ => normalize(&path).into_owned().into(),
            }
        };
        let cwd = moved(&before.cwd);
        let mut others: Vec<Rc<WildString>> = before.scope.other_folders.iter().map(|folder| moved(folder)).collect();
        others.retain(|folder| *folder != cwd);
        let scope = self.state.edit();
        scope.previous_folder = scope.other_folders.is_empty().then(|| before.cwd.clone());
        scope.other_folders = others;
        scope.variables.retain(|name, _| name != "PWD" && name != "OLDPWD");
        self.state.cwd = cwd;
        Some(super::State { exited: before.exited || is_sure, ..before })
    }
}

/// Where `path` leads if it passes through `link`.
fn through(path: &WildStr, link: &WildStr, target: &WildStr, access: Access) -> Option<WildString> {
    if link.is_unknown() {
        return Some(UNKNOWN.into());
    }
    let depth = link.matches('/').count();
    let mut ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]).take(256);
    let end = ends.find(|&end| {
        let start = normalize(&path[..end]);
        let same = |(ours, theirs): (&WildStr, &WildStr)| {
            ours == theirs
                || !(ours.is_exact() && theirs.is_exact())
                    && wild::overlaps(&ours.without_classes(), &theirs.without_classes())
        };
        start.matches('/').count() == depth && link.split('/').zip(start.split('/')).all(same)
    })?;
    // Deleting a link leaves its target alone.
    (access != Access::Delete || end < path.len()).then(|| WildString::concat([target, &path[end..]]))
}
