//! Droid's transcripts, and the settings beside each, which hold the session's usage so far.
//!
//! Its input leaves the cache out, and its output includes thinking. A sub-agent has a session of its own.

use super::{Actor, Agent, Change, Counts, Decoder, Event, Json, Line, Stated, Total, blocks, todos};

pub(super) fn read(out: &mut Decoder, line: &Line) -> bool {
    let all = line.all;
    match line.kind {
        b"session_start" if all.get("id").exists() => {
            out.at(Agent::Droid, Json::NONE);
            out.named(Event::Session, all.get("id"));
            out.named(Event::Folder, line.cwd);
            if !all.get("forkedAtMessageId").exists() {
                out.named(Event::Follows, all.get("parent"));
            }
        }
        b"message" if line.message.is_object() && all.get("id").exists() => {
            out.at(Agent::Droid, line.time);
            out.push(Event::Turn { began: None });
            blocks::read(out, &Actor::Main, all.get("id"), line.message);
        }
        b"compaction_state" => {
            out.at(Agent::Droid, line.time);
            out.push(Event::Compacted);
        }
        b"todo_state" => {
            out.at(Agent::Droid, line.time);
            let list = todos::list(all.get("todos").get("todos"));
            out.events.extend(list.map(Change::Snapshot).map(Event::Todos));
        }
        b"" if ["tokenUsage", "assistantActiveTimeMs", "autonomyMode"].iter().any(|key| all.get(key).exists()) => {
            out.at(Agent::Droid, Json::NONE);
            settings(out, all);
        }
        _ => return false,
    }
    true
}

/// The settings name their session only in their path.
pub(super) fn session_of(path: &str) -> Option<&str> {
    path.strip_suffix(".settings.json")?.rsplit('/').next()
}

fn settings(out: &mut Decoder, all: Json) {
    let usage = all.get("tokenUsage");
    let counts = Counts::excluding_cache(Stated {
        input: usage.get("inputTokens").count(),
        read: usage.get("cacheReadTokens").count(),
        write: usage.get("cacheCreationTokens").count(),
        output: usage.get("outputTokens").count(),
    });
    out.check(usage);
    out.push(Event::SoFar(Total { model: all.get("model").name(), counts, ..Total::default() }));
}
