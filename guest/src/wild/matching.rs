//! Holds a rule's pattern against a word, where both can have wildcards.

use super::Symbol::{self, Char, Wild};
use super::WildStr;
use super::Wildcard::{Digits, Name, One, Star};

/// How surely something matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Fit {
    fn from(sure: bool) -> Self {
        if sure { Self::Yes } else { Self::No }
    }
}

impl Fit {
    pub(crate) fn maybe(possible: bool) -> Self {
        if possible { Self::Maybe } else { Self::No }
    }

    /// The best of several fits.
    pub(crate) fn any(fits: impl IntoIterator<Item = Self>) -> Self {
        let mut best = Self::No;
        for fit in fits {
            if fit == Self::Yes {
                return fit;
            }
            best = best.max(fit);
        }
        best
    }
}

/// Whether a rule's pattern matches all, some or none of the texts that `word` stands for.
pub(crate) fn fit(pattern: &WildStr, word: &WildStr) -> Fit {
    if covers(pattern, word) {
        Fit::Yes
    } else {
        Fit::maybe(!word.is_exact() && overlaps(pattern, &word.without_classes()))
    }
}

/// Whether a rule's pattern matches everything that `word` stands for.
pub(crate) fn covers(pattern: &WildStr, word: &WildStr) -> bool {
    if pattern.is_exact() {
        return pattern == word;
    }
    let mut want = pattern.chars();
    let mut have = word.chars();
    let mut retry = None;
    loop {
        match want.next() {
            Some(c) if Name.is(c) && want.as_str().is_empty() => return true,
            Some(c) if Name.is(c) => retry = Some((want.clone(), have.clone())),
            wanted => match (wanted, have.next()) {
                (None, None) => return true,
                (Some(w), Some(h)) if w == h || (One.is(w) && !Symbol::from_mark(h).repeats()) => {}
                _ => {
                    let Some((after_star, from)) = &mut retry else {
                        return false;
                    };
                    if from.next().is_none() {
                        return false;
                    }
                    want = after_star.clone();
                    have = from.clone();
                }
            },
        }
    }
}

/// Whether some text matches both a rule's pattern and `word`, which holds no class.
pub(crate) fn overlaps(pattern: &WildStr, word: &WildStr) -> bool {
    if pattern.starts_with('.') && word.starts_with_any(&[Star, One]) {
        return false;
    }
    let pattern: Vec<Symbol> = pattern.symbols().collect();
    let word: Vec<Symbol> = word.symbols().collect();
    let agree = |&ours: &Symbol, &theirs: &Symbol| match (ours, theirs) {
        (Wild(One), _) | (_, Wild(One)) => true,
        (_, Wild(Digits)) => matches!(ours, Char(c) if c.is_ascii_hexdigit()),
        _ => ours == theirs || theirs.repeats(),
    };
    sequences_overlap(&pattern, &word, |symbol| symbol.repeats(), agree)
}

/// Whether two sequences can stand for the same one. An item that `repeats` stands for any number
/// of items; on the pattern's side it takes anything, and on the other what `agree` says.
pub(crate) fn sequences_overlap<T>(
    pattern: &[T],
    other: &[T],
    repeats: impl Fn(&T) -> bool,
    agree: impl Fn(&T, &T) -> bool,
) -> bool {
    // reached[j]: the pattern so far can stand for the first j items of the other.
    let mut reached = vec![false; other.len() + 1];
    let mut next = reached.clone();
    reached[0] = true;
    for at in 0..=pattern.len() {
        let item = pattern.get(at);
        let open = item.is_some_and(&repeats);
        for j in 0..=other.len() {
            if !reached[j] {
                continue;
            }
            next[j] |= open;
            let Some(theirs) = other.get(j) else { continue };
            if open || repeats(theirs) {
                reached[j + 1] = true;
            }
            if !open && item.is_some_and(|ours| agree(ours, theirs)) {
                next[j + usize::from(!repeats(theirs))] = true;
            }
        }
        if item.is_some() {
            std::mem::swap(&mut reached, &mut next);
            next.fill(false);
        }
    }
    reached[other.len()]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wild::{DIGITS, NAME, UNKNOWN, plain};

    #[test]
    fn a_pattern_fits_all_some_or_none_of_a_word() {
        let rule = |text| plain(text).replace(plain("*"), NAME).replace(plain("?"), One.text());
        let word = |text| {
            plain(text).replace(plain("*"), Star.text()).replace(plain("$"), UNKNOWN).replace(plain("#"), DIGITS)
        };
        for (pattern, text, expected) in [
            ("*.pem", "key.pem", Fit::Yes),
            ("*.pem", "*.pem", Fit::Yes),
            ("*.pem", "key*", Fit::Maybe),
            ("*.pem", "*.rs", Fit::No),
            ("a*b*c", "abxbc", Fit::Yes),
            ("?", "é", Fit::Yes),
            ("?", "*", Fit::Maybe),
            (".env", "*", Fit::No),
            (".env", ".e*", Fit::Maybe),
            ("--force", "$", Fit::Maybe),
            ("--force", "#", Fit::No),
            ("v12", "v#", Fit::Maybe),
        ] {
            assert_eq!(fit(&rule(pattern), &word(text)), expected, "{pattern} on {text}");
        }
    }
}
