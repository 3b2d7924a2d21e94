//! A message in Anthropic's shape, as Cline and Droid store theirs, whatever the provider.

use super::{Actor, Decoder, Json, Outcome, TextKind};

pub(super) fn read(out: &mut Decoder, actor: &Actor, key: Json, message: Json) {
    let is_models = message.get("role").word() == b"assistant";
    for block in message.get("content").items() {
        match block.get("type").word() {
            b"tool_use" => out.start(actor.clone(), block.get("id"), block.get("name").name(), block.get("input")),
            b"tool_result" => {
                let content = block.get("content");
                // Cline's tools take lists, and answer for each item.
                let has_failed_item = content.items().any(|item| item.get("success").raw() == b"false");
                let outcome = if has_failed_item { Outcome::Error } else { Outcome::of(block.get("is_error")) };
                out.finish(block.get("tool_use_id").name(), outcome, content);
            }
            b"text" if is_models => out.message(actor, key, TextKind::Reply, block.get("text")),
            b"thinking" => out.message(actor, key, TextKind::Thinking, block.get("thinking")),
            _ => {}
        }
    }
}
