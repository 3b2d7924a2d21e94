//! Which doubts a rule with `doubt = "pass"` lets go, and which seem aimed at what it protects.

use super::judge::Judge;
use super::model::Anchor;
use super::places::Place;
use crate::action::Action;
use crate::path::{beneath, file_name, is_deep, is_hidden, segments};
use crate::wild::Symbol::Wild;
use crate::wild::{NAME, WildStr};

/// What becomes of a call that no rule covers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Otherwise {
    /// The agent or a person looks at it.
    Checked,
    /// It runs, so the policy is meant for calls that nobody looks at.
    Allowed,
}

fn names_nothing(path: &WildStr) -> bool {
    file_name(path).symbols().all(|symbol| matches!(symbol, Wild(_)))
}

impl Judge<'_> {
    /// Whether the text gives no sign that the action is what the rule is about.
    pub(super) fn is_idle_doubt(&self, action: &Action, place: Option<&Place>, otherwise: Otherwise) -> bool {
        let (Action::Path(used), Some(place)) = (action, place) else { return true };
        if otherwise == Otherwise::Allowed && names_nothing(&used.path) {
            return false;
        }
        if used.path.is_unknown() {
            let mut from_unknown = segments(&used.path).skip_while(|name| !name.is_unknown());
            let is_in_hidden_folder = || segments(&used.path).any(is_hidden) && !self.starts_in_workspace(&used.path);
            return !from_unknown.any(is_hidden) && !is_in_hidden_folder();
        }
        // Every file that a search of the workspace lists.
        let is_listing = file_name(&place.path) == NAME && segments(&place.path).any(is_deep);
        is_listing && self.roots.holds(Anchor::Workspace, place)
    }

    fn starts_in_workspace(&self, path: &WildStr) -> bool {
        self.roots.workspace.iter().any(|root| beneath(path, root).is_some())
    }
}
