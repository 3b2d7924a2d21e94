//! What Gemini CLI makes of a call after its hook has seen it.

use crate::shell::decode;

/// A path is resolved more than once on its way, and decoded each time.
const DECODINGS: usize = 3;
const WRAPPERS: usize = 5;

/// The other paths that it may open for this one. Which it takes depends on what exists.
pub(super) fn paths(path: &str) -> Vec<String> {
    let mut forms = vec![path.replace('\0', "")];
    if let Some(mentioned) = forms[0].strip_prefix('@') {
        forms.push(mentioned.trim_start_matches(['/', '\\']).into());
    }
    for mut form in forms.clone() {
        for _ in 0..DECODINGS {
            form = decode(&form, |_| true);
            forms.push(form.clone());
        }
    }
    forms.sort();
    forms.dedup();
    forms.retain(|form| form != path && !form.is_empty());
    forms
}

/// The other commands that it may run for this one. It drops a leading `bash -c`, and runs the whole rest of the line
/// where bash would run its first word.
pub(super) fn commands(command: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(unwrapped(command), |inner| unwrapped(inner)).take(WRAPPERS)
}

fn unwrapped(command: &str) -> Option<&str> {
    let is_space = |c: char| c.is_whitespace() || c == '\u{feff}';
    let (shell, rest) = command.trim_matches(is_space).split_once(is_space)?;
    let (option, rest) = rest.trim_start_matches(is_space).split_once(is_space)?;
    let name = shell.rsplit('/').next()?.to_ascii_lowercase();
    if !matches!(name.as_str(), "sh" | "bash" | "zsh") || !option.eq_ignore_ascii_case("-c") {
        return None;
    }
    let rest = rest.trim_start_matches(is_space);
    match rest.chars().next()? {
        // Bash reads quoted text alike, unless there is a further wrapper in it.
        quote @ ('"' | '\'') => unwrapped(rest.strip_prefix(quote)?.strip_suffix(quote)?),
        '-' | '+' => None,
        _ => Some(rest),
    }
}
