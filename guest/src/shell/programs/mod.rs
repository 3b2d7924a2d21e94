//! What programs do with their arguments.

mod archives;
mod awk;
mod copies;
mod find;
mod find_line;
mod forges;
mod git;
mod git_branches;
mod git_output;
mod git_words;
mod interpreters;
mod jq;
mod net;
mod operands;
mod packages;
mod remote;
mod sed;

use super::Reader;
use super::files::Links;
use crate::action::{Purpose, Weight};
use crate::invocation::table::{Handler, Program, Role};
use crate::invocation::{Gap, Invocation};
use crate::wild::{SLASH, WildStr, WildString, plain};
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
        self.own_effects(run, weight)
    }

    /// The same, by what callgate itself knows of the program.
    pub(super) fn own_effects(&mut self, run: &mut Invocation, weight: Weight) -> bool {
        let Some(program) = run.program else {
            self.find_gaps(run);
            self.hidden_commands(run);
            self.known_output(run);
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
        if let Some(target) = self.state.variable("CARGO_TARGET_DIR").filter(|_| program.name == "cargo clean") {
            self.path(
                Access::Delete,
                &WildString::join(target.items.iter().map(WildString::as_text), ' '),
                Reach::Tree,
            );
        }
        self.find_gaps(run);
        self.hidden_commands(run);
        let is_transparent = self.handle(run, program, weight);
        if program.handler == Handler::Git {
            self.follow_branches(run);
        }
        match start {
            Some(start) => self.state = start,
            None => self.known_output(run),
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
            Handler::Fd => self.fd(run),
            Handler::Find => self.find(run),
            Handler::Foreign => self.unknown("the command is in a language that callgate does not read"),
            Handler::Forge => self.forge(run),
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
        use Handler::{Container, Forge, Interpreter, Packages, Shell, Ssh, Xargs};
        let touches_files = !program.operands.is_empty()
            || !matches!(
                program.handler,
                Handler::None | Container | Forge | Interpreter | Packages | Shell | Ssh | Xargs
            );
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
                Role::Variables => {
                    self.for_purpose(Purpose::Load, |reader| reader.option_path(Access::Read, value, Reach::One));
                }
                Role::Write => self.option_path(Access::Write, value, Reach::One),
                Role::Empties => self.option_path(Access::Delete, value, Reach::Tree),
                Role::Loads if value.contains('/') || !value.is_exact() => self.gaps.push(Gap::Word(value.into())),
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
}
