//! The file that starts the hook in an agent which loads JavaScript in place of running commands.
//!
//! It has a list of hooks on one line, then `gate.js`, which runs them, then the agent's own part.

use callgate_core::{Verdict, text};
use serde_json::{Value, json};

use crate::dialect::Dialect;

/// The name of a plug-in's one event, in messages.
pub(crate) const EVENT: &str = "plug-in";
const HEADING: &str = "// `callgate install` wrote this file, and will write it anew. `callgate uninstall` removes it.";
const LIST_START: &str = "const HOOKS = ";
const GATE: &str = include_str!("gate.js");
/// The parts are modules, so that they can be checked. Their imports of each other end like this.
const INNER_IMPORTS: [&str; 2] = ["/gate.js\";", "/hooks.js\";"];

#[derive(Clone, Copy)]
pub(crate) struct Plugin {
    /// The agent's own part.
    pub(crate) script: &'static str,
}

/// The dialect that `gate.js` understands, for an agent that is known to obey only a deny.
pub(crate) fn dialect() -> Dialect {
    Dialect::denying(write)
}

fn write(verdict: Verdict, reason: &str) -> Value {
    json!({"decision": verdict, "reason": reason})
}

pub(crate) fn rewrite(reply: &mut Value, args: Value) {
    reply["args"] = args;
}

/// The hooks that a plug-in starts. An empty file starts none.
pub(crate) fn hooks_of(bytes: &[u8]) -> Result<Vec<Value>, String> {
    let text = text::utf8(bytes)?;
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let list = text.lines().find_map(|line| line.strip_prefix(LIST_START)?.trim_end().strip_suffix(';'));
    let hooks = list.and_then(|list| serde_json::from_str(list).ok());
    hooks.ok_or_else(|| "it is not a plug-in as `callgate install` writes it. Remove it, and install again".into())
}

/// The same plug-in with other hooks.
pub(crate) fn with_hooks(bytes: &[u8], hooks: &[Value]) -> Result<Vec<u8>, String> {
    let list = list_line(hooks);
    let lines = text::utf8(bytes)?.split_inclusive('\n');
    Ok(lines.map(|line| if line.starts_with(LIST_START) { &list } else { line }).collect::<String>().into())
}

fn list_line(hooks: &[Value]) -> String {
    format!("{LIST_START}{};\n", json!(hooks))
}

fn without_inner_imports(part: &str) -> String {
    let is_kept = |line: &&str| !INNER_IMPORTS.iter().any(|end| line.trim_end().ends_with(end));
    part.split_inclusive('\n').filter(is_kept).collect()
}

fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

impl Plugin {
    pub(crate) fn text(self, hooks: &[Value]) -> String {
        // OpenCode would take each export for a plug-in.
        let gate = without_inner_imports(GATE).replace("\nexport ", "\n");
        format!("{HEADING}\n{}\n{gate}\n{}", list_line(hooks), without_inner_imports(self.script))
    }

    /// Its hooks, as those of a settings file. An agent skips a plug-in that it cannot load, so a changed one is an error.
    pub(crate) fn value(self, bytes: &[u8]) -> Result<Value, String> {
        let hooks = hooks_of(bytes)?;
        if !hooks.is_empty() && !filled_lines(text::utf8(bytes)?).eq(filled_lines(&self.text(&hooks))) {
            return Err("it was changed, or another version of callgate wrote it. Install again".into());
        }
        Ok(json!({"hooks": {EVENT: hooks}}))
    }
}
