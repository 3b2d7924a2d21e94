//! Brace expansion: `a{b,c}` and `{1..3}`.

use super::guard::{self, Quoting};
use crate::limits;
use crate::wild::Symbol::Char;
use crate::wild::{self, DIGITS, WildStr, WildString};

/// The words that a word's braces give, still quoted. `None` if there are too many.
pub(super) fn expand(word: &WildStr) -> Option<Vec<WildString>> {
    let mut done = Vec::new();
    let mut todo = vec![word.to_owned()];
    let mut work = 0;
    while let Some(word) = todo.pop() {
        match first_group(&word, &mut work) {
            Some((open, close, items)) => {
                work += word.len().saturating_mul(items.len());
                if work > limits::COMMAND_BYTES * 4 {
                    return None;
                }
                todo.extend(
                    items.iter().rev().map(|item| WildString::concat([&word[..open], item, &word[close + 1..]])),
                );
            }
            None => done.push(word),
        }
        if done.len() + todo.len() > limits::BRACE_WORDS || work > limits::COMMAND_BYTES * 4 {
            return None;
        }
    }
    Some(done)
}

/// The next position after the character, quote or expansion at `at`.
fn step(word: &str, at: usize) -> usize {
    match word.as_bytes()[at] {
        b'\\' | b'\'' | b'"' | b'`' | b'$' => guard::end_of(word, at, Quoting::Unquoted).unwrap_or(word.len()),
        _ => at + 1,
    }
}

fn first_group(word: &WildStr, work: &mut usize) -> Option<(usize, usize, Vec<WildString>)> {
    let bytes = word.as_bytes();
    let mut open = 0;
    while open < bytes.len() && *work <= limits::COMMAND_BYTES * 4 {
        if bytes[open] == b'{' && !(open == 0 && word.starts_with("{}")) {
            let mut at = open + 1;
            let mut level = 0;
            let mut cuts = vec![open];
            while at < bytes.len() {
                match bytes[at] {
                    b'{' => level += 1,
                    b',' if level == 0 => cuts.push(at),
                    b'}' if level > 0 => level -= 1,
                    // Bash reads on past a closing brace until it has seen a comma.
                    b'}' if cuts.len() > 1 => {
                        cuts.push(at);
                        return Some((open, at, cuts.windows(2).map(|cut| word[cut[0] + 1..cut[1]].into()).collect()));
                    }
                    b'}' => {
                        if let Some(items) = sequence(&word[open + 1..at]) {
                            return Some((open, at, items));
                        }
                    }
                    _ => {}
                }
                at = step(word, at);
            }
            *work += bytes.len() - open;
        }
        open = step(word, open);
    }
    None
}

fn sequence(text: &str) -> Option<Vec<WildString>> {
    let mut parts = text.get(..text.len().min(64))?.split("..");
    let from = parts.next()?;
    let to = parts.next()?;
    let stride = parts.next().map_or(Some(1), |stride| stride.parse::<i64>().ok())?.unsigned_abs().max(1);
    let range = |from: i64, to: i64| {
        let count = (from.abs_diff(to) / stride).saturating_add(1);
        let values = (0..count).map(move |index| match from <= to {
            true => from.wrapping_add_unsigned(index * stride),
            false => from.wrapping_sub_unsigned(index * stride),
        });
        (count, values)
    };
    if let ([from], [to]) = (from.as_bytes(), to.as_bytes())
        && from.is_ascii_alphabetic()
        && to.is_ascii_alphabetic()
    {
        // Between the two cases lie a backslash and a backtick, which bash goes on to interpret.
        let letter = |code| {
            let byte = u8::try_from(code).ok().filter(u8::is_ascii_alphabetic).unwrap_or(b'`');
            WildString::from_iter([Char(byte.into())])
        };
        return Some(range((*from).into(), (*to).into()).1.map(letter).collect());
    }
    let (count, values) = range(from.parse().ok()?, to.parse().ok()?);
    if count > 256 {
        return Some(vec![DIGITS.into(); 2]);
    }
    let padded = |end: &str| end.len() > 1 && end.trim_start_matches('-').starts_with('0');
    let width = if padded(from) || padded(to) { from.len().max(to.len()) } else { 0 };
    Some(values.map(|value| wild::literal(&format!("{value:0width$}")).into_owned()).collect())
}
