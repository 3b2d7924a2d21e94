//! Backslash escapes, as `$'…'` and backticks read them.

use super::expand::Place;
use crate::wild::Symbol::Char;
use crate::wild::Wildcard::Any;
use crate::wild::{Symbol, UNKNOWN, WildStr, WildString, plain};

/// The value of the text between `$'` and `'`.
pub(super) fn ansi_c(text: &WildStr) -> WildString {
    let mut out = WildString::default();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        out.push_text(before);
        let Some(letter) = after.chars().next() else { return WildString::concat([&out, plain("\\")]) };
        rest = &after[letter.len_utf8()..];
        let mut number = |digits: &'_ str, skipped: usize, radix: u32, most: usize| {
            let length = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
            rest = &after[skipped + length..];
            u32::from_str_radix(&digits[..length], radix).ok()
        };
        let code = match letter {
            '0'..='7' => number(after, 0, 8, 3).map(|code| code & 0xff),
            'x' => number(&after[1..], 1, 16, 2),
            'u' => number(&after[1..], 1, 16, 4),
            'U' => number(&after[1..], 1, 16, 8),
            'c' => None,
            _ => {
                match simple_escape(letter) {
                    Some(c) => out.push(c),
                    None => {
                        out.push('\\');
                        out.push_text(&after[..letter.len_utf8()]);
                    }
                }
                continue;
            }
        };
        match code.and_then(char::from_u32) {
            // Bash ends the quoted text at a NUL, and zsh does not.
            Some('\0') => return WildString::concat([&out, UNKNOWN]),
            Some(c) if c.is_ascii() || matches!(letter, 'u' | 'U') => out.push(c),
            // One byte of a longer character, or a form that shells read differently.
            _ => out.push(Any),
        }
    }
    out.push_text(rest);
    out
}

fn simple_escape(letter: char) -> Option<char> {
    match letter {
        'a' => Some('\u{7}'),
        'b' => Some('\u{8}'),
        'e' | 'E' => Some('\u{1b}'),
        'f' => Some('\u{c}'),
        'n' => Some('\n'),
        'r' => Some('\r'),
        't' => Some('\t'),
        'v' => Some('\u{b}'),
        '\\' | '\'' | '"' | '?' => Some(letter),
        _ => None,
    }
}

/// The command between backticks.
pub(super) fn backticks(text: &WildStr, place: Place) -> WildString {
    let is_escapable = |symbol: &Symbol| match symbol {
        Char('$' | '`' | '\\') => true,
        Char('"') => place == Place::Quoted,
        _ => false,
    };
    let mut out = WildString::with_capacity(text.len());
    let mut symbols = text.symbols().peekable();
    while let Some(symbol) = symbols.next() {
        let escaped = symbols.next_if(|next| symbol == Char('\\') && is_escapable(next));
        out.push(escaped.unwrap_or(symbol));
    }
    out
}
