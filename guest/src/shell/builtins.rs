//! The builtins that change the shell, or hand it more code.

use std::rc::Rc;

use super::command::Caller;
use super::files::Links;
use super::secret_names::is_secret;
use super::state::State;
use super::variables::Assigned;
use super::walk::Failure;
use super::wrappers::is_stream;
use super::{Reader, Stream, variables};
use crate::action::{Purpose, Weight};
use crate::invocation::{Flag, Gap, Invocation};
use crate::wild::Wildcard::{Any, Split};
use crate::wild::{EMPTY, UNKNOWN, WildStr, WildString, plain};
use crate::wit::{Access, Reach};

pub(super) fn is_builtin(name: &str) -> bool {
    matches!(
        name,
        "." | "alias"
            | "bind"
            | "break"
            | "builtin"
            | "cd"
            | "command"
            | "compgen"
            | "complete"
            | "continue"
            | "declare"
            | "echo"
            | "enable"
            | "eval"
            | "exec"
            | "exit"
            | "export"
            | "fc"
            | "getopts"
            | "hash"
            | "history"
            | "jobs"
            | "let"
            | "local"
            | "mapfile"
            | "popd"
            | "printf"
            | "pushd"
            | "pwd"
            | "read"
            | "readarray"
            | "readonly"
            | "return"
            | "set"
            | "setopt"
            | "shift"
            | "shopt"
            | "source"
            | "test"
            | "trap"
            | "typeset"
            | "unset"
            | "unsetopt"
            | "wait"
    )
}

