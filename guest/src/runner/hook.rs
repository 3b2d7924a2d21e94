//! Decides one hook request under the runner's state file.

use serde_json::{Value, json};

use super::state::{Grant, McpPolicy, State, category};
use crate::call::{object_text, tools};
use crate::json::{Object, without_bom};
use crate::template;
use crate::wit::Outcome;

const APPROVAL: &str = "STIGMER_APPROVAL_REQUIRED: A person has to approve this call, and has been asked. \
    End your turn now. Do not ask for permission yourself, do not try another way to the same effect, \
    and do not report a fault: you will be resumed with their answer.";
const BLOCKED: &str = "STIGMER_APPROVAL_REQUIRED: This call cannot run. Do not retry it or try another \
    way to the same effect. Carry on without it, or say what is left undone.";

/// Why a call is denied.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Denial {
    FailClosed,
    Disabled,
    Refused,
    Unattended,
    Approval,
}

impl Denial {
    /// Its `kind` in the runner's ledger.
    fn name(self) -> &'static str {
        match self {
            Self::FailClosed => "fail-closed",
            Self::Disabled => "disabled",
            Self::Refused => "refused",
            Self::Unattended => "unattended",
            Self::Approval => "approval",
        }
    }
}

/// Decides a request. `state` is absent when there is no state file.
pub fn decide(state: Option<&str>, request: &str) -> Outcome {
    read_and_decide(state, request).unwrap_or_else(|why| {
        let line = json!({"toolName": "", "token": "", "kind": Denial::FailClosed.name(), "reason": why});
        deny(Denial::FailClosed, &format!("callgate blocked this call: {why}"), &line)
    })
}

fn read_and_decide(state: Option<&str>, request: &str) -> Result<Outcome, String> {
    let request =
        Object::parse(without_bom(request)).map_err(|error| format!("the request is not a JSON object ({error})"))?;
    let event = request.string("hook_event_name").unwrap_or_default();
    let shell_event = event == "beforeShellExecution";
    let name = request.string("tool_name").filter(|name| !name.is_empty());
    let name = name.or(shell_event.then(|| "Shell".into())).ok_or("the request has no tool_name")?;
    let input_text = object_text(request.get("tool_input").map_or("", |raw| raw.get()));
    let input = Object::parse(&input_text).map_err(|error| format!("tool_input is not a JSON object ({error})"))?;
    let server = request.string("mcp_server_name").unwrap_or_default();
    let tool = name.strip_prefix("MCP:").unwrap_or(&name);
    let fallback = format!("Tool requires approval: {tool}");

    let Some(state) = state else {
        let line = json!({"toolName": tool, "token": "", "kind": Denial::FailClosed.name(), "reason": "there is no state file"});
        return Ok(deny(Denial::FailClosed, &fallback, &line));
    };
    let state: State =
        serde_json::from_str(without_bom(state)).map_err(|error| format!("the state file is unreadable ({error})"))?;

    let marked_mcp = tool != name || !server.is_empty() || event == "beforeMCPExecution";
    let listed = |gated: &String| gated == tool || category(tool).is_some() && category(gated) == category(tool);
    let gated_built_in = !marked_mcp && state.built_in_gated_list.iter().any(listed);
    let policies = policies_for(&state, &server, tool);
    let is_mcp = marked_mcp || !gated_built_in && !policies.is_empty();
    let call = match is_mcp {
        true => Grant::mcp(&server, tool, &input),
        false => Grant::built_in(tool, if shell_event { &request } else { &input }),
    };
    let refuse = |kind: Denial, message: &str| {
        let mut line = json!({"toolName": tool, "token": call.token(), "kind": kind.name()});
        for (key, value) in [("mcpServerSlug", &call.mcp_server_slug), ("contentDigest", &call.content_digest)] {
            if !value.is_empty() {
                line[key] = value.as_str().into();
            }
        }
        if kind == Denial::Approval {
            line["input"] = serde_json::from_str(&input_text).unwrap_or(Value::Null);
        }
        Ok(deny(kind, message, &line))
    };

    if state.disabled_tools.iter().any(|off| off == tool || *off == format!("{server}/{tool}")) {
        return refuse(Denial::Disabled, &format!("Tool is disabled: {tool}"));
    }
    if state.auto_approve_all {
        return Ok(allow("auto-approve"));
    }
    if is_granted(&state, &call, is_mcp) {
        return Ok(allow("grant"));
    }
    if state.refused_calls.iter().any(|refused| refused.covers(&call, is_mcp)) {
        return refuse(Denial::Refused, &format!("A person declined this call: {tool}"));
    }
    let leased = match is_mcp {
        true if server.is_empty() => {
            !policies.is_empty()
                && policies.iter().all(|(owner, _)| state.leased_servers.iter().any(|leased| leased == owner))
        }
        true => state.leased_servers.iter().any(|leased| *leased == server),
        false => state.leased_categories.iter().any(|leased| category(tool).is_some_and(|own| own.name() == leased)),
    };
    if leased {
        return Ok(allow("lease"));
    }
    let policy = policies.iter().map(|(_, policy)| policy).find(|policy| policy.requires_approval != Some(false));
    let known = tools::kind(tool).is_some_and(|kind| kind != tools::Kind::Stdin && kind.is_judged_by_effect());
    let message = match policy {
        _ if gated_built_in => None,
        Some(policy) => policy.message.as_deref().filter(|message| !message.is_empty()),
        None if state.gate_unknown_tools && !is_mcp && !known => None,
        None => return Ok(allow("not-gated")),
    };
    let message = message.map_or(fallback, |message| render(message, tool, &input));
    refuse(if state.unattended { Denial::Unattended } else { Denial::Approval }, &message)
}

