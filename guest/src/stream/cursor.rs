//! Cursor's SDK events, its stream-json, and its transcripts, which hold no usage.

use super::{
    Actor, Agent, Change, Counts, Decoder, Event, Json, Line, Passage, Request, TextKind, camel_counts, todos,
};
use crate::wit::progress::CallStatus;

pub(super) fn read(out: &mut Decoder, line: &Line) -> bool {
    let all = line.all;
    let usage = line.all.get("usage");
    let is_known = match line.kind {
        b"tool_call" => all.get("tool_call").is_object() || all.get("name").exists(),
        b"turn-ended" => true,
        b"usage" => usage.is_object(),
        b"result" => line.session.exists() && all.get("subtype").exists() || usage.get("inputTokens").exists(),
        b"system" => all.get("subtype").word() == b"init" || all.get("agent_id").exists(),
        b"thinking" => all.get("text").exists(),
        b"" => matches!(all.get("role").word(), b"user" | b"assistant") && line.message.get("content").exists(),
        _ => false,
    };
    if !is_known {
        return false;
    }
    out.at(Agent::Cursor, line.time.or(|| all.get("timestamp_ms")));
    out.named(Event::Session, line.session.or(|| all.get("agent_id")));
    out.named(Event::Folder, line.cwd);
    out.named(Event::Model, all.get("model").get("id").or(|| all.get("model")));
    out.check(usage);
    match line.kind {
        b"tool_call" if all.get("name").exists() => sdk_call(out, all),
        b"tool_call" => stream_call(out, all),
        // The SDK's input includes the cached tokens, and the command line's does not.
        b"turn-ended" | b"usage" if usage.is_object() => {
            out.push(Event::Request(Request {
                counts: Counts::including_cache(camel_counts(usage)),
                ..Request::default()
            }));
        }
        b"result" if usage.is_object() => {
            let id = all.get("request_id").name();
            let counts = Counts::excluding_cache(camel_counts(usage));
            out.push(Event::Request(Request { id, counts, ..Request::default() }));
        }
        b"thinking" if out.texts => {
            out.push(Event::Text(Passage {
                actor: Actor::Main,
                key: String::new(),
                kind: TextKind::Thinking,
                content: all.get("text").text(),
            }));
        }
        b"" if all.get("role").word() == b"assistant" => {
            line.message.get("content").items().for_each(|item| block(out, item))
        }
        _ => {}
    }
    true
}

/// A transcript shows no results, so a call is taken at its word.
fn block(out: &mut Decoder, block: Json) {
    if block.get("type").word() != b"tool_use" {
        return out.message(&Actor::Main, Json::NONE, TextKind::Reply, block.get("text"));
    }
    out.start(Actor::Main, Json::NONE, block.get("name").name(), block.get("input"));
    if block.get("name").word() == b"TodoWrite" {
        out.events.extend(todos::written(block.get("input")).map(Event::Todos));
    }
}

fn sdk_call(out: &mut Decoder, event: Json) {
    let id = event.get("call_id");
    let name = event.get("name");
    let args = event.get("args");
    let is_todos = matches!(name.word(), b"TodoWrite" | b"updateTodos");
    // Under the one name that the fold does not act on, since the event itself has the final arguments.
    let shown = if is_todos { "updateTodos".into() } else { name.name() };
    let status = match event.get("status").word() {
        b"completed" => Some(CallStatus::Completed),
        b"error" => Some(CallStatus::Failed),
        _ => None,
    };
    if !todos::is_tool(&shown) {
        out.start(Actor::Main, id, shown, args);
    }
    if let Some(status) = status {
        out.end(id, status, event.get("result"));
    }
    if is_todos && status == Some(CallStatus::Completed) {
        out.events.extend(todos::written(args).map(Event::Todos));
    }
}

fn stream_call(out: &mut Decoder, event: Json) {
    let mut members = event.get("tool_call").members();
    let Some((key, call)) = members.find(|(key, _)| key.word().ends_with(b"ToolCall") || key.word() == b"function")
    else {
        return;
    };
    let name = call.get("name").string().map_or_else(|| key.name().trim_end_matches("ToolCall").into(), String::from);
    let id = event.get("call_id");
    let args = call.get("args").or(|| call.get("arguments"));
    let result = call.get("result");
    let is_todos = name == "updateTodos";
    out.start(Actor::Main, id, name, args);
    if event.get("subtype").word() != b"completed" {
        return;
    }
    let (outcome, detail) = result.members().next().unwrap_or((Json::NONE, Json::NONE));
    let status = match outcome.word() {
        b"rejected" | b"permissionDenied" => CallStatus::Denied,
        _ if result.get("success").exists() || !result.exists() => CallStatus::Completed,
        _ => CallStatus::Failed,
    };
    out.end(id, status, detail);
    if is_todos && status == CallStatus::Completed {
        let merged = todos::list(result.get("success").get("todos")).map(Change::Snapshot);
        out.events.extend(merged.or_else(|| todos::written(args)).map(Event::Todos));
    }
}
