//! Cuts Python, JavaScript and their like into names, strings and marks.

use crate::wild::{WildStr, WildString};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::shell) enum Language {
    /// Also stands for Ruby, Perl and PHP, whose strings and comments are near enough.
    Python,
    JavaScript,
}

impl Language {
    pub(in crate::shell) fn of(interpreter: &str) -> Self {
        let is_javascript = matches!(interpreter, "node" | "nodejs" | "tsx" | "ts-node" | "bun" | "deno");
        if is_javascript { Self::JavaScript } else { Self::Python }
    }
}

pub(super) enum Token<'a> {
    Name(&'a str),
    /// A string's value.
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

/// Whether the code in a string's fields is read. It is not within another field, so nothing nests without end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fields {
    Read,
    Skipped,
}

/// A piece of a string.
enum Piece<'a> {
    Text(WildString),
    Field(&'a WildStr),
}

pub(super) fn tokens(code: &WildStr, language: Language) -> Vec<Token<'_>> {
    cut(code, language, Fields::Read)
}

/// A string as the sum of its pieces: `("a" + (b) + "c")`.
fn sum(pieces: Vec<Piece<'_>>, language: Language, fields: Fields) -> Vec<Token<'_>> {
    let mut tokens = vec![Token::Mark('(')];
    for piece in pieces {
        match piece {
            Piece::Text(text) => tokens.push(Token::Text(text)),
            Piece::Field(code) => {
                tokens.extend([Token::Mark('+'), Token::Mark('(')]);
                if fields == Fields::Read {
                    tokens.extend(cut(code, language, Fields::Skipped));
                }
                tokens.extend([Token::Mark(')'), Token::Mark('+')]);
            }
        }
    }
    tokens.push(Token::Mark(')'));
    tokens
}

fn cut(code: &WildStr, language: Language, fields: Fields) -> Vec<Token<'_>> {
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
            let (pieces, length) = string(&rest[name.len()..], form);
            match <[Piece; 1]>::try_from(pieces) {
                Ok([Piece::Text(text)]) => tokens.push(Token::Text(text)),
                Ok(_) => {}
                Err(pieces) => tokens.extend(sum(pieces, language, fields)),
            }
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

/// The pieces and the length of the string that the code starts with. One with no end takes the rest.
fn string(code: &WildStr, form: Form) -> (Vec<Piece<'_>>, usize) {
    let is_triple = code.starts_with("\"\"\"") || code.starts_with("'''");
    let quote = &code[..if is_triple { 3 } else { 1 }];
    let mut pieces = Vec::new();
    let mut value = WildString::default();
    let mut at = quote.len();
    while let Some(c) = code[at..].chars().next() {
        let rest = &code[at..];
        if rest.starts_with(quote.as_str()) {
            at += quote.len();
            break;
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
                let start = if c == '$' { 2 } else { 1 };
                let end = rest.find('}').unwrap_or(rest.len());
                pieces.push(Piece::Text(std::mem::take(&mut value)));
                pieces.push(Piece::Field(&rest[start..end]));
                rest.len().min(end + 1)
            }
            None => {
                value.push_text(&rest[..c.len_utf8()]);
                c.len_utf8()
            }
        };
    }
    pieces.push(Piece::Text(value));
    (pieces, at)
}
