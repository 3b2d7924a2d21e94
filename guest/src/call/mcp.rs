//! How each agent spells the tools of MCP servers.

use crate::action::McpName;
use crate::wit::{Access, Call};

/// The MCP tool that a call names, if it names one.
pub(crate) fn name(call: &Call) -> Option<McpName> {
    let tool = call.tool.as_str();
    let split = |server: Option<&str>, tool: &str| McpName::Split { server: server.map(Into::into), tool: tool.into() };
    if let Some(server) = call.server.as_deref() {
        let own = |rest| str::strip_prefix(rest, server).and_then(|rest| rest.strip_prefix("__"));
        let bare = match tool.strip_prefix("mcp__") {
            Some(rest) => own(rest).or_else(|| Some(rest.split_once("__")?.1)),
            None => tool.strip_prefix("MCP:"),
        };
        return Some(split(Some(server), bare.unwrap_or(tool)));
    }
    if let Some(name) = unprefixed(&call.agent, tool) {
        Some(name)
    } else if let Some((server, tool)) = tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
        Some(split(Some(server), tool))
    } else if let Some(tool) = tool.strip_prefix("MCP:") {
        Some(split(None, tool))
    } else {
        tool.strip_prefix("mcp_").map(|name| McpName::Joined { name: name.into(), separator: '_' })
    }
}

/// The tools of OpenCode's own that are named like an MCP server's.
const OWN_OF_OPENCODE: [&str; 7] = [
    "apply_patch",
    "experimental_image_generate",
    "list_mcp_resource_templates",
    "list_mcp_resources",
    "plan_enter",
    "plan_exit",
    "read_mcp_resource",
];

/// For the agents that put nothing before the server's name, which could itself be `mcp`.
fn unprefixed(agent: &str, tool: &str) -> Option<McpName> {
    let joined = |separator| tool.contains(separator).then(|| McpName::Joined { name: tool.into(), separator });
    let split = |mark| {
        let (server, tool) = tool.split_once(mark)?;
        Some(McpName::Split { server: Some(server.into()), tool: tool.into() })
    };
    match agent {
        "copilot" | "vscode" | "" if !tool.starts_with("mcp_") && !tool.starts_with("MCP:") => joined('-'),
        "opencode" if !OWN_OF_OPENCODE.contains(&tool) => joined('_'),
        "droid" => split("___"),
        "cline" => split("__"),
        _ => None,
    }
}

/// The arguments that are paths in the tools of the reference file system server.
pub(crate) fn paths(name: &McpName) -> impl Iterator<Item = (&'static str, Access)> {
    const TOOLS: &[(&str, &str, Access)] = &[
        ("read_file", "path", Access::Read),
        ("read_text_file", "path", Access::Read),
        ("read_media_file", "path", Access::Read),
        ("read_multiple_files", "paths", Access::Read),
        ("write_file", "path", Access::Write),
        ("edit_file", "path", Access::Write),
        ("create_directory", "path", Access::Write),
        ("move_file", "source", Access::Delete),
        ("move_file", "destination", Access::Write),
    ];
    TOOLS.iter().filter_map(move |&(known, key, access)| {
        let is_it = match name {
            McpName::Split { tool, .. } => tool == known,
            McpName::Joined { name, separator } => {
                name.strip_suffix(known).is_some_and(|rest| rest.ends_with(*separator))
            }
        };
        is_it.then_some((key, access))
    })
}
