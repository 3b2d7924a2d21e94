//! What the table says of a program's operands, and of its output.

use crate::action::{Purpose, Weight};
use crate::inquiry;
use crate::invocation::table::{Program, Role, Use};
use crate::invocation::{Flag, Invocation, Risk};
use crate::path::{is_hidden, join, normalize};
use crate::shell::secret_names::is_secret;
use crate::shell::{Reader, Stream};
use crate::wild::Wildcard::{Deep, Name, One, Open, Split, Star};
use crate::wild::{DIGITS, HERE, SLASH, UNKNOWN, WildStr, globs, plain};
use crate::wit::{Access, Reach};

impl Reader<'_> {
    /// Uses each operand as the table says.
    pub(super) fn operands(&mut self, run: &Invocation, program: &Program) {
        let has_pattern = run.has_role(Role::Pattern) || run.has_role(Role::PatternFile);
        let uses = if has_pattern {
            program.operands.strip_prefix(&[Use::Pattern]).unwrap_or(program.operands)
        } else {
            program.operands
        };
        let mut named = false;
        if let Some(&last) = uses.last().filter(|_| !run.has_role(Role::Inert)) {
            for (index, word) in run.own_operands().enumerate() {
                let usage = uses.get(index).copied().unwrap_or(last);
                named |= !matches!(usage, Use::None | Use::Pattern);
                match purpose_of(run, usage) {
                    Some(purpose) => self.for_purpose(purpose, |reader| reader.operand(run, usage, word)),
                    None => self.operand(run, usage, word),
                }
                // A word that can become several moves the later ones along.
                if usage != last
                    && !word.is_exact()
                    && (word.has(Split)
                        || word.has_any(&[Star, Name]) && usage != Use::Pattern
                        || word.starts_with_any(&[Star, Name])
                        || word.starts_with('.') && word.has_any(&[Star, One, Open]))
                {
                    self.operand(run, last, word);
                }
                // So can one that is an option, which then supplies the pattern.
                if index == 0 && usage == Use::Pattern && run.may_have_more && !word.may_be_option() {
                    self.weighted_path(Access::Read, word, Reach::One, Weight::Named);
                }
            }
            if run.has_role(Role::List) {
                self.operand(run, last, UNKNOWN);
            } else if !named
                && program.here
                && (run.has_role(Role::Recursive) || matches!(self.input, Stream::Inherited))
            {
                named = true;
                self.operand(run, last, HERE);
            }
        }
        if program.here && !named && matches!(self.input, Stream::Environment) {
            self.search_environment(run);
        }
        let keeps_lines = |allowed: &[&str]| {
            run.flags.iter().all(|flag| {
                allowed.iter().any(|name| flag.is(name)) || flag.name.ends_with(|c: char| c.is_ascii_digit())
            })
        };
        self.output = match &self.input {
            _ if named || run.may_have_more || run.has_role(Role::List) => Stream::Unknown,
            _ if program.counts && (program.name != "date" || run.own_operands().eq(["+%s"])) => {
                Stream::Word(DIGITS.into())
            }
            // What passes a filter is hardly the folder `.` itself, and the patterns beneath it stay.
            Stream::Paths(paths) if program.keeps_lines.is_some_and(keeps_lines) => Stream::Paths(
                paths.iter().filter(|path| !program.name.ends_with("grep") || *path != ".").cloned().collect(),
            ),
            Stream::Word(word) if !word.is_exact() && program.keeps_lines.is_some_and(keeps_lines) => {
                self.input.clone()
            }
            Stream::Text(_) if program.name == "cat" && run.flags.is_empty() => self.input.clone(),
            _ => Stream::Unknown,
        };
    }

    /// A search of a folder prints the lines of its `.env` too.
    fn suspect_env_file(&mut self, folder: &WildStr) {
        let file = join(folder, plain(".env"));
        let path = normalize(&join(&self.state.cwd, &file)).into_owned();
        if path.is_exact() && inquiry::exists(&path) != Some(false) {
            self.suspect(&file, &file, || Risk::Search);
        }
    }

    fn operand(&mut self, run: &Invocation, usage: Use, word: &WildStr) {
        let reach = |deep| if run.has_role(Role::Recursive) { deep } else { Reach::One };
        match usage {
            Use::None | Use::Pattern => {}
            Use::Read | Use::Search | Use::Pack if word == "-" => {}
            Use::Read => self.path(Access::Read, word, Reach::One),
            Use::Pack => self.path(Access::Read, word, reach(Reach::Tree)),
            Use::Search => {
                // diff reads all that is in a folder, and rg takes a hidden file that a filter chooses.
                let goes_deep = run.has_role(Role::Filter) || run.name() == "diff" && self.is_folder(word);
                self.path(Access::Read, word, if goes_deep { Reach::Search } else { reach(Reach::Search) });
                if !run.has_role(Role::Filter) && run.has_role(Role::Recursive) && seeks_secret(run) {
                    self.suspect_env_file(word);
                }
                let filters =
                    run.flags.iter().filter(|flag| flag.role() == Role::Filter).filter_map(|flag| run.value(flag));
                for pattern in
                    filters.filter(|glob| !glob.starts_with('!')).flat_map(|glob| globs::filter_patterns(&glob.show()))
                {
                    self.path(Access::Read, &join(word, &pattern), Reach::One);
                }
            }
            Use::Write => {
                self.disk.may_lack_folders |= run.name() == "chmod" && !run.words.iter().any(|word| word == "+x");
                // A folder's mode can hide the settings in it.
                let hides = run.name() == "chmod" && is_hidden(word);
                self.path(Access::Write, word, if hides { Reach::Tree } else { reach(Reach::Tree) });
                if run.name() == "truncate" && !word.is_exact() {
                    self.path(Access::Delete, word, Reach::One);
                }
            }
            Use::Edit => {
                self.path(Access::Read, word, reach(Reach::Tree));
                self.path(Access::Write, word, reach(Reach::Tree));
            }
            Use::Delete => {
                self.path(Access::Delete, word, reach(Reach::Tree));
                if let Some(folder) =
                    emptied_folder(word).filter(|folder| *folder == HERE || run.has_role(Role::Recursive))
                {
                    self.guess(|reader| reader.path(Access::Delete, folder, Reach::Tree));
                }
                // An unknown word could be `-r`.
                if run.may_have_more && !run.has_role(Role::Recursive) {
                    self.weighted_path(Access::Delete, word, Reach::Tree, Weight::Tentative);
                }
            }
        }
        if usage == Use::Read && run.has_role(Role::InPlace) {
            self.path(Access::Write, word, Reach::One);
        }
    }
}

