//! Tells whether two words with an unknown part are the same, as `/tmp/$$` is each time and `/tmp/$RANDOM` is not.

use rable::ast::Node;

use super::Reader;
use crate::listed::is_in;
use crate::wild::Wildcard::Digits;
use crate::wild::{WildStr, WildString};

/// Variables that change with no assignment.
const CHANGING: &str = "BASHPID LINENO OLDPWD PIPESTATUS PWD RANDOM SECONDS";

/// A word as it is written. It gives the same value until one of its parameters is set.
#[derive(Clone, PartialEq)]
pub(super) struct Spelling(Vec<Piece>);

#[derive(Clone, PartialEq)]
enum Piece {
    Letter(char),
    Parameter(String),
}

impl Spelling {
    /// There is none for a word with a glob, a substitution or any but the plainest expansion.
    fn of(raw: &str) -> Option<Self> {
        let mut pieces = Vec::new();
        let mut rest = raw;
        while let Some(c) = rest.chars().next() {
            rest = &rest[c.len_utf8()..];
            match c {
                '"' => {}
                '$' => {
                    let (name, after) = split_parameter(rest)?;
                    pieces.push(Piece::Parameter(name.into()));
                    rest = after;
                }
                _ if c.is_alphanumeric() || "/._- ".contains(c) => pieces.push(Piece::Letter(c)),
                _ => return None,
            }
        }
        Some(Self(pieces))
    }

    pub(super) fn uses(&self, name: &str) -> bool {
        self.0.iter().any(|piece| matches!(piece, Piece::Parameter(used) if used == name))
    }
}

/// The name that follows a `$`, and the rest.
fn split_parameter(text: &str) -> Option<(&str, &str)> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (name, rest) = match text.as_bytes() {
        [b'$', ..] => return Some(text.split_at(1)),
        [b'{', ..] => text[1..].split_once('}')?,
        _ => text.split_at(text.find(|c| !in_name(c)).unwrap_or(text.len())),
    };
    (super::variables::is_name(name) && !is_in(CHANGING, name)).then_some((name, rest))
}

impl Reader<'_> {
    /// Keeps the spellings of a command that makes or enters a folder.
    pub(super) fn note_spellings(&mut self, nodes: &[Node], words: &[WildString]) {
        self.spellings.clear();
        if nodes.len() != words.len() || !matches!(words[0].as_str(), "mkdir" | "cd" | "pushd") {
            return;
        }
        for (node, word) in nodes.iter().zip(words) {
            let raw = self.raw(node);
            let is_one_word = raw.starts_with('"') || word.is_exact_but_for(&[Digits]);
            if let Some(spelling) = Spelling::of(raw).filter(|_| is_one_word) {
                self.spellings.push((word.clone(), spelling));
            }
        }
    }

    /// How the command that is being read spells this word.
    pub(super) fn spelling(&self, word: &WildStr) -> Option<&Spelling> {
        self.spellings.iter().find(|(value, _)| value == word).map(|(_, spelling)| spelling)
    }
}
