//! [`WildStr`] and [`WildString`], which are to text with wildcards what `str` and `String` are to plain text.

use std::borrow::{Borrow, Cow};
use std::ops::{Deref, Index};
use std::rc::Rc;
use std::slice::SliceIndex;

use ref_cast::{RefCastCustom, ref_cast_custom};
use serde::{Deserialize, Serialize};

use super::Symbol::{self, Char, Wild};
use super::Wildcard::{self, Any, Close, Open, Split, Star};
use super::{DEEP, VISIBLE};

/// Text in which some parts are wildcards.
///
/// Outside text comes in through [`literal`], and goes out to people through [`Self::show`]. It derefs to `str` so
/// that its plain characters can be searched, but no `str` passes for it.
#[derive(PartialEq, Eq, PartialOrd, Ord, RefCastCustom)]
#[repr(transparent)]
pub(crate) struct WildStr(str);

/// An owned [`WildStr`].
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub(crate) struct WildString(String);

/// Text of our own, which holds no mark.
pub(crate) const fn plain(text: &'static str) -> &'static WildStr {
    WildStr::from_marked(text)
}

/// Takes outside text in, so that none of it is mistaken for a wider wildcard.
pub(crate) fn literal(text: &str) -> Cow<'_, WildStr> {
    let marked = WildStr::from_marked(text);
    if marked.is_exact() { Cow::Borrowed(marked) } else { Cow::Owned(text.chars().map(Char).collect()) }
}

/// Folds case as file systems that ignore it do: `ſ` is an `s` there.
pub(crate) fn fold_case(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        Cow::Owned(text.to_uppercase().to_lowercase())
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}

impl WildStr {
    /// Takes back a part of [`Self::as_str`] from a parser. Outside text needs [`literal`].
    #[ref_cast_custom]
    pub(crate) const fn from_marked(text: &str) -> &Self;

