//! Codex's rollouts, and `codex exec --json`.

use serde_json::json;

use super::{
    Actor, Agent, Change, Counts, Decoder, Event, Item, Json, Line, Request, Service, Start, Stated, TextKind, Total,
    is_refusal,
};
use crate::wit::progress::{CallStatus, TodoStatus};

fn counts(usage: Json) -> Counts {
    Counts::including_cache(Stated {
        input: usage.get("input_tokens").count(),
        read: usage.get("cached_input_tokens").count(),
        write: usage.get("cache_write_input_tokens").count(),
        output: usage.get("output_tokens").count(),
    })
}

pub(super) fn rollout(out: &mut Decoder, line: &Line, payload: Json) -> bool {
    match (line.kind, payload.get("type").word()) {
        (b"session_meta", _) => {
            out.at(Agent::Codex, line.time);
            out.named(Event::Session, payload.get("session_id").or(|| payload.get("id")));
            out.named(Event::Folder, payload.get("cwd"));
        }
        (b"turn_context", _) | (b"event_msg", b"thread_settings_applied") => {
            let settings = payload.get("thread_settings").or(|| payload);
            out.at(Agent::Codex, line.time);
            out.named(Event::Model, settings.get("model"));
            out.named(Event::Folder, settings.get("cwd"));
            if let Some(tier) = Some(settings.get("service_tier")).filter(|tier| !tier.raw().is_empty()) {
                out.push(Event::Service(Service::named(tier.word())));
            }
        }
        (b"token_usage_record", _) if payload.get("usage").is_object() => {
            out.at(Agent::Codex, line.time);
            let id = payload.get("response_id").name();
            let model = payload.get("model").name();
            out.push(Event::Request(Request { id, model, counts: counts(payload.get("usage")), ..Request::default() }));
        }
        (b"event_msg", b"token_count") => {
            let info = payload.get("info");
            out.at(Agent::Codex, line.time);
            out.named(Event::Model, info.get("model"));
            out.push(Event::Running {
                sum: counts(info.get("total_token_usage")),
                last: counts(info.get("last_token_usage")),
            });
        }
        (b"response_item", kind) => item(out, line, kind, payload),
        (b"event_msg" | b"world_state" | b"compacted", _) => {}
        _ => return false,
    }
    true
}

fn item(out: &mut Decoder, line: &Line, kind: &[u8], item: Json) {
    match kind {
        b"function_call" | b"custom_tool_call" => {
            out.at(Agent::Codex, line.time);
            let name = item.get("name").name();
            let args = item.get("arguments").or(|| item.get("input"));
            // In code mode a call is JavaScript source.
            if name == "exec" && memchr::memmem::find(args.raw(), b"tools.update_plan").is_some() {
                out.push(Event::Todos(Change::Hidden));
            }
            let server =
                item.get("namespace").name().strip_prefix("mcp__").map(|name| name.trim_end_matches("__").into());
            let args = out.arguments(&name, args);
            out.push(Event::Started(Start { actor: Actor::Main, id: item.get("call_id").name(), name, server, args }));
        }
        b"function_call_output" | b"custom_tool_call_output" => {
            out.at(Agent::Codex, line.time);
            let output = item.get("output");
            let status = match output.word() {
                _ if out.calls && !output.word().starts_with(b"Chunk ID") && is_refusal(output) => CallStatus::Denied,
                text if text.starts_with(b"failed to parse") || text.starts_with(b"unsupported call") => {
                    CallStatus::Failed
                }
                text if text.starts_with(b"Tool call blocked") => CallStatus::Denied,
                _ => CallStatus::Completed,
            };
            out.end(item.get("call_id"), status, output);
        }
        b"message" if item.get("role").word() == b"assistant" => {
            out.at(Agent::Codex, line.time);
            out.message(&Actor::Main, item.get("id"), TextKind::Reply, item.get("content"));
        }
        _ => {}
    }
}

pub(super) fn exec(out: &mut Decoder, line: &Line) -> bool {
    if !matches!(
        line.kind,
        b"thread.started" | b"turn.started" | b"turn.completed" | b"item.started" | b"item.updated" | b"item.completed"
    ) {
        return false;
    }
    out.at(Agent::Codex, line.time);
    out.named(Event::Session, line.all.get("thread_id"));
    if line.kind == b"turn.completed" {
        out.push(Event::Total(Total { counts: counts(line.all.get("usage")), ..Total::default() }));
    }
    let item = line.all.get("item");
    let (name, server, args) = match item.get("type").word() {
        b"command_execution" => {
            ("shell".into(), None, out.calls.then(|| json!({"command": item.get("command").text()}).to_string()))
        }
        b"file_change" => {
            let paths: Vec<String> = item.get("changes").items().map(|change| change.get("path").text()).collect();
            ("edit".into(), None, out.calls.then(|| json!({"paths": paths}).to_string()))
        }
        b"mcp_tool_call" => {
            (item.get("tool").name(), Some(item.get("server").name()), out.arguments("", item.get("arguments")))
        }
        kind => {
            match kind {
                b"todo_list" => out.push(Event::Todos(Change::Outline(item.get("items").items().map(todo).collect()))),
                b"agent_message" => out.message(&Actor::Main, Json::NONE, TextKind::Reply, item.get("text")),
                b"reasoning" => out.message(&Actor::Main, Json::NONE, TextKind::Thinking, item.get("text")),
                _ => {}
            }
            return true;
        }
    };
    out.push(Event::Started(Start { actor: Actor::Main, id: item.get("id").name(), name, server, args }));
    let status = match item.get("status").word() {
        b"completed" => CallStatus::Completed,
        b"failed" => CallStatus::Failed,
        b"declined" => CallStatus::Denied,
        _ => return true,
    };
    out.end(item.get("id"), status, item.get("aggregated_output").or(|| item.get("error")).or(|| item.get("result")));
    true
}

fn todo(item: Json) -> Item {
    let status = if item.get("completed").is_true() { TodoStatus::Completed } else { TodoStatus::Pending };
    Item { content: Some(item.get("text").text()), status: Some(status), ..Item::default() }
}
