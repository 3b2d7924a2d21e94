//! Programs that run another command: `env`, `sudo`, shells, and those that a policy declares.

use serde::{Deserialize, Serialize};

use super::command::Caller;
use super::{Reader, Shell, Stream, variables};
use crate::action::Weight;
use crate::invocation::Invocation;
use crate::invocation::table::{Program, Role};
use crate::wild::Wildcard::{Any, Digits, Split};
use crate::wild::{EMPTY, SPLIT, UNKNOWN, WildStr, WildString, plain};
use crate::wit::{Access, Reach};

/// A wrapper that a policy declares.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Wrapper {
    /// The program and its subcommands. A final `--` says that the command follows `--`.
    pub(crate) words: Vec<String>,
    /// Its options. One that takes a value ends in `=`.
    pub(crate) options: Vec<String>,
    /// How many operands come before the command.
    pub(crate) operands: usize,
    /// The command is also read as if it were no wrapper.
    pub(crate) keeps_effects: bool,
}

/// Where a wrapped command starts.
struct Start {
    at: usize,
    /// Every word before it was understood.
    sure: bool,
}

impl Wrapper {
    fn command_start(&self, run: &Invocation) -> Option<Start> {
        let (name, subcommands) = self.words.split_first()?;
        let needs_dashes = subcommands.last().is_some_and(|word| word == "--");
        let subcommands = &subcommands[..subcommands.len() - usize::from(needs_dashes)];
        let is_it = if name.contains('/') {
            run.words[0] == name.as_str()
        } else {
            run.name() == name.as_str() && run.is_bare()
        };
        let given = run.words[1..].iter().take(subcommands.len());
        if !is_it || !given.map(|word| word.as_str()).eq(subcommands) {
            return None;
        }
        let mut at = 1 + subcommands.len();
        let mut operands = self.operands;
        let mut sure = true;
        while let Some(word) = run.words.get(at) {
            at += 1;
            sure &= !word.has(Split);
            if word == "--" {
                return Some(Start { at: at + operands, sure });
            } else if needs_dashes {
                sure &= !word.may_be_option();
            } else if !word.starts_with('-') {
                let Some(left) = operands.checked_sub(1) else { return Some(Start { at: at - 1, sure }) };
                operands = left;
            } else if self.options.iter().any(|option| option.strip_suffix('=') == Some(word.as_str())) {
                sure &= run.words.get(at).is_none_or(|value| !value.has(Split));
                at += 1;
            } else {
                sure &= word.contains('=') || self.options.iter().any(|option| word == option.as_str());
            }
        }
        None
    }
}

const UNSURE: &str = "a wrapper has a word that callgate does not know, so the command that it runs is in doubt";

/// The command that starts at this word. A `--` that ends the launcher's own options is not passed on.
fn launched_words(run: &Invocation, program: &Program, at: usize) -> Vec<WildString> {
    let mut words = run.words[at..].to_vec();
    let dashes = run.words.iter().position(|word| word == "--");
    if let Some(dashes) = dashes.filter(|&dashes| program.interleaved && dashes > at) {
        words.remove(dashes - at);
    }
    words
}

