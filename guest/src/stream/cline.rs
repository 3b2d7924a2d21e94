//! Cline's sessions: a manifest, and a document of messages for each agent.
//!
//! Its input includes the cache. It takes reasoning out of the output, and does not store how much that was.

use super::{Actor, Agent, Counts, Decoder, Event, Json, Line, Request, blocks, camel_counts};

pub(super) fn read(out: &mut Decoder, line: &Line) -> bool {
    let all = line.all;
    if !line.kind.is_empty() || !line.session.exists() {
        return false;
    }
    if all.get("workspace_root").exists() && all.get("started_at").exists() {
        manifest(out, line);
    } else if all.get("agent").exists() && all.get("messages").is_array() {
        messages(out, line);
    } else {
        return false;
    }
    true
}

fn manifest(out: &mut Decoder, line: &Line) {
    let fork = line.all.get("metadata").get("fork");
    out.at(Agent::Cline, fork.get("forkedAt").or(|| line.all.get("started_at")));
    out.named(Event::Session, line.session);
    out.named(Event::Folder, line.cwd);
    out.named(|origin| Event::Forked { origin }, fork.get("forkedFromSessionId"));
    // Its totals are those of the messages.
    out.push(Event::SameRequest);
}

fn messages(out: &mut Decoder, line: &Line) {
    let origin = line.all.get("origin");
    let messages = line.all.get("messages");
    let first = messages.items().next().unwrap_or(Json::NONE);
    let actor = Actor::of(origin.get("subagent").name());
    out.at(Agent::Cline, first.get("ts").or(|| line.all.get("updated_at")));
    out.named(Event::Session, origin.get("parentThreadId").or(|| line.session));
    for message in messages.items() {
        let metrics = message.get("metrics");
        out.at(Agent::Cline, message.get("ts"));
        out.check(metrics);
        out.request(Request {
            id: message.get("id").name(),
            model: message.get("modelInfo").get("id").name(),
            counts: Counts::including_cache(camel_counts(metrics)),
            usd: metrics.get("cost").number(),
            ..Request::default()
        });
        blocks::read(out, &actor, message.get("id"), message);
    }
}
