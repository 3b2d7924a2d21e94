//! Keeps a file's byte order mark and line ends through an edit, and shows the edit.

use diffy::{DiffOptions, Line};

const BOM: char = '\u{feff}';

fn plain(text: &str) -> String {
    text.strip_prefix(BOM).unwrap_or(text).replace("\r\n", "\n")
}

/// Has the text edited with plain line feeds. A line that the edit leaves alone keeps its bytes, and a new one ends as
/// the first does.
pub(super) fn keeping(original: &str, edit: impl FnOnce(&str) -> Result<String, String>) -> Result<String, String> {
    let before = plain(original);
    let after = edit(&before)?;
    if after == before {
        return Ok(original.into());
    }
    let body = original.strip_prefix(BOM).unwrap_or(original);
    let mut old_lines = body.split_inclusive('\n');
    let line_end = if old_lines.clone().next().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let mut kept = String::from_iter(original.starts_with(BOM).then_some(BOM));
    let whole = DiffOptions::new().set_context_len(before.len()).create_patch(&before, &after);
    for line in whole.hunks().iter().flat_map(|hunk| hunk.lines()) {
        match line {
            Line::Context(_) => kept.extend(old_lines.next()),
            Line::Delete(_) => drop(old_lines.next()),
            Line::Insert(new) => kept += &new.replace('\n', line_end),
        }
    }
    Ok(kept)
}

pub(super) fn diff(name: &str, before: &str, after: &str) -> String {
    let (before, after) = (plain(before), plain(after));
    let mut options = DiffOptions::new();
    options.set_original_filename(name.to_owned()).set_modified_filename(name.to_owned());
    options.create_patch(&before, &after).to_string()
}
