//! A session's tool calls, sub-agents and texts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::json::Object;
use crate::stream::{Actor, Change, End, Passage, Start, Tape, TextKind, todos};
use crate::template;
use crate::wit::progress::{CallStatus, SubAgent, Text, ToolCall};

/// The most calls and sub-agents that are followed at once, where calls are not kept.
const OPEN: usize = 64;

/// The runner's approval settings.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Gating {
    global_bypass: bool,
    tool_server_map: BTreeMap<String, String>,
    policies: BTreeMap<String, Gated>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Gated {
    requires_approval: Option<bool>,
    #[serde(alias = "message")]
    approval_message: Option<String>,
}

impl Gating {
    pub(super) fn read(json: Option<&str>) -> Result<Self, String> {
        json.map_or_else(|| Ok(Self::default()), serde_json::from_str)
            .map_err(|error| format!("bad `approval`: {error}"))
    }

    /// What a person is asked about a call, if it is gated.
    pub(super) fn message(&self, start: &Start) -> Option<String> {
        let server = start.server.as_ref().or(self.tool_server_map.get(&start.name)).filter(|_| !self.global_bypass)?;
        let gated = self
            .policies
            .get(&format!("{server}/{}", start.name))
            .filter(|gated| gated.requires_approval != Some(false))?;
        let args = start.args.as_deref().and_then(|args| Object::parse(args).ok()).unwrap_or_default();
        let text =
            gated.approval_message.as_deref().filter(|text| !text.is_empty()).unwrap_or("Execute tool: {{tool_name}}");
        Some(template::render(text, |name| match name {
            "tool_name" => Some(start.name.clone()),
            name => Some(template::argument(args.get(name.strip_prefix("args.")?))),
        }))
    }
}

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Calls {
    pub(super) count: u64,
    /// Every call if they are kept, and otherwise the running ones that can change the todos.
    pub(super) list: Vec<ToolCall>,
    /// Where the calls with an id are, if they are kept.
    places: BTreeMap<String, Vec<usize>>,
    /// The pieces of arguments so far, by call.
    chunks: BTreeMap<String, String>,
    pub(super) sub_agents: Vec<SubAgent>,
    /// The sub-agent that works under each of LangGraph's namespaces.
    namespaces: Vec<(String, String)>,
    pub(super) texts: Vec<Text>,
    text_places: BTreeMap<(Option<String>, bool, String), usize>,
    /// A text with no key can go on.
    has_open_text: bool,
}

/// How much of a text a passage is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Piece,
    Whole,
}

/// A call of which nothing is known yet.
pub(super) fn blank(id: String, name: String, time: u64) -> ToolCall {
    ToolCall {
        id,
        name,
        server: None,
        args: None,
        cwd: String::new(),
        status: CallStatus::Running,
        output: String::new(),
        error: String::new(),
        approval_message: None,
        prompted: false,
        started: time,
        ended: None,
        sub_agent: None,
    }
}

impl Calls {
    /// The sub-agent that an event belongs to.
    pub(super) fn owner(&self, actor: &Actor) -> Option<String> {
        match actor {
            Actor::SubAgent(id) => Some(id.clone()),
            Actor::Namespace { first, is_nested: true } => {
                self.namespaces.iter().rev().find(|(known, _)| known == first).map(|(_, id)| id.clone())
            }
            _ => None,
        }
    }

    /// Ids are unique in a session, but for LangGraph's, which are only so for one owner.
    fn find(&self, actor: &Actor, id: &str) -> Option<usize> {
        let owner = self.owner(actor);
        let is_it = |at: &usize| {
            self.list.get(*at).is_some_and(|call| {
                call.id == id && (call.sub_agent == owner || !matches!(actor, Actor::Namespace { .. }))
            })
        };
        match self.places.is_empty() {
            _ if id.is_empty() => None,
            true => (0..self.list.len()).find(is_it),
            false => self.places.get(id)?.iter().copied().find(is_it),
        }
    }

    /// A start that comes again resumes a waiting call, and fills in missing arguments.
    pub(super) fn restart(&mut self, start: Start) {
        if let Some(call) = self.find(&start.actor, &start.id).and_then(|at| self.list.get_mut(at)) {
            call.args = call.args.take().or(start.args);
            if call.status == CallStatus::WaitingApproval {
                call.status = CallStatus::Running;
            }
        }
    }

