//! Matches paths against patterns.

use super::model::{Anchor, PathPattern, Side};
use super::places::Place;
use crate::path::{Folders, beneath, is_deep, last, segments};
use crate::wild::Wildcard::Deep;
use crate::wild::{self, DEEP, Fit, NAME, STAR, VISIBLE, WildStr, WildString};
use crate::wit::{Access, Reach};

/// The folders that patterns start from.
#[derive(Clone, Copy)]
pub(super) struct Roots<'a> {
    pub(super) folders: &'a Folders,
    pub(super) workspace: &'a [WildString],
    pub(super) caches: &'a [WildString],
}

/// Whether the pattern is `/**`.
pub(super) fn is_everything(pattern: &WildStr) -> bool {
    pattern.strip_prefix("/") == Some(DEEP)
}

/// Asks and denies ignore case, because some file systems do.
fn segment_covers(pattern: &WildStr, name: &WildStr, side: Side) -> bool {
    match side {
        _ if is_deep(name) => false,
        _ if pattern == name => true,
        Side::Lenient => wild::covers(pattern, name),
        Side::Strict if pattern.is_exact() && pattern.is_ascii() && name.is_ascii() => {
            pattern.eq_ignore_ascii_case(name)
        }
        Side::Strict => wild::covers(&pattern.fold_case(), &name.fold_case()),
    }
}

/// Whether the pattern matches every path that `path` stands for.
pub(super) fn covers<'p>(mut pattern: impl Iterator<Item = &'p WildStr> + Clone, path: &WildStr, side: Side) -> bool {
    let mut names = segments(path);
    let mut retry = None;
    loop {
        match pattern.next() {
            Some(wanted) if wanted == DEEP && pattern.clone().next().is_none() => return true,
            Some(wanted) if wanted == DEEP => retry = Some((pattern.clone(), names.clone())),
            wanted => match (wanted, names.next()) {
                (None, None) => return true,
                (Some(wanted), Some(name)) if segment_covers(wanted, name, side) => {}
                _ => {
                    let Some((after, from)) = &mut retry else { return false };
                    if from.next().is_none() {
                        return false;
                    }
                    pattern = after.clone();
                    names = from.clone();
                }
            },
        }
    }
}

/// Whether a path's `**` can lead into a dot folder that a pattern looks for anywhere.
#[derive(Clone, Copy, PartialEq, Eq)]
enum DotFolders {
    Entered,
    /// For a known glob. Otherwise every `find . -name '*.py'` would meet `**/.git/hooks/**`.
    Skipped,
}

/// Whether some path fits both.
fn overlaps(pattern: &[&WildStr], path: &WildStr, dot_folders: DotFolders) -> bool {
    let looks_anywhere = pattern.first() == Some(&DEEP) && pattern.last() == Some(&DEEP);
    let skips_dots = looks_anywhere && dot_folders == DotFolders::Skipped;
    let agree = |&ours: &&WildStr, &theirs: &&WildStr| match theirs {
        _ if theirs == DEEP => !(skips_dots && ours.starts_with('.')),
        _ if theirs == VISIBLE || theirs == STAR => !ours.starts_with('.'),
        _ if theirs == NAME => true,
        _ if theirs.is_exact() => segment_covers(ours, theirs, Side::Strict),
        _ => wild::overlaps(&ours.fold_case(), &theirs.fold_case()),
    };
    wild::sequences_overlap(pattern, &segments(path).collect::<Vec<_>>(), |&segment| is_deep(segment), agree)
}

/// A quick way to rule a pattern out: the last names start with different characters.
fn last_names_differ(pattern: &WildStr, path: &WildStr) -> bool {
    let first = |text: &WildStr| text.as_bytes().get(last(text, b'/')? + 1).copied().filter(u8::is_ascii_graphic);
    first(pattern).zip(first(path)).is_some_and(|(ours, theirs)| !ours.eq_ignore_ascii_case(&theirs))
}

