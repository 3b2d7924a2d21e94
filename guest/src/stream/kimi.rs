//! Kimi Code's `state.json`, and the `wire.jsonl` of each agent of a session. Only its path names a wire's session.

use super::{
    Actor, Agent, Change, Counts, Decoder, Event, Item, Json, Line, Outcome, Request, Start, Stated, TextKind,
};
use crate::limits;
use crate::wit::progress::TodoStatus;

const MAIN: &[u8] = b"main";

pub(super) fn read(out: &mut Decoder, line: &Line) -> bool {
    let all = line.all;
    match line.kind {
        b"" if all.get("agents").is_object() && all.get("createdAt").exists() => state(out, line),
        b"metadata" if all.get("protocol_version").exists() => out.at(Agent::Kimi, all.get("created_at")),
        b"profile.bind" | b"config.update" => {
            out.at(Agent::Kimi, all.get("time"));
            out.named(Event::Folder, all.get("environmentDisclosure").get("cwd"));
        }
        // A record of usage has only the user's own name for the model.
        b"llm.request" => {
            out.at(Agent::Kimi, all.get("time"));
            out.named(Event::Model, all.get("model"));
        }
        b"usage.record" => {
            out.at(Agent::Kimi, all.get("time"));
            request(out, all);
        }
        b"context.append_loop_event" => {
            out.at(Agent::Kimi, all.get("time"));
            step(out, all.get("agentId"), all.get("event"));
        }
        b"tools.update_store" if all.get("key").word() == b"todo" && is_main(all.get("agentId")) => {
            out.at(Agent::Kimi, all.get("time"));
            out.push(Event::Todos(Change::Replace(all.get("value").items().take(limits::TODOS).map(todo).collect())));
        }
        _ => return false,
    }
    true
}

/// The path is `SESSION/agents/AGENT/wire.jsonl`.
pub(super) fn session_of(path: &str) -> Option<&str> {
    let (session, _) = path.rsplit_once("/agents/")?;
    session.rsplit('/').next()
}

fn is_main(agent: Json) -> bool {
    matches!(agent.word(), MAIN | b"")
}

fn state(out: &mut Decoder, line: &Line) {
    out.at(Agent::Kimi, line.all.get("createdAt"));
    out.named(Event::Session, line.all.get("id"));
    out.named(Event::Folder, line.cwd);
    out.named(|origin| Event::Forked { origin }, line.all.get("forkedFrom"));
}

fn request(out: &mut Decoder, all: Json) {
    let usage = all.get("usage");
    let counts = Counts::excluding_cache(Stated {
        input: usage.get("inputOther").count(),
        read: usage.get("inputCacheRead").count(),
        write: usage.get("inputCacheCreation").count(),
        output: usage.get("output").count(),
    });
    let id = format!("{} {} {}", all.get("agentId").name(), all.get("time").count(), counts.total());
    out.check(usage);
    out.request(Request { id, counts, ..Request::default() });
}

fn step(out: &mut Decoder, agent: Json, event: Json) {
    let actor = if is_main(agent) { Actor::Main } else { Actor::SubAgent(agent.name()) };
    // A model may number the calls of each agent from the start.
    let id = || match &actor {
        Actor::SubAgent(agent) => format!("{agent}:{}", event.get("toolCallId").name()),
        _ => event.get("toolCallId").name(),
    };
    match event.get("type").word() {
        b"tool.call" => {
            let name = event.get("name").name();
            let args = out.arguments(&name, event.get("args"));
            out.push(Event::Started(Start { actor: actor.clone(), id: id(), name, server: None, args }));
        }
        b"tool.result" => {
            let result = event.get("result");
            out.finish(id(), Outcome::of(result.get("isError")), result.get("output"));
        }
        b"content.part" => {
            out.message(&actor, event.get("uuid"), TextKind::Reply, event.get("part").get("text"));
            out.message(&actor, event.get("uuid"), TextKind::Thinking, event.get("part").get("think"));
        }
        _ => {}
    }
}

fn todo(json: Json) -> Item {
    let status = match json.get("status").word() {
        b"done" => TodoStatus::Completed,
        b"in_progress" => TodoStatus::InProgress,
        _ => TodoStatus::Pending,
    };
    Item { content: Some(json.get("title").text()), status: Some(status), ..Item::default() }
}
