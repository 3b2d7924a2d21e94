//! What a judge is told beside the actions.

use super::model::{PerLayer, Rule};
use crate::json::Object;
use crate::wild::WildString;
use crate::wit::Activity;

/// What rules can ask of a call, besides its actions.
pub(crate) struct Request<'a> {
    pub(crate) workspace: &'a [WildString],
    pub(crate) args: &'a Object<'a>,
    /// The call's tool is annotated as only reading.
    pub(crate) read_only: bool,
    /// Absent for a rule's examples, which are about what it matches and not when.
    pub(crate) activity: Option<&'a Activity>,
    pub(crate) confined: Option<Confined<'a>>,
}

impl Request<'_> {
    pub(super) fn heeds(&self, rule: &Rule) -> bool {
        match self.confined.map(|confined| confined.heeded) {
            None => true,
            Some(Heeded::Openings) => rule.is_opening(),
            Some(Heeded::AllButPresetsOf(layers)) => rule.is_opening() || !(rule.preset && layers[rule.layer]),
        }
    }
}

/// What is known of a file that a confined program is about to use.
#[derive(Clone, Copy)]
pub(crate) struct Confined<'a> {
    /// The cache that holds it, if one does.
    pub(super) cache: &'a [WildString],
    pub(super) heeded: Heeded,
    /// It is new, or holds only what the program has put in it.
    pub(super) is_own: bool,
}

/// The rules that are looked at.
#[derive(Clone, Copy)]
pub(super) enum Heeded {
    Openings,
    AllButPresetsOf(PerLayer<bool>),
}
