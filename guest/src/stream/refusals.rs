//! Tells a call that was never run from one that failed, by how its result begins.
//!
//! Only the start counts. What follows there can be any program's output.

use super::Json;

/// What agents put before an error of any kind.
const LEADS: [&str; 5] =
    ["<tool_use_error>", "{\"error\":\"", "Error: ", "Script error:\n", "[Operation Cancelled] Reason: "];
const AGENTS_WORDS: [&str; 10] = [
    "PreToolUse:",
    "Hook PreToolUse:",
    "The user doesn't want to proceed",
    "Command blocked by PreToolUse",
    "Tool call blocked",
    "exec command rejected by user",
    "patch rejected by user",
    "rejected by user",
    "Tool execution blocked",
    "User denied",
];
/// An ask of ours, which becomes the result where nobody can be asked.
const ASK: &str = "callgate [";
/// Results that quote the real one as JSON: Codex's and Gemini's for an MCP tool.
const MCP_FRAMES: [&str; 2] = ["Wall time:", "MCP tool '"];

/// Whether a text begins as in "callgate blocked this call".
fn is_ours(text: &str) -> bool {
    let after_verb = text.strip_prefix("callgate ").and_then(|rest| rest.split_once(' '));
    after_verb.is_some_and(|(_, rest)| rest.starts_with("this call [") || rest.starts_with("this call: "))
}

fn begins_with_refusal(text: &str) -> bool {
    let text = LEADS.iter().fold(text, |text, lead| text.strip_prefix(lead).unwrap_or(text));
    if MCP_FRAMES.iter().any(|frame| text.starts_with(frame)) {
        return text.split_once("\"text\":\"").is_some_and(|(_, quoted)| is_ours(quoted));
    }
    // Codex quotes its own error where a command could not be started.
    if text.starts_with("exec_command failed") {
        return text.contains("Rejected(");
    }
    is_ours(text) || text.starts_with(ASK) || AGENTS_WORDS.iter().any(|words| text.starts_with(words))
}

/// A result is a string, or a list of blocks.
pub(super) fn is_refusal(result: Json) -> bool {
    let text = |block: Json| block.get("text").text();
    let mut blocks = result.items();
    let deciding = match blocks.next().map(text) {
        None => result.text(),
        // Codex begins with a heading of its own.
        Some(first) if first.starts_with("Script failed") => blocks.last().map(text).unwrap_or_default(),
        Some(first) if first.starts_with("Wall time:") => blocks.next().map(text).unwrap_or(first),
        Some(first) => first,
    };
    begins_with_refusal(&deciding)
}