impl Roots<'_> {
    fn of(&self, anchor: Anchor) -> &[WildString] {
        static ROOT: [WildString; 1] = [WildString::new()];
        match anchor {
            Anchor::Root | Anchor::Outside => &ROOT,
            Anchor::Home if self.folders.home.is_empty() => &[],
            Anchor::Home => std::slice::from_ref(&self.folders.home),
            Anchor::Workspace => self.workspace,
            Anchor::Temp => &self.folders.temp,
            Anchor::Gate => &self.folders.gate,
            Anchor::Caches => self.caches,
            // Only a judge can find these.
            Anchor::Notes | Anchor::Added => &[],
        }
    }

    pub(super) fn holds(&self, anchor: Anchor, place: &Place) -> bool {
        self.of(anchor).iter().any(|root| place.spellings(Side::Lenient).any(|path| beneath(path, root).is_some()))
    }

    fn outside(&self, place: &Place, side: Side) -> Fit {
        let inside = |path: &WildStr| self.workspace.iter().any(|root| beneath(path, root).is_some());
        let may_enter = |root: &WildString| {
            overlaps(&segments(root).chain([DEEP]).collect::<Vec<_>>(), &place.path, DotFolders::Entered)
        };
        match &place.nominal {
            Some(nominal)
                if side == Side::Strict
                    && !inside(nominal)
                    && !nominal.strip_prefix("/").is_some_and(|rest| rest.starts_with_any(&[Deep])) =>
            {
                Fit::Yes
            }
            Some(_) => Fit::Maybe,
            None if self.holds(Anchor::Workspace, place) => Fit::No,
            None if side == Side::Lenient && !place.is_exact && self.workspace.iter().any(may_enter) => Fit::Maybe,
            None => Fit::Yes,
        }
    }

    /// A home or a workspace that happens to be in a temporary folder is not temporary.
    fn is_permanent(&self, temp: &WildStr, place: &Place) -> bool {
        let mut kept = self
            .of(Anchor::Home)
            .iter()
            .chain(self.workspace)
            .filter(|root| beneath(temp, root).is_none_or(|rest| rest.is_empty()));
        kept.any(|root| place.spellings(Side::Lenient).any(|path| beneath(path, root).is_some()))
    }

    pub(super) fn is_temporary(&self, place: &Place) -> bool {
        let holds = |temp: &WildString| place.spellings(Side::Lenient).any(|path| beneath(path, temp).is_some());
        self.folders.temp.iter().any(|temp| holds(temp) && !self.is_permanent(temp, place))
    }

    pub(super) fn fit(&self, pattern: &PathPattern, place: &Place, side: Side) -> Fit {
        if pattern.anchor == Anchor::Outside {
            return self.outside(place, side);
        }
        if is_everything(&pattern.rest)
            && (pattern.anchor == Anchor::Root
                || pattern.anchor == Anchor::Workspace && self.holds(pattern.anchor, place))
        {
            return Fit::Yes;
        }
        if place.is_exact && place.spellings(Side::Strict).all(|path| last_names_differ(&pattern.rest, path)) {
            return Fit::No;
        }
        let mut best = Fit::No;
        for root in self.of(pattern.anchor) {
            let whole = segments(root).chain(segments(&pattern.rest));
            let nominal = place.nominal.as_deref().filter(|_| side == Side::Strict);
            if place.spellings(side).chain(nominal).any(|path| covers(whole.clone(), path, side)) {
                if pattern.anchor == Anchor::Temp && self.is_permanent(root, place) {
                    continue;
                }
                return Fit::Yes;
            }
            if !place.is_exact {
                let whole: Vec<&WildStr> = whole.collect();
                let dot_folders = if place.nominal.is_some() { DotFolders::Entered } else { DotFolders::Skipped };
                let may_match = place.spellings(Side::Strict).any(|path| overlaps(&whole, path, dot_folders));
                best = best.max(Fit::maybe(may_match));
            }
        }
        best
    }

    /// Whether using a folder with all that it holds meets what the pattern names beneath it.
    pub(super) fn meets(&self, pattern: &PathPattern, place: &Place, access: Access, reach: Reach) -> Fit {
        // What a write or a search does beneath the folder is not certain.
        let most = if access == Access::Write || reach == Reach::Search { Fit::Maybe } else { Fit::Yes };
        let mut best = Fit::No;
        for root in self.of(pattern.anchor).iter().filter(|_| pattern.anchor != Anchor::Outside) {
            let whole: Vec<&WildStr> = segments(root).chain(segments(&pattern.rest)).collect();
            for start in (0..whole.len()).map(|length| &whole[..length]).filter(|start| start.last() != Some(&DEEP)) {
                if start.is_empty() && whole[0] == DEEP {
                    continue;
                }
                for path in place.spellings(Side::Strict) {
                    if covers(start.iter().copied(), path, Side::Strict) {
                        return most;
                    }
                    best = best.max(Fit::maybe(!place.is_exact && overlaps(start, path, DotFolders::Entered)));
                }
            }
        }
        best
    }
}