impl Reader<'_> {
    pub(super) fn builtin(&mut self, run: &Invocation, weight: Weight, is_transparent: &mut bool) -> Failure {
        let name = run.words[0].as_str();
        let arguments = &run.words[1..];
        self.may_end_early |= matches!(name, "exit" | "exec" | "set");
        match name {
            "cd" | "pushd" | "popd" => return self.change_folder(run),
            "command" | "builtin" | "exec" => {
                let at = run.command_at.filter(|_| !run.has("-v") && !run.has("-V"))?;
                *is_transparent = true;
                let caller = if name == "exec" { Caller::Program } else { Caller::Shell };
                return self.nested(|reader| reader.run(run.words[at..].to_vec(), weight, caller));
            }
            "exit" => self.state.exited |= arguments.len() < 2 && !run.may_have_more && run.flags.is_empty(),
            "break" | "continue" | "return" => self.escape(name, arguments),
            "eval" => {
                let words = arguments.strip_prefix(&[plain("--").into()]).unwrap_or(arguments);
                self.code(&WildString::join(words.iter().map(WildString::as_text), ' '));
            }
            "trap" => self.set_trap(run),
            "source" | "." => self.source(run),
            "export" | "local" | "declare" | "typeset" | "readonly" => self.declare(run),
            "unset" | "read" | "mapfile" | "readarray" | "getopts" | "wait" => self.take_names(run),
            "shift" => self.shift(run),
            "set" => self.set(run),
            "shopt" | "setopt" | "unsetopt" => self.shell_options(run),
            "let" => arguments.iter().for_each(|text| self.expression(text)),
            "pwd" if !run.has("-P") => self.output = Stream::Word(self.scalar("PWD")),
            "echo" | "printf" => self.print(run),
            "test" => {
                let names = arguments.windows(2).filter(|pair| matches!(pair[0].as_str(), "-v" | "-R"));
                if names.into_iter().any(|pair| !variables::is_name(&pair[1])) {
                    self.unknown("`test -v` on a name that is not plain can run commands");
                }
            }
            "alias" | "bind" | "enable" | "fc" | "complete" | "compgen" | "hash" | "history" | "jobs" => {
                let only_lists = |word: &WildString| {
                    matches!(word.as_str(), "-r" | "-l" | "-c") && name != "history"
                        || name == "jobs" && word == "-p"
                        || variables::is_name(word)
                        || super::state::is_number(word)
                };
                if name == "fc" || name == "enable" || !arguments.iter().all(only_lists) {
                    self.unknown("the builtin can change what later commands mean, or run others");
                }
            }
            _ => {}
        }
        None
    }

    fn change_folder(&mut self, run: &Invocation) -> Failure {
        let name = run.name();
        let operands = run.own_operands().collect::<Vec<_>>();
        let here = self.scalar("PWD");
        let has_odd_flag = run.flags.iter().any(|flag| !flag.is("-P") && !flag.is("-L"));
        let target = match (name.as_str(), &operands[..]) {
            _ if has_odd_flag => UNKNOWN.into(),
            ("popd", []) => self.state.edit().folder_stack.pop().map_or(UNKNOWN.into(), Rc::unwrap_or_clone),
            ("cd", []) => self.scalar("HOME"),
            ("cd", [target]) if *target == "-" => self.scalar("OLDPWD"),
            ("cd" | "pushd", [target]) if !target.starts_with(['+', '-']) => (*target).into(),
            _ => UNKNOWN.into(),
        };
        let links = if run.has("-P") { Links::Physical } else { Links::Logical };
        let at_home = (name == "cd" && self.may_lack_word).then(|| self.state_at_home());
        let failure = self.enter(&target, links);
        self.merge(at_home);
        if target == UNKNOWN {
            self.state.edit().folder_stack.clear();
        } else if name == "pushd" {
            self.state.edit().folder_stack.push(here.into());
        }
        failure
    }

    /// The state after a `cd` with no operand.
    fn state_at_home(&mut self) -> State {
        let here = self.state.clone();
        self.enter(&self.scalar("HOME"), Links::Logical);
        std::mem::replace(&mut self.state, here)
    }

    fn escape(&mut self, name: &str, arguments: &[WildString]) {
        let enclosing = if name == "return" { self.calls } else { self.loops };
        if enclosing == 0 {
            return;
        }
        match &mut self.escaped {
            Some(escaped) => escaped.merge(&self.state),
            none => *none = Some(self.state.clone()),
        }
        self.spend(self.state.size());
        self.state.exited |= arguments.len() < 2 && (name == "return" || self.can_break);
    }

    fn source(&mut self, run: &Invocation) {
        let Some(file) = run.own_operands().next() else { return };
        if is_stream(file) {
            self.script_on_input();
        }
        self.for_purpose(Purpose::Load, |reader| reader.path(Access::Read, file, Reach::One));
        self.suspect_folder();
        self.state.lose_values(|_| false);
    }

    fn declare(&mut self, run: &Invocation) {
        let name = run.name().as_str();
        if run.has("-f") || run.has("-F") {
            return;
        }
        // These two still set their operands after `-p`, and set nothing after an option of `declare`'s own.
        let only_marks = matches!(name, "export" | "readonly");
        if run.has("-p") && !only_marks || run.operands.is_empty() {
            return self.list_variables(run);
        }
        // zsh prints a variable that is declared again with no value.
        for word in run.own_operands().filter(|word| !only_marks && variables::is_name(word) && is_secret(word)) {
            self.gaps.push(Gap::MayShowSecret(word.show().into()));
        }
        let options: &[&str] = if only_marks { &["-a", "-A"] } else { &["-a", "-A", "-g", "-r", "-x"] };
        let is_plain = |flag: &Flag| options.iter().any(|option| flag.is(option));
        if !run.flags.iter().all(is_plain) {
            self.unknown("a declaration changes how a variable is read, which can run commands");
        }
        for word in run.own_operands() {
            let variable = match variables::split_assignment(word) {
                Some((target, value)) => {
                    // Declared as an array, or already one, a quoted list is expanded again.
                    if value.starts_with('(') || (run.has("-a") || run.has("-A")) && value.is_unknown() {
                        self.unknown("a declaration expands its value again");
                    }
                    let earlier = self.state.variable(target).cloned();
                    let variable = self.store(target, Assigned::Scalar(value.into()));
                    // Outside a function `local` fails, and the old value stays.
                    if name == "local" && self.calls == 0 {
                        self.restore(variable, earlier);
                        self.forget(variable);
                    }
                    variable
                }
                None if !variables::is_name(word) => {
                    self.unknown("a declaration sets variables whose names are not known");
                    self.state.lose_values(|_| false);
                    continue;
                }
                None if only_marks => word.as_str(),
                None => {
                    self.forget(word);
                    word.as_str()
                }
            };
            if let Some(known) = self.state.edit().variables.get_mut(variable) {
                known.exported |= name == "export" || run.has("-x");
                known.read_only |= name == "readonly" || run.has("-r");
            }
            if self.calls > 0 && !only_marks {
                self.locals.push(variable.into());
            }
        }
    }

    /// Builtins that set or unset the variables that they name.
    fn take_names(&mut self, run: &Invocation) {
        let name = run.name().as_str();
        if run.has("-C") {
            self.unknown("`mapfile -C` runs a command");
        }
        let skipped = match name {
            "getopts" => 1,
            "wait" => usize::MAX,
            _ => 0,
        };
        let named = run.own_operands().skip(skipped).take(if name == "getopts" { 1 } else { usize::MAX });
        let named = named.chain(run.values("-a")).chain(run.values("-p").filter(|_| name == "wait"));
        for variable in named.map(WildStr::as_str) {
            if name == "unset" && !run.has("-v") && self.state.scope.functions.contains_key(variable) {
                self.state.edit().functions.entry(variable.into()).or_default().push(None);
            }
            if !run.has("-f") {
                self.forget(variable);
            }
            if matches!(name, "mapfile" | "readarray") || run.has("-a") || run.has("-A") {
                self.note_array(variable);
            }
            if name == "unset" && !run.has("-f") {
                self.unexport(variable);
            }
        }
        // At the end of its input, `read` fails and leaves the variable empty.
        let reads_a_line = name == "read"
            && self.is_loop_condition
            && run.flags.iter().all(|flag| flag.is("-r") || flag.is("-d") && run.value(flag) == Some(EMPTY));
        let line = match &self.input {
            Stream::Paths(paths) if paths.len() == 1 => Some(paths.clone()),
            Stream::Word(word) if !word.is_exact() => Some(vec![word.clone()]),
            _ => None,
        };
        if let Some(line) = line.filter(|_| reads_a_line)
            && let [variable] = run.own_operands().collect::<Vec<_>>()[..]
        {
            self.assign(variable, line);
        }
        if name == "read" && run.operands.is_empty() {
            self.forget("REPLY");
        }
    }

    fn print(&mut self, run: &Invocation) {
        let arguments = &run.words[1..];
        if run.name() == "echo" {
            let words = arguments.iter().skip_while(|word| is_option_of_echo(word.as_str()));
            let text = WildString::join(words.map(WildString::as_text), ' ');
            // Shells disagree on what a backslash means here.
            self.output = Stream::Text(Rc::new(if text.contains('\\') { roughly_printed(&text) } else { text }));
            return;
        }
        if arguments
            .first()
            .is_some_and(|first| first.has(Split) || first.starts_with_any(&[Any]) && arguments.len() > 1)
        {
            self.unknown("`printf` is given a word that could be `-v`");
        }
        for name in run.values("-v") {
            self.forget(name);
        }
        if run.own_operands().next().is_some_and(|format| format.contains("%n")) {
            self.state.lose_values(|_| false);
        }
        self.output = Stream::Text(Rc::new(roughly_printed(&WildString::join(run.own_operands(), '\n'))));
    }
}

fn is_option_of_echo(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|letters| !letters.is_empty() && letters.chars().all(|c| "neE".contains(c)))
}

/// What text with escapes prints: its lines, and then anything at all.
fn roughly_printed(text: &WildStr) -> WildString {
    let mut printed = text.replace(plain("\\n"), plain("\n"));
    printed.push('\n');
    printed.push(Any);
    printed
}
