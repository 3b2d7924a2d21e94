//! Gives an action its verdict: the strictest rule of each layer, and then the strictest layer.

use std::cell::OnceCell;

use super::gaps::Care;
use super::index::{Damaged, Index};
use super::model::{Anchor, Fallback, Layer, PerLayer, PerView, Rule, View};
use super::moved;
use super::paths::Roots;
use super::places::{self, Alias, Aliases, Place};
use crate::Resolve;
use crate::action::{Action, Step, Weight};
use crate::invocation::{Invocation, StandsFor};
use crate::json::Object;
use crate::path::Folders;
use crate::wild::{Fit, WildString};
use crate::wit::{Access, Activity, Reach, Verdict};

/// A verdict on one action, and where it comes from.
#[derive(Clone, Copy)]
pub(crate) struct Hit<'a> {
    pub(crate) verdict: Verdict,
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

impl Hit<'_> {
    /// Orders by verdict, and then by how much the cause explains.
    pub(crate) fn rank(&self) -> (Verdict, u8) {
        let clarity = match self.cause {
            Cause::Silence => 0,
            Cause::Default(_) => 1,
            Cause::Gap(_) => 2,
            Cause::Doubt(_) => 3,
            Cause::Unknown => 4,
            Cause::Unreadable(_) => 5,
            Cause::Rule(_) => 6,
        };
        (self.verdict, clarity)
    }

    /// The rule that surely gave it.
    pub(super) fn rule(&self) -> Option<&Rule> {
        if let Cause::Rule(rule) = self.cause { Some(rule) } else { None }
    }

    /// Whether no rule had a part in it.
    pub(super) fn is_default(&self) -> bool {
        matches!(self.cause, Cause::Silence | Cause::Default(_))
    }

    pub(crate) fn stricter(ours: Option<Self>, theirs: Option<Self>) -> Option<Self> {
        if theirs.map(|hit| hit.rank()) > ours.map(|hit| hit.rank()) { theirs } else { ours }
    }
}

/// The strictest rules of each layer that match an action, surely and perhaps.
#[derive(Default)]
struct Tally<'a> {
    sure: PerLayer<Option<&'a Rule>>,
    doubtful: PerLayer<Option<&'a Rule>>,
    /// Doubtful ones that give only a pass.
    lowered: PerLayer<Option<&'a Rule>>,
}

impl<'a> Tally<'a> {
    fn add(&mut self, rule: &'a Rule, fit: Fit, is_lowered: bool) {
        let slot = match fit {
            Fit::Yes => &mut self.sure[rule.layer],
            _ if is_lowered => &mut self.lowered[rule.layer],
            _ => &mut self.doubtful[rule.layer],
        };
        // Ties go to the user's own rule, and then by id, so that order never matters.
        let rank = |rule: &'a Rule| (rule.verdict, !rule.preset, std::cmp::Reverse(rule.id.as_str()));
        if slot.is_none_or(|held| rank(rule) > rank(held)) {
            *slot = Some(rule);
        }
    }
}

/// Whether a rule that matches counts for a step of this weight.
pub(super) fn heeds(step: &Step, rule: &Rule, fit: Fit) -> bool {
    match (step.weight, &step.action) {
        (Weight::Full | Weight::Tentative | Weight::Named, _) => true,
        (Weight::Remote | Weight::Guessed, Action::Path(used)) => {
            let deletes_folder = used.access == Access::Delete && used.reach == Reach::Tree;
            fit == Fit::Yes && rule.verdict >= if deletes_folder { Verdict::Ask } else { Verdict::Deny }
        }
        (Weight::Remote, _) => rule.verdict >= Verdict::Ask,
        (Weight::Guessed, _) => rule.verdict >= Verdict::Ask && fit == Fit::Yes,
    }
}

