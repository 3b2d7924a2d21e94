//! Reads a bash command as the shell would, and lists what it would do.
//!
//! This is an abstract interpreter: it follows the folder, variables and functions as far as the
//! text decides them. What it cannot follow becomes unknown text or an unknown action.

mod aborts;
mod arithmetic;
mod braces;
mod builtins;
mod command;
mod confining;
mod dash;
mod environment;
mod expand;
mod files;
mod guard;
mod guesses;
mod inline;
mod loops;
mod options;
mod outputs;
mod parameters;
mod programs;
mod purposes;
mod quotes;
mod redirect;
mod secret_names;
mod secret_variables;
mod spellings;
mod state;
mod traps;
mod unexplained;
mod url;
mod variables;
mod walk;
mod wrappers;

use std::collections::BTreeMap;
use std::rc::Rc;

use rable::ast::Node;

use self::confining::WordStarts;
pub(crate) use self::guard::here_documents;
pub(crate) use self::secret_names::is_secret;
use self::secret_variables::Secret;
use self::spellings::Spelling;
use self::state::State;
use self::traps::Trap;
pub(crate) use self::url::{decode, fetch};
pub(crate) use self::wrappers::Wrapper;
use crate::action::{Action, Step};
use crate::invocation::{Gap, Invocation};
use crate::path::Folders;
use crate::wild::{self, UNKNOWN, WildStr, WildString};
use crate::{Resolve, inquiry, limits};

/// What reading a command needs to know besides its text.
pub(crate) struct Context<'a> {
    pub(crate) folders: &'a Folders,
    pub(crate) wrappers: &'a [Wrapper],
    pub(crate) resolve: Resolve<'a>,
}

impl Context<'_> {
    pub(crate) fn home(&self) -> &WildStr {
        if self.folders.home.is_empty() { UNKNOWN } else { &self.folders.home }
    }
}

/// Which shell runs a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shell {
    Bash,
    /// The one that the user has chosen.
    Users,
    MaybeZsh,
    MaybeDash,
}

/// Adds the actions of a command that starts in `cwd`.
pub(crate) fn read(command: &str, cwd: &WildStr, shell: Shell, context: &Context, steps: &mut Vec<Step>) {
    Reader::new(cwd, shell, context, steps).whole(command);
}

/// The same for text that may be no command at all. Its actions can only bring an ask.
pub(crate) fn guess(text: &str, cwd: &WildStr, context: &Context, steps: &mut Vec<Step>) {
    Reader::new(cwd, Shell::Bash, context, steps).guess(|reader| reader.whole(text));
}

/// Parses as bash does by default, with no extended globs.
pub(crate) fn parse(text: &str) -> rable::Result<Vec<Node>> {
    let extended_globs = false;
    rable::parse(text, extended_globs)
}

/// A word that means only itself to a shell.
pub(crate) fn in_single_quotes(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Text from the syntax tree. The parser only cuts up a script, whose wildcards it takes for letters.
fn parsed(text: &str) -> &WildStr {
    WildStr::from_marked(text)
}

/// What is known of the bytes that flow into or out of a command.
#[derive(Clone)]
enum Stream {
    /// The agent's own standard input, which is empty.
    Inherited,
    Unknown,
    /// A file that the command names.
    File,
    /// A here-document, or what `echo` prints.
    Text(Rc<WildString>),
    /// One word, such as a number or a folder.
    Word(WildString),
    /// One absolute path, of which nothing more is known.
    Folder,
    /// Any number of paths, each of which fits one of these.
    Paths(Vec<WildString>),
    /// Every variable, with its value.
    Environment,
}

struct Reader<'a> {
    context: &'a Context<'a>,
    steps: &'a mut Vec<Step>,
    shell: Shell,
    state: State,
    /// The text that is being read.
    script: Rc<WildString>,
    /// Of the simple command that is being read, until its program has taken them.
    word_starts: Option<WordStarts>,
    /// The words of that command that have one, if it makes or enters a folder.
    spellings: Vec<(WildString, Spelling)>,
    /// What is being read is run by a program, and not by the command's own shell.
    is_in_program: bool,
    is_in_background: bool,
    input: Stream,
    /// The output of the command that was read last.
    output: Stream,
    /// Output goes to a pipe, a file or a substitution, and not to the agent.
    is_captured: bool,
    /// Those of the run that is being read.
    gaps: Vec<Gap>,
    /// The commands that this run has started and that need no allow of their own, if it has started any.
    started: Option<Vec<Invocation>>,
    /// All that is unknown in the words of the next run is folders that the user's own variables name.
    has_users_folders_only: bool,
    /// A word of the command that is being read stands for what a search or a `nullglob` finds, which can be nothing.
    may_lack_word: bool,
    /// The file that the simple command which was read last empties with `>`.
    emptied: Option<WildString>,
    /// An earlier command may have checked out another branch, or changed where a push goes.
    may_have_switched: bool,
    /// The secret variable that was used last.
    secret: Option<Secret>,
    /// The variables that have been set from such a one.
    secret_copies: BTreeMap<String, Secret>,
    /// The secret variable whose value is on its way through a pipe.
    piped_secret: Option<WildString>,
    /// Some shell prints each command as it has expanded it.
    is_tracing: bool,
    /// What is being read may be no command at all, so no further guess is built on it.
    is_guessing: bool,
    /// The states in which `break`, `continue` or `return` ran.
    escaped: Option<State>,
    /// The states in which an error may have ended the line that is being read.
    aborted: Option<State>,
    /// The subshell that is being read may end before its last command.
    may_end_early: bool,
    /// A loop is open in this very shell and function. Elsewhere, bash goes on after `break` and `continue`.
    can_break: bool,
    /// What is being read is the condition of a `while`, whose body runs only if it succeeds.
    is_loop_condition: bool,
    loops: usize,
    calls: usize,
    locals: Vec<String>,
    /// Functions can be called in ways that the text does not show, so these are read at the end.
    uncalled: Vec<Rc<Node>>,
    /// Those of the shell or subshell that is being read.
    traps: Vec<Trap>,
    disk: files::Disk,
    depth: usize,
    commands: usize,
    work: usize,
    stopped: bool,
}

