//! Gemini CLI's sessions, as lines or as one document, and its stream-json.

use super::{Actor, Agent, Counts, Decoder, Event, Json, Line, Passage, Request, Stated, TextKind, Total};
use crate::wit::progress::CallStatus;

pub(super) fn read(out: &mut Decoder, line: &Line) -> bool {
    let all = line.all;
    match line.kind {
        b"" if line.session.exists() && all.get("projectHash").exists() => {
            out.at(Agent::Gemini, all.get("startTime"));
            out.named(Event::Session, line.session);
            all.get("messages").items().for_each(|item| message(out, item));
        }
        // What a rewind takes back was still paid for.
        b"" if all.get("$set").exists() => all.get("$set").get("messages").items().for_each(|item| message(out, item)),
        b"gemini" => message(out, all),
        b"init" if line.session.exists() => {
            out.begin(Agent::Gemini, line);
            out.named(Event::Model, all.get("model"));
        }
        b"message" if all.get("role").exists() && line.time.exists() => {
            out.begin(Agent::Gemini, line);
            if out.texts && all.get("role").word() == b"assistant" {
                out.push(Event::Text(Passage {
                    actor: Actor::Main,
                    key: String::new(),
                    kind: TextKind::Reply,
                    content: all.get("content").text(),
                }));
            }
        }
        b"tool_use" if all.get("tool_id").exists() => {
            out.begin(Agent::Gemini, line);
            out.start(Actor::Main, all.get("tool_id"), all.get("tool_name").name(), all.get("parameters"));
        }
        b"tool_result" if all.get("tool_id").exists() => {
            out.begin(Agent::Gemini, line);
            let result = all.get("error").get("message").or(|| all.get("output"));
            end(out, all.get("tool_id"), all.get("status"), result);
        }
        b"result" if all.get("stats").exists() => {
            out.begin(Agent::Gemini, line);
            let stats = all.get("stats");
            let run = line.time.name();
            let whole = stats.get("models").members().next().is_none().then_some((Json::NONE, stats));
            for (model, sums) in stats.get("models").members().chain(whole) {
                let input = sums.get("input_tokens").count();
                // Thoughts are in the total alone.
                let output =
                    sums.get("output_tokens").count().max(sums.get("total_tokens").count().saturating_sub(input));
                let counts =
                    Counts::including_cache(Stated { input, read: sums.get("cached").count(), write: 0, output });
                out.push(Event::Total(Total { run: run.clone(), model: model.name(), counts, ..Total::default() }));
            }
        }
        _ => return false,
    }
    true
}

fn end(out: &mut Decoder, id: Json, status: Json, result: Json) {
    let status = match status.word() {
        b"success" => CallStatus::Completed,
        b"error" if !out.is_refusal(result) => CallStatus::Failed,
        b"error" | b"cancelled" => CallStatus::Denied,
        _ => return,
    };
    out.end(id, status, result);
}

/// One is written again under the same id as its calls go on.
fn message(out: &mut Decoder, message: Json) {
    if message.get("type").word() != b"gemini" {
        return;
    }
    out.at(Agent::Gemini, message.get("timestamp"));
    let tokens = message.get("tokens");
    if tokens.is_object() {
        let count = |key| tokens.get(key).count();
        let counts = Counts::including_cache(Stated {
            input: count("input").saturating_add(count("tool")),
            read: count("cached"),
            write: 0,
            output: count("output").saturating_add(count("thoughts")),
        });
        out.push(Event::Request(Request {
            id: message.get("id").name(),
            model: message.get("model").name(),
            counts,
            ..Request::default()
        }));
    }
    out.message(&Actor::Main, message.get("id"), TextKind::Reply, message.get("content"));
    for call in message.get("toolCalls").items() {
        out.start(Actor::Main, call.get("id"), call.get("name").name(), call.get("args"));
        let response = call.get("result").items().next().unwrap_or(Json::NONE).get("functionResponse").get("response");
        end(out, call.get("id"), call.get("status"), response.get("error").or(|| response.get("output")));
    }
}
