//! Finds what keeps an allow from standing: a part of the command that is not understood, and could matter.

use super::index::{Damaged, Key};
use super::judge::Judge;
use super::model::{Anchor, Rule, Target, View};
use crate::action::{Action, PathUse, Step};
use crate::invocation::{Gap, Invocation, Risk, Suspect};
use crate::path::{is_hidden, join, normalize};
use crate::template::quote;
use crate::wild::{Fit, WildStr, plain};
use crate::wit::{Access, Level, Reach, Verdict};

/// A name that no rule singles out.
const ORDINARY: &WildStr = plain("ordinary");

/// Which gaps matter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Care {
    /// Whatever could. A rule has picked this command out as safe.
    Possible,
    /// The same, but for what a search might find. Offline, it is also no matter what the program might run, or write
    /// in the workspace.
    Confined(Level),
    /// Only what surely meets an ask or a deny. The policy allows what it has never heard of.
    Sure,
}

fn one_file(access: Access, path: &WildStr) -> Action {
    Action::Path(PathUse::new(access, path.into(), Reach::One))
}

impl<'a> Judge<'a> {
    /// The number of the first gap that matters.
    pub(super) fn first_gap(&self, run: &Invocation, care: Care, view: View) -> Result<Option<usize>, Damaged> {
        for (number, gap) in run.gaps.iter().enumerate() {
            let matters = match gap {
                Gap::Path(Suspect { risk: Risk::Search, .. }) if matches!(care, Care::Confined(_)) => false,
                Gap::Path(suspect) => {
                    self.is_off_limits(suspect, care, view)?
                        && !self.is_spelled_out(run, suspect, view)?
                        && !self.is_in_whole_command(run, &suspect.word)?
                }
                Gap::Word(_) if matches!(care, Care::Sure | Care::Confined(Level::Offline)) => false,
                Gap::Word(word) => !self.is_in_whole_command(run, word)?,
                Gap::MayShowSecret(_) => care != Care::Sure,
                Gap::ShowsSecret(_) | Gap::ShowsEnvironment => true,
            };
            if matters {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    fn is_off_limits(&self, suspect: &Suspect, care: Care, view: View) -> Result<bool, Damaged> {
        let counts = |rule: &Rule, fit: Fit| match care {
            _ if rule.observe && view == View::Enforced => false,
            Care::Possible | Care::Confined(_) => rule.verdict > Verdict::Allow,
            Care::Sure => rule.verdict >= Verdict::Ask && fit == Fit::Yes,
        };
        let workspace = self.workspace_root();
        if self.is_singled_out(&one_file(Access::Read, &suspect.path), workspace, counts)? {
            return Ok(true);
        }
        // A formatter that is given `.claude` changes the settings in it.
        let reach = if is_hidden(&suspect.word) { Reach::Tree } else { Reach::One };
        let write = Action::Path(PathUse::new(Access::Write, suspect.path.clone(), reach));
        match &suspect.risk {
            Risk::Read | Risk::Search => Ok(false),
            _ if care == Care::Confined(Level::Offline) && self.stays_in_workspace(&write)? => Ok(false),
            Risk::WriteIn(folder) => self.is_singled_out(&write, Some(folder), counts),
            Risk::Write if self.is_singled_out(&write, workspace, counts)? => Ok(true),
            Risk::Write if care == Care::Sure || self.stays_in_workspace(&write)? => Ok(false),
            Risk::Write => {
                let hits = self.step(&Step::from(write))?;
                Ok(hits.of(view).is_some_and(|hit| hit.verdict > Verdict::Allow))
            }
        }
    }

    pub(super) fn workspace_root(&self) -> Option<&WildStr> {
        self.roots.workspace.first().map(|root| root.as_text())
    }

    /// Whether a rule that counts matches the action, and not just any file in the folder.
    pub(super) fn is_singled_out(
        &self,
        action: &Action,
        folder: Option<&WildStr>,
        counts: impl Fn(&Rule, Fit) -> bool,
    ) -> Result<bool, Damaged> {
        let matching = self.rules_on(action, &counts)?;
        let (Action::Path(used), Some(folder), false) = (action, folder, matching.is_empty()) else {
            return Ok(!matching.is_empty());
        };
        let ordinary = one_file(used.access, &join(folder, ORDINARY));
        let general = self.rules_on(&ordinary, &|_, fit| fit == Fit::Yes)?;
        Ok(matching.iter().any(|number| !general.contains(number)))
    }

    fn rules_on(&self, action: &Action, counts: &dyn Fn(&Rule, Fit) -> bool) -> Result<Vec<usize>, Damaged> {
        let mut numbers = Vec::new();
        self.places(action, |place| {
            self.matches(action, place, |number, rule, fit| numbers.extend(counts(rule, fit).then_some(number)))
        })?;
        Ok(numbers)
    }

    fn stays_in_workspace(&self, action: &Action) -> Result<bool, Damaged> {
        let mut stays = true;
        self.places(action, |place| {
            stays &= place.is_some_and(|place| self.roots.holds(Anchor::Workspace, place));
            Ok(())
        })?;
        Ok(stays)
    }

    /// Whether a rule that allows the run has this very word in its pattern, and so accounts for it.
    fn is_spelled_out(&self, run: &Invocation, suspect: &Suspect, view: View) -> Result<bool, Damaged> {
        for number in self.index.list(Key::RUN.with(run.name()).all())? {
            let clause = self.index.clause(u32::from_le_bytes(*number) as usize)?;
            let Target::Run(pattern) = &clause.target else { continue };
            let operands = pattern.operands.iter().map(|operand| &operand.word);
            let values = pattern.flags.iter().filter_map(|flag| flag.pattern.value.as_ref());
            let has_word = suspect.word.is_exact() && operands.chain(values).any(|word| *word == suspect.word);
            let rule = self.index.rule(clause.rule)?;
            if has_word && (view == View::Observed || !rule.observe) && self.surely_allows(rule, clause, run) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Why no rule allows a run with this gap.
pub(super) fn explain(gap: &Gap) -> String {
    match gap {
        Gap::Path(suspect) if suspect.word == "." => {
            format!(
                "it works in {}, which is protected or outside the workspace",
                quote(&normalize(&suspect.path).show())
            )
        }
        Gap::Path(suspect) => {
            format!("`{}` could name a file that is protected or outside the workspace", quote(&suspect.word.show()))
        }
        Gap::Word(word) => format!("`{}` could make it do more than its name says", quote(&word.show())),
        Gap::MayShowSecret(name) => format!("it could print ${}, which is named like a secret", quote(name)),
        Gap::ShowsSecret(name) => format!("it prints ${}, which is named like a secret", quote(name)),
        Gap::ShowsEnvironment => "it prints the environment, which can hold secrets".into(),
    }
}