impl<'a> Reader<'a> {
    fn new(cwd: &WildStr, shell: Shell, context: &'a Context<'a>, steps: &'a mut Vec<Step>) -> Self {
        Self {
            context,
            steps,
            shell,
            state: State::new(cwd),
            script: Rc::default(),
            word_starts: None,
            spellings: Vec::new(),
            is_in_program: false,
            is_in_background: false,
            input: Stream::Inherited,
            output: Stream::Unknown,
            is_captured: false,
            gaps: Vec::new(),
            started: None,
            has_users_folders_only: false,
            may_lack_word: false,
            emptied: None,
            may_have_switched: false,
            secret: None,
            piped_secret: None,
            is_tracing: false,
            secret_copies: BTreeMap::new(),
            is_guessing: false,
            escaped: None,
            aborted: None,
            may_end_early: false,
            can_break: false,
            is_loop_condition: false,
            loops: 0,
            calls: 0,
            locals: Vec::new(),
            uncalled: Vec::new(),
            traps: Vec::new(),
            disk: files::Disk::default(),
            depth: 0,
            commands: 0,
            work: 0,
            stopped: false,
        }
    }

    fn whole(&mut self, command: &str) {
        if command.len() > limits::COMMAND_BYTES {
            return self.unknown("the command is longer than 1 MiB");
        }
        if memchr::memchr(0, command.as_bytes()).is_some() {
            self.unknown("the command holds a NUL byte");
        }
        let first = self.steps.len();
        self.with_own_traps(|reader| reader.script(&wild::literal(command)));
        self.uncalled_functions();
        self.take_back_loads(first);
        self.guess_unknown_reads(command, first);
    }

    fn unknown(&mut self, why: &str) {
        if !self.stopped {
            self.steps.push(Action::Unknown(why.into()).into());
        }
    }

    /// Asks the host only if it must, since that has the call judged twice.
    fn may_be_zsh(&self) -> bool {
        self.shell == Shell::MaybeZsh || self.shell == Shell::Users && inquiry::shell_may_be_zsh()
    }

    /// Reads something whose output the agent does not see, if `is_captured` says so.
    fn capturing<T>(&mut self, is_captured: bool, read: impl FnOnce(&mut Self) -> T) -> T {
        let was_captured = self.is_captured;
        self.is_captured |= is_captured;
        let result = read(self);
        self.is_captured = was_captured;
        result
    }

    /// Gives up on the rest of the command.
    fn stop(&mut self, why: &str) {
        self.unknown(why);
        self.stopped = true;
    }

    /// Counts work, and says whether reading may go on.
    fn spend(&mut self, bytes: usize) -> bool {
        self.work = self.work.saturating_add(bytes);
        if self.work > limits::WORK_BYTES || self.commands > limits::STEPS || self.steps.len() > limits::ACTIONS {
            self.stop("the command expands to more than callgate reads");
        }
        !self.stopped
    }

    /// Reads something one level deeper, within the limit.
    fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        // One level of the text can be two here, as a substitution in a subshell's word is.
        if self.depth >= 2 * limits::NESTING {
            self.stop(guard::Limit::Depth.message());
        }
        if !self.spend(0) {
            return T::default();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads something whose changes to the shell are lost afterwards.
    fn subshell(&mut self, read: impl FnOnce(&mut Self)) {
        let state = self.state.clone();
        let escaped = self.escaped.take();
        let input = self.input.clone();
        let can_break = std::mem::take(&mut self.can_break);
        let outer_may_end_early = std::mem::take(&mut self.may_end_early);
        self.with_own_traps(|reader| reader.catching_aborts(read));
        let inner = std::mem::replace(&mut self.state, state);
        if !self.may_end_early {
            self.state.take_made_folders(&inner);
        }
        self.may_end_early = outer_may_end_early;
        self.escaped = escaped;
        self.input = input;
        self.can_break = can_break;
    }

    /// The same for something that may not have run by the time of the next command.
    fn aside(&mut self, read: impl FnOnce(&mut Self)) {
        let made_folders = self.state.made_folders.clone();
        self.subshell(read);
        self.state.made_folders = made_folders;
    }
}