/// Whether it only says how much a file holds, or whether something is in it.
fn prints_no_line(run: &Invocation) -> bool {
    let only_tests = ["-q", "-c", "-l"].iter().any(|name| run.has(name)) && run.flags.iter().all(Flag::is_listed);
    !run.may_have_more && (run.name() == "wc" || run.name() == "grep" && only_tests)
}

fn purpose_of(run: &Invocation, usage: Use) -> Option<Purpose> {
    match usage {
        Use::Read | Use::Search if prints_no_line(run) => Some(Purpose::Load),
        Use::Write if run.name() == "touch" => Some(Purpose::Seed),
        _ => None,
    }
}

/// Whether a search prints the lines that hold a variable which is named like a secret.
fn seeks_secret(run: &Invocation) -> bool {
    let patterns = run.values("-e").chain(run.own_operands().take(1));
    let mut names = patterns.flat_map(|pattern| pattern.split_where(|c| !c.is_ascii_alphanumeric() && c != '_'));
    let is_variable = |name: &WildStr| run.has("-i") || !name.bytes().any(|byte| byte.is_ascii_lowercase());
    let narrows = ["-q", "-c", "-l", "--type", "--exclude"].iter().any(|name| run.has(name));
    !narrows && names.any(|name| is_variable(name) && is_secret(name))
}

/// The folder that `folder/*` is all of, but for its hidden files.
fn emptied_folder(glob: &WildStr) -> Option<&WildStr> {
    let glob = glob.trim_end_matches('/');
    let folder =
        glob.part(|glob| glob.trim_end_matches(|c| c == '/' || [Star, Name, Deep].iter().any(|mark| mark.is(c))));
    match &glob[folder.len()..] {
        stars if stars.is_empty() => None,
        stars if folder.is_empty() => Some(if stars.starts_with('/') { SLASH } else { HERE }),
        stars => stars.starts_with('/').then_some(folder),
    }
}
