//! Splits what follows a program's name into words. The command may be cut short, or lie inside another's quotes.

use std::ops::Range;

const HERE_STRING: &str = "<<<";

/// A word or its end, without the quotes around it.
#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub(super) text: &'a str,
    start: usize,
    /// It is within single quotes.
    is_literal: bool,
}

impl<'a> Word<'a> {
    fn unquoted(self) -> Self {
        for (open, close) in [("'", "'"), ("$'", "'"), ("\"", "\""), ("\\\"", "\\\"")] {
            if let Some(text) = self.text.strip_prefix(open).and_then(|inner| inner.strip_suffix(close)) {
                return Self { text, start: self.start + open.len(), is_literal: self.is_literal || close == "'" };
            }
        }
        self
    }

    /// What follows its first bytes.
    pub(super) fn skip(self, bytes: usize) -> Option<Self> {
        Some(Self { text: self.text.get(bytes..)?, start: self.start + bytes, ..self }.unquoted())
    }

    /// What follows the first of this character.
    pub(super) fn after(self, separator: char) -> Option<Self> {
        self.skip(self.text.find(separator)? + separator.len_utf8())
    }

    /// Where it is, unless it only says where a value comes from.
    pub(super) fn place_of_value(self) -> Option<Range<usize>> {
        let is_expanded = !self.is_literal && self.text.starts_with(['$', '`']);
        let names_input = self.text == "-" || self.text.starts_with("file://") || self.text.starts_with("fileb://");
        (!is_expanded && !names_input).then_some(self.start..self.start + self.text.len())
    }
}

#[derive(Default)]
pub(super) struct Command<'a> {
    pub(super) words: Vec<Word<'a>>,
    pub(super) here_string: Option<Word<'a>>,
    pub(super) end: usize,
    /// Its output goes to the command that follows.
    pub(super) is_piped: bool,
}

/// How the words are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    Shell,
    /// `["curl", "-u", "me:pw"]`, as in JSON and Python.
    List,
}

struct Cursor<'a> {
    text: &'a str,
    at: usize,
    syntax: Syntax,
}

pub(super) fn read(text: &str, from: usize, syntax: Syntax) -> Command<'_> {
    let mut cursor = Cursor { text, at: from, syntax };
    let mut command = Command::default();
    loop {
        cursor.skip_spacing();
        let redirection = cursor.redirection();
        let Some(word) = cursor.word() else { break };
        match redirection {
            None => command.words.push(word),
            Some(HERE_STRING) => command.here_string = Some(word),
            Some(_) => {}
        }
    }
    command.end = cursor.at;
    command.is_piped = cursor.rest().starts_with(b"|") && !cursor.rest().starts_with(b"||");
    command
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn skip_spacing(&mut self) {
        loop {
            self.at += match self.rest() {
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b',' | b'\n', ..] if self.syntax == Syntax::List => 1,
                [b'\\', b'\n', ..] => 2,
                [b'\\', b'\r', b'\n', ..] => 3,
                _ => return,
            };
        }
    }

    /// Takes the operator of a redirection, if one comes next.
    fn redirection(&mut self) -> Option<&'a str> {
        let descriptor = usize::from(self.rest().first().is_some_and(u8::is_ascii_digit));
        let operator = self.rest().get(descriptor..).filter(|rest| matches!(rest, [b'<' | b'>', ..]))?;
        let start = self.at + descriptor;
        self.at = start + operator.iter().take_while(|byte| b"<>&".contains(byte)).count();
        let operator = self.text.get(start..self.at);
        self.skip_spacing();
        operator
    }

    fn word(&mut self) -> Option<Word<'a>> {
        let start = self.at;
        let mut depth = 0_usize;
        loop {
            self.at += match self.rest() {
                [] => break,
                [b'\\', b'"', ..] | [b'\'' | b'"' | b'`', ..] => match self.quoted_length(start) {
                    Some(length) => length,
                    None => break,
                },
                [b'\\', _, ..] => 2,
                [b'(', ..] => {
                    depth += 1;
                    1
                }
                [b')', ..] if depth > 0 => {
                    depth -= 1;
                    1
                }
                [b'\n', ..] => break,
                [byte, ..] if depth == 0 && self.ends_word(*byte) => break,
                _ => 1,
            };
        }
        let text = self.text.get(start..self.at).filter(|text| !text.is_empty())?;
        Some(Word { text, start, is_literal: false }.unquoted())
    }

    fn ends_word(&self, byte: u8) -> bool {
        b" \t\r;&|)<>".contains(&byte) || self.syntax == Syntax::List && b",]".contains(&byte)
    }

    /// The length of the quoted text that starts here. Absent if this quote closes one that is around the command.
    fn quoted_length(&self, word_start: usize) -> Option<usize> {
        let rest = self.rest();
        let (quote, inner) = rest.split_at_checked(if rest.starts_with(b"\\") { 2 } else { 1 })?;
        let before = self.text.as_bytes().get(word_start..self.at)?;
        let starts_value = matches!(before, [] | [.., b'=' | b':' | b'$'] | [b'-', _]);
        let is_last = inner.first().is_none_or(|&next| b" \t\r\n;&|),.}]".contains(&next));
        if is_last && !starts_value {
            return None;
        }
        let mut at = 0;
        while let Some(tail) = inner.get(at..).filter(|tail| !tail.is_empty()) {
            if tail.starts_with(quote) {
                return Some(at + 2 * quote.len());
            }
            at += if tail.starts_with(b"\\") && quote == b"\"" { 2 } else { 1 };
        }
        match (is_last, starts_value) {
            (true, _) => None,
            // The text was cut short.
            (false, true) => Some(rest.len()),
            (false, false) => Some(quote.len()),
        }
    }
}
