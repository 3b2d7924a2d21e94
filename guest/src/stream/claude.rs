//! Claude Code's transcripts and stream-json. Cursor's stream-json has the same messages.

use super::{
    Actor, Agent, Change, Counts, Decoder, End, Event, Json, Line, Request, Stated, TextKind, Tier, Total, todos,
};
use crate::models::undated;
use crate::wit::progress::CallStatus;

/// Lines that a transcript can hold before its first message.
const BOOKKEEPING: &[&[u8]] =
    &[b"queue-operation", b"summary", b"file-history-snapshot", b"permission-mode", b"api-request-route"];

pub(super) fn read(out: &mut Decoder, line: &Line) -> bool {
    let all = line.all;
    match line.kind {
        b"assistant" | b"user" if line.message.is_object() => {
            let is_claude =
                line.message.get("id").exists() || all.get("uuid").exists() || all.get("sessionId").exists();
            out.begin(
                if is_claude || line.message.get("usage").exists() { Agent::Claude } else { Agent::Cursor },
                line,
            );
            message(out, line);
        }
        b"system" if all.get("claude_code_version").exists() => {
            out.begin(Agent::Claude, line);
            out.named(Event::Model, all.get("model"));
        }
        b"result" if all.get("modelUsage").exists() || all.get("total_cost_usd").exists() => {
            out.begin(Agent::Claude, line);
            result(out, all);
        }
        kind if BOOKKEEPING.contains(&kind) => out.at(Agent::Claude, Json::NONE),
        // The many kinds of line that say nothing of usage, calls or todos.
        b"attachment" | b"api-request" | b"progress" => {}
        _ => return false,
    }
    true
}

fn counts(usage: Json) -> Counts {
    let lifetimes = usage.get("cache_creation");
    let write_5m = lifetimes.get("ephemeral_5m_input_tokens").count();
    let write_1h = lifetimes.get("ephemeral_1h_input_tokens").count();
    let stated = Stated {
        input: usage.get("input_tokens").count(),
        read: usage.get("cache_read_input_tokens").count(),
        write: usage.get("cache_creation_input_tokens").count().max(write_5m.saturating_add(write_1h)),
        output: usage.get("output_tokens").count(),
    };
    Counts { write_1h, ..Counts::excluding_cache(stated) }
}

fn tier(usage: Json) -> Tier {
    let stated = |key| Some(usage.get(key)).filter(|name| !matches!(name.word(), b"" | b"standard"));
    stated("speed").or_else(|| stated("service_tier")).map(|name| Tier::named(&name.name())).unwrap_or_default()
}

/// The session that a fork has copied this line from.
fn origin(line: &Line) -> Option<String> {
    let origin = line.all.get("requestSessionId").or(|| line.all.get("forkedFrom").get("sessionId"));
    (!origin.word().is_empty() && origin.word() != line.session.word()).then(|| origin.name())
}

/// One response can take several requests, which `iterations` lists. The counts beside that list are those of the
/// model that answered. They leave out advisors, compactions, and attempts that another model declined.
fn requests(out: &mut Decoder, line: &Line, usage: Json, origin: Option<&String>) {
    let iterations = usage.get("iterations");
    let fallback = iterations.items().find(|step| step.get("type").word() == b"fallback_message");
    let answering = fallback.unwrap_or(Json::NONE).get("model").or(|| line.message.get("model"));
    let mut answer = Request {
        id: line.message.get("id").or(|| line.all.get("requestId")).name(),
        model: answering.name(),
        counts: counts(usage),
        context: None,
        tier: tier(usage),
        in_us: usage.get("inference_geo").word() == b"us",
        origin: origin.cloned(),
        usd: None,
    };
    let mut steps = Counts::default();
    let mut others = Vec::new();
    for (index, step) in iterations.items().enumerate() {
        let model = step.get("model").or(|| answering);
        let counts = counts(step);
        let is_same_model = model.raw() == answering.raw() || undated(&model.name()) == undated(&answer.model);
        if is_same_model && matches!(step.get("type").word(), b"message" | b"fallback_message" | b"") {
            steps = steps.with(counts, u64::saturating_add);
            answer.context = answer.context.max(Some(counts.prompt));
        } else if counts.total() > 0 {
            others.push(Event::Request(Request {
                id: if answer.id.is_empty() { String::new() } else { format!("{} {index}", answer.id) },
                model: model.name(),
                counts,
                context: None,
                // A speed is the answering model's alone.
                tier: if is_same_model { answer.tier.clone() } else { Tier::named(&usage.get("service_tier").name()) },
                in_us: answer.in_us,
                origin: origin.cloned(),
                usd: None,
            }));
        }
    }
    answer.counts = answer.counts.with(steps, u64::max);
    out.push(Event::Request(answer));
    out.events.append(&mut others);
    out.check(usage);
}

