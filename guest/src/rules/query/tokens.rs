//! Splits a query into tokens, leaving out its comments.

use crate::wild::WildStr;

/// Servers disagree on where a string or a comment ends, and a client's name does not say which one is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Standard,
    /// MySQL and JavaScript: a backslash escapes a quote, and `#` or `//` starts a comment.
    Escaping,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A keyword, a name or a number. Parts of it may be unknown.
    Word(&'a WildStr),
    /// What stands between quotes of any kind.
    Quoted(&'a WildStr),
    Sign(char),
    /// A line's end. Some clients need no semicolon.
    Break,
}

impl Token<'_> {
    pub(super) fn is(self, keyword: &str) -> bool {
        matches!(self, Self::Word(word) if word.eq_ignore_ascii_case(keyword))
    }

    pub(super) fn is_any(self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.is(keyword))
    }

    pub(super) fn is_unknown(self) -> bool {
        matches!(self, Self::Word(word) if word.starts_unknown())
    }
}

pub(super) struct Tokens<'a> {
    rest: &'a WildStr,
    dialect: Dialect,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a WildStr, dialect: Dialect) -> Self {
        Self { rest: text, dialect }
    }

    fn advance(&mut self, bytes: usize) -> &'a WildStr {
        let (taken, rest) = self.rest.split_at(bytes.min(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn up_to(&mut self, end: &str) -> &'a WildStr {
        self.advance(self.rest.find(end).unwrap_or(usize::MAX))
    }

    fn enclosed(&mut self, start: &str, end: &str) -> &'a WildStr {
        self.advance(start.len());
        let inner = self.up_to(end);
        self.advance(end.len());
        inner
    }

    fn quoted(&mut self, quote: char) -> &'a WildStr {
        self.advance(1);
        let mut is_escaped = false;
        let end = self.rest.find(|c| {
            let ends = c == quote && !is_escaped;
            is_escaped = c == '\\' && !is_escaped && self.dialect == Dialect::Escaping;
            ends
        });
        let inner = self.advance(end.unwrap_or(usize::MAX));
        self.advance(1);
        inner
    }

    /// PostgreSQL's `$$` or `$tag$`.
    fn dollar_quote(&self) -> Option<&'a str> {
        let rest = self.rest.as_str();
        let end = rest.strip_prefix('$')?.find(|c: char| !c.is_ascii_alphabetic() && c != '_')? + 1;
        rest[end..].starts_with('$').then(|| &rest[..=end])
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        loop {
            let first = self.rest.chars().next()?;
            let is_comment = self.dialect == Dialect::Escaping && (first == '#' || self.rest.starts_with("//"));
            if is_comment || self.rest.starts_with("--") {
                self.up_to("\n");
            } else if let Some(code) = self.rest.strip_prefix("/*!") {
                // MySQL runs what such a comment holds.
                self.rest = code.part(|code| code.trim_start_matches(|c: char| c.is_ascii_digit()));
            } else if self.rest.starts_with("/*") {
                self.enclosed("/*", "*/");
            } else if let Some(quote) = self.dollar_quote() {
                return Some(Token::Quoted(self.enclosed(quote, quote)));
            } else if matches!(first, '\'' | '"' | '`') {
                return Some(Token::Quoted(self.quoted(first)));
            } else if is_in_word(first) {
                return Some(Token::Word(self.advance(self.rest.find(|c| !is_in_word(c)).unwrap_or(usize::MAX))));
            } else {
                self.advance(first.len_utf8());
                if first == '\n' {
                    return Some(Token::Break);
                } else if !first.is_whitespace() {
                    return Some(Token::Sign(first));
                }
            }
        }
    }
}

/// The marks of unknown text are control characters.
fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c.is_control() && !c.is_whitespace()
}
