//! Finds what looks like usage where no format's reader has taken any, so that it is never lost in silence.

use super::Json;

/// What providers call the counts of a request. A total alone is no sign: agents also show a context's size so.
const COUNTS: [&str; 24] = [
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "cached_input_tokens",
    "prompt_tokens",
    "completion_tokens",
    "inputTokens",
    "outputTokens",
    "cacheReadTokens",
    "cacheWriteTokens",
    "promptTokens",
    "completionTokens",
    "promptTokenCount",
    "candidatesTokenCount",
    "thoughtsTokenCount",
    "input_token_count",
    "output_token_count",
    "cacheCreationTokens",
    "inputOther",
    "inputCacheRead",
    "inputCacheCreation",
    "cacheRead",
    "cacheWrite",
];
/// Names that are counts only inside a `usage` or `tokens`.
const PLAIN_COUNTS: [&str; 2] = ["input", "output"];
/// Kinds of line whose counts only repeat those of other lines, or are a tool's own data.
const REPEATS: [&str; 20] = [
    // Claude Code
    "user",
    "attachment",
    "api-request",
    "api-request-blob",
    "api-request-shape",
    "progress",
    "cost-state",
    "stream_event",
    // Codex
    "response_item",
    "compacted",
    "world_state",
    // Copilot
    "assistant.message",
    "assistant.usage",
    "session.compaction_complete",
    "session.usage_checkpoint",
    // Kimi Code
    "agent.message.appended",
    "context.append_loop_event",
    "llm.tools_snapshot",
    "subagent.completed",
    // LangGraph
    "event",
];
/// Members that hold what a tool or a user wrote, which can be about anything.
const FOREIGN: [&str; 20] = [
    "args",
    "arguments",
    "content",
    "details",
    "dynamic_tools",
    "function_args",
    "input",
    "invocation",
    "item",
    "output",
    "parameters",
    "parts",
    "permission_denials",
    "result",
    "structured_output",
    "toolCalls",
    "toolTelemetry",
    "tool_call",
    "tool_input",
    "tool_response",
];
const DEPTH: usize = 6;

fn is_among(word: &[u8], names: &[&str]) -> bool {
    names.iter().any(|name| name.as_bytes() == word)
}

/// Whether a value says that there were some tokens, in whatever form.
fn states_some(value: Json) -> bool {
    value.exists() && value.raw() != b"0" && value.word() != b"0"
}

fn holds_counts(value: Json, depth: usize) -> bool {
    let Some(deeper) = depth.checked_sub(1) else { return false };
    let is_sign = |(key, member): (Json, Json)| match key.word() {
        b"tokens" | b"usage" if PLAIN_COUNTS.iter().any(|name| states_some(member.get(name))) => true,
        name if member.is_object() || member.is_array() => !is_among(name, &FOREIGN) && holds_counts(member, deeper),
        name => states_some(member) && is_among(name, &COUNTS) && member.number() != Some(0.0),
    };
    value.members().any(is_sign) || value.items().any(|item| holds_counts(item, deeper))
}

/// For a line that gave no tokens.
pub(super) fn in_line(kind: &[u8], line: Json) -> bool {
    !is_among(kind, &REPEATS) && holds_counts(line, DEPTH)
}

/// For a `usage` that was read: whether it has a count that is no number, or more requests inside it.
pub(super) fn in_usage(usage: Json) -> bool {
    usage.members().any(|(key, member)| match key.word() {
        b"iterations" if member.is_array() => member.items().any(in_usage),
        name if member.is_object() || member.is_array() => is_among(name, &COUNTS) || holds_counts(member, DEPTH),
        name => {
            let is_count = || is_among(name, &COUNTS) || is_among(name, &PLAIN_COUNTS);
            states_some(member) && member.count() == 0 && is_count() && member.number() != Some(0.0)
        }
    })
}

/// For a line that is not JSON. Inside a string the quotes would be escaped, so a mere mention is no sign.
pub(crate) fn in_broken_line(line: &[u8]) -> bool {
    let mut names = COUNTS.iter().chain(&["usage", "tokens", "token_count", "token_usage_record"]);
    names.any(|name| memchr::memmem::find(line, format!("\"{name}\"").as_bytes()).is_some())
}
