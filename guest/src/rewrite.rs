//! Puts `callgate exec` before the programs of a shell command that are allowed only when confined.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::action::{Action, Step};
use crate::invocation::{Confining, Site};
use crate::wit::{Level, Verdict};
use crate::{shell, wild};

/// These need what a confined program lacks, such as git's files or the user's sockets and processes.
const NEED_THE_MACHINE: [&str; 9] = ["docker", "gh", "git", "glab", "lsof", "pgrep", "podman", "ps", "ss"];

/// A step, and what the policy says of it.
#[derive(Clone, Copy)]
pub(crate) struct Judged<'a> {
    pub(crate) step: &'a Step,
    pub(crate) verdict: Verdict,
    pub(crate) confine: Option<Level>,
}

/// A program that is allowed when it is confined, or a step that is so and belongs to no program.
struct Need<'a> {
    level: Level,
    site: Option<&'a Site>,
    /// The wrappers that the command has there, from the outside in.
    wrappers: Vec<&'a Confining>,
    starts_with_wrapper: bool,
}

/// What one call needs.
pub(crate) struct Needs<'a> {
    each: Vec<Need<'a>>,
    steps: &'a [Judged<'a>],
    /// Of the strictest step.
    pub(crate) verdict: Verdict,
}

/// New text for a part of a command.
struct Edit {
    replaced: Range<usize>,
    level: Level,
    own_variables: Vec<String>,
}

fn strictest(steps: &[Judged]) -> Verdict {
    steps.iter().map(|judged| judged.verdict).max().unwrap_or(Verdict::Allow)
}

impl<'a> Need<'a> {
    /// A program that a person is asked about runs as they saw it. A wrapper that the model has written is replaced,
    /// so it can choose no policy or workspace.
    fn of(steps: &[Judged<'a>]) -> Option<Self> {
        let first = steps.first()?.step;
        let wrappers: Vec<&Confining> = steps.iter().filter_map(|judged| judged.step.confining()).collect();
        let levels = steps.iter().map(|judged| judged.confine).chain(wrappers.iter().map(|wrapper| wrapper.level));
        let level = levels.max().flatten().filter(|_| strictest(steps) == Verdict::Allow)?;
        Some(Self { level, site: first.site(), wrappers, starts_with_wrapper: first.confining().is_some() })
    }

    fn is_met_by(&self, wrapper: &[String]) -> bool {
        let [written] = self.wrappers[..] else { return false };
        let words = written.words.iter().map(|word| word.as_str()).filter(|word| *word != "--offline");
        self.starts_with_wrapper && written.level >= Some(self.level) && words.eq(wrapper)
    }

    /// Absent if the program's place in the command is not certain, or a wrapper there would come too late.
    fn edit(&self, command: &str) -> Option<Edit> {
        let site = self.site.filter(|site| !site.has_secret_copy)?;
        let script = site.script.as_str();
        let before = if script == wild::literal(command).as_str() { 0 } else { substitution_at(command, script)? };
        let byte_at = |chars: usize| Some(command.char_indices().nth(before + chars)?.0);
        let replaced = byte_at(site.replaced.start)?..byte_at(site.replaced.end)?;
        Some(Edit { replaced, level: self.level, own_variables: site.own_variables.clone() })
    }
}

/// How many characters of the command come before the one substitution that has this text.
fn substitution_at(command: &str, script: &str) -> Option<usize> {
    let is_whole =
        |&at: &usize| command[..at].ends_with(['(', '`']) && command[at + script.len()..].starts_with([')', '`']);
    let mut places = command.match_indices(script).map(|(at, _)| at).filter(is_whole);
    let only = places.next().filter(|_| places.next().is_none())?;
    Some(command[..only].chars().count())
}

impl<'a> Needs<'a> {
    /// Absent if nothing needs confining.
    pub(crate) fn of(steps: &'a [Judged<'a>]) -> Option<Self> {
        let verdict = strictest(steps);
        let mut each = Vec::new();
        let mut rest = steps;
        while let Some(first) = rest.first() {
            let length = first.step.site().map_or(1, |site| site.steps.clamp(1, rest.len()));
            let (program, after) = rest.split_at(length);
            each.extend(Need::of(program));
            rest = after;
        }
        // Only a wrapper around the whole command could reach these, and it would also confine what a person approves.
        each.retain(|need| need.site.is_some() || verdict == Verdict::Allow);
        (!each.is_empty() && verdict < Verdict::Deny).then_some(Self { each, steps, verdict })
    }