    /// The text with a mark for each wildcard. No mark equals a printable character, or is a part of one.
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.0.chars().map(Symbol::from_mark)
    }

    fn wildcards(&self) -> impl Iterator<Item = Wildcard> {
        self.0.bytes().filter_map(Wildcard::of)
    }

    /// Whether the text stands for itself alone.
    pub(crate) fn is_exact(&self) -> bool {
        // Eight bytes at a time: every word of every command passes here, and marks are rare.
        const LOW: u64 = u64::from_ne_bytes([0x10; 8]);
        const HIGH: u64 = u64::from_ne_bytes([0x80; 8]);
        let is_plain = |bytes: &[u8]| bytes.iter().all(|&byte| byte >= 0x10 || Wildcard::of(byte).is_none());
        let (chunks, rest) = self.0.as_bytes().as_chunks::<8>();
        is_plain(rest)
            && chunks.iter().all(|chunk| {
                let word = u64::from_ne_bytes(*chunk);
                word.wrapping_sub(LOW) & !word & HIGH == 0 || is_plain(chunk)
            })
    }

    /// Whether it has no wildcard but these.
    pub(crate) fn is_exact_but_for(&self, allowed: &[Wildcard]) -> bool {
        self.is_exact() || self.wildcards().all(|wildcard| allowed.contains(&wildcard))
    }

    pub(crate) fn has(&self, wildcard: Wildcard) -> bool {
        self.0.as_bytes().contains(&(wildcard as u8))
    }

    pub(crate) fn has_any(&self, wanted: &[Wildcard]) -> bool {
        !self.is_exact() && self.wildcards().any(|wildcard| wanted.contains(&wildcard))
    }

    pub(crate) fn starts_with_any(&self, wanted: &[Wildcard]) -> bool {
        wanted.iter().any(|&wildcard| self.0.as_bytes().first() == Some(&(wildcard as u8)))
    }

    /// Whether the text has a part that could be anything at all.
    pub(crate) fn is_unknown(&self) -> bool {
        self.has_any(&[Any, Split])
    }

    /// Whether such a part comes first.
    pub(crate) fn starts_unknown(&self) -> bool {
        self.starts_with_any(&[Any, Split])
    }

    /// Whether the word could turn out to be, or to bring along, an option.
    pub(crate) fn may_be_option(&self) -> bool {
        !self.is_exact() && (self.starts_with_any(&[Any]) || self.has(Split))
    }

    /// Where the first wildcard of some kind is.
    pub(crate) fn find_wildcard(&self, is_wanted: impl Fn(Wildcard) -> bool) -> Option<usize> {
        self.0.bytes().position(|byte| Wildcard::of(byte).is_some_and(&is_wanted))
    }

    /// The text for people. For a glob, this is also what the program gets when no file matches.
    pub(crate) fn show(&self) -> Cow<'_, str> {
        if self.is_exact() {
            return Cow::Borrowed(&self.0);
        }
        let mut shown = String::with_capacity(self.len());
        for symbol in self.replace(VISIBLE, DEEP).symbols() {
            match symbol {
                Char(c) => shown.push(c),
                Wild(wildcard) => shown.push_str(wildcard.shown()),
            }
        }
        Cow::Owned(shown)
    }

    /// Replaces each character class by a star, which also covers the class left as it is written.
    pub(crate) fn without_classes(&self) -> Cow<'_, Self> {
        if !self.has(Open) {
            return Cow::Borrowed(self);
        }
        let mut kept = WildString::default();
        let mut in_class = false;
        for symbol in self.symbols() {
            match symbol {
                Wild(Open) => {
                    in_class = true;
                    kept.push(Star);
                }
                Wild(Close) => in_class = false,
                Wild(Any | Split) => kept.push(symbol),
                _ if in_class => {}
                _ => kept.push(symbol),
            }
        }
        Cow::Owned(kept)
    }

    /// See [`fold_case`].
    pub(crate) fn fold_case(&self) -> Cow<'_, Self> {
        match fold_case(&self.0) {
            Cow::Borrowed(_) => Cow::Borrowed(self),
            Cow::Owned(folded) => Cow::Owned(WildString(folded)),
        }
    }
}

/// As on `str`, but what they give keeps its type.
impl WildStr {
    pub(crate) fn strip_prefix(&self, start: &str) -> Option<&Self> {
        self.0.strip_prefix(start).map(Self::from_marked)
    }

    pub(crate) fn strip_suffix(&self, end: &str) -> Option<&Self> {
        self.0.strip_suffix(end).map(Self::from_marked)
    }

    pub(crate) fn trim_start_matches(&self, c: char) -> &Self {
        Self::from_marked(self.0.trim_start_matches(c))
    }

    pub(crate) fn trim_end_matches(&self, c: char) -> &Self {
        Self::from_marked(self.0.trim_end_matches(c))
    }

    /// The part that another method of `str` gives.
    pub(crate) fn part(&self, choose: impl FnOnce(&str) -> &str) -> &Self {
        Self::from_marked(choose(&self.0))
    }

    pub(crate) fn split_at(&self, at: usize) -> (&Self, &Self) {
        Self::pair(self.0.split_at(at))
    }

    pub(crate) fn split_once(&self, c: char) -> Option<(&Self, &Self)> {
        self.0.split_once(c).map(Self::pair)
    }

    /// Like [`Self::split_once`], at several characters in a row.
    pub(crate) fn split_once_str(&self, separator: &str) -> Option<(&Self, &Self)> {
        self.0.split_once(separator).map(Self::pair)
    }

    pub(crate) fn rsplit_once(&self, c: char) -> Option<(&Self, &Self)> {
        self.0.rsplit_once(c).map(Self::pair)
    }

    pub(crate) fn split(&self, c: char) -> impl DoubleEndedIterator<Item = &Self> + Clone {
        self.0.split(c).map(Self::from_marked)
    }

