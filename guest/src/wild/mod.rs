//! Text that is only partly known: rule patterns, and the words of a command once they are expanded.

pub(crate) mod globs;
mod matching;
mod text;
mod wildcard;

pub(crate) use self::matching::{Fit, covers, fit, overlaps, sequences_overlap};
pub(crate) use self::text::{WildStr, WildString, fold_case, literal, plain};
pub(crate) use self::wildcard::{Symbol, Wildcard};

/// A word, path or folder of which nothing is known.
pub(crate) const UNKNOWN: &WildStr = Wildcard::Any.text();
/// Any number of such words.
pub(crate) const SPLIT: &WildStr = Wildcard::Split.text();
/// Any number or hash.
pub(crate) const DIGITS: &WildStr = Wildcard::Digits.text();
/// Any name.
pub(crate) const NAME: &WildStr = Wildcard::Name.text();
/// Any number of folders.
pub(crate) const DEEP: &WildStr = Wildcard::Deep.text();
/// As a whole segment of a path, and never of a rule: any number of folders that are not hidden.
pub(crate) const VISIBLE: &WildStr = WildStr::from_marked("\x01\x04");
/// Any name that is not hidden.
pub(crate) const STAR: &WildStr = Wildcard::Star.text();

pub(crate) const EMPTY: &WildStr = plain("");
pub(crate) const SLASH: &WildStr = plain("/");
/// The current folder.
pub(crate) const HERE: &WildStr = plain(".");
