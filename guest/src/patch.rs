//! The `*** Begin Patch` format of Codex and Copilot.

use crate::wit::Access;

pub(crate) fn is_patch(text: &str) -> bool {
    text.contains("*** Begin Patch")
}

/// The header that a line is, and the path in it. The agents' parsers trim lines, so this does.
pub(crate) fn header(line: &str) -> Option<(&str, &str)> {
    let (verb, path) = line.trim().strip_prefix("*** ")?.split_once(':')?;
    Some((verb, path.trim()))
}

/// The files that a patch changes.
pub(crate) fn changes(patch: &str) -> Result<Vec<(Access, &str)>, &'static str> {
    let mut changes = Vec::new();
    let mut updated = None;
    for (verb, path) in patch.lines().filter_map(header) {
        match verb {
            "Add File" | "Update File" | "Move to" | "Delete File" if path.is_empty() => {
                return Err("a patch has a header with no path");
            }
            "Add File" => changes.push((Access::Write, path)),
            "Update File" => {
                changes.push((Access::Write, path));
                updated = Some(path);
            }
            "Delete File" => changes.push((Access::Delete, path)),
            "Move to" => {
                changes.extend(updated.into_iter().flat_map(|from| [(Access::Read, from), (Access::Delete, from)]));
                changes.push((Access::Write, path));
            }
            _ => {}
        }
    }
    if !is_patch(patch) || changes.is_empty() {
        return Err("the patch names no file in a form that callgate reads");
    }
    Ok(changes)
}
