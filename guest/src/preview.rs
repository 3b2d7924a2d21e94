//! Shows a person what a call would do.

#![deny(clippy::string_slice, clippy::indexing_slicing)]

use crate::call::tools::{self, Kind};
use crate::call::{self, mcp};
use crate::json::{self, Object};
use crate::wit::Call;
use crate::{grants, limits, template};

/// Past this many lines on both sides, finding the shortest diff could take seconds.
const DIFFED_LINES: usize = 3_000;

fn diff(old: &str, new: &str) -> String {
    let before = old.lines().count();
    let after = new.lines().count();
    if before.min(after) > DIFFED_LINES || before.max(after) > 4 * DIFFED_LINES {
        let marked = |text: &str, mark| text.lines().map(|line| format!("{mark}{line}\n")).collect::<String>();
        return marked(old, '-') + &marked(new, '+');
    }
    let patch = diffy::create_patch(old, new).to_string();
    // The first two lines name the files. No line of a text starts with a backslash, since each has a mark.
    patch.split_inclusive('\n').skip(2).filter(|line| !line.starts_with('\\')).collect()
}

/// What is removed must not push what is written past the end of the preview.
fn change(old: &str, new: &str) -> String {
    let whole = diff(old, new);
    if whole.len() <= limits::COMMAND_BYTES || old.is_empty() {
        return whole;
    }
    format!("@@ This replaces {} bytes, which are too many to show @@\n{}", old.len(), diff("", new))
}

/// The whole call as text. `present` is what the file that it would replace holds now.
pub fn preview(call: &Call, present: Option<&str>) -> String {
    let text = call::object_text(&call.args);
    let Ok(mut args) = Object::parse(&text) else { return text.into() };
    let kind = match mcp::name(call) {
        Some(_) => (grants::writes_file(call) && args.string("content").is_some()).then_some(Kind::Write),
        None => tools::kind_of(call),
    };
    let mut take = |keys: &[&str]| {
        let (key, text) = keys.iter().find_map(|key| Some((key, args.string(key)?)))?;
        args.0.retain(|(name, _)| name != key);
        Some(text)
    };
    let main = match kind {
        Some(Kind::Shell | Kind::ForeignShell) => take(tools::COMMANDS).map(String::from),
        Some(Kind::Write | Kind::Editor | Kind::Patch) => {
            let path = take(tools::PATHS);
            let old = take(&["old_string", "old_str", "oldString", "old_text"]);
            let new =
                take(&["new_string", "new_str", "newString", "new_text"]).or_else(|| take(grants::WHOLE_CONTENTS));
            match (path, new.or(old.as_ref().map(|_| "".into()))) {
                (Some(path), Some(new)) => Some(format!(
                    "--- {path}\n+++ {path}\n{}",
                    change(old.as_deref().or(present).unwrap_or_default(), &new)
                )),
                (None, None) => take(tools::PATCHES).map(String::from),
                _ => return cut(text.into()),
            }
        }
        _ => None,
    };
    // Every other argument is shown too, so that nothing that is approved is unseen.
    let others = args.0.iter().filter(|(_, value)| json::string(value.get()).is_none_or(|text| !text.is_empty()));
    let others: String = others.map(|(name, value)| format!("{name}: {}\n", template::argument(Some(value)))).collect();
    cut(match main {
        Some(main) if others.is_empty() => main,
        Some(main) => format!("{}\n\n{others}", main.trim_end_matches('\n')),
        None => others,
    })
}

fn cut(text: String) -> String {
    let kept = template::start_of(&text, limits::COMMAND_BYTES + 4_096);
    match text.len() - kept.len() {
        0 => text,
        left => format!("{kept}\n[{left} more bytes are not shown]"),
    }
}
