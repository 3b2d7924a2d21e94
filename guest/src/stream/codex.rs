//! Codex's rollouts, and `codex exec --json`.

use serde_json::json;

use super::{
    Actor, Agent, Change, Counts, Decoder, Descent, Event, Item, Json, Line, Request, Start, Stated, TextKind, Thread,
    Tier, Total, milliseconds,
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

/// Codex's "fast" is what OpenAI sells as priority.
fn tier(name: Json) -> Tier {
    if name.word() == b"fast" { Tier::named("priority") } else { Tier::named(&name.name()) }
}

/// The time in a UUID of version 7.
fn time_in(id: Json) -> Option<u64> {
    let id = str::from_utf8(id.word()).ok().filter(|id| id.len() == 36 && id.get(13..15) == Some("-7"))?;
    u64::from_str_radix(&id.get(..13)?.replace('-', ""), 16).ok()
}

fn thread(meta: Json) -> Thread {
    let id = meta.get("id").or(|| meta.get("session_id"));
    let named = |id: Json| Some(id.name()).filter(|id| !id.is_empty());
    let spawn = meta.get("source").get("subagent").get("thread_spawn");
    let spawned = || named(meta.get("parent_thread_id").or(|| spawn.get("parent_thread_id"))).map(Descent::Spawned);
    Thread {
        id: id.name(),
        session: meta.get("session_id").or(|| id).name(),
        folder: meta.get("cwd").name(),
        began: time_in(id).or_else(|| milliseconds(meta.get("timestamp"))),
        descent: named(meta.get("forked_from_id")).map(Descent::Forked).or_else(spawned),
    }
}

pub(super) fn rollout(out: &mut Decoder, line: &Line, payload: Json) -> bool {
    match (line.kind, payload.get("type").word()) {
        (b"session_meta", _) => {
            out.at(Agent::Codex, line.time);
            out.push(Event::Thread(Box::new(thread(payload))));
        }
        (b"event_msg", b"task_started") => {
            out.at(Agent::Codex, line.time);
            out.push(Event::Turn { began: time_in(payload.get("turn_id")) });
        }
        (b"turn_context", _) => {
            out.at(Agent::Codex, line.time);
            out.push(Event::Turn { began: time_in(payload.get("turn_id")) });
            out.named(Event::Model, payload.get("model"));
            out.named(Event::Folder, payload.get("cwd"));
            if !payload.get("service_tier").raw().is_empty() {
                out.push(Event::Tier(tier(payload.get("service_tier"))));
            }
        }
        (b"event_msg", b"thread_settings_applied") => {
            let settings = payload.get("thread_settings").or(|| payload);
            out.at(Agent::Codex, line.time);
            out.named(Event::Model, settings.get("model"));
            out.named(Event::Folder, settings.get("cwd"));
            // These are all of the settings, and the standard tier is left out.
            out.push(Event::Tier(tier(settings.get("service_tier"))));
        }
        (b"token_usage_record", _) if payload.get("usage").is_object() => {
            out.at(Agent::Codex, line.time);
            out.check(payload.get("usage"));
            out.push(Event::Request(Request {
                id: payload.get("response_id").name(),
                model: payload.get("model").name(),
                counts: counts(payload.get("usage")),
                tier: tier(payload.get("service_tier")),
                ..Request::default()
            }));
        }
        (b"event_msg", b"token_count") => {
            let info = payload.get("info");
            out.at(Agent::Codex, line.time);
            out.named(Event::Model, info.get("model"));
            out.check(info.get("total_token_usage"));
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
                _ if out.is_refusal(output) => CallStatus::Denied,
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
        out.check(line.all.get("usage"));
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
