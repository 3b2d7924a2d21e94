//! `callgate exec` in a command, and the places where it can be put.

use std::rc::Rc;

use rable::ast::{Node, NodeKind};

use super::Reader;
use super::secret_names::is_secret;
use crate::action::{Action, Step, Weight};
use crate::invocation::{Confining, Invocation, Site};
use crate::wild::{WildString, plain};
use crate::wit::Level;

/// These start the program that follows them, and no wrapper can start them.
const BUILTIN_PREFIXES: [&str; 3] = ["builtin", "command", "exec"];

/// How many exported variables are looked at for each program. The others are treated like the user's.
const EXPORTED: usize = 64;

/// Where the words of the simple command that is being read begin, from its program's on.
pub(super) struct WordStarts(Vec<usize>);

impl WordStarts {
    /// As many as the longest wrapper has, and one.
    const KEPT: usize = 7;

    pub(super) fn of(nodes: &[Node]) -> Self {
        let is_prefix = |node: &&Node| matches!(&node.kind, NodeKind::Word { value, .. } if BUILTIN_PREFIXES.contains(&value.as_str()));
        Self(nodes.iter().skip_while(is_prefix).take(Self::KEPT).map(|node| node.span.start).collect())
    }
}

impl Confining {
    /// What rules see of it. The command that follows is judged by itself.
    fn as_run(&self) -> Invocation {
        let mut words = vec![plain("callgate").into(), plain("exec").into()];
        if self.level.is_none() {
            words.push(plain("--unconfined").into());
        }
        Invocation::parse(words)
    }

    /// The place of the command's first word.
    fn command_at(&self) -> usize {
        self.words.len() + 1
    }
}

impl Reader<'_> {
    /// The wrapper that these words start with. With any other option it is an ordinary use of callgate.
    pub(super) fn confining(&self, words: &[WildString]) -> Option<Confining> {
        let [program, subcommand, ..] = words else { return None };
        if subcommand != "exec" || program != "callgate" && !self.context.folders.gate.contains(program) {
            return None;
        }
        let end = words.iter().position(|word| word == "--").filter(|end| end + 1 < words.len())?;
        if !words[..end].iter().all(|word| word.is_exact()) {
            return None;
        }
        let options: Vec<&str> = words.get(2..end)?.iter().map(|word| word.as_str()).collect();
        let level = match options[..] {
            [] | ["--ticket", _] => Some(Level::Files),
            ["--offline"] | ["--ticket", _, "--offline"] | ["--offline", "--ticket", _] => Some(Level::Offline),
            ["--unconfined"] | ["--ticket", _, "--unconfined"] | ["--unconfined", "--ticket", _] => None,
            _ => return None,
        };
        Some(Confining { words: words[..end].to_vec(), level })
    }

    pub(super) fn run_confined(&mut self, confining: Confining, words: &[WildString], weight: Weight) {
        let site = self.open_site(Some(&confining));
        let slot = self.steps.len();
        self.steps.push(Action::Tool(String::new()).into());
        self.in_program(|reader| reader.wrapped(words[confining.command_at()..].to_vec(), weight));
        let mut run = confining.as_run();
        run.site = self.close_site(site, slot);
        run.confining = Some(Rc::new(confining));
        self.steps[slot] = Step { action: Action::Run(run), weight: Weight::Named };
    }

    pub(super) fn in_program<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let was_in_program = std::mem::replace(&mut self.is_in_program, true);
        let result = read(self);
        self.is_in_program = was_in_program;
        result
    }

    /// The site of the program that is about to be read, if the command's own shell starts it.
    pub(super) fn open_site(&mut self, confining: Option<&Confining>) -> Option<Site> {
        let WordStarts(starts) = self.word_starts.take()?;
        let command_at = confining.map_or(0, Confining::command_at);
        Some(Site {
            script: Rc::clone(&self.script),
            replaced: *starts.first()?..*starts.get(command_at)?,
            steps: 0,
            is_in_background: self.is_in_background,
            has_secret_copy: self.secret_copies.keys().any(|name| !is_secret(name)),
            own_variables: self.own_variables(),
        })
    }

    /// Gives it the steps that have been read since its run, which is at `slot`.
    pub(super) fn close_site(&self, site: Option<Site>, slot: usize) -> Option<Rc<Site>> {
        site.map(|site| Rc::new(Site { steps: self.steps.len() - slot, ..site }))
    }

    fn own_variables(&self) -> Vec<String> {
        let mut assignments = Vec::new();
        let exported = self.state.scope.variables.iter().filter(|(_, variable)| variable.exported);
        for (name, variable) in exported.take(EXPORTED) {
            if let [value] = variable.items.as_slice()
                && value.is_exact()
                && is_secret(name)
            {
                assignments.push(format!("{name}={}", value.as_str()));
            }
        }
        assignments
    }
}
