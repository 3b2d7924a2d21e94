//! The rows of OpenCode's database, as the lines that docs/reports.md describes. Its five counts are disjoint.

use super::{Actor, Agent, Counts, Decoder, Event, Json, Line, Outcome, Request, Stated, TextKind};

pub(super) fn read(out: &mut Decoder, line: &Line) -> bool {
    let actor = || Actor::of(line.all.get("sub_agent").name());
    match line.kind {
        b"opencode.session" => {
            out.begin(Agent::OpenCode, line);
            // Version 1 does not mark its forks. Any message that is older than its session is a copy.
            if matches!(actor(), Actor::Main) {
                out.push(Event::Forked { origin: line.all.get("forked_from").name() });
            }
        }
        b"opencode.message" => {
            out.begin(Agent::OpenCode, line);
            message(out, &actor(), line.all);
        }
        _ => return false,
    }
    true
}

fn message(out: &mut Decoder, actor: &Actor, all: Json) {
    let data = all.get("data");
    if data.get("role").word() == b"user" {
        return;
    }
    let id = all.get("id").name();
    out.named(Event::Model, data.get("modelID").or(|| data.get("model").get("id")));
    // In version 1 a message has only the counts of its last step.
    let mut steps: Vec<_> = all.get("parts").items().filter(|part| part.get("tokens").exists()).collect();
    if steps.is_empty() {
        steps.push(data);
    }
    for (index, step) in steps.into_iter().enumerate() {
        request(out, format!("{id} {index}"), step);
    }
    for item in data.get("content").items().chain(all.get("parts").items()) {
        match item.get("type").word() {
            b"tool" => call(out, actor, item),
            b"text" => out.message(actor, all.get("id"), TextKind::Reply, item.get("text")),
            b"reasoning" => out.message(actor, all.get("id"), TextKind::Thinking, item.get("text")),
            _ => {}
        }
    }
}

fn request(out: &mut Decoder, id: String, step: Json) {
    let tokens = step.get("tokens");
    let counts = Counts::excluding_cache(Stated {
        input: tokens.get("input").count(),
        read: tokens.get("cache").get("read").count(),
        write: tokens.get("cache").get("write").count(),
        output: tokens.get("output").count().saturating_add(tokens.get("reasoning").count()),
    });
    out.check(tokens);
    out.request(Request { id, counts, usd: step.get("cost").number(), ..Request::default() });
}

fn call(out: &mut Decoder, actor: &Actor, part: Json) {
    let id = part.get("callID").or(|| part.get("id"));
    let state = part.get("state");
    let error = state.get("error");
    out.start(actor.clone(), id, part.get("tool").or(|| part.get("name")).name(), state.get("input"));
    match state.get("status").word() {
        b"completed" => out.finish(id.name(), Outcome::Success, state.get("output").or(|| state.get("content"))),
        b"error" => out.finish(id.name(), Outcome::Error, error.get("message").or(|| error)),
        _ => {}
    }
}
