//! Claude Code's `permissions`.

use serde_json::Value;

use super::{Draft, Reading, bash, entries, member, name_of, paths, with_stars};
use crate::wit::Verdict;

/// Entries such as `Bash(run_in_background:true)` name one of these arguments, and no command.
const BASH_ARGUMENTS: &[&str] = &["run_in_background:", "dangerouslyDisableSandbox:", "description:"];

/// `Tool` or `Tool(detail)`.
struct Entry<'a> {
    tool: &'a str,
    /// Empty for the whole tool.
    detail: &'a str,
    is_closed: bool,
}

pub(super) fn convert(permissions: &Value, draft: &mut Draft) -> Result<(), String> {
    let settings = permissions.as_object().ok_or("`permissions` must be an object")?;
    for verdict in [Verdict::Deny, Verdict::Ask] {
        for entry in entries(permissions, name_of(verdict))?.into_iter().filter(|entry| !entry.is_empty()) {
            draft.restrict(entry, Entry::parse(entry).restricting(verdict))?;
        }
    }
    for entry in entries(permissions, "allow")? {
        draft.allow(entry, Entry::parse(entry).allowing());
    }
    for key in settings.keys().filter(|key| !matches!(key.as_str(), "allow" | "ask" | "deny")) {
        draft.note(key, "left out: callgate has no such setting");
    }
    Ok(())
}

impl<'a> Entry<'a> {
    fn parse(entry: &'a str) -> Self {
        let Some((tool, rest)) = entry.split_once('(') else {
            return Self { tool: entry, detail: "", is_closed: true };
        };
        let detail = rest.strip_suffix(')').unwrap_or(rest).trim();
        Self { tool: tool.trim(), detail: if detail == "*" { "" } else { detail }, is_closed: rest.ends_with(')') }
    }

    /// The key of the rules on this tool's paths.
    fn access(&self) -> Option<&'static str> {
        match self.tool {
            "Read" => Some("read"),
            "Grep" | "NotebookRead" if !self.detail.is_empty() => Some("read"),
            "Edit" | "Write" | "MultiEdit" | "NotebookEdit" => Some("write"),
            _ => None,
        }
    }

    /// The condition for every use of a tool that takes no path.
    fn whole_tool(&self) -> String {
        match (self.tool, self.tool.strip_prefix("mcp__")) {
            ("Bash", _) => member("run", "*"),
            ("WebFetch", _) => member("fetch", "*"),
            ("Agent" | "Task", _) => "tool = [\"Agent\", \"Task\"]".into(),
            (_, Some(name)) => {
                let (server, tool) = name.split_once("__").unwrap_or((name, "*"));
                member("mcp", &with_stars(&format!("{server}/{tool}")))
            }
            (tool, None) => member("tool", &with_stars(tool)),
        }
    }

    /// The condition for a tool that takes neither a path nor a command, if it can be said exactly.
    fn named(&self) -> Option<String> {
        match (self.tool, self.detail) {
            (_, "") => Some(self.whole_tool()),
            ("WebFetch", detail) => Some(member("fetch", &with_stars(detail.strip_prefix("domain:")?.trim()))),
            ("Agent" | "Task", kind) if !kind.contains(['*', ':']) => {
                Some(format!("{}\n{}", self.whole_tool(), member("args.subagent_type", kind)))
            }
            _ => None,
        }
    }

    fn allowing(&self) -> Result<String, String> {
        match (self.tool, self.access()) {
            _ if !self.is_closed => Err("its parenthesis is not closed".into()),
            ("Bash", _) if !self.detail.is_empty() => bash::allowing(self.detail),
            ("Grep", _) if self.detail.is_empty() => Ok(paths::allowing("read", "")),
            (_, Some(key)) => Ok(paths::allowing(key, self.detail)),
            _ => self.named().ok_or("callgate does not know what the part in parentheses means for this tool".into()),
        }
    }

    /// The readings of an ask or a deny, the narrowest first. Each matches all that the entry does.
    fn restricting(&self, verdict: Verdict) -> Vec<Reading> {
        if let Some(key) = self.access() {
            return paths::restricting(key, self.detail, verdict);
        }
        if self.tool == "Bash" && !self.detail.is_empty() {
            if let Some(argument) = BASH_ARGUMENTS.iter().find(|start| self.detail.starts_with(**start)) {
                let name = argument.trim_end_matches(':');
                let conditions = format!("tool = \"Bash\"\nargs.{name}.exists = true");
                return vec![Reading::widened(verdict, conditions, "every call with that argument")];
            }
            let open_end = if self.is_closed { "" } else { " *" };
            return bash::restricting(&format!("{}{open_end}", self.detail), verdict);
        }
        let mut readings = Vec::from_iter(self.named().map(|conditions| Reading::exact(verdict, conditions)));
        readings.push(Reading::widened(verdict, self.whole_tool(), "every use of the tool"));
        if self.tool.starts_with("mcp__") {
            readings.push(Reading::widened(verdict, member("mcp", "*/*"), "every MCP tool"));
        }
        readings
    }
}
