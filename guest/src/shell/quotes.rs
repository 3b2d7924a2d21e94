//! Backslash escapes, as `$'…'` and backticks read them.

use crate::wild;

/// The value of the text between `$'` and `'`.
pub(super) fn ansi_c(text: &str) -> String {
    let mut out = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        out.push_str(before);
        let Some(letter) = after.chars().next() else { return out + "\\" };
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
                match "abeEfnrtv\\'\"?".find(letter).and_then(|at| "\x02\x08\x1b\x1b\x0c\n\r\t\x0b\\'\"?".get(at..=at))
                {
                    Some(plain) => out.push_str(plain),
                    None => out.extend(['\\', letter]),
                }
                continue;
            }
        };
        match code.and_then(char::from_u32) {
            // Bash ends the quoted text at a NUL, and zsh does not.
            Some('\0') => return out + "\x05",
            Some(c) if wild::is_wild(c) => out.push(wild::ONE),
            Some(c) if c.is_ascii() || matches!(letter, 'u' | 'U') => out.push(c),
            // One byte of a longer character, or a form that shells read differently.
            _ => out.push(wild::ANY),
        }
    }
    out + rest
}

/// The command between backticks.
pub(super) fn backticks(text: &str, quoted: bool) -> String {
    let mut out = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let escaped = chars.next_if(|&next| c == '\\' && (matches!(next, '$' | '`' | '\\') || quoted && next == '"'));
        out.push(escaped.unwrap_or(c));
    }
    out
}
