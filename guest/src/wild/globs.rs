//! The wildcards that people write in rules: `*`, `?`, `**`, `{a,b}` and `[abc]`.

use crate::wild::Symbol::{Char, Wild};
use crate::wild::Wildcard::{Deep, Name, One};
use crate::wild::{self, DEEP, NAME, SLASH, UNKNOWN, WildStr, WildString};

/// The most patterns that one written pattern can stand for.
const ALTERNATIVES: usize = 4_096;
const LONGEST: usize = 4_096;

/// What a glob is held against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    /// `**` as a whole segment is any number of folders.
    Path,
    /// `**` is the same as `*`.
    Word,
}

/// The patterns that a glob stands for.
pub(crate) fn expand(glob: &str, subject: Subject) -> Result<Vec<WildString>, String> {
    if glob.len() > LONGEST {
        return Err("it is longer than 4,096 bytes".into());
    }
    if !wild::literal(glob).is_exact() {
        return Err("it holds a control character".into());
    }
    let mut rest = glob;
    let patterns = sequence(&mut rest, 0)?;
    let double = WildString::concat([NAME, NAME]);
    let segment = |segment: &WildStr| if double == segment { DEEP.into() } else { segment.replace(&double, NAME) };
    let segments = |pattern: WildString| match subject {
        _ if !pattern.contains(double.as_str()) => pattern,
        Subject::Path => WildString::join(pattern.split('/').map(segment), '/'),
        Subject::Word => pattern.replace(&double, NAME),
    };
    Ok(patterns.into_iter().map(segments).collect())
}

/// Reads up to the end, or inside braces, up to a comma or the closing brace.
fn sequence(rest: &mut &str, depth: usize) -> Result<Vec<WildString>, String> {
    let mut patterns = vec![WildString::default()];
    while let Some(c) = rest.chars().next().filter(|c| depth == 0 || !matches!(c, ',' | '}')) {
        *rest = &rest[c.len_utf8()..];
        let symbol = match c {
            '*' => Wild(Name),
            '?' => Wild(One),
            '\\' => {
                let escaped = rest.chars().next().ok_or("it ends in a backslash")?;
                *rest = &rest[escaped.len_utf8()..];
                Char(escaped)
            }
            '{' | '[' if !(c == '{' && rest.starts_with('}')) => {
                let choices = if c == '{' { group(rest, depth)? } else { class(rest)? };
                if patterns.len() * choices.len() > ALTERNATIVES {
                    return Err("it stands for more than 4,096 patterns".into());
                }
                patterns = patterns
                    .iter()
                    .flat_map(|start| choices.iter().map(move |choice| WildString::concat([start, choice])))
                    .collect();
                continue;
            }
            _ => Char(c),
        };
        for pattern in &mut patterns {
            pattern.push(symbol);
        }
    }
    Ok(patterns)
}

fn group(rest: &mut &str, depth: usize) -> Result<Vec<WildString>, String> {
    if depth == 8 {
        return Err("its braces are nested too deep".into());
    }
    let mut choices = Vec::new();
    let mut count = 0;
    loop {
        choices.extend(sequence(rest, depth + 1)?);
        let (end, after) = rest.split_at_checked(1).ok_or("a `{` has no `}`")?;
        *rest = after;
        count += 1;
        match end {
            "}" if count == 1 => {
                return Err("braces list choices, as in `{a,b}`. Write `\\{` for a brace itself".into());
            }
            _ if choices.len() > ALTERNATIVES => return Err("it stands for more than 4,096 patterns".into()),
            "}" => return Ok(choices),
            _ => {}
        }
    }
}

fn class(rest: &mut &str) -> Result<Vec<WildString>, String> {
    let (inner, after) = rest
        .split_once(']')
        .filter(|(inner, _)| !inner.is_empty())
        .ok_or("a `[` has no `]`. Write `\\[` for a bracket itself")?;
    if inner.starts_with(['!', '^', '[']) {
        return Err("negated and named classes are not supported. Use `except`".into());
    }
    *rest = after;
    let mut choices = Vec::new();
    let mut chars = &inner.chars().collect::<Vec<_>>()[..];
    while let [from, tail @ ..] = chars {
        let (to, tail) = if let ['-', to, tail @ ..] = tail { (to, tail) } else { (from, tail) };
        choices.extend((*from..=*to).take(ALTERNATIVES + 1 - choices.len()).map(|c| WildString::from_iter([Char(c)])));
        chars = tail;
    }
    if choices.is_empty() { Err("a range in it is backwards".into()) } else { Ok(choices) }
}

/// The relative paths that a search tool's file filter chooses. One that takes every file names none.
pub(crate) fn filter_patterns(glob: &str) -> Vec<WildString> {
    let patterns = expand(glob, Subject::Path).ok().filter(|patterns| patterns.len() <= 64 && !glob.contains('…'));
    let Some(patterns) = patterns else { return vec![UNKNOWN.into()] };
    let names_something = |pattern: &WildStr| {
        let name = pattern.rsplit_once('/').map_or(pattern, |(_, name)| name);
        name.symbols().any(|symbol| !matches!(symbol, Wild(Name | Deep) | Char('.')))
    };
    let placed = |pattern: WildString| {
        if names_something(&pattern) || pattern.starts_with('.') {
            return Some(if pattern.contains('/') { pattern } else { WildString::concat([DEEP, SLASH, &pattern]) });
        }
        let (folder, _) = pattern.rsplit_once('/')?;
        let folder = folder.part(|folder| folder.trim_end_matches(|c| c == '/' || Deep.is(c)));
        (!folder.is_empty()).then(|| folder.into())
    };
    patterns.into_iter().filter_map(placed).collect()
}