/// What rules can ask of a call, besides its actions.
pub(crate) struct Request<'a> {
    pub(crate) workspace: &'a [WildString],
    pub(crate) args: &'a Object<'a>,
    /// The call's tool is annotated as only reading.
    pub(crate) read_only: bool,
    /// Absent for a rule's examples, which are about what it matches and not when.
    pub(crate) activity: Option<&'a Activity>,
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
        let roots = Roots { folders, workspace: request.workspace };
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

    /// Whether the commands that a run stands for would be allowed by themselves.
    pub(super) fn stands_for_allowed(&self, run: &Invocation) -> bool {
        let Some(StandsFor { runs, are_allowed }) = run.stands_for.as_deref() else { return false };
        let is_allowed = |inner: &Invocation| {
            let hits = self.step(&Step::from(Action::Run(inner.clone())));
            // Where every policy only observes, nothing is enforced and so nothing is allowed.
            let view = if self.index.header.enforces_nothing { View::Observed } else { View::Enforced };
            hits.is_ok_and(|hits| hits.of(view).is_some_and(|hit| hit.verdict == Verdict::Allow))
        };
        *are_allowed.get_or_init(|| runs.iter().all(is_allowed))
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
        let hit = self.verdict(&step.action, step.weight, tally, view);
        let verdict = hit.map_or(Verdict::Allow, |hit| hit.verdict);
        let further = match (&step.action, place) {
            _ if matches!(step.weight, Weight::Remote | Weight::Guessed) => None,
            (Action::Run(run), _) if verdict == Verdict::Allow && !run.gaps.is_empty() => {
                let default = self.verdict(&step.action, Weight::Full, &Tally::default(), view);
                let default = default.map_or(Verdict::Pass, |hit| hit.verdict);
                let care = if default == Verdict::Allow { Care::Sure } else { Care::Possible };
                let gap = self.first_gap(run, care, view)?;
                gap.map(|number| Hit { verdict: default.max(Verdict::Pass), cause: Cause::Gap(number) })
            }
            (Action::Path(change), Some(place)) if verdict < Verdict::Ask && change.access != Access::Read => {
                let blind = self.blind_change(change, place, view)?;
                blind.map(|(verdict, rule)| Hit { verdict, cause: Cause::Unreadable(rule) })
            }
            (Action::Path(_), Some(place)) if verdict == Verdict::Allow && !place.is_exact => {
                let rule = self.aimed_at(&step.action, place, view)?;
                rule.map(|rule| Hit { verdict: Verdict::Pass, cause: Cause::Doubt(rule) })
            }
            _ => None,
        };
        Ok(Hit::stricter(hit, further))
    }

    /// Whether only a decision on this very call can let the action through.
    pub(crate) fn bars_lease(&self, step: &Step) -> Result<bool, Damaged> {
        let mut bars_lease = matches!(step.action, Action::Unknown(_));
        self.places(&step.action, |place| {
            let mut has_admin_rule = false;
            self.matches(&step.action, place, |_, rule, fit| {
                if rule.observe || !heeds(step, rule, fit) {
                    return;
                }
                let is_admins = rule.layer == Layer::Admin;
                // A deny that gives only an ask is one that the call may yet meet.
                bars_lease |= rule.verdict == Verdict::Deny || rule.verdict == Verdict::Ask && is_admins;
                has_admin_rule |= is_admins && fit == Fit::Yes;
            })?;
            if !has_admin_rule && step.weight.needs_allow() {
                let default = self.index.header.defaults.enforced.admin;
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
        let header = &self.index.header;
        let only_observes = view == View::Enforced && header.enforces_nothing;
        let needs_allow = weight.needs_allow();
        let mut hit = None;
        // Of equal hits, the first is kept.
        for layer in Layer::ALL {
            let own = match (tally.sure[layer], header.default_of(layer, view)) {
                (Some(rule), _) => Hit { verdict: rule.verdict, cause: Cause::Rule(rule) },
                (None, Some(default)) if needs_allow => {
                    Hit { verdict: default.verdict, cause: Cause::Default(default) }
                }
                _ => continue,
            };
            if layer.may_give(own.verdict) {
                hit = Hit::stricter(hit, Some(own));
            }
        }
        if hit.is_none() && needs_allow {
            let is_lenient = view == View::Enforced && header.lenient_silence;
            hit = Some(Hit { verdict: if is_lenient { Verdict::Pass } else { Verdict::Ask }, cause: Cause::Silence });
        }
        for layer in Layer::ALL {
            for (rule, most) in [(tally.doubtful[layer], Verdict::Ask), (tally.lowered[layer], Verdict::Pass)] {
                let Some(rule) = rule else { continue };
                let verdict = rule.verdict.min(most);
                // An untrusted project's pass counts here, as a doubt that it lets go is still no allow.
                if layer.may_give(rule.verdict) && !(only_observes && layer == Layer::Guard) {
                    hit = Hit::stricter(hit, Some(Hit { verdict, cause: Cause::Doubt(rule) }));
                }
            }
        }
        if matches!(action, Action::Unknown(_)) && !only_observes {
            hit = Hit::stricter(hit, Some(Hit { verdict: Verdict::Ask, cause: Cause::Unknown }));
        }
        let most = if matches!(weight, Weight::Tentative | Weight::Guessed) { Verdict::Ask } else { Verdict::Deny };
        hit.map(|hit| Hit { verdict: hit.verdict.min(most), ..hit })
    }
}
