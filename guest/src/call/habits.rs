//! How the agents differ in what they make of the same call.

use super::gemini;
use crate::shell::{Shell, decode};

pub(super) struct Habits {
    /// The arguments in which its shell takes a folder, if they are known. It ignores any other.
    pub(super) folders: Option<&'static [&'static str]>,
    pub(super) shell: Shell,
    /// The other paths that it may open for one.
    pub(super) other_paths: fn(&str) -> Vec<String>,
    /// The one argument that tells its search where to start, if it ignores any other without a word.
    pub(super) search_root: Option<&'static str>,
}

const UNKNOWN: Habits = Habits { folders: None, shell: Shell::Users, other_paths: |_| Vec::new(), search_root: None };
const LENIENT: Habits = Habits { folders: Some(&[]), search_root: Some("path"), ..UNKNOWN };

pub(super) fn of(agent: &str) -> Habits {
    match agent {
        "claude" => Habits { folders: Some(&[]), ..UNKNOWN },
        // Its model can choose a shell, and the hook is not told.
        "codex" => Habits { shell: Shell::MaybeZsh, ..UNKNOWN },
        "copilot" => Habits { folders: Some(&[]), shell: Shell::Bash, ..UNKNOWN },
        "gemini" => Habits { folders: Some(&["dir_path"]), shell: Shell::Bash, other_paths: gemini::paths, ..UNKNOWN },
        "opencode" => Habits { folders: Some(&["workdir"]), ..LENIENT },
        "qwen" => Habits { folders: Some(&["directory"]), shell: Shell::Bash, other_paths: qwen_paths, ..LENIENT },
        "kimi" => Habits { folders: Some(&["cwd"]), ..LENIENT },
        "droid" => LENIENT,
        "pi" => Habits { shell: Shell::Bash, other_paths: pi_paths, ..LENIENT },
        // Its search takes no folder at all.
        "cline" => Habits { search_root: Some(""), ..LENIENT },
        _ => UNKNOWN,
    }
}

fn unless_same(path: &str, mut forms: Vec<String>) -> Vec<String> {
    forms.dedup();
    forms.retain(|form| form != path && !form.is_empty());
    forms
}

/// Qwen takes the backslash from before a character that is special to a shell, and may do so twice.
fn qwen_paths(path: &str) -> Vec<String> {
    let once = unescaped(path.trim());
    let twice = unescaped(&once);
    unless_same(path, vec![once, twice])
}

fn unescaped(path: &str) -> String {
    let is_escape = |&(at, c): &(usize, char)| {
        c == '\\' && path[at + 1..].starts_with(|next| " \t()[]{};|*?$`'\"#&<>!~,".contains(next))
    };
    path.char_indices().filter(|found| !is_escape(found)).map(|(_, c)| c).collect()
}

/// Pi makes each wide space a plain one, drops a leading `@`, and decodes a `file://` URL.
fn pi_paths(path: &str) -> Vec<String> {
    let is_wide_space = |c| matches!(c, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}');
    let plain = path.strip_prefix('@').unwrap_or(path).replace(is_wide_space, " ");
    let url = url::Url::parse(&plain).ok().filter(|_| plain.starts_with("file://"));
    unless_same(path, vec![url.map_or(plain, |url| decode(url.path(), |_| true))])
}
