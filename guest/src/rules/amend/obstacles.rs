//! Finds what keeps one action from being allowed, and refuses what is not the user's to lift.

use super::text::UNKNOWN_PART;
use super::{Refusal, command};
use crate::action::{Action, Step, Weight};
use crate::invocation::{Gap, Invocation};
use crate::rules::gaps::{self, Care};
use crate::rules::judge::{Judge, heeds};
use crate::rules::model::{Layer, Origin, Rule, View};
use crate::rules::places::Place;
use crate::rules::spelling;
use crate::wild::Fit;
use crate::wit::{Access, Verdict};

/// What the user's layer must change.
pub(super) struct Obstacles<'a> {
    /// The asks and passes that need an exception.
    pub(super) rules: Vec<&'a Rule>,
    /// With those out of the way, it would still lack an allow.
    pub(super) needs_rule: bool,
}

/// One action at one place, with the rules that match it.
struct Survey<'a, 'j> {
    judge: &'j Judge<'a>,
    step: &'j Step,
    place: Option<&'j Place<'j>>,
    /// The strictest first.
    matching: Vec<(&'a Rule, Fit)>,
}

impl<'a> Obstacles<'a> {
    pub(super) fn of(judge: &Judge<'a>, step: &Step, place: Option<&Place>) -> Result<Self, Refusal> {
        let survey = Survey::of(judge, step, place)?;
        let mut rules = Vec::new();
        for &(rule, fit) in &survey.matching {
            if rule.verdict > Verdict::Allow && rule.layer.may_give(rule.verdict) {
                survey.check_liftable(rule, fit)?;
                rules.push(rule);
            }
        }
        survey.check_other_defaults()?;
        let must_be_named = survey.must_be_named()?;
        Ok(Self { rules, needs_rule: must_be_named || survey.lacks_allow() })
    }
}

impl<'a, 'j> Survey<'a, 'j> {
    fn of(judge: &'j Judge<'a>, step: &'j Step, place: Option<&'j Place<'j>>) -> Result<Self, Refusal> {
        let mut survey = Self { judge, step, place, matching: Vec::new() };
        judge.matches(&step.action, place, |_, rule, fit| {
            if !rule.observe && heeds(step, rule, fit) {
                survey.matching.push((rule, fit));
            }
        })?;
        if let Some(glob) = place.filter(|place| !place.is_exact && survey.is_here()) {
            let aimed_at = judge.aimed_at(&step.action, glob, View::Enforced)?;
            survey.matching.extend(aimed_at.map(|rule| (rule, Fit::Maybe)));
        }
        survey.matching.sort_by_key(|&(rule, fit)| std::cmp::Reverse((rule.verdict, fit)));
        Ok(survey)
    }

    /// Whether the action happens on this machine, and is no guess.
    fn is_here(&self) -> bool {
        !matches!(self.step.weight, Weight::Remote | Weight::Guessed)
    }

    fn default_of(&self, layer: Layer) -> Option<Verdict> {
        self.judge.index.header.default_of(layer, View::Enforced).map(|default| default.verdict)
    }

    fn has_sure_allow(&self, layer: Layer) -> bool {
        self.matching
            .iter()
            .any(|&(rule, fit)| rule.layer == layer && rule.verdict == Verdict::Allow && fit == Fit::Yes)
    }

    fn check_liftable(&self, rule: &Rule, fit: Fit) -> Result<(), Refusal> {
        if rule.layer == Layer::User && rule.verdict != Verdict::Deny {
            return Ok(());
        }
        let does = if fit == Fit::Yes { verb(rule.verdict) } else { "could match" };
        let advice = match rule.layer {
            Layer::User if rule.preset => format!(
                "A deny is only lifted by hand: add an `except` under `[override.{}]` in your policy",
                spelling::key(&rule.id)
            ),
            Layer::User => "A deny is only lifted by hand: add an `except` to that rule".into(),
            other => advice(other).into(),
        };
        Err(format!("{} {does} this: {}. {advice}", self.name(rule), self.step.action.summary()))
    }

