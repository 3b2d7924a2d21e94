//! botholomew's `approvals`, which gate MCP calls and nothing else.

use serde_json::Value;

use super::{Draft, entries, escaped, toml};
use crate::wit::Verdict;

pub(super) fn convert(approvals: &Value, draft: &mut Draft) -> Result<(), String> {
    let mut allowed = Vec::new();
    for entry in entries(approvals, "allowed_tools")?.into_iter().filter(|entry| !entry.is_empty()) {
        let (server, tool) = entry.split_once('/').unwrap_or(("*", entry));
        let side = |name: &str| if name.is_empty() { "*".into() } else { escaped(name) };
        if server.is_empty() && tool.contains('/') {
            match regex(entry) {
                Some(globs) => allowed.extend(globs.into_iter().map(|glob| (entry, format!("*/{glob}")))),
                None => draft.note(entry, "left out: write this regular expression as a glob, such as `*/list_*`"),
            }
        } else if entry == "/" {
            draft.note(entry, "left out: it allowed every tool, probably by accident. Write `*/*` if you mean that");
        } else if [server, tool].iter().any(|name| name.len() > 1 && name.contains('*')) {
            draft.note(
                entry,
                "left out: botholomew has no globs, so it never matched. As an `mcp` pattern here, it would",
            );
        } else {
            allowed.push((entry, format!("{}/{}", side(server), side(tool))));
        }
    }
    draft.policy = "# Imported from botholomew: every MCP call is asked about, unless it is allowed here.\nversion = 1\ndefault = \"pass\"\n".into();
    let patterns: Vec<&str> = allowed.iter().map(|(_, pattern)| pattern.as_str()).collect();
    let except = if patterns.is_empty() { String::new() } else { format!("\nexcept.mcp = {}", toml(patterns)) };
    draft.try_rule(
        "botholomew, which asks about every other MCP call",
        Verdict::Ask,
        &format!("mcp = \"*/*\"{except}"),
    )?;
    for (entry, pattern) in &allowed {
        draft.rule(entry, Verdict::Allow, &format!("mcp = {}", toml(pattern.as_str())));
    }
    if approvals["auto_allow_read_only"] == true {
        draft.note("auto_allow_read_only", "left out: hooks are not told a tool's annotations");
    }
    if approvals["enabled"] == false {
        draft.note("enabled", "left out: the gate was off, and is on here. Set `observe = true` to block nothing");
    }
    Ok(())
}

/// The globs for a regular expression that is only words, anchors and one choice.
fn regex(entry: &str) -> Option<Vec<String>> {
    let body = entry.strip_prefix('/')?.strip_suffix('/')?;
    let (start, body) = body.strip_prefix('^').map_or(("*", body), |body| ("", body));
    let (end, body) = body.strip_suffix('$').map_or(("*", body), |body| ("", body));
    let body = body.replace(".*", "*");
    let (before, rest) = body.split_once('(').unwrap_or((&body, ")"));
    let (choices, after) = rest.split_once(')')?;
    let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    let is_glob =
        |text: &str| text.split('*').all(is_plain) && entry.matches('*').count() == entry.matches(".*").count();
    let globs = choices.split('|').map(|choice| {
        [before, choice, after].into_iter().all(is_glob).then(|| [start, before, choice, after, end].concat())
    });
    globs.collect()
}
