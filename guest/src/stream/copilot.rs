//! Copilot CLI's `events.jsonl`, and its JSON output. Its todos are in a database, and in neither.

use super::{Actor, Agent, Counts, Decoder, Event, Line, Request, TextKind, Total, camel_counts};
use crate::wit::progress::CallStatus;

const FAMILIES: [&[u8]; 4] = [b"session.", b"assistant.", b"tool.", b"user."];

pub(super) fn read(out: &mut Decoder, line: &Line) -> bool {
    if line.kind == b"result" && line.all.get("exitCode").exists() {
        out.at(Agent::Copilot, line.time);
        out.named(Event::WasSession, line.session);
        return true;
    }
    let data = line.all.get("data");
    if !FAMILIES.iter().any(|family| line.kind.starts_with(family)) || !data.is_object() {
        return false;
    }
    out.at(Agent::Copilot, line.time);
    let actor = || Actor::of(data.get("parentToolCallId").name());
    match line.kind {
        b"session.start" => {
            out.named(Event::Session, data.get("sessionId"));
            out.named(Event::Folder, data.get("context").get("cwd"));
            out.named(Event::Model, data.get("selectedModel"));
        }
        b"session.model_change" => out.named(Event::Model, data.get("newModel")),
        b"session.usage_record" if data.get("usage").is_object() => {
            let usage = data.get("usage");
            let id = line.all.get("id").or(|| usage.get("apiCallId")).name();
            let model = usage.get("model").name();
            out.check(usage);
            out.push(Event::Request(Request {
                id,
                model,
                counts: Counts::including_cache(camel_counts(usage)),
                ..Request::default()
            }));
        }
        // Older versions give nothing else.
        b"session.shutdown" => {
            for (model, metrics) in data.get("modelMetrics").members() {
                let counts = Counts::including_cache(camel_counts(metrics.get("usage")));
                let requests = metrics.get("requests").get("count").count();
                out.push(Event::Total(Total { model: model.name(), counts, requests, ..Total::default() }));
            }
        }
        b"assistant.message" => out.message(&actor(), data.get("messageId"), TextKind::Reply, data.get("content")),
        b"tool.execution_start" => {
            out.start(actor(), data.get("toolCallId"), data.get("toolName").name(), data.get("arguments"))
        }
        b"tool.execution_complete" => {
            let error = data.get("error");
            let status = match error.get("code").word() {
                _ if data.get("success").is_true() => CallStatus::Completed,
                b"denied" | b"rejected" => CallStatus::Denied,
                _ => CallStatus::Failed,
            };
            out.end(data.get("toolCallId"), status, error.get("message").or(|| data.get("result").get("content")));
        }
        _ => {}
    }
    true
}
