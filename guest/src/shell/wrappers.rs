//! Programs that run another command: `env`, `sudo`, shells, and those that a policy declares.

use serde::{Deserialize, Serialize};

use super::{Reader, Stream, UNKNOWN, files, variables};
use crate::action::Weight;
use crate::invocation::Invocation;
use crate::invocation::table::{Program, Role};
use crate::wild;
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
}

impl Wrapper {
    /// Where the wrapped command starts, and whether every word before it was understood.
    fn command_at(&self, run: &Invocation) -> Option<(usize, bool)> {
        let (name, subcommands) = self.words.split_first()?;
        let (subcommands, dashes) =
            subcommands.strip_suffix(&["--".to_owned()]).map_or((subcommands, false), |words| (words, true));
        let is_it = if name.contains('/') { *name == run.words[0] } else { name == run.name() && run.is_bare() };
        if !is_it || !run.words[1..].starts_with(subcommands) {
            return None;
        }
        let (mut at, mut operands, mut sure) = (1 + subcommands.len(), self.operands, true);
        while let Some(word) = run.words.get(at) {
            at += 1;
            sure &= !word.contains(wild::SPLIT);
            if word == "--" {
                return Some((at + operands, sure));
            } else if dashes {
                sure &= !wild::may_be_option(word);
            } else if !word.starts_with('-') {
                let Some(left) = operands.checked_sub(1) else { return Some((at - 1, sure)) };
                operands = left;
            } else if self.options.iter().any(|option| option.strip_suffix('=') == Some(word)) {
                sure &= run.words.get(at).is_none_or(|value| !value.contains(wild::SPLIT));
                at += 1;
            } else {
                sure &= word.contains('=') || self.options.contains(word);
            }
        }
        None
    }
}

const UNSURE: &str = "a wrapper has a word that callgate does not know, so the command that it runs is in doubt";