    pub(crate) fn split_where(&self, is_separator: impl FnMut(char) -> bool) -> impl Iterator<Item = &Self> {
        self.0.split(is_separator).map(Self::from_marked)
    }

    pub(crate) fn replace(&self, from: &Self, to: &Self) -> WildString {
        WildString(self.0.replace(&from.0, &to.0))
    }

    pub(crate) fn to_ascii_lowercase(&self) -> WildString {
        WildString(self.0.to_ascii_lowercase())
    }

    fn pair<'a>((first, second): (&'a str, &'a str)) -> (&'a Self, &'a Self) {
        (Self::from_marked(first), Self::from_marked(second))
    }
}

impl WildString {
    pub(crate) const fn new() -> Self {
        Self(String::new())
    }

    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self(String::with_capacity(bytes))
    }

    pub(crate) fn concat<const N: usize>(parts: [&WildStr; N]) -> Self {
        Self(parts.map(WildStr::as_str).concat())
    }

    pub(crate) fn join(parts: impl IntoIterator<Item = impl Borrow<WildStr>>, separator: char) -> Self {
        let mut joined = Self::default();
        for (index, part) in parts.into_iter().enumerate() {
            if index > 0 {
                joined.push(separator);
            }
            joined.push_text(part.borrow());
        }
        joined
    }

    pub(crate) fn as_text(&self) -> &WildStr {
        WildStr::from_marked(&self.0)
    }

    pub(crate) fn push(&mut self, symbol: impl Into<Symbol>) {
        self.0.push(symbol.into().mark());
    }

    pub(crate) fn push_text(&mut self, text: &WildStr) {
        self.0.push_str(&text.0);
    }

    pub(crate) fn truncate(&mut self, bytes: usize) {
        self.0.truncate(bytes);
    }
}

impl Deref for WildStr {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Deref for WildString {
    type Target = WildStr;

    fn deref(&self) -> &WildStr {
        self.as_text()
    }
}

impl<R: SliceIndex<str, Output = str>> Index<R> for WildStr {
    type Output = Self;

    fn index(&self, range: R) -> &Self {
        Self::from_marked(&self.0[range])
    }
}

impl Borrow<WildStr> for WildString {
    fn borrow(&self) -> &WildStr {
        self
    }
}

impl ToOwned for WildStr {
    type Owned = WildString;

    fn to_owned(&self) -> WildString {
        WildString(self.0.into())
    }
}

impl From<&WildStr> for WildString {
    fn from(text: &WildStr) -> Self {
        text.to_owned()
    }
}

impl From<&WildStr> for Rc<WildString> {
    fn from(text: &WildStr) -> Self {
        Self::new(text.to_owned())
    }
}

impl FromIterator<Symbol> for WildString {
    fn from_iter<I: IntoIterator<Item = Symbol>>(symbols: I) -> Self {
        Self(symbols.into_iter().map(Symbol::mark).collect())
    }
}

macro_rules! comparable {
    ($($ours:ty => $theirs:ty),*) => {$(
        impl PartialEq<$theirs> for $ours {
            fn eq(&self, other: &$theirs) -> bool {
                self.as_bytes() == other.as_bytes()
            }
        }
    )*};
}

comparable!(WildStr => str, WildString => str, WildString => &str, WildString => WildStr, WildString => &WildStr);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_is_found_at_every_offset() {
        for at in 0..20 {
            let text = WildString::concat([&literal(&"\n".repeat(at)), Any.text(), &literal(&"é".repeat(20 - at))]);
            assert!(!text.is_exact());
            assert!(text.replace(Any.text(), plain("\t")).is_exact());
        }
    }

    #[test]
    fn outside_text_brings_no_wildcard_wider_than_one_character() {
        let controls: String = ('\0'..' ').collect();
        assert!(literal(&controls).is_exact_but_for(&[Wildcard::One]));
        assert_eq!(literal("a\x05é").show(), "a?é");
    }
}
