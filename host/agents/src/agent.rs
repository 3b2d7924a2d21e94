//! The agents that callgate knows, and what follows from their profiles.

use std::path::{Path, PathBuf};

use callgate_core::policy::Guarded;
use callgate_core::{Call, Error, text};

use crate::dialect::Dialect;
use crate::payload::Payload;
use crate::profile::{Profile, Sign};
use crate::profiles;

/// How the names of events start that have no call to stop.
const LATER_EVENTS: [&str; 3] = ["post", "after", "permission"];

#[derive(Clone, Copy)]
pub struct Agent(&'static Profile);

/// Who has sent a payload.
pub(crate) struct Sender {
    pub(crate) agent: Agent,
    /// The payload says enough that a reply in this agent's dialect is sure to be understood.
    pub(crate) is_certain: bool,
}

impl Agent {
    pub fn all() -> impl Iterator<Item = Self> {
        profiles::ALL.iter().map(|profile| Self(profile))
    }

    pub(crate) fn of_runner() -> Self {
        Self(profiles::OF_RUNNER)
    }

    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// Whether an allow from its hook skips its own prompt.
    pub fn allow_skips_prompt(self) -> bool {
        self.0.allow_skips_prompt
    }

    pub(crate) fn profile(self) -> &'static Profile {
        self.0
    }

    /// Agents run each other's hooks, so the payload's shape wins over `named`. Of equal signs the first counts.
    pub(crate) fn sender(payload: &Payload, named: Option<Self>) -> Sender {
        let mut agent = named.unwrap_or(Self(profiles::FALLBACK));
        let mut strongest = None;
        for candidate in Self::all() {
            let sign = (candidate.0.protocol.recognise)(payload);
            if sign > strongest {
                agent = candidate;
                strongest = sign;
            }
        }
        Sender { agent, is_certain: payload.has("hook_event_name") || strongest == Some(Sign::OwnShape) }
    }

    pub(crate) fn dialect(self, payload: &Payload) -> Dialect {
        (self.0.protocol.dialect)(payload)
    }

    /// The call that is about to run. Events of other kinds have none.
    pub(crate) fn call(self, payload: &Payload, home: &str) -> Result<Option<Call>, Error> {
        let is_repeat = self.dialect(payload).only_grants;
        if payload.has("toolResult") || !is_repeat && !comes_before_a_tool(payload)? {
            return Ok(None);
        }
        let call = (self.0.protocol.call)(payload, home)?;
        let mut call = call.agent(self.name()).cwd(payload.text("cwd")?.unwrap_or_default());
        call.session = payload.session();
        call.id = payload.text("tool_use_id").ok().flatten();
        call.spends_tokens = true;
        call.is_repeat = is_repeat;
        Ok(Some(call))
    }

    pub(crate) fn transcript(self, payload: &Payload, home: &str) -> Option<PathBuf> {
        if let Some(named) = payload.text("transcript_path").ok()? {
            return Some(named.into());
        }
        let file_of = self.0.transcripts.by_session?;
        let is_plain = |id: &String| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        let session = payload.session().filter(is_plain)?;
        Some(self.0.live_transcripts(home)?.join(file_of(&session)))
    }
}

/// An unknown event that names a tool is an error, since it could be one that is meant to stop the call.
fn comes_before_a_tool(payload: &Payload) -> Result<bool, Error> {
    let event = payload.event.as_str();
    if event.is_empty() || Agent::all().any(|agent| agent.0.protocol.events.contains(&event)) {
        return Ok(true);
    }
    let lowercase = event.to_ascii_lowercase();
    if LATER_EVENTS.iter().any(|start| lowercase.starts_with(start)) || !payload.has("tool_name") {
        return Ok(false);
    }
    Err(Error::Input(format!("the hook event `{}` is not one that callgate knows", text::start(event, 100))))
}

/// What a gate must be told, so that no call can switch an agent's hook off.
pub fn guarded(home: &str) -> Guarded {
    let mut guarded = Guarded::default();
    for agent in Agent::all() {
        agent.0.add_guarded(home, &mut guarded);
        crate::guarded::add(agent.0, home, &mut guarded);
    }
    guarded
}

/// The folders where the agents of this machine keep their transcripts: the live ones first.
pub fn transcript_folders(home: &str) -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = Agent::all().filter_map(|agent| agent.0.live_transcripts(home)).collect();
    for Agent(profile) in Agent::all() {
        if let Some(own) = profile.folder(home) {
            folders.extend(profile.transcripts.archived.iter().map(|name| own.join(name)));
        }
    }
    for Agent(profile) in Agent::all() {
        folders.extend(profile.transcripts.former.iter().map(|name| Path::new(home).join(name)));
    }
    folders.retain(|folder| folder.is_absolute() && folder.is_dir());
    folders
}
