//! Pi's sessions. Its input leaves the cache out, and its output includes reasoning.

use super::{Actor, Agent, Counts, Decoder, Event, Json, Line, Outcome, Request, Stated, TextKind};

pub(super) fn read(out: &mut Decoder, line: &Line) -> bool {
    let all = line.all;
    match line.kind {
        b"session" if all.get("id").exists() && line.cwd.exists() => {
            out.at(Agent::Pi, line.time);
            out.named(Event::Session, all.get("id"));
            out.named(Event::Folder, line.cwd);
            if let Some(file) = all.get("parentSession").string() {
                out.push(Event::Forked { origin: session_of(&file).into() });
            }
        }
        b"message" if line.message.get("timestamp").exists() => {
            out.at(Agent::Pi, line.time);
            message(out, all.get("id"), line.message);
        }
        b"model_change" if all.get("modelId").exists() => {
            out.at(Agent::Pi, line.time);
            out.named(Event::Model, all.get("modelId"));
        }
        // Summaries, and such work as keeping a cache warm.
        b"compaction" | b"branch_summary" | b"usage" if all.get("usage").get("cacheRead").exists() => {
            out.at(Agent::Pi, line.time);
            request(out, all.get("id"), all);
        }
        _ => return false,
    }
    true
}

/// A session's file is named `TIME_ID.jsonl`.
fn session_of(file: &str) -> &str {
    let name = file.rsplit('/').next().unwrap_or(file).trim_end_matches(".jsonl");
    name.split_once('_').map_or(name, |(_, id)| id)
}

fn request(out: &mut Decoder, id: Json, holder: Json) {
    let usage = holder.get("usage");
    let mut counts = Counts::excluding_cache(Stated {
        input: usage.get("input").count(),
        read: usage.get("cacheRead").count(),
        write: usage.get("cacheWrite").count(),
        output: usage.get("output").count(),
    });
    counts.write_1h = usage.get("cacheWrite1h").count().min(counts.write);
    out.check(usage);
    out.request(Request {
        id: id.name(),
        model: holder.get("model").name(),
        counts,
        usd: usage.get("cost").get("total").number(),
        ..Request::default()
    });
}

fn message(out: &mut Decoder, id: Json, message: Json) {
    // A tool that asks a model has usage too.
    request(out, id, message);
    let content = message.get("content");
    match message.get("role").word() {
        b"assistant" => content.items().for_each(|item| block(out, id, item)),
        b"toolResult" => out.finish(message.get("toolCallId").name(), Outcome::of(message.get("isError")), content),
        _ => {}
    }
}

fn block(out: &mut Decoder, key: Json, block: Json) {
    match block.get("type").word() {
        b"toolCall" => out.start(Actor::Main, block.get("id"), block.get("name").name(), block.get("arguments")),
        b"text" => out.message(&Actor::Main, key, TextKind::Reply, block.get("text")),
        b"thinking" => out.message(&Actor::Main, key, TextKind::Thinking, block.get("thinking")),
        _ => {}
    }
}