/// The policies that can apply, each with its server. With no server named, that of any can.
fn policies_for<'a>(state: &'a State, server: &str, tool: &str) -> Vec<(&'a str, &'a McpPolicy)> {
    let owned = state.mcp_tool_policies.iter().filter_map(|(key, policy)| {
        let owner = key.strip_suffix(tool)?.strip_suffix('/')?;
        (server.is_empty() || owner == server).then_some((owner, policy))
    });
    let mut found: Vec<_> = owned.collect();
    if found.is_empty() || server.is_empty() {
        found.extend(state.mcp_tool_policies.get(tool).map(|policy| ("", policy)));
    }
    found
}

/// A grant and its token can each say more than the other: a server, or a digest. Both must hold.
fn is_granted(state: &State, call: &Grant, is_mcp: bool) -> bool {
    let tokens = &state.approved_grant_tokens;
    let by_grant = state.approved_grants.iter().any(|grant| {
        let mut with_digest =
            tokens.iter().filter(|token| grant.token_digest(token).is_some_and(|digest| !digest.is_empty())).peekable();
        grant.covers(call, is_mcp) && (with_digest.peek().is_none() || with_digest.any(|token| call.has_token(token)))
    });
    let stands_alone = |token: &str| state.approved_grants.iter().all(|grant| grant.token_digest(token).is_none());
    by_grant || tokens.iter().any(|token| call.has_token(token) && stands_alone(token))
}

fn render(message: &str, tool: &str, input: &Object) -> String {
    template::render(message, |name| match name.strip_prefix("args.") {
        Some(key) if !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') => {
            Some(template::argument(input.get(key)))
        }
        _ => (name == "tool_name").then(|| tool.into()),
    })
}

fn allow(rule: &str) -> Outcome {
    Outcome { reply: json!({"permission": "allow"}).to_string(), allowed: true, rule: rule.into(), denial: None }
}

fn deny(kind: Denial, message: &str, line: &Value) -> Outcome {
    let advice = if kind == Denial::Approval { APPROVAL } else { BLOCKED };
    Outcome {
        reply: json!({"permission": "deny", "agent_message": advice, "user_message": message}).to_string(),
        allowed: false,
        rule: kind.name().into(),
        denial: Some(line.to_string()),
    }
}
