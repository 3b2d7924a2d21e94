//! Turns a line of any agent's stream into events. Each line shows its own format.

mod blocks;
mod claude;
mod cline;
mod codex;
mod copilot;
mod cursor;
mod droid;
mod event;
mod gemini;
mod kimi;
mod langgraph;
mod opencode;
mod pi;
mod qwen;
mod refusals;
mod tape;
pub(crate) mod todos;
pub(crate) mod unread;

use self::event::Stated;
pub(crate) use self::event::{
    Actor, Agent, Change, Counts, Descent, End, Event, Item, Passage, Request, Start, TextKind, Thread, Tier, Total,
};
pub(crate) use self::tape::{Json, Tape};
use crate::wit::progress::CallStatus;

/// The members of a line that formats share, found in one pass.
struct Line<'a> {
    all: Json<'a>,
    kind: &'a [u8],
    time: Json<'a>,
    session: Json<'a>,
    message: Json<'a>,
    cwd: Json<'a>,
}

/// A session and a folder, as a line wrote them.
struct Place {
    session: Vec<u8>,
    folder: Vec<u8>,
    /// The id and the usage of the last request there.
    request: [Vec<u8>; 2],
}

/// How a call has ended, where the format does not tell a refusal from a failure.
#[derive(Clone, Copy)]
enum Outcome {
    Success,
    Error,
}

impl Outcome {
    fn of(is_error: Json) -> Self {
        if is_error.is_true() { Self::Error } else { Self::Success }
    }
}

/// Collects events. It leaves out the arguments and texts that nobody has asked for.
pub(crate) struct Decoder {
    events: Vec<Event>,
    calls: bool,
    texts: bool,
    /// Where the events so far have left off, if that is known. Most lines only say so again.
    place: Option<Place>,
}

impl Decoder {
    pub(crate) fn new(calls: bool, texts: bool) -> Self {
        Self { events: Vec::new(), calls, texts, place: None }
    }

    /// Gives the events so far. Those that follow do not rely on them.
    pub(crate) fn drain(&mut self) -> Vec<Event> {
        self.place = None;
        std::mem::take(&mut self.events)
    }

    /// Decodes a line or a document, and says whether it is JSON of a shape that any stream has.
    pub(crate) fn decode(&mut self, tape: &mut Tape, bytes: &[u8]) -> bool {
        match tape.parse(bytes) {
            Some(json) if json.is_object() => self.object(json),
            Some(json) if json.items().next().is_some_and(Json::is_object) => {
                json.items().for_each(|item| self.object(item))
            }
            _ => return false,
        }
        true
    }

    fn object(&mut self, all: Json) {
        let none = Json::NONE;
        let mut line = Line { all, kind: &[], time: none, session: none, message: none, cwd: none };
        let mut payload = none;
        for (key, value) in all.members() {
            match key.word() {
                b"type" => line.kind = value.word(),
                b"timestamp" => line.time = value,
                b"sessionId" | b"session_id" => line.session = value,
                b"message" => line.message = value,
                b"cwd" => line.cwd = value,
                b"payload" => payload = value,
                _ => {}
            }
        }
        let earlier = self.events.len();
        // The first that knows the line takes it. Each looks at the line's type before anything else.
        let _ = payload.exists() && codex::rollout(self, &line, payload)
            || qwen::read(self, &line)
            || claude::read(self, &line)
            || gemini::read(self, &line)
            || copilot::read(self, &line)
            || langgraph::read(self, &line)
            || codex::exec(self, &line)
            || kimi::read(self, &line)
            || opencode::read(self, &line)
            || pi::read(self, &line)
            || droid::read(self, &line)
            || cline::read(self, &line)
            || cursor::read(self, &line)
            || self.hook_payload(&line);
        if !self.events[earlier..].iter().any(Event::has_tokens) && unread::in_line(line.kind, all) {
            self.push(Event::Unread);
        }
    }

    /// A log of what hooks were sent holds calls, and nothing else.
    fn hook_payload(&mut self, line: &Line) -> bool {
        let agent = match line.all.get("hook_event_name").word() {
            b"preToolUse" => Agent::Cursor,
            b"BeforeTool" => Agent::Gemini,
            b"PreToolUse" if line.all.get("turn_id").exists() => Agent::Codex,
            b"PreToolUse" => Agent::Claude,
            _ => return false,
        };
        self.begin(agent, line);
        self.start(
            Actor::Main,
            line.all.get("tool_use_id"),
            line.all.get("tool_name").name(),
            line.all.get("tool_input"),
        );
        true
    }

    fn push(&mut self, event: Event) {
        if event.changes_place() {
            self.place = None;
        }
        self.events.push(event);
    }

    /// For agents that write zeros until the answer has come, or where the provider gave no counts.
    fn request(&mut self, request: Request) {
        if request.counts.total() > 0 {
            self.push(Event::Request(request));
        }
    }

    /// Notes it if a `usage` holds more than its reader takes.
    fn check(&mut self, usage: Json) {
        if unread::in_usage(usage) {
            self.push(Event::Unread);
        }
    }

