//! Matches paths against patterns.

use super::model::{Anchor, PathPattern, Side};
use super::places::Place;
use crate::path::{beneath, last, segments};
use crate::wild::{self, Fit};
use crate::wit::{Access, Machine, Reach};

const DEEP: &str = "\x04";

/// The folders that patterns start from.
#[derive(Clone, Copy)]
pub(super) struct Roots<'a> {
    pub(super) machine: &'a Machine,
    pub(super) workspace: &'a [String],
}

/// Asks and denies ignore case, because some file systems do.
fn segment_covers(pattern: &str, name: &str, side: Side) -> bool {
    match side {
        _ if name == DEEP => false,
        _ if pattern == name => true,
        Side::Lenient => wild::covers(pattern, name),
        Side::Strict if wild::is_exact(pattern) && pattern.is_ascii() && name.is_ascii() => {
            pattern.eq_ignore_ascii_case(name)
        }
        Side::Strict => wild::covers(&wild::fold(pattern), &wild::fold(name)),
    }
}

/// Whether the pattern matches every path that `path` stands for.
pub(super) fn covers<'p>(mut pattern: impl Iterator<Item = &'p str> + Clone, path: &str, side: Side) -> bool {
    let mut names = segments(path);
    let mut retry = None;
    loop {
        match pattern.next() {
            Some(DEEP) if pattern.clone().next().is_none() => return true,
            Some(DEEP) => retry = Some((pattern.clone(), names.clone())),
            wanted => match (wanted, names.next()) {
                (None, None) => return true,
                (Some(wanted), Some(name)) if segment_covers(wanted, name, side) => {}
                _ => {
                    let Some((after, from)) = &mut retry else { return false };
                    if from.next().is_none() {
                        return false;
                    }
                    (pattern, names) = (after.clone(), from.clone());
                }
            },
        }
    }
}

/// Whether some path fits both. Only unknown text is taken to lead into a dot folder that a pattern
/// looks for anywhere: otherwise every `find . -name '*.py'` would meet `**/.git/hooks/**`.
fn overlaps(pattern: &[&str], path: &str, is_unknown: bool) -> bool {
    let shy = !is_unknown && pattern.first() == Some(&DEEP) && pattern.last() == Some(&DEEP);
    let agree = |&ours: &&str, &theirs: &&str| match theirs {
        DEEP => !(shy && ours.starts_with('.')),
        _ if wild::is_exact(theirs) => segment_covers(ours, theirs, Side::Strict),
        _ => wild::overlaps(&wild::fold(ours), &wild::fold(theirs)),
    };
    wild::sequences_overlap(pattern, &segments(path).collect::<Vec<_>>(), |&segment| segment == DEEP, agree)
}

/// A quick way to rule a pattern out: the last names start with different characters.
fn last_names_differ(pattern: &str, path: &str) -> bool {
    let first = |text: &str| text.as_bytes().get(last(text, b'/')? + 1).copied().filter(u8::is_ascii_graphic);
    first(pattern).zip(first(path)).is_some_and(|(ours, theirs)| !ours.eq_ignore_ascii_case(&theirs))
}

impl Roots<'_> {
    fn of(&self, anchor: Anchor) -> &[String] {
        static ROOT: [String; 1] = [String::new()];
        match anchor {
            Anchor::Root | Anchor::Outside => &ROOT,
            Anchor::Home if self.machine.home.is_empty() => &[],
            Anchor::Home => std::slice::from_ref(&self.machine.home),
            Anchor::Workspace => self.workspace,
            Anchor::Temp => &self.machine.temp,
            Anchor::Gate => &self.machine.gate,
        }
    }

    pub(super) fn holds(&self, anchor: Anchor, place: &Place) -> bool {
        self.of(anchor).iter().any(|root| place.spellings(false).any(|path| beneath(path, root).is_some()))
    }

    fn outside(&self, place: &Place, side: Side) -> Fit {
        let inside = |path: &str| self.workspace.iter().any(|root| beneath(path, root).is_some());
        let may_enter = |root: &String| overlaps(&segments(root).chain([DEEP]).collect::<Vec<_>>(), &place.path, true);
        match &place.face {
            Some(face) if side == Side::Strict && !inside(face) && !face.starts_with("/\x04") => Fit::Yes,
            Some(_) => Fit::Maybe,
            None if self.holds(Anchor::Workspace, place) => Fit::No,
            None if side == Side::Lenient && !place.is_exact && self.workspace.iter().any(may_enter) => Fit::Maybe,
            None => Fit::Yes,
        }
    }

    /// A home or a workspace that happens to be in a temporary folder is not temporary.
    fn is_kept(&self, temp: &str, place: &Place) -> bool {
        let mut kept = self
            .of(Anchor::Home)
            .iter()
            .chain(self.workspace)
            .filter(|root| beneath(temp, root).is_none_or(str::is_empty));
        kept.any(|root| place.spellings(false).any(|path| beneath(path, root).is_some()))
    }

    pub(super) fn fit(&self, pattern: &PathPattern, place: &Place, side: Side) -> Fit {
        if pattern.anchor == Anchor::Outside {
            return self.outside(place, side);
        }
        if pattern.rest == "/\x04"
            && (pattern.anchor == Anchor::Root
                || pattern.anchor == Anchor::Workspace && self.holds(pattern.anchor, place))
        {
            return Fit::Yes;
        }
        if place.is_exact && place.spellings(true).all(|path| last_names_differ(&pattern.rest, path)) {
            return Fit::No;
        }
        let mut best = Fit::No;
        for root in self.of(pattern.anchor) {
            let whole = segments(root).chain(segments(&pattern.rest));
            let face = place.face.as_deref().filter(|_| side == Side::Strict);
            if place.spellings(side == Side::Strict).chain(face).any(|path| covers(whole.clone(), path, side)) {
                if pattern.anchor == Anchor::Temp && self.is_kept(root, place) {
                    continue;
                }
                return Fit::Yes;
            }
            if !place.is_exact {
                let whole: Vec<&str> = whole.collect();
                best = best
                    .max(Fit::maybe(place.spellings(true).any(|path| overlaps(&whole, path, place.face.is_some()))));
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
            let whole: Vec<&str> = segments(root).chain(segments(&pattern.rest)).collect();
            for start in (0..whole.len()).map(|length| &whole[..length]).filter(|start| start.last() != Some(&DEEP)) {
                if start.is_empty() && whole[0] == DEEP {
                    continue;
                }
                for path in place.spellings(true) {
                    if covers(start.iter().copied(), path, Side::Strict) {
                        return most;
                    }
                    best = best.max(Fit::maybe(!place.is_exact && overlaps(start, path, true)));
                }
            }
        }
        best
    }
}
