//! Cuts Python, JavaScript and their like into names, strings and marks.

use crate::wild::Wildcard::Any;
use crate::wild::{WildStr, WildString};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::shell) enum Language {
    /// Also stands for Ruby, Perl and PHP, whose strings and comments are near enough.
    Python,
    JavaScript,
}

impl Language {
    pub(in crate::shell) fn of(interpreter: &str) -> Self {
        if matches!(interpreter, "python" | "perl" | "ruby" | "php") { Self::Python } else { Self::JavaScript }
    }
}

pub(super) enum Token<'a> {
    Name(&'a str),
    /// A string's value. What is interpolated in it is unknown text.
    Text(WildString),
    Mark(char),
}

/// How a string's text becomes its value.
#[derive(Clone, Copy, Default)]
struct Form {
    is_raw: bool,
    /// `{…}` in it is replaced.
    has_fields: bool,
}

pub(super) fn tokens(code: &WildStr, language: Language) -> Vec<Token<'_>> {
    let in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
    let mut tokens = Vec::new();
    let mut rest = code;
    while let Some(c) = rest.chars().next() {
        let name = &rest[..rest.find(|c| !in_name(c)).unwrap_or(rest.len())];
        let is_prefix = name.len() <= 2 && name.chars().all(|letter| "bBfFrRuU".contains(letter));
        let length = if let Some(length) = comment(rest, language) {
            length
        } else if is_prefix && rest[name.len()..].starts_with(['"', '\'']) || c == '`' {
            let form = Form { is_raw: name.contains(['r', 'R']), has_fields: c == '`' || name.contains(['f', 'F']) };
            let (text, length) = string(&rest[name.len()..], form);
            tokens.push(Token::Text(text));
            name.len() + length
        } else if !name.is_empty() {
            tokens.push(Token::Name(name));
            name.len()
        } else if let Some(length) = regex(rest, tokens.last()).filter(|_| language == Language::JavaScript) {
            tokens.push(Token::Name(""));
            length
        } else {
            tokens.extend((!matches!(c, ' ' | '\t' | '\r')).then_some(Token::Mark(c)));
            c.len_utf8()
        };
        rest = &rest[length..];
    }
    tokens
}

/// The length of the comment that the code starts with.
fn comment(code: &str, language: Language) -> Option<usize> {
    let line = || code.find('\n').unwrap_or(code.len());
    match language {
        Language::Python => code.starts_with('#').then(line),
        Language::JavaScript if code.starts_with("/*") => Some(code.find("*/").map_or(code.len(), |end| end + 2)),
        Language::JavaScript => code.starts_with("//").then(line),
    }
}

/// The length of the regular expression that the code starts with. A quote in one opens no string.
fn regex(code: &str, before: Option<&Token>) -> Option<usize> {
    let body = code.strip_prefix('/').filter(|_| matches!(before, Some(Token::Mark('(' | ',' | '=' | ':' | '!'))))?;
    let mut is_escaped = false;
    let (end, last) = body.char_indices().find(|&(_, c)| {
        let ends = !is_escaped && c == '/' || c == '\n';
        is_escaped = !is_escaped && c == '\\';
        ends
    })?;
    (last == '/').then_some(end + 2)
}

/// The value and the length of the string that the code starts with. One with no end takes the rest.
fn string(code: &WildStr, form: Form) -> (WildString, usize) {
    let is_triple = code.starts_with("\"\"\"") || code.starts_with("'''");
    let quote = &code[..if is_triple { 3 } else { 1 }];
    let mut value = WildString::default();
    let mut at = quote.len();
    while let Some(c) = code[at..].chars().next() {
        let rest = &code[at..];
        if rest.starts_with(quote.as_str()) {
            return (value, at + quote.len());
        }
        let escaped = rest.strip_prefix("\\").and_then(|after| after.chars().next());
        at += match escaped {
            Some(next) => {
                let length = 1 + next.len_utf8();
                match next {
                    'n' if !form.is_raw => value.push('\n'),
                    '\\' | '"' | '\'' | '`' if !form.is_raw => value.push(next),
                    _ => value.push_text(&rest[..length]),
                }
                length
            }
            None if form.has_fields && (rest.starts_with("${") || c == '{' && quote != "`") => {
                value.push(Any);
                rest.find('}').map_or(rest.len(), |end| end + 1)
            }
            None => {
                value.push_text(&rest[..c.len_utf8()]);
                c.len_utf8()
            }
        };
    }
    (value, code.len())
}
