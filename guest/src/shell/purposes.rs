//! Files that are used and not shown, and reads whose file is only hinted at.

use std::collections::BTreeSet;

use super::Reader;
use crate::action::{Action, Purpose, Step};
use crate::invocation::{Gap, Invocation};
use crate::path::{file_name, is_deep, join, segments};
use crate::wild::{self, NAME, STAR, WildStr, WildString};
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

fn is_unknown_read(step: &Step) -> bool {
    matches!(&step.action, Action::Path(used) if used.access == Access::Read && is_unnamed(&used.path))
}

/// Whether the path is unknown, or is any file that a search lists.
fn is_unnamed(path: &WildStr) -> bool {
    path.is_unknown() || segments(path).any(is_deep) && [NAME, STAR].contains(&file_name(path))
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
        if self.is_guessing || !self.steps[first..].iter().any(is_unknown_read) {
            return;
        }
        let words = command.split(|c: char| !c.is_alphanumeric() && !"./_-~".contains(c));
        let hints: BTreeSet<&str> =
            words.filter(|word| word.contains(['.', '/', '_']) && !NO_FILES.contains(word)).take(HINTS).collect();
        for hint in hints {
            let hint = wild::literal(hint);
            let path = match hint.strip_prefix("~/") {
                Some(rest) => join(self.context.home(), rest),
                None => hint.into_owned(),
            };
            self.guess(|reader| reader.path(Access::Read, &path, Reach::One));
        }
    }
}
