//! Gives an action its verdict: the strictest rule of each layer, and then the strictest layer.

use std::cell::OnceCell;

use super::gaps::Care;
use super::index::{Damaged, Index};
use super::model::{Anchor, Fallback, Layer, PerLayer, PerView, Rule, View};
use super::moved;
use super::paths::Roots;
use super::places::{self, Alias, Aliases, Place};
use super::request::Request;
use super::tally::Tally;
use super::unreadable::holds_by_itself;
use crate::Resolve;
use crate::action::{Action, Step, Weight};
use crate::invocation::{Allowed, Gap, Invocation, StandsFor};
use crate::path::Folders;
use crate::wild::Fit;
use crate::wit::{Access, Level, Reach, Verdict};

/// No lease covers what these ask about.
const ADMINS_LAYERS: [Layer; 3] = [Layer::Admin, Layer::Floor, Layer::OwnFloor];

/// A verdict on one action, and where it comes from.
#[derive(Clone, Copy)]
pub(crate) struct Hit<'a> {
    pub(crate) verdict: Verdict,
    /// Present for an allow that holds only where the program is confined so.
    pub(crate) confine: Option<Level>,
    pub(super) cause: Cause<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Cause<'a> {
    /// No layer has an opinion.
    Silence,
    Default(Fallback),
    Unknown,
    /// An allow does not stand because of the run's gap with this number.
    Gap(usize),
    /// The rule keeps the path from being read, and the action would change it.
    Unreadable(&'a Rule),
    /// The rule matches if an unknown part turns out a certain way.
    Doubt(&'a Rule),
    Rule(&'a Rule),
}

impl<'a> Hit<'a> {
    fn new(verdict: Verdict, cause: Cause<'a>) -> Self {
        let confine = match cause {
            Cause::Rule(rule) if verdict == Verdict::Allow => rule.confine,
            _ => None,
        };
        Self { verdict, confine, cause }
    }

    /// Orders by verdict, then by confinement, then by whether approvers are named, and then by how much the cause
    /// explains.
    pub(crate) fn rank(&self) -> (Verdict, Option<Level>, bool, u8) {
        let names_approvers = match self.cause {
            Cause::Rule(rule) | Cause::Doubt(rule) | Cause::Unreadable(rule) => rule.names_approvers(),
            _ => false,
        };
        let clarity = match self.cause {
            Cause::Silence => 0,
            Cause::Default(_) => 1,
            Cause::Gap(_) => 2,
            Cause::Doubt(_) => 3,
            Cause::Unknown => 4,
            Cause::Unreadable(_) => 5,
            Cause::Rule(_) => 6,
        };
        (self.verdict, self.confine, names_approvers, clarity)
    }

    /// The rule that surely gave it.
    pub(super) fn rule(&self) -> Option<&Rule> {
        if let Cause::Rule(rule) = self.cause { Some(rule) } else { None }
    }

    /// Whether no rule had a part in it.
    pub(super) fn is_default(&self) -> bool {
        matches!(self.cause, Cause::Silence | Cause::Default(_))
    }

    fn stricter(ours: Option<Self>, theirs: Option<Self>) -> Option<Self> {
        if theirs.map(|hit| hit.rank()) > ours.map(|hit| hit.rank()) { theirs } else { ours }
    }
}

/// Whether a rule that matches counts for a step of this weight.
pub(super) fn heeds(step: &Step, rule: &Rule, fit: Fit) -> bool {
    match (step.weight, &step.action) {
        (Weight::Full | Weight::Tentative | Weight::Named | Weight::Described, _) => true,
        (Weight::Remote | Weight::Guessed, Action::Path(used)) => {
            let deletes_folder = used.access == Access::Delete && used.reach == Reach::Tree;
            fit == Fit::Yes && rule.verdict >= if deletes_folder { Verdict::Ask } else { Verdict::Deny }
        }
        (Weight::Remote, _) => rule.verdict >= Verdict::Ask,
        (Weight::Guessed, _) => rule.verdict >= Verdict::Ask && fit == Fit::Yes,
    }
}

/// Judges the actions of one call.
pub(crate) struct Judge<'a> {
    pub(super) index: &'a Index,
    aliases: &'a Aliases,
    pub(super) roots: Roots<'a>,
    pub(super) request: Request<'a>,
    pub(super) resolve: Resolve<'a>,
    workspace_aliases: OnceCell<Vec<Alias>>,
    moved_folders: OnceCell<Vec<Alias>>,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(
        index: &'a Index,
        aliases: &'a Aliases,
        folders: &'a Folders,
        request: Request<'a>,
        resolve: Resolve<'a>,
    ) -> Self {
        let caches = request.confined.map_or(&[][..], |confined| confined.cache);
        let roots = Roots { folders, workspace: request.workspace, caches };
        Self {
            index,
            aliases,
            roots,
            request,
            resolve,
            workspace_aliases: OnceCell::new(),
            moved_folders: OnceCell::new(),
        }
    }

    pub(crate) fn step(&self, step: &Step) -> Result<PerView<Option<Hit<'a>>>, Damaged> {
        let observes = self.index.header.observes;
        let mut hits = PerView::default();
        self.places(&step.action, |place| {
            let mut tallies = PerView::<Tally>::default();
            self.matches(&step.action, place, |_, rule, fit| {
                if !heeds(step, rule, fit) {
                    return;
                }
                let is_lowered = |view| {
                    let may_be = fit == Fit::Maybe && rule.passes_doubt;
                    may_be && self.is_idle_doubt(&step.action, place, view)
                };
                if !rule.observe {
                    tallies.enforced.add(rule, fit, is_lowered(View::Enforced));
                }
                if observes {
                    tallies.observed.add(rule, fit, is_lowered(View::Observed));
                }
            })?;
            hits.enforced = Hit::stricter(hits.enforced, self.hit(step, place, &tallies.enforced, View::Enforced)?);
            hits.observed = if observes {
                Hit::stricter(hits.observed, self.hit(step, place, &tallies.observed, View::Observed)?)
            } else {
                hits.enforced
            };
            Ok(())
        })?;
        Ok(hits)
    }

    /// Present if the commands that a run stands for would be allowed by themselves.
    pub(super) fn stands_for(&self, run: &Invocation) -> Option<Allowed> {
        let StandsFor { runs, allowed } = run.stands_for.as_deref()?;
        let with_inner = |so_far: Allowed, inner: &Invocation| {
            let hits = self.step(&Step::from(Action::Run(inner.clone()))).ok()?;
            // Where every policy only observes, nothing is enforced and so nothing is allowed.
            let view = if self.index.header.enforces_nothing { View::Observed } else { View::Enforced };
            let hit = hits.of(view).filter(|hit| hit.verdict == Verdict::Allow)?;
            Some(Allowed { confine: so_far.confine.max(hit.confine) })
        };
        *allowed.get_or_init(|| runs.iter().try_fold(Allowed { confine: None }, with_inner))
    }

    /// A launched program needs no allow, but takes an offline one if a word may make it run more than its name says.
    fn offline_despite_words(&self, step: &Step, tally: &Tally<'a>, view: View) -> Option<Hit<'a>> {
        let has_such_word =
            step.weight == Weight::Named && step.action.gaps().iter().any(|gap| matches!(gap, Gap::Word(_)));
        let hit = has_such_word.then(|| self.verdict(&step.action, Weight::Full, tally, view))??;
        (hit.confine == Some(Level::Offline)).then_some(hit)
    }

    /// An allow that may lean on what a run stands for is confined as that would be.
    fn inheriting(hit: Hit<'a>, action: &Action) -> Hit<'a> {
        let Action::Run(Invocation { stands_for: Some(stands_for), .. }) = action else { return hit };
        let inner = stands_for.allowed.get().copied().flatten().filter(|_| hit.verdict == Verdict::Allow);
        Hit { confine: hit.confine.max(inner.and_then(|inner| inner.confine)), ..hit }
    }

    pub(super) fn moved_folders(&self) -> &[Alias] {
        self.moved_folders.get_or_init(|| moved::folders(self.roots.folders, self.resolve))
    }

    /// What the rules say, and then what follows from the action's gaps or from the rules on reading.
    fn hit(
        &self,
        step: &Step,
        place: Option<&Place>,
        tally: &Tally<'a>,
        view: View,
    ) -> Result<Option<Hit<'a>>, Damaged> {
        let hit = self
            .offline_despite_words(step, tally, view)
            .or_else(|| self.verdict(&step.action, step.weight, tally, view));
        let hit = hit.map(|hit| Self::inheriting(hit, &step.action));
        let verdict = hit.map_or(Verdict::Allow, |hit| hit.verdict);
        let is_own = self.request.confined.is_some_and(|confined| confined.is_own);
        let further = match (&step.action, place) {
            _ if matches!(step.weight, Weight::Remote | Weight::Guessed) => None,
            (Action::Run(run), _) if verdict == Verdict::Allow && !run.gaps.is_empty() => {
                self.gap_in_allow(&step.action, run, hit, view)?
            }
            (Action::Run(run), _) if verdict == Verdict::Ask && !run.gaps.is_empty() => {
                // A layer that only tightens must not make an ask of what a gap would have denied.
                let without = self.verdict_of(&Layer::ALLOWING, &step.action, step.weight, tally, view);
                let is_allowed = without.is_none_or(|hit| hit.verdict == Verdict::Allow);
                let gap = if is_allowed { self.gap_in_allow(&step.action, run, without, view)? } else { None };
                gap.filter(|gap| gap.verdict == Verdict::Deny)
            }
            (Action::Path(change), Some(place))
                if verdict < Verdict::Ask && change.access != Access::Read && !is_own =>
            {
                let blind = self.blind_change(change, place, view)?;
                blind.map(|(verdict, rule)| Hit::new(verdict, Cause::Unreadable(rule)))
            }
            (Action::Path(_), Some(place)) if verdict == Verdict::Allow && !place.is_exact => {
                let rule = self.aimed_at(&step.action, place, view)?;
                rule.map(|rule| Hit::new(Verdict::Pass, Cause::Doubt(rule)))
            }
            _ => None,
        };
        Ok(Hit::stricter(hit, further))
    }

    /// What takes the place of an allow, if a gap keeps that from standing.
    fn gap_in_allow(
        &self,
        action: &Action,
        run: &Invocation,
        allow: Option<Hit<'a>>,
        view: View,
    ) -> Result<Option<Hit<'a>>, Damaged> {
        let default = self.verdict(action, Weight::Full, &Tally::default(), view);
        let default = default.map_or(Verdict::Pass, |hit| hit.verdict);
        let care = match allow.and_then(|hit| hit.confine) {
            _ if default == Verdict::Allow => Care::Sure,
            Some(level) => Care::Confined(level),
            None => Care::Possible,
        };
        let gap = self.first_gap(run, care, view)?;
        Ok(gap.map(|number| Hit::new(default.max(Verdict::Pass), Cause::Gap(number))))
    }

    /// Whether only a decision on this very call can let the action through.
    pub(crate) fn bars_lease(&self, step: &Step) -> Result<bool, Damaged> {
        let mut bars_lease = matches!(step.action, Action::Unknown(_));
        bars_lease |= step.confining().is_some_and(|wrapper| wrapper.level.is_none());
        self.places(&step.action, |place| {
            let mut has_rule = PerLayer::<bool>::default();
            self.matches(&step.action, place, |_, rule, fit| {
                if rule.observe || !heeds(step, rule, fit) {
                    return;
                }
                let is_admins = ADMINS_LAYERS.contains(&rule.layer);
                // A deny that gives only an ask is one that the call may yet meet.
                bars_lease |= rule.verdict == Verdict::Deny || rule.verdict == Verdict::Ask && is_admins;
                bars_lease |= rule.names_approvers();
                has_rule[rule.layer] |= fit == Fit::Yes;
            })?;
            bars_lease |= self.asking_of_blind_change(step, place)?.iter().any(|rule| holds_by_itself(rule));
            for layer in ADMINS_LAYERS.into_iter().filter(|&layer| !has_rule[layer] && layer.wants_allow(step.weight)) {
                let default = self.index.header.default_of(layer, View::Enforced);
                bars_lease |= default.is_some_and(|default| default.verdict >= Verdict::Ask);
            }
            Ok(())
        })?;
        Ok(bars_lease)
    }

    /// Visits each place that a path action touches, or visits once for any other action.
    pub(super) fn places(
        &self,
        action: &Action,
        mut visit: impl FnMut(Option<&Place>) -> Result<(), Damaged>,
    ) -> Result<(), Damaged> {
        let Action::Path(used) = action else { return visit(None) };
        let mut written = Place::written(&used.path);
        let mut real = written.real(used, self.resolve);
        // A path in the workspace that passes no link shows that the workspace is none.
        let is_direct = real.is_none() && self.roots.holds(Anchor::Workspace, &written);
        let find = || self.roots.workspace.iter().filter_map(|root| places::alias(root, self.resolve)).collect();
        let workspace: &[Alias] = if is_direct { &[] } else { self.workspace_aliases.get_or_init(find) };
        written.respell(self.aliases, workspace);
        if let Some(real) = &mut real {
            real.respell(self.aliases, workspace);
            // A path that leads into the workspace is no path outside it.
            if self.roots.holds(Anchor::Workspace, real) && !self.roots.holds(Anchor::Workspace, &written) {
                written.take_spellings_of(real);
            }
        }
        for mut place in std::iter::once(written).chain(real) {
            if used.access == Access::Read && moved::may_read_login(&place, self.reaches_beneath(used.reach, &place)) {
                place.respell_guarded(self.moved_folders());
            }
            visit(Some(&place))?;
        }
        Ok(())
    }

    fn verdict(&self, action: &Action, weight: Weight, tally: &Tally<'a>, view: View) -> Option<Hit<'a>> {
        self.verdict_of(&Layer::ALL, action, weight, tally, view)
    }

    fn verdict_of(
        &self,
        layers: &[Layer],
        action: &Action,
        weight: Weight,
        tally: &Tally<'a>,
        view: View,
    ) -> Option<Hit<'a>> {
        let header = &self.index.header;
        let only_observes = view == View::Enforced && header.enforces_nothing && !header.enforces_floor;
        let mut hit = None;
        // Of equal hits, the first is kept.
        for &layer in layers {
            let own = match (tally.strictest(layer, weight), header.default_of(layer, view)) {
                (Some(rule), _) => Hit::new(rule.verdict, Cause::Rule(rule)),
                (None, Some(default)) if layer.wants_allow(weight) => {
                    Hit::new(default.verdict, Cause::Default(default))
                }
                _ => continue,
            };
            if layer.may_give(own.verdict) {
                hit = Hit::stricter(hit, Some(own));
            }
        }
        if hit.is_none() && weight.needs_allow() {
            let is_lenient = view == View::Enforced && header.lenient_silence;
            hit = Some(Hit::new(if is_lenient { Verdict::Pass } else { Verdict::Ask }, Cause::Silence));
        }
        for &layer in layers {
            for (rule, most) in [(tally.doubtful[layer], Verdict::Ask), (tally.lowered[layer], Verdict::Pass)] {
                let Some(rule) = rule else { continue };
                let verdict = rule.verdict.min(most);
                // An untrusted project's pass counts here, as a doubt that it lets go is still no allow.
                if layer.may_give(rule.verdict) && !(only_observes && layer == Layer::Guard) {
                    hit = Hit::stricter(hit, Some(Hit::new(verdict, Cause::Doubt(rule))));
                }
            }
        }
        if matches!(action, Action::Unknown(_)) && !only_observes {
            hit = Hit::stricter(hit, Some(Hit::new(Verdict::Ask, Cause::Unknown)));
        }
        let most = if matches!(weight, Weight::Tentative | Weight::Guessed) { Verdict::Ask } else { Verdict::Deny };
        hit.map(|hit| Hit { verdict: hit.verdict.min(most), ..hit })
    }
}
