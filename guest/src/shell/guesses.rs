//! Commands that are only perhaps run: the words that follow a program which could be a wrapper.

use super::Reader;
use super::inline::Language;
use super::unexplained::explains_operands;
use crate::action::{Action, Step, Weight};
use crate::invocation::table::{Handler, Program};
use crate::invocation::{Invocation, Operand};
use crate::wild::{WildStr, WildString};

/// How many operands are tried as the start of a command.
const STARTS: usize = 8;

/// Subcommands that a command follows.
const LAUNCHERS: &[&str] = &["--", "exec", "run", "sh", "shell", "ssh", "x"];

/// Subcommands that the names of programs follow, as packages or topics.
const TAKE_NAMES: &[&str] =
    &["add", "help", "info", "install", "list", "reinstall", "remove", "search", "show", "uninstall", "upgrade"];

/// Subcommands that a title or a message follows.
const TAKE_TEXT: &[&str] =
    &["close", "comment", "commit", "create", "describe", "edit", "log", "note", "post", "send", "update"];

/// Options whose value is mostly a shell command.
const COMMAND_OPTIONS: &[&str] = &["-c", "-C", "-x", "--cmd", "--command", "--exec", "--run"];

/// Programs whose names are far more often another's subcommands, as in `vagrant halt` and `prisma migrate`.
const MOSTLY_SUBCOMMANDS: &[&str] =
    &["console", "halt", "init", "link", "migrate", "patch", "poweroff", "reboot", "shutdown"];

fn may_name_program(word: &WildStr) -> bool {
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_-./+:#".contains(&byte);
    !word.is_empty()
        && !word.starts_with('-')
        && word.bytes().all(in_name)
        && !MOSTLY_SUBCOMMANDS.contains(&word.as_str())
}

impl Reader<'_> {
    /// Reads something, and then gives each of its steps the weight that `weigh` says, or drops it.
    pub(super) fn reweighed(&mut self, read: impl FnOnce(&mut Self), weigh: impl Fn(&Step) -> Option<Weight>) {
        let first = self.steps.len();
        let disk = self.disk.clone();
        let output = self.output.clone();
        self.aside(read);
        self.disk = disk;
        self.output = output;
        for step in self.steps.split_off(first) {
            // That a limit was met is never dropped, since nothing after it has been read.
            let is_limit = self.stopped && matches!(step.action, Action::Unknown(_));
            let weight = if is_limit { Some(Weight::Full) } else { weigh(&step) };
            self.steps.extend(weight.map(|weight| Step { weight, ..step }));
        }
    }

    /// Reads something that may not be a command at all. It can only bring an ask.
    pub(super) fn guess(&mut self, read: impl FnOnce(&mut Self)) {
        let was_guessing = std::mem::replace(&mut self.is_guessing, true);
        let is_sure = |step: &Step| step.weight != Weight::Tentative && !matches!(step.action, Action::Unknown(_));
        self.reweighed(read, |step| is_sure(step).then_some(Weight::Guessed));
        self.is_guessing = was_guessing;
    }

    /// Looks for a command among the words of a program that is not known to run none.
    pub(super) fn hidden_commands(&mut self, run: &Invocation) {
        if self.is_guessing {
            return;
        }
        let operands = &run.operands[run.subcommands..];
        let launcher = run.words.iter().skip(1).position(|word| LAUNCHERS.contains(&word.as_str())).map(|at| at + 1);
        let after_launcher = || operands.iter().filter(move |operand| launcher.is_some_and(|at| at < operand.at));
        let lacks_dashes = |program: &&Program| program.wraps_after_dashes && run.command_at.is_none();
        match run.program.filter(|program| !lacks_dashes(program) || program.handler != Handler::None) {
            None => {
                let takes_names = |operand: &&Operand| TAKE_NAMES.contains(&run.operand(**operand).as_str());
                self.guess_at(run, operands.iter().take_while(|operand| !takes_names(operand)).take(STARTS));
                self.guess_at(run, after_launcher().skip_while(|later| is_among_first(operands, later)).take(STARTS));
            }
            Some(program)
                if matches!(program.handler, Handler::None | Handler::Forge) && !explains_operands(program) =>
            {
                self.guess_at(run, after_launcher().take(STARTS));
            }
            Some(_) => return,
        }
        for script in scripts_in(run, launcher) {
            self.guess(|reader| reader.handed_to_shell(script));
        }
        // `deno eval CODE`, `ipython -c CODE`, `manage.py shell -c CODE`.
        let takes_code =
            |pair: &&[WildString]| matches!(pair[0].as_str(), "-c" | "-e" | "--eval" | "eval") && pair[1].contains('(');
        for pair in run.words.windows(2).filter(takes_code).take(STARTS) {
            self.inline_code(&pair[1], Language::of(run.name()));
        }
    }

    pub(super) fn guess_at<'o>(&mut self, run: &Invocation, starts: impl Iterator<Item = &'o Operand>) {
        for start in starts {
            // A lone word is far more often a name than a command.
            let words = &run.words[start.at..];
            if words.len() > 1 && may_name_program(&words[0]) {
                self.guess(|reader| reader.launch(words, Weight::Named));
            }
        }
    }
}

fn is_among_first(operands: &[Operand], operand: &Operand) -> bool {
    operands.get(STARTS).is_none_or(|first_left_out| operand.at < first_left_out.at)
}

/// Whether the last word could be a command, as in `retry 3 'make test'`, and is no title or message.
fn may_end_in_script(run: &Invocation) -> bool {
    let before = run.words[run.words.len() - 2].as_str();
    let follows_text_option = before.starts_with("--") || matches!(before, "-b" | "-e" | "-m" | "-p" | "-q" | "-t");
    let writes_text =
        run.own_operands().any(|word| TAKE_TEXT.contains(&word.as_str()) || TAKE_NAMES.contains(&word.as_str()));
    run.program.is_none() && !follows_text_option && !writes_text
}

/// Single words that could be whole commands. Any other text, such as a message, is taken for text.
fn scripts_in(run: &Invocation, launcher: Option<usize>) -> Vec<&WildStr> {
    let mut scripts = Vec::new();
    for (at, word) in run.words.iter().enumerate().skip(1) {
        let before = run.words[at - 1].as_str();
        let follows_launcher =
            launcher.is_some_and(|launcher| launcher < at) && (before == "--" || !before.starts_with('-'));
        match word.split_once('=') {
            Some((option, value)) if COMMAND_OPTIONS.contains(&option.as_str()) => scripts.push(value),
            _ if word.starts_with('-') => {}
            _ if at + 1 == run.words.len() && may_end_in_script(run) => scripts.push(word),
            _ if at == 1 && run.program.is_none() || follows_launcher || COMMAND_OPTIONS.contains(&before) => {
                scripts.push(word);
            }
            _ => {}
        }
    }
    scripts.retain(|script| script.contains(' '));
    scripts.truncate(STARTS);
    scripts
}
