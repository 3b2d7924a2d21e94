//! Simple commands: their words, assignments and redirects, and which program or function runs.

use rable::ast::Node;

use super::confining::WordStarts;
use super::expand::Place;
use super::walk::Failure;
use super::{Reader, Stream, variables};
use crate::action::{Action, Step, Weight};
use crate::invocation::{Invocation, StandsFor};
use crate::path::{file_name, join, normalize};
use crate::wild::{SPLIT, WildString, plain};

const RESERVED: &[&str] = &["]]", "then", "else", "elif", "fi", "do", "done", "esac", "in", "}", "{", "[[", "!"];

/// What starts a command. Only the shell has builtins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caller {
    Shell,
    Program,
}

impl Reader<'_> {
    pub(super) fn simple(&mut self, assignments: &[Node], nodes: &[Node], redirects: &[Node]) -> Failure {
        let first = nodes.first().map_or("", |node| self.raw(node).as_str());
        if RESERVED.contains(&first) && assignments.is_empty() {
            self.unknown("a syntax error: a keyword is out of place");
        }
        self.check_words_after_redirects(nodes, redirects);
        let failure = self.words_and_run(first, assignments, nodes, redirects);
        if let Some(secret) = &mut self.secret {
            secret.is_fresh = false;
        }
        failure
    }

    fn words_and_run(&mut self, first: &str, assignments: &[Node], nodes: &[Node], redirects: &[Node]) -> Failure {
        // To test a variable is not to use its value.
        let earlier_secret = matches!(first, "[" | "test" | ":").then(|| self.secret.clone());
        let declares = matches!(first, "export" | "local" | "declare" | "typeset" | "readonly");
        self.may_lack_word = false;
        let words = if declares { self.declaration(nodes) } else { self.words(nodes) };
        let may_lack_word = self.may_lack_word;
        if let Some(secret) = earlier_secret {
            self.secret = secret;
        }
        let input = (!redirects.is_empty()).then(|| self.input.clone());
        if words.is_empty() {
            // Bash assigns first here, so the redirects are read both ways.
            self.redirects(redirects);
            for node in assignments {
                let raw = self.raw(node);
                self.assignment(raw);
            }
            if !assignments.is_empty() {
                self.redirects(redirects);
            }
            self.output = Stream::Unknown;
            self.input = input.unwrap_or_else(|| self.input.clone());
            return None;
        }
        let first_step = self.steps.len();
        self.emptied = None;
        let may_skip = self.redirects(redirects) || self.may_lack_builtin(&words[0]);
        let skipped = may_skip.then(|| self.state.clone());
        let detached = self.may_detach(redirects).then(|| self.state.clone());
        let emptied = self.emptied.take();
        let before = (!assignments.is_empty()).then(|| self.state.clone());
        let mut names = Vec::new();
        for node in assignments {
            let raw = self.raw(node);
            if let Some(name) = self.assignment(raw) {
                self.export(name);
                names.push(name);
            }
        }
        let keeps_input = words == ["exec"];
        // POSIX shells keep an assignment that comes before one of these.
        let may_keep = matches!(
            words[0].as_str(),
            ":" | "." | "eval" | "export" | "readonly" | "set" | "declare" | "local" | "typeset" | "read"
        );
        let is_function = self.state.scope.functions.contains_key(words[0].as_str());
        let is_redirected = redirects.iter().any(super::redirect::sends_output_to_file);
        self.has_users_folders_only =
            !is_function && words.iter().any(|word| word.may_be_option()) && self.are_plain_but_for_folders(nodes);
        self.word_starts = (!self.is_in_program && !self.is_guessing).then(|| WordStarts::of(nodes));
        self.note_spellings(nodes, &words);
        self.may_lack_word = may_lack_word;
        let mut failure = self.capturing(is_redirected, |reader| reader.dispatch(words));
        self.word_starts = None;
        self.emptied = emptied;
        self.check_emptied(first_step);
        if is_redirected {
            self.piped_secret = None;
        }
        if let Some(before) = before {
            for state in std::iter::once(&mut self.state).chain(&mut failure) {
                let scope = state.edit();
                for &name in &names {
                    match before.variable(name) {
                        _ if may_keep || is_function => {
                            scope.variables.insert(name.into(), super::state::Variable::unknown())
                        }
                        Some(earlier) => scope.variables.insert(name.into(), earlier.clone()),
                        None => scope.variables.remove(name),
                    };
                }
                // `IFS= read` is common, and `read` sets no variable but those that it names.
                if first == "read" && before.variable("IFS").is_none() && !nodes.iter().any(|node| node_is(node, "IFS"))
                {
                    scope.variables.remove("IFS");
                }
                if !may_keep && !is_function {
                    scope.altered_by.clone_from(&before.scope.altered_by);
                }
            }
        }
        if let Some(input) = input.filter(|_| !keeps_input) {
            self.input = input;
        }
        if redirects.iter().any(super::redirect::changes_output) {
            self.output = Stream::Unknown;
        }
        self.merge(detached);
        self.or_skipped(failure, skipped)
    }

    /// Whether each word has no expansion, or is like `"$HOME_OF_TOOL/file"`. Nobody keeps an option in such a variable.
    fn are_plain_but_for_folders(&mut self, nodes: &[Node]) -> bool {
        nodes.iter().all(|node| {
            let raw = self.raw(node).as_str();
            let Some((variable, rest)) = raw.strip_prefix("\"$").and_then(|raw| raw.split_once('/')) else {
                let is_wild_option = raw.starts_with('-') && raw.contains(['*', '?', '[']);
                return !raw.contains(['$', '`']) && !is_wild_option;
            };
            let name = variable.trim_matches(['{', '}', '"']);
            let is_users = name.len() > 1 && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
            let is_shells = name.starts_with("BASH") || matches!(name, "MAPFILE" | "OPTARG" | "REPLY");
            is_users && !is_shells && self.state.variable(name).is_none() && !rest.contains(['$', '`'])
        })
    }

    /// The words of `export` and its kin, whose assignments are not split.
    fn declaration(&mut self, nodes: &[Node]) -> Vec<WildString> {
        let mut words = Vec::new();
        for node in nodes {
            let raw = self.raw(node);
            match variables::split_assignment(raw) {
                Some((target, value)) if value.starts_with('(') => {
                    self.assignment(raw);
                    words.push(target.trim_end_matches('+').into());
                }
                Some((target, value)) => {
                    if value.contains('{') && value.contains(',') && !value.starts_with(['\'', '"']) {
                        self.unknown("a declaration holds a brace expansion");
                    }
                    let value = self.expand_one(value, Place::Word);
                    words.push(WildString::concat([target, plain("="), &value]));
                }
                None => self.expand_into(raw, &mut words),
            }
        }
        words
    }

    /// Runs a function of that name if there is one, and the builtin or program if there may not be.
    fn dispatch(&mut self, words: Vec<WildString>) -> Failure {
        let Some(bodies) = self.state.scope.functions.get(words[0].as_str()).cloned() else {
            return self.run(words, Weight::Full, Caller::Shell);
        };
        let start = self.state.clone();
        let mut ends = Vec::new();
        for body in &bodies {
            self.state = start.clone();
            match body {
                Some(body) => self.call(body, &words[1..]),
                None => ends.extend(self.run(words.clone(), Weight::Full, Caller::Shell)),
            }
            ends.push(self.state.clone());
        }
        for end in ends {
            self.merge(Some(end));
        }
        self.output = Stream::Unknown;
        None
    }

    /// Runs a program, or a builtin if the shell itself runs the words.
    pub(super) fn run(&mut self, words: Vec<WildString>, weight: Weight, caller: Caller) -> Failure {
        self.commands += 1;
        self.output = Stream::Unknown;
        let has_users_folders_only = std::mem::take(&mut self.has_users_folders_only);
        let first = words.first()?;
        if !self.spend(8 * words.len()) {
            return None;
        }
        if !first.is_exact() && first != "[" {
            self.unknown("the program is named by a variable, a substitution or a glob");
            // If the word is empty, the next one is the program.
            if first == SPLIT && words.len() > 1 {
                self.subshell(|reader| {
                    drop(reader.nested(|reader| reader.run(words[1..].to_vec(), Weight::Named, caller)))
                });
            }
            if !file_name(first).is_exact() {
                return None;
            }
        } else if first.starts_with('=') {
            self.unknown("zsh reads a word that starts with `=` as a program's path");
        }
        if let Some(confining) = self.confining(&words) {
            self.run_confined(confining, &words, weight);
            return None;
        }
        let mut invocation = Invocation::parse(words);
        if invocation.words[0] == "[" {
            let mut words = invocation.words;
            words[0] = plain("test").into();
            words.pop_if(|last| last == "]");
            invocation = Invocation::parse(words);
        }
        invocation.may_have_more &= !has_users_folders_only;
        if !invocation.is_bare() {
            invocation.location = Some(normalize(&join(&self.state.cwd, &invocation.words[0])).into_owned());
        }
        if let Stream::Text(text) = &self.input {
            invocation.input = Some(text.clone());
        }
        let is_builtin = caller == Caller::Shell
            && !invocation.words[0].contains('/')
            && super::builtins::is_builtin(&invocation.words[0]);
        invocation.altered = !is_builtin && self.state.scope.altered_by.is_some();
        // The run comes before its effects, and is filled in once they have been read.
        let slot = self.steps.len();
        self.steps.push(Action::Tool(String::new()).into());
        let outer_gaps = std::mem::take(&mut self.gaps);
        let outer_started = self.started.take();
        let mut is_transparent = false;
        let site = if is_builtin { None } else { self.open_site(None) };
        let failure = if is_builtin {
            self.builtin(&invocation, weight, &mut is_transparent)
        } else {
            is_transparent = self.in_program(|reader| reader.program(&mut invocation, weight));
            None
        };
        if !is_transparent {
            self.find_shown_secret(&invocation);
        }
        invocation.gaps = std::mem::replace(&mut self.gaps, outer_gaps);
        let started = std::mem::replace(&mut self.started, outer_started);
        self.note_start(&mut invocation, started, weight, is_transparent);
        let weight = match weight {
            _ if invocation.altered || invocation.flags.iter().any(|flag| flag.alters) => Weight::Full,
            _ if is_transparent && invocation.is_bare() => Weight::Named,
            weight => weight,
        };
        invocation.site = self.close_site(site, slot);
        self.steps[slot] = Step { action: Action::Run(invocation), weight };
        failure
    }

    /// Says what a run stands for, and tells the launcher around it, if there is one, what that has started.
    fn note_start(
        &mut self,
        run: &mut Invocation,
        started: Option<Vec<Invocation>>,
        weight: Weight,
        is_transparent: bool,
    ) {
        let is_launched = weight == Weight::Named && !self.is_guessing;
        if is_transparent && run.is_bare() {
            if is_launched {
                self.started.get_or_insert_default().extend(started.unwrap_or_default());
            }
            return;
        }
        run.stands_for = started.map(StandsFor::new);
        if !run.is_bare() {
            run.stands_for = Some(StandsFor::new(vec![run.by_bare_name()]));
        }
        if is_launched && self.spend(run.words.iter().map(|word| word.len()).sum()) {
            self.started.get_or_insert_default().push(run.clone());
        }
    }
}

fn node_is(node: &Node, text: &str) -> bool {
    matches!(&node.kind, rable::ast::NodeKind::Word { value, .. } if value.contains(text))
}
