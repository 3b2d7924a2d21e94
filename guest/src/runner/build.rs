//! Builds the runner's state: the merge of MCP policies, and grants from a person's decisions.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::state::{Grant, McpPolicy, State, category};
use crate::call::object_text;
use crate::json::Object;
use crate::wit::Turn;

const GATED_BUILT_INS: [&str; 5] = ["Write", "StrReplace", "EditNotebook", "Shell", "Delete"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Server {
    slug: String,
    #[serde(default)]
    tool_approvals: Vec<Entry>,
    #[serde(default)]
    pinned_tool_approvals: Vec<Entry>,
    #[serde(default)]
    overrides: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    tool_name: String,
    #[serde(default)]
    message: String,
    requires_approval: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reviewed<'a> {
    tool_name: String,
    #[serde(default)]
    mcp_server_slug: String,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
    action: Choice,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Choice {
    Approve,
    ApproveAll,
    Skip,
    Reject,
    Unspecified,
}

/// The gated tools of these servers, keyed `server/tool`.
///
/// # Errors
/// When `servers` is not a list of servers.
pub fn merge_policies(servers: &str, auto_approve_all: bool) -> Result<String, String> {
    let servers: Vec<Server> = serde_json::from_str(servers).map_err(|error| format!("unreadable servers: {error}"))?;
    let mut merged = BTreeMap::new();
    for server in servers.iter().filter(|_| !auto_approve_all) {
        let gating = server.tool_approvals.iter().chain(&server.pinned_tool_approvals).map(|entry| (entry, true));
        let overrides = server.overrides.iter().map(|entry| (entry, entry.requires_approval != Some(false)));
        for (entry, gated) in gating.chain(overrides).filter(|(entry, _)| !entry.tool_name.is_empty()) {
            let policy = merged.entry(format!("{}/{}", server.slug, entry.tool_name)).or_insert_with(|| McpPolicy {
                requires_approval: None,
                message: Some(format!("Execute tool: {}", entry.tool_name)),
            });
            policy.requires_approval = Some(gated);
            if !entry.message.is_empty() {
                policy.message = Some(entry.message.clone());
            }
        }
    }
    merged.retain(|_, policy| policy.requires_approval == Some(true));
    serde_json::to_string(&merged).map_err(|error| error.to_string())
}

/// The state file for the next turn.
///
/// # Errors
/// When `policies` or `decisions` cannot be read.
pub fn build_state(policies: &str, decisions: &str, auto_approve_all: bool) -> Result<Turn, String> {
    let mut state = State {
        auto_approve_all,
        built_in_gated_list: GATED_BUILT_INS.map(Into::into).into(),
        mcp_tool_policies: serde_json::from_str(policies).map_err(|error| format!("unreadable policies: {error}"))?,
        ..State::default()
    };
    let decisions: Vec<Reviewed> =
        serde_json::from_str(decisions).map_err(|error| format!("unreadable decisions: {error}"))?;
    let rejected = decisions.iter().any(|decision| decision.action == Choice::Reject);
    for Reviewed { tool_name, mcp_server_slug: server, args, action } in decisions {
        let args = object_text(args.map_or("", RawValue::get));
        let args = Object::parse(&args).map_err(|error| format!("unreadable arguments of {tool_name}: {error}"))?;
        let call =
            if server.is_empty() { Grant::built_in(&tool_name, &args) } else { Grant::mcp(&server, &tool_name, &args) };
        match action {
            Choice::Unspecified => {}
            Choice::Skip | Choice::Reject => state.refused_calls.push(call),
            Choice::Approve | Choice::ApproveAll => {
                state.approved_grant_tokens.push(call.token());
                state.approved_grants.push(call);
            }
        }
        if action == Choice::ApproveAll {
            if !server.is_empty() {
                state.leased_servers.push(server);
            } else if let Some(category) = category(&tool_name) {
                state.leased_categories.push(category.name().into());
            }
        }
    }
    Ok(Turn { state: serde_json::to_string(&state).map_err(|error| error.to_string())?, rejected })
}
