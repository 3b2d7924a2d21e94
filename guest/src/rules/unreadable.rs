//! What may not be read may not be overwritten or deleted without a prompt: the agent cannot know what it destroys.

use std::cmp::Reverse;

use super::index::Damaged;
use super::judge::Judge;
use super::model::{Anchor, Rule, View};
use super::places::Place;
use crate::action::{Action, PathUse};
use crate::inquiry;
use crate::wild::Fit;
use crate::wit::{Access, Reach, Verdict};

impl<'a> Judge<'a> {
    /// The least verdict on a change to a place that some rule keeps from being read, and that rule.
    pub(super) fn blind_change(
        &self,
        change: &PathUse,
        place: &Place,
        view: View,
    ) -> Result<Option<(Verdict, &'a Rule)>, Damaged> {
        if place.is_exact && place.path.starts_with("/dev/") {
            return Ok(None);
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
            if counts && surest.is_none_or(|(held, other)| rank(fit, rule) > rank(held, other)) {
                surest = Some((fit, rule));
            }
        })?;
        let Some((fit, rule)) = surest else { return Ok(None) };
        if self.is_allowed_by_name(change, rule)? {
            return Ok(None);
        }
        let is_new = || change.access == Access::Write && place.is_exact && inquiry::exists(&place.path) == Some(false);
        let is_loss = fit == Fit::Yes && rule.verdict >= Verdict::Ask && !self.roots.is_temporary(place) && !is_new();
        Ok(Some((if is_loss { Verdict::Ask } else { Verdict::Pass }, rule)))
    }

    /// Whether the layer that forbids the read has picked the path out for this change, as with a build folder.
    fn is_allowed_by_name(&self, change: &PathUse, forbidding: &Rule) -> Result<bool, Damaged> {
        let action = Action::Path(PathUse { path: change.path.clone(), ..*change });
        let is_allow = |rule: &Rule, _| rule.verdict == Verdict::Allow && rule.layer == forbidding.layer;
        self.is_singled_out(&action, self.workspace_root(), is_allow)
    }
}