fn message(out: &mut Decoder, line: &Line) {
    let all = line.all;
    let message = line.message;
    let usage = message.get("usage");
    let origin = if line.kind == b"assistant" { origin(line) } else { None };
    if line.kind == b"assistant" && usage.is_object() && message.get("model").word() != b"<synthetic>" {
        // Each block of a message has a line of its own, with the same usage.
        if origin.is_none() && out.repeats_request(message.get("id"), usage) {
            out.push(Event::SameRequest);
        } else {
            requests(out, line, usage, origin.as_ref());
        }
    }
    let actor = || match all.get("isSidechain").is_true() {
        true => Actor::SubAgent(all.get("agentId").name()),
        false => Actor::of(all.get("parent_tool_use_id").name()),
    };
    if out.texts && line.kind == b"assistant" && !message.get("content").is_array() {
        out.message(&actor(), all.get("uuid"), TextKind::Reply, message.get("content"));
    }
    for block in message.get("content").items() {
        match block.get("type").word() {
            // A copied call was another session's, but the todos live on in the fork.
            b"tool_use" if origin.is_some() && !todos::is_tool(&block.get("name").name()) => {}
            b"tool_use" => out.start(actor(), block.get("id"), block.get("name").name(), block.get("input")),
            b"tool_result" => tool_result(out, all, block, actor()),
            b"text" if out.texts && line.kind == b"assistant" => {
                out.message(&actor(), all.get("uuid"), TextKind::Reply, block.get("text"))
            }
            b"thinking" if out.texts => {
                out.message(&actor(), all.get("uuid"), TextKind::Thinking, block.get("thinking"))
            }
            _ => {}
        }
    }
}

fn tool_result(out: &mut Decoder, all: Json, block: Json, actor: Actor) {
    let detail = all.get("toolUseResult").or(|| all.get("tool_use_result"));
    let meta = || all.get("tool_result_meta").items().next().unwrap_or(Json::NONE).get("permission_decision");
    let permission = all.get("permissionDecision").or(meta);
    let content = block.get("content");
    let is_refused = || {
        permission.get("decision").word() == b"reject" || all.get("toolDenialKind").exists() || out.is_refusal(content)
    };
    let status = match block.get("is_error").is_true() || detail.get("success").raw() == b"false" {
        true if is_refused() => CallStatus::Denied,
        true => CallStatus::Failed,
        false => CallStatus::Completed,
    };
    // A new task gets its id only from the result.
    let created = todos::item(detail.get("task")).map(|task| Change::Merge(vec![task]));
    out.push(Event::Ended(End {
        actor,
        prompted: permission.get("source").word().starts_with(b"user"),
        todos: created.or_else(|| todos::list(detail.get("tasks")).map(Change::Snapshot)),
        ..End::new(block.get("tool_use_id").name(), status, out.result(content))
    }));
}

/// A stream's messages hold placeholders, and lack some requests. Its result has the true sums.
fn result(out: &mut Decoder, all: Json) {
    let models = all.get("modelUsage");
    if models.members().next().is_none() {
        let usd = all.get("total_cost_usd").number();
        return out.push(Event::Total(Total { counts: counts(all.get("usage")), usd, ..Total::default() }));
    }
    for (model, sums) in models.members() {
        let mut counts = Counts::excluding_cache(Stated {
            input: sums.get("inputTokens").count(),
            read: sums.get("cacheReadInputTokens").count(),
            write: sums.get("cacheCreationInputTokens").count(),
            output: sums.get("outputTokens").count(),
        });
        counts.write_1h = sums.get("cacheCreationEphemeral1hInputTokens").count().min(counts.write);
        out.push(Event::Total(Total {
            model: model.name(),
            counts,
            usd: sums.get("costUSD").number(),
            ..Total::default()
        }));
    }
}
