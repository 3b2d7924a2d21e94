//! Qwen Code's chats, and those of its sub-agents.
//!
//! A chat has a line of telemetry for each response, also for those to its sub-agents, some of which write no file.
//! These lines are counted. Messages repeat their counts.

use super::{Actor, Agent, Counts, Decoder, Event, Json, Line, Outcome, Request, Stated, TextKind, todos};

pub(super) fn read(out: &mut Decoder, line: &Line) -> bool {
    match line.kind {
        b"user" | b"assistant" | b"tool_result" if line.message.get("parts").is_array() => {
            out.begin(Agent::Qwen, line);
            message(out, line);
        }
        b"system" if line.all.get("systemPayload").exists() => {
            out.begin(Agent::Qwen, line);
            telemetry(out, line.all);
        }
        _ => return false,
    }
    true
}

/// The session that a fork has copied this line from.
fn origin(all: Json) -> Option<String> {
    Some(all.get("forkedFrom").get("sessionId").name()).filter(|id| !id.is_empty())
}

/// From the values of these keys. The output includes thoughts with some providers, and the total with all.
fn counts(usage: Json, keys: [&str; 4]) -> Counts {
    let [input, read, output, total] = keys.map(|key| usage.get(key).count());
    Counts::including_cache(Stated { input, read, write: 0, output: output.max(total.saturating_sub(input)) })
}

fn telemetry(out: &mut Decoder, all: Json) {
    // The others show figures to the user, or hold a copy of the history.
    if all.get("subtype").word() != b"ui_telemetry" {
        return out.push(Event::SameRequest);
    }
    let event = all.get("systemPayload").get("uiEvent");
    if event.get("event.name").word() == b"qwen-code.api_response" {
        let keys = ["input_token_count", "cached_content_token_count", "output_token_count", "total_token_count"];
        out.check(event);
        out.request(Request {
            id: all.get("uuid").name(),
            model: event.get("model").name(),
            counts: counts(event, keys),
            origin: origin(all),
            ..Request::default()
        });
    }
}

fn message(out: &mut Decoder, line: &Line) {
    let all = line.all;
    let is_copy = origin(all).is_some();
    let actor = Actor::of(all.get("agentId").name());
    let usage = all.get("usageMetadata");
    if usage.is_object() && !is_copy && matches!(actor, Actor::Main) {
        let keys = ["promptTokenCount", "cachedContentTokenCount", "candidatesTokenCount", "totalTokenCount"];
        out.named(Event::Model, all.get("model"));
        out.push(Event::Running { sum: Counts::default(), last: counts(usage, keys) });
    } else {
        out.push(Event::SameRequest);
    }
    for part in line.message.get("parts").items() {
        let call = part.get("functionCall");
        let result = part.get("functionResponse");
        if call.exists() {
            let name = call.get("name").name();
            if !is_copy || todos::is_tool(&name) {
                out.start(actor.clone(), call.get("id"), name, call.get("args"));
            }
        } else if result.exists() {
            let error = result.get("response").get("error");
            let outcome = if error.exists() { Outcome::Error } else { Outcome::Success };
            out.finish(result.get("id").name(), outcome, error.or(|| result.get("response").get("output")));
        } else if line.kind == b"assistant" {
            let kind = if part.get("thought").is_true() { TextKind::Thinking } else { TextKind::Reply };
            out.message(&actor, all.get("uuid"), kind, part.get("text"));
        }
    }
}