impl Reader<'_> {
    /// Reads the command of a wrapper that the policy declares, if this is one.
    pub(super) fn declared_wrapper(&mut self, run: &Invocation, weight: Weight) -> bool {
        let found = self.world.wrappers.iter().find_map(|wrapper| wrapper.command_at(run));
        let Some((at, sure)) = found.filter(|(at, _)| *at < run.words.len()) else { return false };
        if !sure {
            self.unknown(UNSURE);
        }
        self.wrapped(run.words[at..].to_vec(), weight);
        true
    }

    /// Runs a command as a child process.
    pub(super) fn wrapped(&mut self, words: Vec<String>, weight: Weight) {
        self.subshell(|reader| drop(reader.nested(|reader| reader.run(words, weight, false))));
    }

    /// Checks that the words before a wrapped command leave no doubt about where it starts.
    pub(super) fn check_wrapper(&mut self, run: &Invocation, at: usize) {
        let unlisted = run.operands.iter().any(|operand| operand.at <= at && operand.doubtful);
        let shifts =
            |word: &String| word.contains(|c: char| wild::is_wild(c) && !matches!(c, wild::ANY | wild::DIGITS));
        let hidden = run.operands.iter().any(|&operand| operand.at < at && wild::may_be_option(run.operand(operand)));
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
            return false;
        };
        self.check_wrapper(run, at);
        self.subshell(|reader| {
            if program.name == "env" && (run.has("-i") || run.has("-u")) || program.judged {
                reader.state.lose_values(|_| false);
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
                let (name, value) = word.split_once('=').unwrap_or((word, ""));
                reader.assign(name, vec![value.into()]);
                reader.export(name);
            }
            let weight = if program.judged { Weight::Named } else { weight };
            let words = &run.words[at..];
            if program.joins || program.name == "sudo" && (run.has("-s") || run.has("-i")) && words.len() == 1 {
                reader.handed_to_shell(&words.join(" "));
            } else if words[0] == "-" {
                reader.unknown(UNSURE);
                reader.wrapped(words[1..].to_vec(), weight);
            } else {
                reader.wrapped(words.to_vec(), weight);
            }
        });
        !program.judged
    }

    /// `sh`, `bash` and their kin. Says whether the script was read.
    pub(super) fn shell(&mut self, run: &Invocation) -> bool {
        let operands: Vec<String> = match run.operands.first() {
            Some(first) => run.words[first.at..].to_vec(),
            None => Vec::new(),
        };
        let options = run.flags.iter().filter(|flag| !flag.late);
        let is_known =
            |value: &str| matches!(value, "pipefail" | "errexit" | "nounset" | "xtrace" | "noglob" | "posix");
        if options.clone().any(|flag| !flag.is_listed())
            || !run.values("-o").all(is_known)
            || run.words.iter().any(|word| word == "+B")
        {
            self.unknown("a shell is started with an option that callgate does not follow");
        }
        match operands.split_first() {
            _ if run.has("--version") || run.has("--help") => {}
            Some((text, arguments)) if run.has("-c") => {
                self.child_shell(text, arguments);
                return true;
            }
            Some((file, _)) if !run.has("-s") && file != "-" && !is_stream(file) => {
                self.path(Access::Read, file, Reach::One);
                if wild::may_be_option(file) {
                    self.unknown("a shell is given a word that could be `-c`");
                }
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

    /// `python`, `node` and their kin.
    pub(super) fn interpreter(&mut self, run: &Invocation) {
        let has_code = run.flags.iter().any(|flag| flag.alters) || run.has("-m");
        let script = run.own_operands().next().filter(|_| !has_code);
        let is_piped = matches!(self.input, Stream::Unknown | Stream::Paths(_) | Stream::Word(_));
        if !has_code
            && (script == Some(files::PIPE) || is_piped && script.is_none_or(|file| file == "-" || is_stream(file)))
        {
            self.unknown("code is piped into an interpreter");
        }
        if run.has_role(Role::InPlace) {
            let first = run.operands.get(usize::from(!has_code)).map_or(run.words.len(), |operand| operand.at);
            for file in &run.words[first..] {
                self.path(Access::Read, file, Reach::One);
                self.path(Access::Write, file, Reach::One);
            }
        } else if run.has("-n") || run.has("-p") {
            for file in run.own_operands().filter(|_| matches!(run.name(), "perl" | "ruby")) {
                self.weighted_path(Access::Read, file, Reach::One, Weight::Named);
            }
        }
    }

    /// `xargs` runs its command with the words on its input.
    pub(super) fn xargs(&mut self, run: &Invocation, weight: Weight) -> bool {
        let at = run.command_at.unwrap_or(run.words.len());
        self.check_wrapper(run, at);
        let items = match &self.input {
            _ if run.has("-a") || run.has("-d") && !run.values("-d").all(|mark| matches!(mark, "\\n" | "\n")) => {
                vec![wild::SPLIT.into()]
            }
            Stream::Paths(paths) => paths.clone(),
            Stream::Text(text)
                if !text.contains(['\'', '"', '\\']) && !wild::is_unknown(text) && !run.has("-0") && !run.has("-d") =>
            {
                let by_line = run.has("-I") || run.has("-i");
                text.split(|c: char| c == '\n' || !by_line && matches!(c, ' ' | '\t'))
                    .map(str::trim_start)
                    .filter(|item| !item.is_empty())
                    .take(65)
                    .map(Into::into)
                    .collect()
            }
            _ => vec![wild::SPLIT.into()],
        };
        let items = if items.len() > 64 { vec![wild::SPLIT.into()] } else { items };
        let mut words = if at < run.words.len() { run.words[at..].to_vec() } else { vec!["echo".into()] };
        let replaced =
            run.values("-I").chain(run.values("-i")).last().map(|mark| if mark.is_empty() { "{}" } else { mark });
        if run.has("--process-slot-var") && !run.values("--process-slot-var").all(variables::is_name) {
            self.unknown(UNSURE);
        }
        self.subshell(|reader| {
            reader.input = Stream::Inherited;
            if let Some(mark) = replaced.or(run.has("-i").then_some("{}")) {
                if !wild::is_exact(mark) {
                    reader.unknown(UNSURE);
                }
                for item in &items {
                    let item = if item.contains(wild::SPLIT) { UNKNOWN } else { item };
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
            words.extend(items.last().filter(|item| !wild::is_exact(item) && !item.contains(wild::SPLIT)).cloned());
            reader.wrapped(words, weight);
        });
        self.output = Stream::Unknown;
        true
    }
}

fn is_stream(file: &str) -> bool {
    file.starts_with("/dev/") || file.starts_with("/proc/")
}
