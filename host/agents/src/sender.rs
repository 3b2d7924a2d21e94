//! Who has sent a payload, and the calls that it holds.

use std::path::{Path, PathBuf};

use callgate_core::{Call, Error, text, workspace};

use crate::agent::Agent;
use crate::dialect::Dialect;
use crate::payload::Payload;
use crate::profile::{Protocol, Sign};
use crate::profiles;

/// How the names of events start that have no call to stop.
const LATER_EVENTS: [&str; 3] = ["post", "after", "permission"];
/// Where payloads name their tools.
const TOOL_KEYS: [&str; 3] = ["tool_name", "toolName", "toolCalls"];

#[derive(Clone, Copy)]
pub(crate) struct Sender {
    /// In the ledger.
    pub(crate) name: &'static str,
    protocol: &'static Protocol,
    /// Absent if it only runs another agent's hooks.
    pub(crate) agent: Option<Agent>,
}

impl From<Agent> for Sender {
    fn from(agent: Agent) -> Self {
        Self { name: agent.name(), protocol: &agent.profile().protocol, agent: Some(agent) }
    }
}

impl Sender {
    fn all() -> impl Iterator<Item = Self> {
        let borrowers = profiles::BORROWERS.iter();
        let borrowers =
            borrowers.map(|borrower| Self { name: borrower.name, protocol: &borrower.protocol, agent: None });
        Agent::all().map(Self::from).chain(borrowers)
    }

    /// Agents run each other's hooks, so the payload's shape wins over `named`. Of equal signs the named
    /// agent's counts, and then the first.
    pub(crate) fn of(payload: &Payload, named: Option<Agent>) -> Self {
        let mut sender = Self::from(named.unwrap_or_else(Agent::fallback));
        let mut strongest = (sender.protocol.recognise)(payload);
        for candidate in Self::all() {
            let sign = (candidate.protocol.recognise)(payload);
            if sign > strongest {
                sender = candidate;
                strongest = sign;
            }
        }
        sender
    }

    /// Whether the payload says enough that a reply in this dialect is sure to be understood.
    pub(crate) fn is_certain(self, payload: &Payload) -> bool {
        payload.names_an_event() || (self.protocol.recognise)(payload) == Some(Sign::OwnShape)
    }

    pub(crate) fn dialect(self, payload: &Payload) -> Dialect {
        (self.protocol.dialect)(payload)
    }

    pub(crate) fn session(self, payload: &Payload) -> Option<String> {
        payload.session().or_else(|| payload.first_text(self.protocol.keys.session).ok()?)
    }

    /// The calls that are about to run. Events of other kinds have none.
    pub(crate) fn calls(self, payload: &Payload, home: &str) -> Result<Vec<Call>, Error> {
        let dialect = self.dialect(payload);
        let is_repeat = dialect.only_grants;
        if payload.has("toolResult") {
            return Ok(Vec::new());
        }
        // A prompt that no allow may answer is the user's alone.
        let has_calls =
            if is_repeat { dialect.takes_allow } else { dialect.precedes_call || comes_before_a_tool(payload)? };
        if !has_calls {
            return Ok(Vec::new());
        }
        let keys = self.protocol.keys;
        let cwd = payload.text("cwd")?.or(payload.first_text(keys.cwd)?).unwrap_or_default();
        let id = payload.call_id().or(payload.first_text(keys.call_id)?);
        let start = (self.protocol.session_folder)(payload)?;
        let root = start.as_deref().map(|start| spelled_as_in(Path::new(&cwd), root_around(start, home)));
        let mut calls = Vec::new();
        for call in (self.protocol.calls)(payload)? {
            let mut call = call.agent(self.name).cwd(&cwd);
            if let Some(start) = start.as_ref().filter(|_| cwd.is_empty()) {
                call = call.cwd(start);
            }
            if let Some(root) = &root {
                call = call.workspace(root);
            }
            call.session = self.session(payload);
            call.id = call.id.or_else(|| id.clone());
            call.transcript = self.transcript(payload, home);
            call.spends_tokens = true;
            call.is_repeat = is_repeat;
            call.takes_rewrite = dialect.rewrite.is_some();
            calls.push(call);
        }
        Ok(calls)
    }

    fn transcript(self, payload: &Payload, home: &str) -> Option<PathBuf> {
        let named = payload.text("transcript_path").ok()?.or(payload.first_text(self.protocol.keys.transcript).ok()?);
        match named {
            Some(named) => Some(named.into()),
            None => self.agent?.profile().transcript_of(&self.session(payload)?, home),
        }
    }
}

/// A folder that is too wide to be a workspace is named all the same. The gate then gives the session none, where it
/// would otherwise take the one around the model's `cwd`.
fn root_around(start: &Path, home: &str) -> PathBuf {
    workspace::around(&start.to_string_lossy(), home).map_or_else(|| start.into(), PathBuf::from)
}

/// A process knows its folder without links, and the agent may have reached it through one.
fn spelled_as_in(cwd: &Path, root: PathBuf) -> PathBuf {
    if cwd.starts_with(&root) {
        return root;
    }
    let leads_to_root = |folder: &&Path| folder.is_absolute() && folder.canonicalize().is_ok_and(|real| real == root);
    cwd.ancestors().find(leads_to_root).map_or_else(|| root.clone(), PathBuf::from)
}

/// An unknown event that names a tool is an error, since it could be one that is meant to stop the call.
fn comes_before_a_tool(payload: &Payload) -> Result<bool, Error> {
    let event = payload.event.as_str();
    if event.is_empty() || Sender::all().any(|sender| sender.protocol.events.contains(&event)) {
        return Ok(true);
    }
    let lowercase = event.to_ascii_lowercase();
    let is_later = LATER_EVENTS.iter().any(|start| lowercase.starts_with(start));
    if is_later || !TOOL_KEYS.iter().any(|key| payload.has(key)) {
        return Ok(false);
    }
    Err(Error::Input(format!("the hook event `{}` is not one that callgate knows", text::start(event, 100))))
}
