//! The runner's state file, and how it identifies a call.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};

use crate::call::tools::{self, Kind};
use crate::json::{Object, canonical};
use crate::redact::sha256;

/// The keys are written in this order. Those that the runner always writes are required.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct State {
    pub(super) auto_approve_all: bool,
    pub(super) built_in_gated_list: Vec<String>,
    /// Keyed by `server/tool`, or by the bare name for every server.
    pub(super) mcp_tool_policies: BTreeMap<String, McpPolicy>,
    #[serde(default)]
    pub(super) approved_grants: Vec<Grant>,
    #[serde(default)]
    pub(super) approved_grant_tokens: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) leased_categories: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) leased_servers: Vec<String>,
    /// Calls that a person skipped or rejected. No lease lets them through.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) refused_calls: Vec<Grant>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) disabled_tools: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) gate_unknown_tools: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) unattended: bool,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct McpPolicy {
    pub(super) requires_approval: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) message: Option<String>,
}

/// A call's identity. As a grant, it covers the calls that agree with it.
#[derive(Clone, Deserialize, Serialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Grant {
    pub(super) tool_name: String,
    #[serde(default)]
    pub(super) mcp_server_slug: String,
    #[serde(default)]
    pub(super) arg_key: String,
    /// Of what is written, or of an MCP call's arguments.
    #[serde(default, alias = "digest", skip_serializing_if = "String::is_empty")]
    pub(super) content_digest: String,
}

/// The hook and the event stream name one tool differently, so tools are compared by category.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Category {
    Write,
    Delete,
    Shell,
}

impl Category {
    /// As `leasedCategories` spells it.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Write => "write",
            Self::Delete => "delete",
            Self::Shell => "shell",
        }
    }
}

pub(super) fn category(tool: &str) -> Option<Category> {
    match tools::kind(tool)? {
        Kind::Write | Kind::Editor => Some(Category::Write),
        Kind::Delete => Some(Category::Delete),
        Kind::Shell => Some(Category::Shell),
        _ => None,
    }
}

impl Grant {
    pub(crate) fn built_in(tool: &str, input: &Object) -> Self {
        let keys: &[&str] = match category(tool) {
            Some(Category::Shell) => &["command"],
            _ => &["file_path", "path", "target_notebook", "command"],
        };
        let value = keys.iter().find_map(|key| input.string(key).filter(|text| !text.is_empty()));
        Self {
            tool_name: tool.into(),
            mcp_server_slug: String::new(),
            arg_key: value.unwrap_or_default().into_owned(),
            content_digest: if category(tool) == Some(Category::Write) { edit_digest(input) } else { String::new() },
        }
    }

    pub(super) fn mcp(server: &str, tool: &str, input: &Object) -> Self {
        Self {
            tool_name: tool.into(),
            mcp_server_slug: server.into(),
            arg_key: String::new(),
            content_digest: sha256(&canonical(input)),
        }
    }

    /// Base64 of the name, a line feed and the value.
    pub(crate) fn token(&self) -> String {
        STANDARD.encode(format!("{}\n{}", self.tool_name, self.arg_key))
    }

    /// If the token names this tool and value: the digest on its third line, or "" if it has none.
    /// A command can hold line feeds, so only a write has a third line.
    pub(crate) fn token_digest(&self, token: &str) -> Option<String> {
        let text = String::from_utf8(STANDARD.decode(token).ok()?).ok()?;
        let (_, value) = text.split_once('\n').filter(|(tool, _)| self.is_tool(tool))?;
        match value.strip_prefix(&self.arg_key)? {
            "" => Some(String::new()),
            rest => rest
                .strip_prefix('\n')
                .filter(|digest| digest.len() == 64 && category(&self.tool_name) == Some(Category::Write))
                .map(Into::into),
        }
    }

    pub(super) fn has_token(&self, token: &str) -> bool {
        self.token_digest(token).is_some_and(|digest| digest.is_empty() || digest == self.content_digest)
    }

    fn is_tool(&self, other: &str) -> bool {
        let own = category(&self.tool_name).filter(|_| self.mcp_server_slug.is_empty());
        self.tool_name == other || own.is_some() && own == category(other)
    }

    /// Whether this grant covers a call. Server and digest count where both sides have them,
    /// but a grant for a built-in and a grant for a server's tool never stand in for each other.
    pub(super) fn covers(&self, call: &Self, call_is_mcp: bool) -> bool {
        let agree = |ours: &str, theirs: &str| ours.is_empty() || theirs.is_empty() || ours == theirs;
        let crosses = category(&call.tool_name).is_some() && call_is_mcp == self.mcp_server_slug.is_empty();
        !crosses
            && call.is_tool(&self.tool_name)
            && self.arg_key == call.arg_key
            && agree(&self.mcp_server_slug, &call.mcp_server_slug)
            && agree(&self.content_digest, &call.content_digest)
    }
}

fn edit_digest(input: &Object) -> String {
    let first = |keys: &[&str]| keys.iter().find_map(|key| input.string(key));
    let old = first(&["old_string", "old_text", "oldText"]);
    let new = first(&["new_string", "new_text", "newText", "replacement"]);
    let edit = match first(&["content", "contents", "file_content"]) {
        Some(body) => serde_json::json!(["w", body]),
        None if old.is_none() && new.is_none() => return String::new(),
        None => serde_json::json!(["e", old.unwrap_or_default(), new.unwrap_or_default()]),
    };
    sha256(&edit.to_string())
}
