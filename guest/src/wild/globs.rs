//! The wildcards that people write in rules: `*`, `?`, `**`, `{a,b}` and `[abc]`.

use crate::wild::{self, DEEP, NAME, ONE};

/// The most patterns that one written pattern can stand for.
const ALTERNATIVES: usize = 4_096;
const LONGEST: usize = 4_096;

/// The patterns that a glob stands for. `**` as a whole segment becomes [`DEEP`] if it is a `path`.
pub(crate) fn expand(glob: &str, path: bool) -> Result<Vec<String>, String> {
    if glob.len() > LONGEST {
        return Err("it is longer than 4,096 bytes".into());
    }
    if !wild::is_exact(glob) {
        return Err("it holds a control character".into());
    }
    let mut rest = glob;
    let patterns = sequence(&mut rest, 0)?;
    let double = [NAME, NAME].iter().collect::<String>();
    let segments = |pattern: String| match pattern.contains(&double) {
        true if path => pattern
            .split('/')
            .map(|segment| if segment == double { DEEP.into() } else { segment.replace(&double, "\x03") })
            .collect::<Vec<String>>()
            .join("/"),
        true => pattern.replace(&double, "\x03"),
        false => pattern,
    };
    Ok(patterns.into_iter().map(segments).collect())
}

/// Reads up to the end, or inside braces, up to a comma or the closing brace.
fn sequence(rest: &mut &str, depth: usize) -> Result<Vec<String>, String> {
    let mut patterns = vec![String::new()];
    while let Some(c) = rest.chars().next().filter(|c| depth == 0 || !matches!(c, ',' | '}')) {
        *rest = &rest[c.len_utf8()..];
        let plain = match c {
            '*' => NAME,
            '?' => ONE,
            '\\' => {
                let escaped = rest.chars().next().ok_or("it ends in a backslash")?;
                *rest = &rest[escaped.len_utf8()..];
                escaped
            }
            '{' | '[' if !(c == '{' && rest.starts_with('}')) => {
                let choices = if c == '{' { group(rest, depth)? } else { class(rest)? };
                if patterns.len() * choices.len() > ALTERNATIVES {
                    return Err("it stands for more than 4,096 patterns".into());
                }
                patterns = patterns
                    .iter()
                    .flat_map(|start| choices.iter().map(move |choice| format!("{start}{choice}")))
                    .collect();
                continue;
            }
            _ => c,
        };
        patterns.iter_mut().for_each(|pattern| pattern.push(plain));
    }
    Ok(patterns)
}

fn group(rest: &mut &str, depth: usize) -> Result<Vec<String>, String> {
    if depth == 8 {
        return Err("its braces are nested too deep".into());
    }
    let (mut choices, mut count) = (Vec::new(), 0);
    loop {
        choices.extend(sequence(rest, depth + 1)?);
        let (end, after) = rest.split_at_checked(1).ok_or("a `{` has no `}`")?;
        (*rest, count) = (after, count + 1);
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

fn class(rest: &mut &str) -> Result<Vec<String>, String> {
    let (inner, after) = rest
        .split_once(']')
        .filter(|(inner, _)| !inner.is_empty())
        .ok_or("a `[` has no `]`. Write `\\[` for a bracket itself")?;
    if inner.starts_with(['!', '^', '[']) {
        return Err("negated and named classes are not supported. Use `except`".into());
    }
    *rest = after;
    let (mut choices, mut chars) = (Vec::new(), &inner.chars().collect::<Vec<_>>()[..]);
    while let [from, tail @ ..] = chars {
        let (to, tail) = if let ['-', to, tail @ ..] = tail { (to, tail) } else { (from, tail) };
        choices.extend((*from..=*to).take(ALTERNATIVES + 1 - choices.len()).map(String::from));
        chars = tail;
    }
    if choices.is_empty() { Err("a range in it is backwards".into()) } else { Ok(choices) }
}

/// The relative paths that a search tool's file filter chooses. One that takes every file names none.
pub(crate) fn filter_patterns(glob: &str) -> Vec<String> {
    let patterns = expand(glob, true).ok().filter(|patterns| patterns.len() <= 64 && !glob.contains('…'));
    let Some(patterns) = patterns else { return vec![wild::ANY.into()] };
    let names_something = |pattern: &String| {
        pattern.rsplit('/').next().is_some_and(|name| name.contains(|c| !matches!(c, NAME | DEEP | '.')))
    };
    let placed = |pattern: String| match pattern.rsplit_once('/') {
        _ if names_something(&pattern) || pattern.starts_with('.') => {
            Some(if pattern.contains('/') { pattern } else { format!("{DEEP}/{pattern}") })
        }
        Some((folder, _)) => Some(folder.trim_end_matches([DEEP, '/']).to_owned()).filter(|folder| !folder.is_empty()),
        None => None,
    };
    patterns.into_iter().filter_map(placed).collect()
}
