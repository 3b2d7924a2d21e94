//! The agents: what each sends, what it obeys, and where it keeps its hooks. A new one is a file and a variant.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod payload;
mod profile;

use std::path::PathBuf;

use serde_json::{Value, json};

pub(crate) use self::payload::Payload;
pub(crate) use self::profile::HOLD;
use self::profile::Profile;
use crate::{Call, Decision, Error, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Agent {
    Claude,
    Codex,
    Cursor,
    Gemini,
    Copilot,
}

/// How to answer one request.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    /// An allow is understood, and lifts no restriction of the agent's own.
    takes_allow: bool,
    /// An ask stops the call until a person has answered.
    pub(crate) enforces_ask: bool,
    /// The agent is about to prompt by itself, and an allow would lift its sandbox.
    pub(crate) only_grants: bool,
    write: fn(Verdict, &str) -> Value,
}

impl Agent {
    pub(crate) fn profile(self) -> &'static Profile {
        match self {
            Self::Claude => &claude::PROFILE,
            Self::Codex => &codex::PROFILE,
            Self::Cursor => &cursor::PROFILE,
            Self::Gemini => &gemini::PROFILE,
            Self::Copilot => &copilot::PROFILE,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        self.profile().name
    }

    pub(crate) fn transcript(self, payload: &Payload, home: &str) -> Option<PathBuf> {
        let session = payload
            .session()
            .filter(|id| self == Self::Copilot && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-'));
        let named = payload.text("transcript_path").ok()?.map(Into::into);
        named.or_else(|| Some(self.profile().sessions(home)?.join(session?).join("events.jsonl")))
    }

    /// The agent that sent a payload. Agents run each other's hooks, so its shape wins over `named`.
    pub(crate) fn of(payload: &Payload, named: Option<Self>) -> Self {
        let event = payload.event();
        match () {
            () if payload.has("cursor_version") => Self::Cursor,
            () if payload.has("toolName") => Self::Copilot,
            () if event == "BeforeTool" => Self::Gemini,
            () if payload.has("turn_id") => Self::Codex,
            () if event == "PreToolUse" && payload.has("timestamp") && !payload.has("tool_use_id") => Self::Copilot,
            () if event == "PreToolUse" => Self::Claude,
            () if cursor::EVENTS.contains(&event.as_str()) => Self::Cursor,
            () => named.unwrap_or(Self::Claude),
        }
    }

    pub(crate) fn dialect(self, payload: &Payload) -> Dialect {
        (self.profile().dialect)(payload)
    }

    /// The call that is about to run. Events of other kinds have none.
    pub(crate) fn call(self, payload: &Payload) -> Result<Option<Call>, Error> {
        let event = if self.dialect(payload).only_grants { String::new() } else { payload.event() };
        let is_before =
            matches!(event.as_str(), "" | "PreToolUse" | "BeforeTool") || cursor::EVENTS.contains(&event.as_str());
        let is_after =
            ["post", "after", "permission"].iter().any(|start| event.to_ascii_lowercase().starts_with(start));
        if is_after || payload.has("toolResult") || !is_before && !payload.has("tool_name") {
            return Ok(None);
        }
        if !is_before {
            return Err(Error::Input(format!(
                "the hook event `{}` is not one that callgate knows",
                crate::text::start(&event, 100)
            )));
        }
        let mut call = (self.profile().call)(payload)?.agent(self.name()).cwd(payload.text("cwd")?.unwrap_or_default());
        (call.session, call.id) = (payload.session(), payload.text("tool_use_id").ok().flatten());
        (call.is_an_agents, call.is_repeat) = (true, self.dialect(payload).only_grants);
        Ok(Some(call))
    }
}

impl Dialect {
    /// The reply for a decision. An ask that the agent would not enforce becomes a deny.
    pub(crate) fn reply(&self, decision: &Decision) -> Value {
        let Decision { rule, reason, .. } = decision;
        match decision.verdict {
            Verdict::Allow if self.takes_allow => (self.write)(Verdict::Allow, &format!("callgate [{rule}]: {reason}")),
            Verdict::Allow | Verdict::Pass => json!({}),
            Verdict::Ask if self.enforces_ask => (self.write)(Verdict::Ask, &format!("callgate [{rule}]: {reason}")),
            Verdict::Ask => self.hold(decision, "It needs a person's approval."),
            Verdict::Deny => (self.write)(Verdict::Deny, &format!("callgate blocked this call [{rule}]: {reason}")),
        }
    }

    /// The reply for an ask that is blocked until a person has decided.
    pub(crate) fn hold(&self, Decision { rule, reason, .. }: &Decision, advice: &str) -> Value {
        (self.write)(Verdict::Deny, &format!("callgate held this call [{rule}]: {reason} {advice}"))
    }
}