    pub(crate) fn level(&self) -> Level {
        self.each.iter().map(|need| need.level).max().unwrap_or(Level::Files)
    }

    pub(crate) fn are_met_by(&self, wrapper: &[String]) -> bool {
        self.each.iter().all(|need| need.is_met_by(wrapper))
    }

    /// Commands that may meet these needs, the best first. Only reading one shows that it does.
    pub(crate) fn proposals(&self, command: &str, wrapper: &[String]) -> Vec<String> {
        let by_program = self.wrap_programs(command, wrapper).filter(|_| !self.shares_a_loopback());
        by_program.into_iter().chain(self.wrap_whole(command, wrapper)).collect()
    }

    /// Whether an offline program in the background may be a server for another part of the command.
    fn shares_a_loopback(&self) -> bool {
        let offline = || self.each.iter().filter(|need| need.level == Level::Offline);
        let has_client = offline().count() > 1 || self.actions().any(|action| matches!(action, Action::Fetch(_)));
        has_client && offline().any(|need| need.site.is_some_and(|site| site.is_in_background))
    }

    fn actions(&self) -> impl Iterator<Item = &Action> {
        self.steps.iter().map(|judged| &judged.step.action)
    }

    fn wrap_programs(&self, command: &str, wrapper: &[String]) -> Option<String> {
        // The body of a loop is read more than once.
        let mut edits = BTreeMap::<usize, Edit>::new();
        for need in &self.each {
            let mut edit = need.edit(command)?;
            if let Some(earlier) = edits.get(&edit.replaced.start) {
                edit.level = edit.level.max(earlier.level);
                edit.own_variables.retain(|variable| earlier.own_variables.contains(variable));
            }
            edits.insert(edit.replaced.start, edit);
        }
        let mut text = String::new();
        let mut done = 0;
        for Edit { replaced, level, own_variables } in edits.into_values() {
            text += command.get(done..replaced.start)?;
            text += &prefix(wrapper, level);
            // They would be withheld like the user's own.
            if !own_variables.is_empty() {
                text += &format!("env {} ", quoted_words(&own_variables));
            }
            done = replaced.end;
        }
        Some(text + command.get(done..)?)
    }

    fn wrap_whole(&self, command: &str, wrapper: &[String]) -> Option<String> {
        let needs_the_machine =
            |action: &Action| matches!(action, Action::Run(run) if NEED_THE_MACHINE.contains(&run.name().as_str()));
        // With no program, the command is there for what it does to the agent's shell.
        let has_program = self.steps.iter().any(|judged| judged.step.site().is_some());
        if self.verdict > Verdict::Allow || !has_program || self.actions().any(needs_the_machine) {
            return None;
        }
        let (change_of_folder, rest) = command.split_at(leading_cd(command));
        Some(format!("{change_of_folder}{}bash -c {}", prefix(wrapper, self.level()), quoted(rest)))
    }
}

/// The length of a `cd FOLDER && ` at the start, which the agent's own shell must run.
fn leading_cd(command: &str) -> usize {
    let Some((first, _)) = command.split_once("&& ") else { return 0 };
    let is_cd = first.strip_prefix("cd ").is_some_and(|folder| is_plain(folder.trim().trim_matches(['"', '\''])));
    if is_cd { first.len() + "&& ".len() } else { 0 }
}

fn prefix(wrapper: &[String], level: Level) -> String {
    let option = if level == Level::Offline { " --offline" } else { "" };
    format!("{}{option} -- ", quoted_words(wrapper))
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+,-./:@_".contains(&byte))
}

fn quoted(word: &str) -> String {
    if is_plain(word) { word.into() } else { shell::in_single_quotes(word) }
}

fn quoted_words(words: &[String]) -> String {
    words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
}
