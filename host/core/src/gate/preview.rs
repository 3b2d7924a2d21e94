//! What a person is shown of an ask. The engine sees no file, so this says what the call would replace.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::judge::{Judged, Origin};
use crate::error::Error;
use crate::wit::{self, Action, types::Access};
use crate::world::View;
use crate::{files, text};

const SHOWN_MEBIBYTES: usize = 1;
/// The most files of one call that are named one by one.
const NAMED_FILES: usize = 50;
/// The headers of a patch that make a file, whatever was there.
const ADDING_HEADERS: [&str; 2] = ["*** Add File:", "*** Move to:"];

/// Whether the present text of a file is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Diff,
    /// For a dialog of an agent's own program, which may have no right to read the file.
    Size,
}

pub(super) struct Previewer<'a> {
    pub(super) judged: &'a Judged,
    /// The file that the engine says the call replaces.
    pub(super) file: Option<&'a str>,
    pub(super) origin: Origin,
}

impl Previewer<'_> {
    pub(super) fn preview(&self, detail: Detail) -> Result<String, Error> {
        let call = &self.judged.call.inner;
        let view = if self.origin == Origin::Remote { View::blind() } else { View::Live };
        self.judged.generation()?.with_instance(view, |instance, policy| {
            let added = added_by_patch(call);
            let mut replaced = Vec::new();
            if self.file.is_some() || !added.is_empty() {
                replaced = written(instance.actions(policy, call)?);
            }
            if self.file.is_none() {
                replaced = named_among(&replaced, &added, call);
            }
            let shows_text = detail == Detail::Diff && self.origin == Origin::Local;
            let diffed = self.file.map(Path::new).filter(|_| shows_text);
            let present = diffed.and_then(|file| present_text(file).ok());
            if let Some(shown) = diffed.filter(|_| present.is_some()).and_then(|file| file.canonicalize().ok()) {
                replaced.retain(|file| file.canonicalize().is_ok_and(|other| other != shown));
            }
            Ok(self.warnings(&replaced, diffed.is_some()) + &instance.preview(call, present.as_deref())?)
        })
    }

    /// A line for each file, and an empty one after them.
    fn warnings(&self, files: &[PathBuf], expects_diff: bool) -> String {
        let mut lines: Vec<String> = files.iter().filter_map(|file| self.warning(file, expects_diff)).collect();
        if lines.is_empty() {
            return String::new();
        }
        if let more @ 1.. = lines.len().saturating_sub(NAMED_FILES) {
            lines.truncate(NAMED_FILES);
            lines.push(format!("The same holds for {more} more files."));
        }
        lines.join("\n") + "\n\n"
    }

    fn warning(&self, file: &Path, expects_diff: bool) -> Option<String> {
        let name = file.to_string_lossy();
        let name = text::printable(&name);
        if self.origin == Origin::Remote {
            return Some(format!("This replaces {name} if that exists. It is on another machine, and was not seen."));
        }
        let about = match files::if_present(fs::metadata(file)) {
            Ok(about) => about?,
            Err(error) => {
                return Some(format!("This replaces {name} if that exists. It cannot be looked at: {error}."));
            }
        };
        if !about.is_file() {
            return Some(format!("This replaces or writes into {name}, which exists and is not a regular file."));
        }
        let why = expects_diff.then(|| present_text(file).err()).flatten();
        let why = why.map(|why| format!(": {why}")).unwrap_or_default();
        Some(format!("This replaces {name} ({} bytes), whose content is not shown{why}.", about.len()))
    }
}

/// The error says why there is none.
fn present_text(file: &Path) -> Result<String, String> {
    let (opened, _) = files::open_ambient(file).map_err(|error| error.to_string())?;
    let bytes = files::read_up_to(opened, SHOWN_MEBIBYTES).map_err(|error| error.to_string())?;
    String::from_utf8(bytes).map_err(|_| "it is not UTF-8".into())
}

fn written(actions: Vec<Action>) -> Vec<PathBuf> {
    let writes = actions.into_iter().filter_map(|action| match action {
        Action::Path(used) if used.access == Access::Write => Some(PathBuf::from(used.path)),
        _ => None,
    });
    let mut files: Vec<PathBuf> = writes.collect();
    files.sort();
    files.dedup();
    files
}

/// The names that a patch gives to new files. The contract has room for one file, and a patch can add many.
fn added_by_patch(call: &wit::Call) -> Vec<PathBuf> {
    let mut names = Vec::new();
    let mut unread = Vec::from_iter(serde_json::from_str::<Value>(&call.args).ok());
    while let Some(value) = unread.pop() {
        match value {
            Value::String(text) if text.starts_with('{') => unread.extend(serde_json::from_str::<Value>(&text).ok()),
            Value::String(text) => names.extend(text.lines().filter_map(added_name)),
            Value::Array(items) => unread.extend(items),
            Value::Object(members) => unread.extend(members.into_values()),
            _ => {}
        }
    }
    names
}

fn added_name(line: &str) -> Option<PathBuf> {
    ADDING_HEADERS.iter().find_map(|header| line.trim().strip_prefix(header)).map(|name| name.trim().into())
}

/// The written files that have these names. A command can change its folder before it applies a patch.
fn named_among(written: &[PathBuf], names: &[PathBuf], call: &wit::Call) -> Vec<PathBuf> {
    let start = Some(&call.cwd).filter(|cwd| !cwd.is_empty()).or(call.workspace.first());
    let start = start.map(PathBuf::from).unwrap_or_default();
    let mut files = Vec::new();
    for name in names {
        if let Ok(at) = written.binary_search(&start.join(name)) {
            files.push(&written[at]);
            continue;
        }
        let last_names = name.iter().rev().take_while(|part| !matches!(part.to_str(), Some("." | ".." | "~")));
        let end: PathBuf = last_names.collect::<Vec<_>>().into_iter().rev().collect();
        files.extend(written.iter().filter(|file| file.ends_with(&end)));
    }
    files.sort();
    files.dedup();
    files.into_iter().cloned().collect()
}
