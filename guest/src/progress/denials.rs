//! Joins a ledger's denials to the calls in a stream, so that no denial looks like a success.

use std::collections::BTreeSet;

use super::Reducer;
use super::calls::blank;
use crate::json::{Object, without_bom};
use crate::runner::Grant;
use crate::secrets::mask;
use crate::stream::{Json, Tape};
use crate::wit::progress::{CallStatus, ToolCall};

struct Denial {
    /// Empty for the session that is being fed.
    session: String,
    /// The agent's id for the call, if the hook was told it.
    id: String,
    tool: String,
    token: String,
    args: Option<String>,
    status: CallStatus,
    message: Option<String>,
}

fn identity(tool: &str, args: &str) -> Grant {
    // An MCP tool has two names, and no value.
    let bare = tool.strip_prefix("MCP:").unwrap_or(tool);
    Grant::built_in(bare, &Object::parse(args).unwrap_or_default())
}

impl Denial {
    fn read(line: Json) -> Option<Self> {
        let call = line.get("call");
        let token = line.get("token").text();
        let status = match (line.get("verdict").word(), line.get("kind").word()) {
            // An ask with no request went to the agent's own prompt, whose answer the stream shows.
            (b"ask", _) if line.get("request").exists() => CallStatus::WaitingApproval,
            (b"deny", _) if call.is_object() => CallStatus::Denied,
            _ if token.is_empty() => return None,
            (_, b"" | b"approval") => CallStatus::WaitingApproval,
            _ => CallStatus::Denied,
        };
        let tool = call.get("tool").or(|| line.get("toolName")).name();
        let args = call.get("args").or(|| line.get("input"));
        Some(Self {
            session: line.get("session").name(),
            id: call.get("id").name(),
            token: if token.is_empty() { identity(&tool, &args.json()).token() } else { token },
            tool,
            args: args.is_object().then(|| args.json()),
            status,
            message: line.get("reason").string().map(Into::into),
        })
    }

    fn names(&self, call: &ToolCall) -> bool {
        let args = call.args.as_deref().unwrap_or("{}");
        let fits = |args: &str| identity(&call.name, args).token_digest(&self.token).is_some();
        fits(args) || fits(&mask(args)) || fits("{}")
    }
}

impl Reducer {
    /// Joins JSON lines of the runner's denial ledger, or of callgate's, to the calls that were kept.
    pub fn join(&mut self, denials: &str, now: u64) {
        let mut tape = Tape::default();
        let mut joined = BTreeSet::new();
        for line in denials.lines().filter(|_| self.options.calls) {
            let Some(denial) = tape.parse(without_bom(line).as_bytes()).and_then(Denial::read) else { continue };
            let at = match denial.session.is_empty() {
                true => Some(self.state.current(now)),
                false => self.state.by_id.get(&denial.session).copied(),
            };
            let Some(session) = at.and_then(|at| self.state.sessions.get_mut(at)) else { continue };
            if !joined.insert((at, denial.id.clone(), denial.token.clone())) {
                continue;
            }
            let calls = &mut session.calls.list;
            let stand_in = format!("approval:{}", denial.token);
            let by_id = calls.iter().position(|call| !denial.id.is_empty() && call.id == denial.id);
            let at = by_id
                .or_else(|| calls.iter().position(|call| call.id == stand_in || denial.names(call)))
                .unwrap_or_else(|| {
                    calls.push(ToolCall { args: denial.args.clone(), ..blank(stand_in, denial.tool.clone(), now) });
                    calls.len() - 1
                });
            let call = &mut calls[at];
            call.status = denial.status;
            call.output = String::new();
            if denial.status == CallStatus::WaitingApproval {
                call.error = String::new();
                call.ended = None;
                call.approval_message = denial.message.or(call.approval_message.take());
            } else if let Some(message) = denial.message {
                call.error = message;
            }
        }
    }
}
