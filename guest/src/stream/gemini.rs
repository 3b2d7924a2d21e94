//! Gemini CLI's sessions, as lines or as one document, and its stream-json.

use super::{Agent, Counts, Decoder, Event, Json, Lane, Line, Request, Total, is_refusal};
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
                out.push(Event::Text {
                    lane: Lane::Main,
                    key: String::new(),
                    thinking: false,
                    piece: all.get("content").text(),
                });
            }
        }
        b"tool_use" if all.get("tool_id").exists() => {
            out.begin(Agent::Gemini, line);
            out.start(Lane::Main, all.get("tool_id"), all.get("tool_name").name(), all.get("parameters"));
        }
        b"tool_result" if all.get("tool_id").exists() => {
            out.begin(Agent::Gemini, line);
            let result = all.get("error").get("message").or(|| all.get("output"));
            end(out, all.get("tool_id"), all.get("status"), result);
        }
        b"result" if all.get("stats").exists() => {
            out.begin(Agent::Gemini, line);
            let (stats, run) = (all.get("stats"), line.time.name());
            let whole = stats.get("models").members().next().is_none().then_some((Json::NONE, stats));
            for (model, sums) in stats.get("models").members().chain(whole) {
                let [input, cached, output, total] =
                    ["input_tokens", "cached", "output_tokens", "total_tokens"].map(|key| sums.get(key).count());
                // Thoughts are in the total alone.
                let counts = Counts::within(input, cached, 0, output.max(total.saturating_sub(input)));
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
        b"error" if !is_refusal(result) => CallStatus::Failed,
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
        let [input, tool, cached, output, thoughts] =
            ["input", "tool", "cached", "output", "thoughts"].map(|key| tokens.get(key).count());
        let counts = Counts::within(input.saturating_add(tool), cached, 0, output.saturating_add(thoughts));
        out.push(Event::Request(Request {
            id: message.get("id").name(),
            model: message.get("model").name(),
            counts,
            ..Request::default()
        }));
    }
    out.say(&Lane::Main, message.get("id"), false, message.get("content"));
    for call in message.get("toolCalls").items() {
        out.start(Lane::Main, call.get("id"), call.get("name").name(), call.get("args"));
        let response = call.get("result").items().next().unwrap_or(Json::NONE).get("functionResponse").get("response");
        end(out, call.get("id"), call.get("status"), response.get("error").or(|| response.get("output")));
    }
}
