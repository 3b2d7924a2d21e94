//! botholomew's `approvals`, which gate MCP calls and nothing else.

use serde_json::Value;

use super::{Draft, Reading, entries, fault, member, with_stars};
use crate::rules::spelling;
use crate::wit::Verdict;

const KEYS: &[&str] = &["allowed_tools", "auto_allow_read_only", "enabled"];

pub(super) fn convert(approvals: &Value, draft: &mut Draft) -> Result<(), String> {
    let settings = approvals.as_object().ok_or("`approvals` must be an object")?;
    let mut allowed = Vec::new();
    for entry in entries(approvals, "allowed_tools")?.into_iter().filter(|entry| !entry.is_empty()) {
        let (server, tool) = entry.split_once('/').unwrap_or(("*", entry));
        let side = |name: &str| if name.is_empty() { "*".into() } else { with_stars(name) };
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
    // An allow that is left out must not be excepted from the ask.
    let valid = allowed
        .iter()
        .map(|(_, pattern)| pattern)
        .filter(|pattern| fault(Verdict::Allow, &member("mcp", pattern)).is_none());
    let valid: Vec<&String> = valid.collect();
    let mut every_other = member("mcp", "*/*");
    if !valid.is_empty() {
        every_other += &format!("\nexcept.mcp = {}", spelling::list(valid));
    }
    draft.restrict(
        "botholomew, which asks about every other MCP call",
        vec![Reading::exact(Verdict::Ask, every_other)],
    )?;
    for (entry, pattern) in &allowed {
        draft.allow(entry, Ok(member("mcp", pattern)));
    }
    for key in settings.keys().filter(|key| !KEYS.contains(&key.as_str())) {
        draft.note(key, "left out: callgate has no such setting");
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
