//! Claude Code's paths. They follow gitignore: `//` is the root, `/` the project, and a folder covers its files.

use super::{Reading, member};
use crate::rules::spelling;
use crate::wit::Verdict;

/// With all that it holds, if it is a folder.
fn and_beneath(path: &str) -> String {
    let path = path.trim_end_matches('/');
    if path.ends_with("/**") || path == "**" { path.into() } else { format!("{path}/**") }
}

/// The pattern, if it says where it starts.
fn anchored(pattern: &str) -> Option<String> {
    match pattern.strip_prefix("//") {
        Some(absolute) => Some(format!("/{absolute}")),
        None if pattern == "~" || pattern.starts_with("~/") => Some(pattern.into()),
        None if pattern == "." || pattern.starts_with('/') || pattern.starts_with("./") => {
            Some(format!("{{workspace}}/{}", pattern.trim_start_matches("./").trim_start_matches('/')))
        }
        None => None,
    }
}

fn is_name(pattern: &str) -> bool {
    !pattern.trim_end_matches('/').contains('/')
}

pub(super) fn allowing(key: &str, pattern: &str) -> String {
    let path = match anchored(pattern) {
        Some(path) => path,
        None if pattern.is_empty() => "{workspace}".into(),
        None if is_name(pattern) && !pattern.starts_with("**") => format!("{{workspace}}/**/{pattern}"),
        None => format!("{{workspace}}/{pattern}"),
    };
    member(key, &and_beneath(&path))
}

/// The readings of an ask or a deny, the narrowest first.
pub(super) fn restricting(key: &str, pattern: &str, verdict: Verdict) -> Vec<Reading> {
    let paths = match anchored(pattern) {
        Some(path) => vec![path],
        None if pattern.is_empty() => vec!["**".into()],
        None if pattern.starts_with("**/") => vec![pattern.into()],
        None if is_name(pattern) => vec![format!("**/{pattern}")],
        // Claude Code looks for such a folder at any depth.
        None => vec![pattern.into(), format!("{{workspace}}/**/{pattern}")],
    };
    let exact = format!("{key} = {}", spelling::list(paths.iter().map(|path| and_beneath(path))));
    let end = and_beneath(&format!("**/{}", known_end(pattern)));
    vec![
        Reading::exact(verdict, exact),
        Reading::widened(verdict, member(key, &end), &format!("`{}`", crate::template::quote(&end))),
        Reading::widened(verdict, member(key, "**"), "every path"),
    ]
}

/// What follows the last `..`, variable or user's home, with a `*` for each part that callgate has no syntax for.
fn known_end(pattern: &str) -> String {
    let is_unknown = |name: &&str| *name == ".." || name.starts_with(['$', '~']);
    let mut names: Vec<String> = pattern.rsplit('/').take_while(|name| !is_unknown(name)).map(loosened).collect();
    names.reverse();
    names.join("/").trim_start_matches('/').into()
}

fn loosened(name: &str) -> String {
    let is_odd = |c: char| "[]{}\\".contains(c) || c.is_control();
    let Some(start) = name.find(is_odd) else { return name.into() };
    let end = name.rsplit(is_odd).next().unwrap_or_default();
    format!("{}*{}", name[..start].trim_end_matches('*'), end.trim_start_matches('*'))
}
