//! Claude Code's `permissions`.

use serde_json::Value;

use super::{Draft, entries, escaped, name_of, toml};
use crate::wit::Verdict;

pub(super) fn convert(permissions: &Value, draft: &mut Draft) -> Result<(), String> {
    let settings = permissions.as_object().ok_or("`permissions` must be an object")?;
    draft.policy = "# Imported from Claude Code. What no rule covers is left to the agent's own prompts.\nversion = 1\ndefault = \"pass\"\n".into();
    for verdict in [Verdict::Deny, Verdict::Ask, Verdict::Allow] {
        let name = name_of(verdict);
        for entry in entries(permissions, name)? {
            match conditions(entry, verdict) {
                Ok((body, change)) => {
                    draft.rule(entry, verdict, &body);
                    if let Some(change) = change {
                        draft.note(entry, change);
                    }
                }
                Err(why) => draft.note(entry, &format!("this {name} was left out: {why}")),
            }
        }
    }
    if !entries(permissions, "allow")?.is_empty() {
        // A command needs an allow for its files too, and Claude Code reads the workspace unasked.
        draft.rule("", Verdict::Allow, "read = \"{workspace}/**\"\nwrite = \"/dev/null\"");
    }
    for key in settings.keys().filter(|key| !matches!(key.as_str(), "allow" | "ask" | "deny")) {
        draft.note(key, "left out: callgate has no such setting");
    }
    Ok(())
}

/// The TOML for one entry, and how its meaning changed.
fn conditions(entry: &str, verdict: Verdict) -> Result<(String, Option<&'static str>), &'static str> {
    let (tool, detail) = match entry.split_once('(') {
        Some((tool, rest)) => (tool, rest.strip_suffix(')').ok_or("its parenthesis is not closed")?.trim()),
        None => (entry, ""),
    };
    let detail = if detail == "*" { "" } else { detail };
    let body = match (tool, detail) {
        ("Bash", "") => "run = \"*\"".into(),
        ("Bash", _) => return command(detail, verdict),
        ("Read", _) => format!("read = {}", paths(detail, verdict)),
        ("Edit" | "Write" | "MultiEdit" | "NotebookEdit", _) => format!("write = {}", paths(detail, verdict)),
        ("Grep", "") if verdict == Verdict::Allow => "read = \"{workspace}/**\"".into(),
        ("WebFetch", "") => "fetch = \"*\"".into(),
        ("WebFetch", _) => {
            format!("fetch = {}", toml(escaped(detail.strip_prefix("domain:").ok_or("only `domain:` is understood")?)))
        }
        ("Agent" | "Task", _) if !detail.is_empty() => {
            format!("tool = [\"Agent\", \"Task\"]\nargs.subagent_type = {}", toml(detail))
        }
        (_, "") => match tool.strip_prefix("mcp__") {
            Some(name) => {
                let (server, tool) = name.split_once("__").unwrap_or((name, "*"));
                format!("mcp = {}", toml(escaped(&format!("{server}/{tool}"))))
            }
            None => format!("tool = {}", toml(escaped(tool))),
        },
        _ => return Err("callgate does not know what the part in parentheses means for this tool"),
    };
    Ok((body, None))
}

fn command(text: &str, verdict: Verdict) -> Result<(String, Option<&'static str>), &'static str> {
    let allows = verdict == Verdict::Allow;
    let start = text.strip_suffix(":*").or_else(|| text.strip_suffix(" *"));
    let line = start.unwrap_or(text).trim();
    if line.contains(['$', '(', '\n']) || line.starts_with('*') {
        return Err("it matches text, and callgate matches programs and their arguments");
    }
    let mut body = format!("run = {}", toml(escaped(line)));
    let mut change = None;
    if line.trim_end_matches('*').contains('*') {
        if allows {
            return Err("a `*` in the middle can span words there, and is one word here");
        }
        change = Some("narrowed: a `*` in the middle now stands for part of one word");
    }
    if start.is_none() && !line.ends_with('*') {
        let flags = line.split_whitespace().filter(|word| word.starts_with('-') && *word != "--");
        // Bundled letters are judged one by one.
        let letters = |word: &str| match word.starts_with("--") {
            true => vec![escaped(word)],
            false => word
                .chars()
                .skip(1)
                .filter(char::is_ascii_alphanumeric)
                .map(|letter| format!("-{letter}"))
                .chain([escaped(word)])
                .collect(),
        };
        body += "\nexact = true";
        if allows {
            body += &format!("\nonly_flags = {}", toml(flags.flat_map(letters).collect::<Vec<_>>()));
        }
    }
    Ok((body, change))
}

/// Claude Code's paths follow gitignore: `//` is the root, `/` the project, and a folder covers its files.
fn paths(pattern: &str, verdict: Verdict) -> String {
    let allows = verdict == Verdict::Allow;
    let path = match pattern.strip_prefix("//") {
        _ if pattern.is_empty() => return toml(if allows { "{workspace}/**" } else { "**" }),
        Some(absolute) => format!("/{absolute}"),
        None if pattern.starts_with("~/") => pattern.into(),
        None if pattern.starts_with('/') || pattern.starts_with("./") || allows && pattern.starts_with("**") => {
            format!("{{workspace}}/{}", pattern.trim_start_matches("./").trim_start_matches('/'))
        }
        None if pattern.trim_end_matches('/').contains('/') => pattern.into(),
        None => format!("{}**/{pattern}", if allows { "{workspace}/" } else { "" }),
    };
    let path = path.trim_end_matches('/');
    toml(if path.ends_with("**") { path.into() } else { format!("{path}/**") })
}
