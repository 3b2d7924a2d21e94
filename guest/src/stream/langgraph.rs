//! LangGraph's v3 events.

use super::{Actor, Agent, Counts, Decoder, End, Event, Json, Line, Passage, Request, Start, Stated, TextKind, unread};
use crate::wit::progress::CallStatus;

pub(super) fn read(out: &mut Decoder, line: &Line) -> bool {
    let method = line.all.get("method");
    let params = line.all.get("params");
    if line.kind != b"event" || !method.exists() || !params.is_object() {
        return false;
    }
    out.at(Agent::LangGraph, params.get("timestamp"));
    // In Python the data is a pair of the event and its metadata.
    let mut pair = params.get("data").items();
    let data = pair.next().unwrap_or(params.get("data"));
    let about = pair.next().unwrap_or(Json::NONE);
    let mut segments = params.get("namespace").items();
    let first = segments.next().map(Json::name).unwrap_or_default();
    let actor = Actor::Namespace { first, is_nested: segments.next().is_some() };
    let kind = data.get("event").or(|| data.get("type")).word();
    match method.word() {
        b"messages" => {
            out.named(Event::Model, data.get("metadata").get("model").or(|| about.get("ls_model_name")));
            let run = data.get("run_id").or(|| about.get("run_id"));
            message(out, kind, data, actor, run, params.get("namespace"));
        }
        b"tools" => tool(out, kind, data, actor),
        _ => {}
    }
    true
}

fn message(out: &mut Decoder, kind: &[u8], data: Json, actor: Actor, run: Json, namespace: Json) {
    let usage = data.get("usage");
    let delta = data.get("delta");
    match (kind, delta.get("type").word()) {
        (b"message-finish", _) if usage.is_object() => {
            let details = usage.get("input_token_details");
            let counts = Counts::including_cache(Stated {
                input: count(usage.get("input_tokens")),
                read: count(details.get("cache_read")),
                write: count(details.get("cache_creation")),
                output: count(usage.get("output_tokens")),
            });
            if counts.total() == 0 && unread::in_line(kind, usage) {
                out.push(Event::Unread);
            }
            out.push(Event::Request(Request {
                model: data.get("metadata").get("model_name").name(),
                counts,
                ..Request::default()
            }));
        }
        (b"content-block-delta", b"text-delta") if out.texts => {
            out.push(Event::Text(Passage {
                actor,
                key: run.name(),
                kind: TextKind::Reply,
                content: delta.get("text").text(),
            }));
        }
        (b"content-block-delta", b"reasoning-delta") if out.texts => {
            out.push(Event::Text(Passage {
                actor,
                key: namespace.json(),
                kind: TextKind::Thinking,
                content: delta.get("reasoning").text(),
            }));
        }
        (b"content-block-delta", b"block-delta") if delta.get("fields").get("type").word() == b"tool_call_chunk" => {
            out.push(Event::Arguments {
                actor,
                id: delta.get("fields").get("id").name(),
                chunk: delta.get("fields").get("args").text(),
            });
        }
        _ => {}
    }
}

fn tool(out: &mut Decoder, kind: &[u8], data: Json, actor: Actor) {
    let id = data.get("tool_call_id").or(|| data.get("toolCallId")).name();
    let is_kept = out.calls && out.texts;
    let (status, result) = match kind {
        b"tool-started" => {
            let name = data.get("tool_name").or(|| data.get("toolName")).or(|| data.get("name")).name();
            let name = if name.is_empty() { "unknown_tool".into() } else { name };
            let args = out.arguments(&name, data.get("input")).filter(|args| !args.starts_with('"'));
            return out.push(Event::Started(Start { actor, id, name, server: None, args }));
        }
        b"tool-output-delta" if is_kept => {
            return out.push(Event::Output { actor, id, chunk: data.get("delta").text() });
        }
        b"tool-error" => (CallStatus::Failed, data.get("message").or(|| data.get("error"))),
        b"tool-finished" => {
            let output = data.get("output");
            let mut contents = [output.get("kwargs").get("content"), output.get("content")].into_iter();
            (
                CallStatus::Completed,
                contents.find(|content| content.is_array() || content.string().is_some()).unwrap_or(output),
            )
        }
        _ => return,
    };
    let text = if is_kept && result.exists() {
        result.string().map_or_else(|| compact(result), Into::into)
    } else {
        String::new()
    };
    out.push(Event::Ended(End { actor, ..End::new(id, status, text) }));
}

fn compact(value: Json) -> String {
    serde_json::from_slice::<serde_json::Value>(value.raw()).map_or_else(|_| value.json(), |value| value.to_string())
}

/// Here a string of digits is no count.
fn count(value: Json) -> u64 {
    value.number().map_or(0, |_| value.count())
}