    /// Another layer's default holds unless that layer has an allow.
    fn check_other_defaults(&self) -> Result<(), Refusal> {
        for layer in [Layer::Floor, Layer::Admin, Layer::OwnFloor, Layer::Project] {
            let Some(default) = self.judge.index.header.default_of(layer, View::Enforced) else { continue };
            let counts = layer.wants_allow(self.step.weight) && layer.may_give(default.verdict);
            if counts && default.verdict > Verdict::Allow && !self.has_sure_allow(layer) {
                return Err(format!(
                    "{} default ({}) {} this: {}. {}",
                    owner(layer),
                    self.locate(default.origin),
                    verb(default.verdict),
                    self.step.action.summary(),
                    advice(layer)
                ));
            }
        }
        Ok(())
    }

    fn lacks_allow(&self) -> bool {
        let is_allowed = match self.default_of(Layer::User) {
            _ if self.has_sure_allow(Layer::User) => true,
            Some(default) => default == Verdict::Allow,
            None => self.has_sure_allow(Layer::Admin) || self.default_of(Layer::Admin) == Some(Verdict::Allow),
        };
        self.step.weight.needs_allow() && !is_allowed
    }

    /// Whether only an allow that spells the action out would stand.
    fn must_be_named(&self) -> Result<bool, Refusal> {
        match (&self.step.action, self.place) {
            _ if !self.is_here() => Ok(false),
            (Action::Run(run), _) => self.has_gap(run),
            (Action::Path(change), Some(place)) if change.access != Access::Read => {
                match self.judge.blind_change(change, place, View::Enforced)? {
                    Some((_, rule)) if rule.layer != Layer::User => Err(format!(
                        "{} keeps a file from being read, and this would change it: {}. {}",
                        self.name(rule),
                        self.step.action.summary(),
                        advice(rule.layer)
                    )),
                    blind => Ok(blind.is_some()),
                }
            }
            _ => Ok(false),
        }
    }

    /// A rule accounts for a word by spelling it. Any other gap is refused.
    fn has_gap(&self, run: &Invocation) -> Result<bool, Refusal> {
        let strictest_default = self.default_of(Layer::User).max(self.default_of(Layer::Admin));
        let care = if strictest_default == Some(Verdict::Allow) { Care::Sure } else { Care::Possible };
        let Some(first) = self.judge.first_gap(run, care, View::Enforced)? else { return Ok(false) };
        for (number, gap) in run.gaps.iter().enumerate().skip(first) {
            let remains = match gap {
                // A later path may be harmless, and the host decides the call again in any case.
                Gap::Path(suspect) => number == first && !command::holds(run, &suspect.word),
                Gap::Word(word) => care == Care::Possible && !command::holds(run, word),
                _ => true,
            };
            if remains && run.words().iter().any(|word| word.is_unknown()) {
                return Err(format!("no narrow rule can {}, as {UNKNOWN_PART}", self.step.action.summary()));
            }
            if remains {
                return Err(format!(
                    "no rule can allow this, as {}: {}",
                    gaps::explain(gap),
                    self.step.action.summary()
                ));
            }
        }
        Ok(true)
    }

    fn name(&self, rule: &Rule) -> String {
        format!("{} rule `{}` ({})", owner(rule.layer), rule.id, self.locate(rule.origin))
    }

    fn locate(&self, origin: Origin) -> String {
        format!("{}:{}", self.judge.index.header.source_of(origin), origin.line)
    }
}

fn owner(layer: Layer) -> &'static str {
    match layer {
        Layer::Guard => "the guard's",
        Layer::Admin | Layer::Floor => "the admin's",
        Layer::OwnFloor => "the floor's",
        Layer::User => "the",
        Layer::Project => "the untrusted project's",
    }
}

fn verb(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Allow => "allows",
        Verdict::Pass => "keeps the agent's own prompt for",
        Verdict::Ask => "asks about",
        Verdict::Deny => "denies",
    }
}

fn advice(layer: Layer) -> &'static str {
    match layer {
        Layer::Guard => "No policy can lift the guard",
        Layer::Admin | Layer::Floor => "Only the admin can change that",
        Layer::OwnFloor => "A floor is only changed by hand",
        Layer::User => "Change your policy by hand",
        Layer::Project => "Read that file, run `callgate policy trust`, and try again with --project",
    }
}