impl Reader<'_> {
    /// Reads the command of a wrapper that the policy declares, if this is one.
    pub(super) fn declared_wrapper(&mut self, run: &mut Invocation, weight: Weight) -> bool {
        let found = self.context.wrappers.iter().find_map(|wrapper| Some((wrapper.command_start(run)?, wrapper)));
        let Some((Start { at, sure }, wrapper)) = found.filter(|(start, _)| start.at < run.words.len()) else {
            return false;
        };
        let keeps_effects = wrapper.keeps_effects;
        if !sure {
            self.unknown(UNSURE);
        }
        self.wrapped(run.words[at..].to_vec(), weight);
        if keeps_effects {
            self.own_effects(run, weight);
        }
        true
    }

    /// Runs a command as a child process.
    pub(super) fn wrapped(&mut self, words: Vec<WildString>, weight: Weight) {
        // Some wrappers split such a word, or give it to a shell.
        if words.first().is_some_and(|first| first.contains(' ')) && !self.is_guessing {
            let line = WildString::join(words.iter().map(WildString::as_text), ' ');
            self.guess(|reader| reader.handed_to_shell(&line));
        }
        self.subshell(|reader| drop(reader.nested(|reader| reader.run(words, weight, Caller::Program))));
    }

    /// Checks that the words before a wrapped command leave no doubt about where it starts.
    pub(super) fn check_wrapper(&mut self, run: &Invocation, at: usize) {
        let unlisted = run.operands.iter().any(|operand| operand.at <= at && operand.doubtful);
        let shifts = |word: &WildString| !word.is_exact_but_for(&[Any, Digits]);
        let hidden = run.operands.iter().any(|&operand| operand.at < at && run.operand(operand).may_be_option());
        if unlisted || hidden || run.words[1..at].iter().any(shifts) {
            self.unknown(UNSURE);
        }
    }

    /// Reads the command of a wrapper in the table, and says whether the wrapper adds nothing to it.
    pub(super) fn wrapper(&mut self, run: &Invocation, program: &Program, weight: Weight) -> bool {
        let Some(at) = run.command_at.filter(|&at| at < run.words.len() && !run.has_role(Role::Inert)) else {
            if program.name == "sudo" && (run.has("-s") || run.has("-i")) {
                self.script_on_input();
            }
            if program.name == "env" && !run.has("-i") && !run.has("-S") {
                self.print_environment();
            }
            return false;
        };
        self.check_wrapper(run, at);
        self.subshell(|reader| {
            if program.name == "env" && (run.has("-i") || run.has("-u")) || program.judged && !program.launches {
                reader.state.lose_values(|_| false);
                reader.restore("TMPDIR", Some(super::state::Variable::unknown()));
            }
            if program.name == "env" && (run.has("-i") || run.values("-u").any(|name| name == "HOME")) {
                reader.restore("HOME", Some(super::state::Variable::unknown()));
            }
            for word in run
                .operands
                .iter()
                .filter(|operand| program.assigns && operand.at < at)
                .map(|&operand| run.operand(operand))
            {
                let (name, value) = word.split_once('=').unwrap_or((word, EMPTY));
                reader.assign(name, vec![value.into()]);
                reader.export(name);
            }
            let weight = if program.judged { Weight::Named } else { weight };
            let words = &run.words[at..];
            if program.joins || program.name == "sudo" && (run.has("-s") || run.has("-i")) && words.len() == 1 {
                reader.handed_to_shell(&WildString::join(words.iter().map(WildString::as_text), ' '));
                reader.started.get_or_insert_default();
            } else if words[0] == "-" {
                reader.unknown(UNSURE);
                reader.wrapped(words[1..].to_vec(), weight);
            } else if program.launches {
                reader.launch(&launched_words(run, program, at), weight);
            } else {
                reader.wrapped(words.to_vec(), weight);
            }
        });
        !program.judged
    }

    /// `sh`, `bash` and their kin. Says whether the script was read.
    pub(super) fn shell(&mut self, run: &Invocation) -> bool {
        let operands: Vec<WildString> = match run.operands.first() {
            Some(first) => run.words[first.at..].to_vec(),
            None => Vec::new(),
        };
        let options = run.flags.iter().filter(|flag| !flag.late);
        let is_known = |value: &WildStr| {
            matches!(value.as_str(), "pipefail" | "errexit" | "nounset" | "xtrace" | "noglob" | "posix")
        };
        if options.clone().any(|flag| !flag.is_listed())
            || !run.values("-o").all(is_known)
            || run.words.iter().any(|word| word == "+B")
        {
            self.unknown("a shell is started with an option that callgate does not follow");
        }
        self.note_tracing(run);
        match operands.split_first() {
            _ if run.has("--version") || run.has("--help") => {}
            Some((text, arguments)) if run.has("-c") => {
                let shell = match run.name().as_str() {
                    "zsh" => Shell::MaybeZsh,
                    "sh" | "ash" | "dash" => Shell::MaybeDash,
                    _ => Shell::Bash,
                };
                let outer = std::mem::replace(&mut self.shell, shell);
                self.child_shell(text, arguments);
                self.shell = outer;
                return true;
            }
            Some((file, _)) if !run.has("-s") && file != "-" && !is_stream(file) => {
                self.path(Access::Read, file, Reach::One);
                if file.may_be_option() {
                    self.unknown("a shell is given a word that could be `-c`");
                }
                self.run_script(&operands);
            }
            _ => self.script_on_input(),
        }
        false
    }

    /// A shell reads commands from its input. What is known of them is read too, for its denials.
    pub(super) fn script_on_input(&mut self) {
        self.unknown("commands are piped into a shell");
        if let Stream::Text(text) = std::mem::replace(&mut self.input, Stream::Unknown) {
            self.handed_to_shell(&text);
        }
    }

    /// `xargs` runs its command with the words on its input.
    pub(super) fn xargs(&mut self, run: &Invocation, weight: Weight) -> bool {
        let at = run.command_at.unwrap_or(run.words.len());
        self.check_wrapper(run, at);
        let items = match &self.input {
            _ if run.has("-a")
                || run.has("-d") && !run.values("-d").all(|mark| matches!(mark.as_str(), "\\n" | "\n")) =>
            {
                vec![SPLIT.into()]
            }
            Stream::Paths(paths) => paths.clone(),
            Stream::Word(word) if !word.is_exact() => vec![word.clone()],
            Stream::Text(text)
                if !text.contains(['\'', '"', '\\']) && !text.is_unknown() && !run.has("-0") && !run.has("-d") =>
            {
                let by_line = run.has("-I") || run.has("-i");
                text.split_where(|c| c == '\n' || !by_line && matches!(c, ' ' | '\t'))
                    .map(|item| item.part(str::trim_start))
                    .filter(|item| !item.is_empty())
                    .take(65)
                    .map(Into::into)
                    .collect()
            }
            _ => vec![SPLIT.into()],
        };
        let items = if items.len() > 64 { vec![SPLIT.into()] } else { items };
        let mut words = if at < run.words.len() { run.words[at..].to_vec() } else { vec![plain("echo").into()] };
        let replaced = run
            .values("-I")
            .chain(run.values("-i"))
            .last()
            .map(|mark| if mark.is_empty() { plain("{}") } else { mark });
        if run.has("--process-slot-var") && !run.values("--process-slot-var").all(|name| variables::is_name(name)) {
            self.unknown(UNSURE);
        }
        self.aside(|reader| {
            reader.input = Stream::Inherited;
            if let Some(mark) = replaced.or(run.has("-i").then_some(plain("{}"))) {
                if !mark.is_exact() {
                    reader.unknown(UNSURE);
                }
                for item in &items {
                    let item = if item.has(Split) { UNKNOWN } else { item };
                    reader.wrapped(words.iter().map(|word| word.replace(mark, item)).collect(), weight);
                }
                return;
            }
            // In batches, any item can come first or last.
            if items.len() > 1 && (run.has("-n") || run.has("-L") || run.has("-l") || run.has("-s")) {
                for item in &items {
                    reader.wrapped(words.iter().chain([item]).cloned().collect(), weight);
                }
            }
            words.extend(items.iter().cloned());
            // One pattern stands for many paths, so it is a source as well as a destination.
            words.extend(items.last().filter(|item| !item.is_exact() && !item.has(Split)).cloned());
            reader.wrapped(words, weight);
        });
        self.output = Stream::Unknown;
        true
    }
}

pub(super) fn is_stream(file: &WildStr) -> bool {
    file.starts_with("/dev/") || file.starts_with("/proc/")
}
