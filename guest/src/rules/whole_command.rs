//! Conditions that spell a whole command, with `exact` and `only_flags`. Their author has seen every word of it.

use super::commands;
use super::index::{Damaged, Key};
use super::judge::Judge;
use super::model::{Condition, Filter, FlagPattern, RunPattern, Side, Target};
use crate::action::Action;
use crate::invocation::Invocation;
use crate::wild::{Fit, WildStr};

fn spells(pattern: &RunPattern, filter: &Filter, word: &WildStr) -> bool {
    let is_in = |flag: &FlagPattern| match &flag.value {
        Some(value) => *value == word || word.split_once('=') == Some((&flag.name, value)),
        None => flag.name == word,
    };
    pattern.operands.iter().any(|operand| operand.word == word)
        || pattern.flags.iter().map(|flag| &flag.pattern).chain(&filter.flags).any(is_in)
}

impl Judge<'_> {
    /// Whether someone's own allow spells this whole command, and so accounts for this word in it.
    pub(super) fn is_in_whole_command(&self, run: &Invocation, word: &WildStr) -> Result<bool, Damaged> {
        for number in self.index.list(Key::RUN.with(run.name()).all())? {
            let clause = self.index.clause(u32::from_le_bytes(*number) as usize)?;
            let Target::Run(pattern) = &clause.target else { continue };
            if commands::fit(pattern, run, true, self.roots, Side::Lenient) != Fit::Yes {
                continue;
            }
            let rule = self.index.rule(clause.rule)?;
            let is_own = !rule.preset && !rule.observe;
            if is_own
                && is_whole_command(&rule.filter)
                && word.is_exact()
                && spells(pattern, &rule.filter, word)
                && self.surely_allows(rule, clause, run)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether a filter leaves no room for another operand or option.
pub(super) fn is_whole_command(filter: &Filter) -> bool {
    filter.exact && filter.only_flags.is_some()
}

/// Whether an exception names the script or command that a program hands its further words to.
pub(super) fn names_script(exception: &Condition) -> bool {
    exception.targets.iter().any(|target| matches!(target, Target::Run(pattern) if pattern.ends_late))
}

/// A variable that makes a command run other code makes it another command than the one that is excepted.
pub(super) fn unaltered_fit(exception: &Filter, action: &Action, side: Side) -> Fit {
    let is_altered = matches!(action, Action::Run(run) if run.altered);
    if is_altered && side == Side::Lenient && is_whole_command(exception) { Fit::Maybe } else { Fit::Yes }
}
