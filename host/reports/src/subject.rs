//! A call in a few words.

use callgate_core::subject::target;
use callgate_core::text::{self, printable};
use serde_json::Value;

const SHOWN_BYTES: usize = 160;

/// The tool and what it acts on, safe to print.
pub fn of(server: Option<&str>, tool: &str, args: &Value) -> String {
    let tool = match server {
        Some(server) => format!("{}/{}", printable(server), printable(tool)),
        None => printable(tool).into(),
    };
    let target = target(args);
    let cut = if target.len() > SHOWN_BYTES { "…" } else { "" };
    format!("{tool} {}{cut}", printable(text::start(&target, SHOWN_BYTES)))
}

/// The same, for arguments that are JSON text.
pub fn of_json(server: Option<&str>, tool: &str, args: &str) -> String {
    of(server, tool, &serde_json::from_str(args).unwrap_or_default())
}
