//! Keeps the strictest of the rules that match one action.

use super::model::{Layer, PerLayer, Rule};
use crate::action::Weight;
use crate::wild::Fit;
use crate::wit::Verdict;

/// The strictest rules of each layer that match an action, surely and perhaps.
#[derive(Default)]
pub(super) struct Tally<'a> {
    sure: PerLayer<Option<&'a Rule>>,
    pub(super) doubtful: PerLayer<Option<&'a Rule>>,
    /// Doubtful ones that give only a pass.
    pub(super) lowered: PerLayer<Option<&'a Rule>>,
    fallback: PerLayer<Option<&'a Rule>>,
    has_presets_allow: PerLayer<bool>,
}

/// Ties go to a rule that names approvers, then to the user's own, and then by id, so that order never matters.
fn rank(rule: &Rule) -> impl Ord {
    let confine = rule.confine.filter(|_| rule.verdict == Verdict::Allow);
    (rule.verdict, confine, rule.names_approvers(), !rule.preset, std::cmp::Reverse(rule.id.as_str()))
}

impl<'a> Tally<'a> {
    pub(super) fn add(&mut self, rule: &'a Rule, fit: Fit, is_lowered: bool) {
        let is_allow = fit == Fit::Yes && rule.verdict == Verdict::Allow;
        self.has_presets_allow[rule.layer] |= is_allow && rule.preset && !rule.is_fallback;
        let slot = match fit {
            _ if is_allow && rule.is_fallback => &mut self.fallback[rule.layer],
            Fit::Yes => &mut self.sure[rule.layer],
            _ if is_lowered => &mut self.lowered[rule.layer],
            _ => &mut self.doubtful[rule.layer],
        };
        if slot.is_none_or(|held| rank(rule) > rank(held)) {
            *slot = Some(rule);
        }
    }

    /// The strictest rule that surely matches, and counts for a step of this weight.
    pub(super) fn strictest(&self, layer: Layer, weight: Weight) -> Option<&'a Rule> {
        let fallback = self.fallback[layer].filter(|_| layer.wants_allow(weight) && !self.has_presets_allow[layer]);
        self.sure[layer].into_iter().chain(fallback).max_by_key(|rule| rank(rule))
    }
}
