//! The wildcards, and the marks that stand for them in stored text.

use super::WildStr;

/// Each is stored as a control character, its mark.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Wildcard {
    /// A shell's `*`: any part of a name, but not a leading dot.
    Star = 1,
    /// Any one character.
    One = 2,
    /// Any part of a name.
    Name = 3,
    /// As a whole path segment: any number of folders.
    Deep = 4,
    /// Unknown text within one word. It can hold slashes, or be an option.
    Any = 5,
    /// Unknown text that the shell splits into any number of words.
    Split = 6,
    /// An unknown number or hash.
    Digits = 7,
    /// The start of a shell's character class.
    Open = 14,
    /// The end of one.
    Close = 15,
}

impl Wildcard {
    /// The wildcard that a byte of stored text is the mark of.
    pub(super) const fn of(byte: u8) -> Option<Self> {
        match byte {
            1 => Some(Self::Star),
            2 => Some(Self::One),
            3 => Some(Self::Name),
            4 => Some(Self::Deep),
            5 => Some(Self::Any),
            6 => Some(Self::Split),
            7 => Some(Self::Digits),
            14 => Some(Self::Open),
            15 => Some(Self::Close),
            _ => None,
        }
    }

    pub(super) const fn mark(self) -> char {
        self as u8 as char
    }

    /// Whether a character of [`WildStr::as_str`] is this wildcard.
    pub(crate) fn is(self, c: char) -> bool {
        c == self.mark()
    }

    /// The text that is this wildcard alone.
    pub(crate) const fn text(self) -> &'static WildStr {
        WildStr::from_marked(match self {
            Self::Star => "\x01",
            Self::One => "\x02",
            Self::Name => "\x03",
            Self::Deep => "\x04",
            Self::Any => "\x05",
            Self::Split => "\x06",
            Self::Digits => "\x07",
            Self::Open => "\x0e",
            Self::Close => "\x0f",
        })
    }

    pub(super) fn shown(self) -> &'static str {
        match self {
            Self::Star | Self::Name => "*",
            Self::One => "?",
            Self::Deep => "**",
            Self::Any | Self::Split | Self::Digits => "…",
            Self::Open => "[",
            Self::Close => "]",
        }
    }
}

/// One item of a text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Symbol {
    Char(char),
    Wild(Wildcard),
}

impl Symbol {
    pub(super) fn from_mark(c: char) -> Self {
        u8::try_from(c).ok().and_then(Wildcard::of).map_or(Self::Char(c), Self::Wild)
    }

    /// How it is stored. A character that could be taken for a mark becomes [`Wildcard::One`], which covers it.
    pub(super) fn mark(self) -> char {
        match self {
            Self::Char(c) if Self::from_mark(c) == self => c,
            Self::Char(_) => Wildcard::One.mark(),
            Self::Wild(wildcard) => wildcard.mark(),
        }
    }

    /// Whether it stands for any number of characters.
    pub(super) fn repeats(self) -> bool {
        !matches!(self, Self::Char(_) | Self::Wild(Wildcard::One | Wildcard::Open | Wildcard::Close))
    }
}

impl From<char> for Symbol {
    fn from(c: char) -> Self {
        Self::Char(c)
    }
}

impl From<Wildcard> for Symbol {
    fn from(wildcard: Wildcard) -> Self {
        Self::Wild(wildcard)
    }
}

#[test]
fn every_mark_is_read_back_as_its_wildcard() {
    for byte in 0..=u8::MAX {
        if let Some(wildcard) = Wildcard::of(byte) {
            assert_eq!(wildcard as u8, byte);
            assert_eq!(wildcard.text().as_bytes(), [byte]);
        }
    }
}
