//! Which doubts a rule with `doubt = "pass"` lets go, and which seem aimed at what it protects.

use super::judge::Judge;
use super::model::{Layer, View};
use super::places::Place;
use crate::action::{Action, PathUse};
use crate::path::{beneath, file_name, is_any_found, is_hidden, segments};
use crate::wild::Symbol::Wild;
use crate::wild::WildStr;
use crate::wit::{Access, Verdict};

fn names_nothing(path: &WildStr) -> bool {
    file_name(path).symbols().all(|symbol| matches!(symbol, Wild(_)))
}

impl Judge<'_> {
    /// Whether the text gives no sign that the action is what a rule is about.
    pub(super) fn is_idle_doubt(&self, action: &Action, place: Option<&Place>, view: View) -> bool {
        let (Action::Path(used), Some(place)) = (action, place) else { return !self.allows_the_rest(view) };
        if self.allows_the_rest(view) && names_nothing(&used.path) {
            return false;
        }
        if used.path.is_unknown() {
            return used.access == Access::Read && !self.hints_at_hidden_file(used);
        }
        let Some(within) = self.within_workspace(&place.path).filter(|_| is_any_found(&place.path)) else {
            return false;
        };
        // The settings of agents and of git are at the top of a workspace, so a change must start further down.
        let starts_further_down = segments(within).next().is_some_and(WildStr::is_exact);
        !segments(within).any(is_hidden) && (used.access == Access::Read || starts_further_down)
    }

    /// Such a policy is meant for calls that nobody looks at, so a pass is as good as an allow.
    fn allows_the_rest(&self, view: View) -> bool {
        let mut defaults = Layer::ALL.iter().filter_map(|&layer| self.index.header.default_of(layer, view));
        defaults.any(|default| default.verdict == Verdict::Allow)
    }

    fn hints_at_hidden_file(&self, used: &PathUse) -> bool {
        segments(self.within_workspace(&used.path).unwrap_or(&used.path)).any(is_hidden)
    }

    /// The path from the nearest root of the workspace that holds it.
    pub(super) fn within_workspace<'p>(&self, path: &'p WildStr) -> Option<&'p WildStr> {
        self.roots.workspace.iter().filter_map(|root| beneath(path, root)).min_by_key(|rest| rest.len())
    }
}
