//! Files that are used and not shown, and reads whose file is only hinted at.

use std::collections::BTreeSet;

use super::Reader;
use crate::action::{Action, Purpose, Step};
use crate::invocation::{Gap, Invocation};
use crate::path::{file_name, is_any_found, join};
use crate::wild::{self, WildStr, WildString};
use crate::wit::{Access, Reach};

/// How many words of a command are tried as the file that an unknown word names.
const HINTS: usize = 128;

/// Code that people search for, which is spelled like a file of secrets.
const NO_FILES: [&str; 2] = ["import.meta.env", "process.env"];

/// The options with which `docker compose config` prints no value.
const NAMES_ONLY: [&str; 5] = ["--services", "--volumes", "--profiles", "--quiet", "-q"];

/// Whether a run could print variables that the command does not set itself.
fn may_print_variables(run: &Invocation) -> bool {
    let shows = |gap: &Gap| matches!(gap, Gap::ShowsEnvironment | Gap::ShowsSecret(_));
    let has_unknown_text = run.words.iter().chain(run.input.as_deref()).any(|word| word.is_unknown());
    let prints_words = matches!(run.name().as_str(), "cat" | "echo" | "print" | "printf" | "tee");
    let has_code = run.flags.iter().any(|flag| flag.alters) || run.input.is_some() && run.runs_code();
    let names_settings = |word: &WildString| matches!(word.as_str(), "config" | "convert" | "env" | "printenv");
    let prints_settings = run.words.iter().any(names_settings) && !NAMES_ONLY.iter().any(|name| run.has(name));
    run.gaps.iter().any(shows) || prints_words && has_unknown_text || has_code || prints_settings
}

/// The path of a read whose file is unknown, or is whatever a search finds.
fn unnamed_read(step: &Step) -> Option<&WildStr> {
    let Action::Path(used) = &step.action else { return None };
    (used.access == Access::Read && (used.path.is_unknown() || is_any_found(&used.path))).then_some(&used.path)
}

/// The hidden file that a search for `*env*` may be after.
fn hidden_namesake(path: &WildStr) -> Option<String> {
    let stem = file_name(path).as_str().trim_matches(|c: char| !c.is_alphanumeric());
    (!stem.is_empty() && !path.is_unknown()).then(|| format!(".{stem}"))
}

impl Reader<'_> {
    /// Reads something, and gives its paths a purpose.
    pub(super) fn for_purpose(&mut self, purpose: Purpose, read: impl FnOnce(&mut Self)) {
        let first = self.steps.len();
        read(self);
        for step in &mut self.steps[first..] {
            if let Action::Path(used) = &mut step.action {
                used.purpose = Some(purpose);
            }
        }
    }

    /// To load a file and then print variables is to read it.
    pub(super) fn take_back_loads(&mut self, first: usize) {
        let steps = &mut self.steps[first..];
        let is_load = |step: &Step| matches!(&step.action, Action::Path(used) if used.purpose == Some(Purpose::Load));
        let may_print = |step: &Step| match &step.action {
            Action::Run(run) => may_print_variables(run),
            action => matches!(action, Action::Unknown(_)),
        };
        if !steps.iter().any(is_load) || !self.is_tracing && !steps.iter().any(may_print) {
            return;
        }
        for step in steps {
            if let Action::Path(used) = &mut step.action {
                used.purpose.take_if(|purpose| *purpose == Purpose::Load);
            }
        }
    }

    /// The file of an unknown word may well be one that the command names elsewhere, as in `cat $(ls .env)`.
    pub(super) fn guess_unknown_reads(&mut self, command: &str, first: usize) {
        let unnamed: Vec<&WildStr> = self.steps[first..].iter().filter_map(unnamed_read).take(HINTS).collect();
        if self.is_guessing || unnamed.is_empty() {
            return;
        }
        let words = command.split(|c: char| !c.is_alphanumeric() && !"./_-~".contains(c));
        let named = words.filter(|word| word.contains(['.', '/', '_']) && !NO_FILES.contains(word)).take(HINTS);
        let hints: BTreeSet<String> =
            named.map(String::from).chain(unnamed.into_iter().filter_map(hidden_namesake)).collect();
        for hint in hints {
            let hint = wild::literal(&hint);
            let path = match hint.strip_prefix("~/") {
                Some(rest) => join(self.context.home(), rest),
                None => hint.into_owned(),
            };
            self.guess(|reader| reader.path(Access::Read, &path, Reach::One));
        }
    }
}
