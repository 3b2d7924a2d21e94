//! Text that is only partly known.
//!
//! Rule patterns and expanded shell words share one form: a string in which a few control
//! characters stand for wildcards. Such a character in real input is read as [`ONE`], which can
//! only widen what it is taken for.

pub(crate) mod globs;

use std::borrow::Cow;

/// A shell's `*`: any part of a name, but not a leading dot.
pub(crate) const STAR: char = '\x01';
/// Any one character.
pub(crate) const ONE: char = '\x02';
/// Any part of a name.
pub(crate) const NAME: char = '\x03';
/// As a whole path segment: any number of folders.
pub(crate) const DEEP: char = '\x04';
/// Unknown text within one word. It can hold slashes, or be an option.
pub(crate) const ANY: char = '\x05';
/// Unknown text that the shell splits into any number of words.
pub(crate) const SPLIT: char = '\x06';
/// An unknown number or hash.
pub(crate) const DIGITS: char = '\x07';
/// The brackets of a shell's character class.
pub(crate) const OPEN: char = '\x0e';
pub(crate) const CLOSE: char = '\x0f';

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

pub(crate) const fn is_mark(byte: u8) -> bool {
    matches!(byte, 1..=7 | 0x0e | 0x0f)
}

pub(crate) const fn is_wild(c: char) -> bool {
    c.is_ascii() && is_mark(c as u8)
}

/// Whether the text stands for itself alone.
pub(crate) fn is_exact(text: &str) -> bool {
    // Eight bytes at a time: every word of every command passes here, and marks are rare.
    const LOW: u64 = u64::from_ne_bytes([0x10; 8]);
    const HIGH: u64 = u64::from_ne_bytes([0x80; 8]);
    let plain = |bytes: &[u8]| !bytes.iter().any(|&byte| is_mark(byte));
    let (chunks, rest) = text.as_bytes().as_chunks::<8>();
    plain(rest)
        && chunks.iter().all(|chunk| {
            let word = u64::from_ne_bytes(*chunk);
            word.wrapping_sub(LOW) & !word & HIGH == 0 || plain(chunk)
        })
}

/// Whether the text has a part that could be anything at all.
pub(crate) fn is_unknown(text: &str) -> bool {
    !is_exact(text) && text.contains([ANY, SPLIT])
}

/// Whether the word could turn out to be, or to bring along, an option.
pub(crate) fn may_be_option(word: &str) -> bool {
    !is_exact(word) && (word.starts_with(ANY) || word.contains(SPLIT))
}

/// Takes outside text in, so that none of it is mistaken for a wider wildcard.
pub(crate) fn literal(text: &str) -> Cow<'_, str> {
    if is_exact(text) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.replace(is_wild, "\x02"))
}

/// The text for people. For a glob, this is also what the program gets when no file matches.
pub(crate) fn show(text: &str) -> Cow<'_, str> {
    if is_exact(text) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            STAR | NAME => shown.push('*'),
            ONE => shown.push('?'),
            DEEP => shown.push_str("**"),
            ANY | SPLIT | DIGITS => shown.push('…'),
            OPEN => shown.push('['),
            CLOSE => shown.push(']'),
            _ => shown.push(c),
        }
    }
    Cow::Owned(shown)
}

/// Replaces each character class by a star, which also covers the class left as it is written.
pub(crate) fn without_classes(text: &str) -> Cow<'_, str> {
    if !text.contains(OPEN) {
        return Cow::Borrowed(text);
    }
    let mut inside = false;
    let kept = text.chars().filter_map(|c| match c {
        OPEN => {
            inside = true;
            Some(STAR)
        }
        CLOSE => {
            inside = false;
            None
        }
        ANY | SPLIT => Some(c),
        _ => (!inside).then_some(c),
    });
    Cow::Owned(kept.collect())
}

/// Folds case as file systems that ignore it do: `ſ` is an `s` there.
pub(crate) fn fold(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        Cow::Owned(text.to_uppercase().to_lowercase())
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}

const fn is_run(c: char) -> bool {
    matches!(c, STAR | NAME | DEEP | ANY | SPLIT | DIGITS)
}

/// Whether a rule's pattern matches all, some or none of the texts that `word` stands for.
pub(crate) fn fit(pattern: &str, word: &str) -> Fit {
    if covers(pattern, word) {
        Fit::Yes
    } else {
        Fit::maybe(!is_exact(word) && overlaps(pattern, &without_classes(word)))
    }
}

/// Whether a rule's pattern matches everything that `word` stands for.
pub(crate) fn covers(pattern: &str, word: &str) -> bool {
    if is_exact(pattern) {
        return pattern == word;
    }
    let (mut want, mut have) = (pattern.chars(), word.chars());
    let mut retry = None;
    loop {
        match want.next() {
            Some(NAME) if want.as_str().is_empty() => return true,
            Some(NAME) => retry = Some((want.clone(), have.clone())),
            wanted => match (wanted, have.next()) {
                (None, None) => return true,
                (Some(w), Some(h)) if w == h || (w == ONE && !is_run(h)) => {}
                _ => {
                    let Some((after_star, from)) = &mut retry else {
                        return false;
                    };
                    if from.next().is_none() {
                        return false;
                    }
                    (want, have) = (after_star.clone(), from.clone());
                }
            },
        }
    }
}

/// Whether some text matches both a rule's pattern and `word`, which holds no class.
pub(crate) fn overlaps(pattern: &str, word: &str) -> bool {
    if pattern.starts_with('.') && word.starts_with([STAR, ONE]) {
        return false;
    }
    let (pattern, word): (Vec<char>, Vec<char>) = (pattern.chars().collect(), word.chars().collect());
    let agree = |&p: &char, &w: &char| match w {
        DIGITS => p == ONE || p.is_ascii_hexdigit(),
        _ => p == w || p == ONE || w == ONE || is_run(w),
    };
    sequences_overlap(&pattern, &word, |&c| is_run(c), agree)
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

    #[test]
    fn a_pattern_fits_all_some_or_none_of_a_word() {
        let rule = |text: &str| text.replace('*', "\x03").replace('?', "\x02");
        let word = |text: &str| text.replace('*', "\x01").replace('$', "\x05").replace('#', "\x07");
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

    #[test]
    fn a_mark_is_found_at_every_offset() {
        for at in 0..20 {
            let text = format!("{}\x05{}", "\n".repeat(at), "é".repeat(20 - at));
            assert!(!is_exact(&text));
            assert!(is_exact(&text.replace(ANY, "\t")));
        }
    }
}
