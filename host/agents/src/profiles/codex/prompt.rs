//! What Codex is about to prompt for, when it sends `PermissionRequest`.

use std::path::Path;

use serde::Deserialize;

use crate::dialect::Dialect;
use crate::payload::Payload;
use crate::profiles::claude;

/// Marks the description of a request to reach a host. Its `command` is the one that tried to.
const NETWORK_MARK: &str = "network-access";
/// The lines of a patch that name a file.
const FILE_HEADS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// The arguments of a command or a patch. Any other could ask for more than that.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Input {
    command: String,
    description: Option<String>,
}

#[derive(PartialEq, Eq)]
enum Subject {
    /// A call, just as it was decided.
    Call,
    /// A patch with a relative path. The payload has the session's folder, and the patch may be applied in another.
    UnplacedPatch,
    /// More than a call, or something that no hook has decided: a host, wider permissions, text for a running program.
    Other,
}

pub(super) fn dialect(payload: &Payload) -> Dialect {
    let subject = subject(payload);
    Dialect {
        only_grants: true,
        takes_allow: subject != Subject::Other,
        repeats_exactly: subject == Subject::Call,
        ..Dialect::denying(claude::write_for_prompt)
    }
}

fn subject(payload: &Payload) -> Subject {
    let tool = payload.tool().unwrap_or_default();
    if tool.starts_with("mcp__") {
        return Subject::Call;
    }
    let Ok(Some(input)) = payload.get::<Input>("tool_input") else { return Subject::Other };
    if input.description.is_some_and(|description| description.contains(NETWORK_MARK)) {
        return Subject::Other;
    }
    match tool.as_str() {
        "apply_patch" if has_relative_path(&input.command) => Subject::UnplacedPatch,
        "apply_patch" | "Bash" => Subject::Call,
        _ => Subject::Other,
    }
}

fn has_relative_path(patch: &str) -> bool {
    let mut paths = patch.lines().filter_map(|line| FILE_HEADS.iter().find_map(|head| line.trim().strip_prefix(head)));
    paths.any(|path| Path::new(path.strip_prefix(' ').unwrap_or(path)).is_relative())
}