    /// Whether a result says that the call was never run, if anyone will see the difference.
    fn is_refusal(&self, result: Json) -> bool {
        self.calls && refusals::is_refusal(result)
    }

    /// Pushes an event that holds a name, if there is one.
    fn named(&mut self, event: fn(String) -> Event, name: Json) {
        if !name.word().is_empty() {
            self.push(event(name.name()));
        }
    }

    fn at(&mut self, agent: Agent, time: Json) {
        self.push(Event::Line { agent, time: milliseconds(time) });
    }

    fn begin(&mut self, agent: Agent, line: &Line) {
        self.at(agent, line.time);
        let (session, folder) = (line.session.word(), line.cwd.word());
        if self.place.as_ref().is_none_or(|place| place.session != session || place.folder != folder) {
            self.named(Event::Session, line.session);
            self.named(Event::Folder, line.cwd);
            self.place = Some(Place { session: session.into(), folder: folder.into(), request: Default::default() });
        } else if !folder.is_empty() {
            self.push(Event::SameFolder);
        }
    }

    /// Whether a request is the last one again, and so adds nothing to what [`Self::begin`] has said of its line.
    fn repeats_request(&mut self, id: Json, usage: Json) -> bool {
        let Some(place) = self.place.as_mut().filter(|place| !place.folder.is_empty()) else { return false };
        let request = [id.word(), usage.raw()];
        if place.request == request && !id.word().is_empty() {
            return true;
        }
        for (kept, new) in place.request.iter_mut().zip(request) {
            new.clone_into(kept);
        }
        false
    }

    /// A call's arguments as JSON, if they are wanted and there are any.
    fn arguments(&self, name: &str, args: Json) -> Option<String> {
        if !self.calls && !todos::is_tool(name) {
            return None;
        }
        let inner = args.string().filter(|text| Tape::default().parse(text.as_bytes()).is_some_and(Json::is_object));
        let json = inner.map_or_else(|| args.json(), Into::into);
        let is_empty = json.bytes().all(|byte| byte.is_ascii_whitespace() || b"{}".contains(&byte));
        (!is_empty && json.trim_start().starts_with(['{', '"'])).then_some(json)
    }

    fn start(&mut self, actor: Actor, id: Json, name: String, args: Json) {
        let args = self.arguments(&name, args);
        self.push(Event::Started(Start { actor, id: id.name(), name, server: None, args }));
    }

    /// A tool's result or error as text, if it is wanted.
    fn result(&self, value: Json) -> String {
        if self.calls && self.texts { plain_text(value).unwrap_or_else(|| value.json()) } else { String::new() }
    }

    fn end(&mut self, id: Json, status: CallStatus, result: Json) {
        self.end_named(id.name(), status, result);
    }

    fn end_named(&mut self, id: String, status: CallStatus, result: Json) {
        let text = if result.exists() { self.result(result) } else { String::new() };
        self.push(Event::Ended(End::new(id, status, text)));
    }

    fn finish(&mut self, id: String, outcome: Outcome, result: Json) {
        let status = match outcome {
            Outcome::Success => CallStatus::Completed,
            Outcome::Error if self.is_refusal(result) => CallStatus::Denied,
            Outcome::Error => CallStatus::Failed,
        };
        self.end_named(id, status, result);
    }

    fn message(&mut self, actor: &Actor, key: Json, kind: TextKind, content: Json) {
        if let Some(content) = self.texts.then(|| plain_text(content)).flatten().filter(|content| !content.is_empty()) {
            self.push(Event::Message(Passage { actor: actor.clone(), key: key.name(), kind, content }));
        }
    }
}

/// The id of a session whose lines state none, from the name of their source.
pub(crate) fn session_of(agent: Option<Agent>, source: &str) -> &str {
    let in_path = match agent {
        Some(Agent::Droid) => droid::session_of(source),
        Some(Agent::Kimi) => kimi::session_of(source),
        _ => None,
    };
    in_path.unwrap_or(source)
}

/// A string, or the texts in a list of blocks.
fn plain_text(value: Json) -> Option<String> {
    let blocks = || value.items().map(|block| block.get("text").string()).collect::<Option<String>>();
    value.string().map(Into::into).or_else(|| blocks().filter(|_| value.is_array()))
}

/// A time in RFC 3339, or as a number.
fn milliseconds(time: Json) -> Option<u64> {
    let parsed = || str::from_utf8(time.word()).ok()?.parse::<jiff::Timestamp>().ok()?.as_millisecond().try_into().ok();
    parsed().or_else(|| Some(time.count()).filter(|&time| time > 0))
}

/// The counts that Cline, Copilot and Cursor give.
fn camel_counts(usage: Json) -> Stated {
    Stated {
        input: usage.get("inputTokens").count(),
        read: usage.get("cacheReadTokens").count(),
        write: usage.get("cacheWriteTokens").count(),
        output: usage.get("outputTokens").count(),
    }
}