    pub(super) fn start(&mut self, start: Start, message: Option<String>, cwd: &str, time: u64, is_kept: bool) {
        self.count = self.count.saturating_add(1);
        self.has_open_text = false;
        let sub_agent = self.owner(&start.actor);
        let delegates = match &start.actor {
            Actor::Namespace { first, is_nested: false } if start.name == "task" => {
                if !is_kept {
                    self.namespaces.drain(..self.namespaces.len().saturating_sub(OPEN));
                }
                self.namespaces.push((
                    if first.is_empty() { format!("tools:{}", start.id) } else { first.clone() },
                    start.id.clone(),
                ));
                true
            }
            actor => {
                matches!(actor, Actor::Main)
                    && matches!(start.name.as_str(), "Task" | "Agent" | "task" | "agent" | "subagent")
            }
        };
        if delegates && is_kept {
            let args = start.args.as_deref().and_then(|args| Object::parse(args).ok()).unwrap_or_default();
            let [name, subject] = ["subagent_type", "description"]
                .map(|key| args.string(key).filter(|text| !text.is_empty()).map(String::from));
            self.sub_agents.push(SubAgent {
                id: start.id.clone(),
                name: name.unwrap_or_else(|| "task".into()),
                subject: subject.unwrap_or_default(),
            });
        }
        if is_kept {
            self.places.entry(start.id.clone()).or_default().push(self.list.len());
        } else if todos::is_tool(&start.name) {
            self.list.drain(..self.list.len().saturating_sub(OPEN - 1));
        } else {
            return;
        }
        let status = if message.is_some() { CallStatus::WaitingApproval } else { CallStatus::Running };
        let Start { id, name, server, args, .. } = start;
        self.list.push(ToolCall {
            server,
            args,
            cwd: cwd.into(),
            status,
            approval_message: message,
            sub_agent,
            ..blank(id, name, time)
        });
    }

    pub(super) fn add_arguments(&mut self, actor: &Actor, id: String, chunk: &str) {
        let Some(call) = self.find(actor, &id).and_then(|at| self.list.get_mut(at)).filter(|call| call.ended.is_none())
        else {
            return;
        };
        let buffer = self.chunks.entry(id).or_default();
        buffer.push_str(chunk);
        if buffer.trim_end().ends_with('}') && Tape::default().parse(buffer.as_bytes()).is_some() {
            call.args = Some(buffer.clone());
        }
    }

    pub(super) fn add_output(&mut self, actor: &Actor, id: &str, chunk: &str) {
        if let Some(call) = self.find(actor, id).and_then(|at| self.list.get_mut(at)) {
            call.output.push_str(chunk);
        }
    }

    /// Gives what the call does to the session's todos.
    pub(super) fn end(&mut self, end: End, time: u64, is_kept: bool) -> Option<Change> {
        let at = self.find(&end.actor, &end.id)?;
        let call = self.list.get_mut(at).filter(|call| call.ended.is_none())?;
        call.status = end.status;
        call.ended = Some(time);
        call.prompted = end.prompted;
        match end.status {
            CallStatus::Completed => call.output = end.text,
            _ => call.error = end.text,
        }
        // Claude Code's tasks are the whole session's. Any other list is its own agent's.
        let counts = end.status == CallStatus::Completed
            && todos::is_tool(&call.name)
            && (call.sub_agent.is_none() || call.name.starts_with("Task"));
        let change = counts.then(|| end.todos.or_else(|| todos::change(&call.name, call.args.as_deref()?))).flatten();
        self.chunks.remove(&end.id);
        if !is_kept {
            self.list.remove(at);
        }
        change
    }

    pub(super) fn add_text(&mut self, Passage { actor, key, kind, content }: Passage, extent: Extent) {
        if content.is_empty() {
            return;
        }
        let sub_agent = self.owner(&actor);
        let next = self.texts.len();
        let thinking = kind == TextKind::Thinking;
        let is_whole = extent == Extent::Whole;
        let goes_on =
            self.has_open_text && !is_whole && self.texts.last().is_some_and(|last| last.thinking == thinking);
        self.has_open_text = key.is_empty() && !is_whole;
        let at = if key.is_empty() {
            next - usize::from(goes_on)
        } else {
            *self.text_places.entry((sub_agent.clone(), thinking, key)).or_insert(next)
        };
        match self.texts.get_mut(at) {
            Some(text) if is_whole => text.content = content,
            Some(text) => text.content.push_str(&content),
            None => self.texts.push(Text { thinking, content, sub_agent }),
        }
    }
}
