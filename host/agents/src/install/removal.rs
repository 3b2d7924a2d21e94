//! Which hooks an uninstall takes out of a file.

use std::path::Path;

use serde_json::Value;

use super::entry::Kind;
use crate::found::{is_for_runs, is_managed, our_words};
use crate::words::option;

/// What the Stigmer runner leaves behind would veto approved calls.
fn is_runners_script(hook: &Value) -> bool {
    let folder = hook["command"].as_str().and_then(|command| command.strip_suffix("/stigmer-approval.sh"));
    folder.is_some_and(|folder| folder.contains("/.stigmer/sessions/") || folder == ".cursor/hooks")
}

/// callgate's entries of one kind.
pub(super) struct Removal<'a> {
    pub(super) kind: Kind,
    /// This process's state folder.
    pub(super) state: &'a Path,
    /// The file before they were added. With it, the lists that are emptied go too, unless the file had them then.
    pub(super) before: Option<&'a Value>,
}

impl<'a> Removal<'a> {
    pub(super) fn of_managed(before: &'a Value) -> Self {
        Self { kind: Kind::Admin, state: Path::new(""), before: Some(before) }
    }

    pub(super) fn takes(&self, hook: &Value) -> bool {
        let is_run = self.kind == Kind::Run;
        let Some(words) = our_words(hook) else { return is_run && is_runners_script(hook) };
        if self.kind == Kind::Admin {
            // One that an admin has written by hand may have options of its own.
            return is_managed(&words);
        }
        // A run with another state folder may be alive, and only that folder could tell.
        let runs_in = option(&words, "--runs-in").map(Path::new);
        let is_foreign = runs_in.is_some_and(|other| other != self.state && other.exists());
        is_run == is_for_runs(&words) && !is_foreign
    }
}
