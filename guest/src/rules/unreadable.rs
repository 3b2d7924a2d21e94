//! What may not be read may not be overwritten or deleted without a prompt: the agent cannot know what it destroys.

use std::cmp::Reverse;

use super::index::Damaged;
use super::judge::Judge;
use super::model::{Anchor, Rule, View};
use super::places::Place;
use crate::action::{Action, PathUse, Step, Weight};
use crate::inquiry;
use crate::wild::Fit;
use crate::wit::{Access, Reach, Verdict};

/// Whether no other rule on the same path takes its place, so that no other layer's allow can lift it.
pub(super) fn holds_by_itself(rule: &Rule) -> bool {
    rule.layer.is_floor() || rule.names_approvers()
}

impl<'a> Judge<'a> {
    /// The least verdict on a change to a place that some rule keeps from being read, and that rule.
    pub(super) fn blind_change(
        &self,
        change: &PathUse,
        place: &Place,
        view: View,
    ) -> Result<Option<(Verdict, &'a Rule)>, Damaged> {
        let all = self.blind_changes(change, place, view)?.into_iter();
        Ok(all
            .max_by_key(|&(verdict, rule)| (verdict, rule.names_approvers(), rule.layer.is_floor(), Reverse(&rule.id))))
    }

    /// The enforced rules on reading that make an ask of a step which changes a place.
    pub(super) fn asking_of_blind_change(&self, step: &Step, place: Option<&Place>) -> Result<Vec<&'a Rule>, Damaged> {
        let (Action::Path(change), Some(place)) = (&step.action, place) else { return Ok(Vec::new()) };
        if change.access == Access::Read || matches!(step.weight, Weight::Remote | Weight::Guessed) {
            return Ok(Vec::new());
        }
        let all = self.blind_changes(change, place, View::Enforced)?.into_iter();
        Ok(all.filter(|(verdict, _)| *verdict == Verdict::Ask).map(|(_, rule)| rule).collect())
    }

    fn blind_changes(&self, change: &PathUse, place: &Place, view: View) -> Result<Vec<(Verdict, &'a Rule)>, Damaged> {
        let is_new = || change.access == Access::Write && place.is_exact && inquiry::exists(&place.path) == Some(false);
        let mut verdicts = Vec::new();
        for (fit, rule) in self.forbidding(change, place, view)? {
            if self.is_allowed_by_name(change, rule)? {
                continue;
            }
            let is_loss =
                fit == Fit::Yes && rule.verdict >= Verdict::Ask && !self.roots.is_temporary(place) && !is_new();
            verdicts.push((if is_loss { Verdict::Ask } else { Verdict::Pass }, rule));
        }
        Ok(verdicts)
    }

    /// Of the rules that keep a place from being read, those that hold by themselves and the surest of the rest.
    fn forbidding(&self, change: &PathUse, place: &Place, view: View) -> Result<Vec<(Fit, &'a Rule)>, Damaged> {
        let mut forbidding = Vec::new();
        if place.is_exact && place.path.starts_with("/dev/") {
            return Ok(forbidding);
        }
        // What is unpacked into a folder replaces only some of its files.
        let reach = if change.access == Access::Delete { change.reach } else { Reach::One };
        let read = Action::Path(PathUse::new(Access::Read, change.path.clone(), reach));
        let mut surest: Option<(Fit, &Rule)> = None;
        self.matches(&read, Some(place), |_, rule, fit| {
            let is_private =
                rule.verdict == Verdict::Pass && fit == Fit::Yes && self.roots.holds(Anchor::Workspace, place);
            let counts = (rule.verdict >= Verdict::Ask || is_private) && (view == View::Observed || !rule.observe);
            let rank = |fit: Fit, rule: &'a Rule| (fit, rule.verdict, Reverse(&rule.id));
            if counts && holds_by_itself(rule) {
                forbidding.push((fit, rule));
            } else if counts && surest.is_none_or(|(held, other)| rank(fit, rule) > rank(held, other)) {
                surest = Some((fit, rule));
            }
        })?;
        forbidding.extend(surest);
        Ok(forbidding)
    }

    /// Whether the layer that forbids the read has picked the path out for this change, as with a build folder.
    fn is_allowed_by_name(&self, change: &PathUse, forbidding: &Rule) -> Result<bool, Damaged> {
        let action = Action::Path(PathUse { path: change.path.clone(), ..*change });
        let is_allow = |rule: &Rule, _| rule.verdict == Verdict::Allow && rule.layer == forbidding.layer;
        self.is_singled_out(&action, self.workspace_root(), is_allow)
    }
}
