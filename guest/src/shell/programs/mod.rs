//! What programs do with their arguments.

mod archives;
mod awk;
mod copies;
mod find;
mod find_line;
mod git;
mod interpreters;
mod jq;
mod net;
mod packages;
mod remote;
mod sed;

use super::files::Links;
use super::{Reader, Stream};
use crate::action::Weight;
use crate::invocation::table::{Handler, Program, Role, Use};
use crate::invocation::{Gap, Invocation};
use crate::path::join;
use crate::wild::Wildcard::{Deep, Name, One, Open, Split, Star};
use crate::wild::{DIGITS, HERE, SLASH, UNKNOWN, WildStr, WildString, globs, plain};
use crate::wit::{Access, Reach};

/// Sorts a run's words again, in the usual form that they stand for.
fn reparse(run: &mut Invocation, words: Vec<WildString>) {
    let written = std::mem::replace(run, Invocation::parse(words));
    run.altered = written.altered;
    run.location = written.location;
    run.input = written.input;
}

impl Reader<'_> {
    /// Adds a program's effects, and says whether it only runs a command that has been read too.
    pub(super) fn program(&mut self, run: &mut Invocation, weight: Weight) -> bool {
        if !self.context.wrappers.is_empty() && self.declared_wrapper(run, weight) {
            return true;
        }
        let Some(program) = run.program else {
            self.find_gaps(run);
            self.hidden_commands(run);
            return false;
        };
        match program.handler {
            Handler::Git => git::prepare(run),
            Handler::Interpreter => interpreters::prepare(run),
            Handler::Tar => archives::prepare(run),
            _ => {}
        }
        self.unknown_options(run, program);
        let start = run.has_role(Role::Chdir).then(|| self.state.clone());
        for folder in run.flags.iter().filter(|flag| flag.role() == Role::Chdir).filter_map(|flag| run.value(flag)) {
            self.enter(folder, Links::Physical);
        }
        self.option_effects(run);
        self.find_gaps(run);
        self.hidden_commands(run);
        let is_transparent = self.handle(run, program, weight);
        if let Some(start) = start {
            self.state = start;
        }
        is_transparent
    }

    fn handle(&mut self, run: &Invocation, program: &Program, weight: Weight) -> bool {
        match program.handler {
            Handler::None | Handler::Packages if program.wraps.is_some() || program.wraps_after_dashes => {
                return self.wrapper(run, program, weight);
            }
            Handler::Shell => return self.shell(run),
            Handler::Xargs => return self.xargs(run, weight),
            Handler::None if program.runs_operands => run.own_operands().for_each(|text| self.handed_to_shell(text)),
            Handler::None => self.operands(run, program),
            Handler::Awk => self.awk(run),
            Handler::Copy | Handler::Move | Handler::Link | Handler::Remote => self.transfer(run, program.handler),
            Handler::Container => self.container(run, program),
            Handler::Curl => self.curl(run),
            Handler::Dd => self.dd(run),
            Handler::Environment => self.list_variables(run),
            Handler::Fd => self.fd(run),
            Handler::Find => self.find(run),
            Handler::Foreign => self.unknown("the command is in a language that callgate does not read"),
            Handler::Git => self.git(run, program),
            Handler::Interpreter => self.interpreter(run),
            Handler::Jq => self.jq(run, program),
            Handler::Mkdir => self.mkdir(run),
            Handler::Mktemp => self.mktemp(run),
            Handler::Packages => self.package_manager(run),
            Handler::Patch => self.apply_patch(run),
            Handler::Sed => self.sed(run),
            Handler::Ssh => self.ssh(run),
            Handler::Tar => self.tar(run),
            Handler::Unpack => self.unpack(run),
            Handler::Wget => self.wget(run),
        }
        false
    }

    /// An unknown word could be an option that writes a file or runs code.
    fn unknown_options(&mut self, run: &mut Invocation, program: &Program) {
        use Handler::{Container, Interpreter, Packages, Shell, Ssh, Xargs};
        let touches_files = !program.operands.is_empty()
            || !matches!(program.handler, Handler::None | Container | Interpreter | Packages | Shell | Ssh | Xargs);
        if !run.may_have_more || !touches_files {
            return;
        }
        let has = |roles: &[Role]| program.options.iter().any(|(_, option)| roles.contains(&option.role));
        run.altered |= has(&[Role::Alters]);
        if has(&[Role::Write, Role::Script, Role::InPlace, Role::Target]) {
            self.unknown("an unknown word could be an option that writes a file or runs a command");
        }
    }

    fn option_effects(&mut self, run: &Invocation) {
        for flag in run.flags.iter().filter(|flag| flag.role() != Role::Plain) {
            let Some(value) = run.value(flag).filter(|value| *value != "-") else { continue };
            match flag.role() {
                Role::Read | Role::PatternFile | Role::List => self.option_path(Access::Read, value, Reach::One),
                Role::Write => self.option_path(Access::Write, value, Reach::One),
                Role::Empties => self.option_path(Access::Delete, value, Reach::Tree),
                Role::Fetch => self.fetch(value),
                Role::Script => self.handed_to_shell(value),
                _ => {}
            }
        }
    }

    /// Some programs expand a `~` or a variable that the shell has left alone, as it does in `--log=~/a`.
    fn option_path(&mut self, access: Access, path: &WildStr, reach: Reach) {
        self.path(access, path, reach);
        if let Some(rest) = path.strip_prefix("~").filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            self.path(access, &WildString::concat([self.context.home(), rest]), reach);
        } else if path.starts_with(['$', '~']) {
            self.gaps.push(Gap::Word(path.into()));
        }
    }

    fn fetch(&mut self, url: &WildStr) {
        self.steps.push(super::fetch(url).into());
    }

    fn fetch_over_ssh(&mut self, host: &WildStr, path: &WildStr) {
        self.fetch(&WildString::concat([plain("ssh://"), host, SLASH, path]));
    }

    /// Uses each operand as the table says.
    fn operands(&mut self, run: &Invocation, program: &Program) {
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
                self.operand(run, usage, word);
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
            Stream::Text(_) if program.name == "cat" && run.flags.is_empty() => self.input.clone(),
            _ => Stream::Unknown,
        };
    }

    fn operand(&mut self, run: &Invocation, usage: Use, word: &WildStr) {
        let reach = |deep| if run.has_role(Role::Recursive) { deep } else { Reach::One };
        match usage {
            Use::None | Use::Pattern => {}
            Use::Read | Use::Search | Use::Pack | Use::Mention if word == "-" => {}
            Use::Read => self.path(Access::Read, word, Reach::One),
            Use::Pack => self.path(Access::Read, word, reach(Reach::Tree)),
            Use::Mention => self.weighted_path(Access::Read, word, Reach::One, Weight::Named),
            Use::Search => {
                self.path(Access::Read, word, reach(Reach::Search));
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
                self.path(Access::Write, word, reach(Reach::Tree));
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
