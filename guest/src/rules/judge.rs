//! Gives an action its verdict: the strictest rule of each layer, and then the strictest layer.

use std::cell::OnceCell;

use super::index::{Damaged, Index};
use super::model::{ADMIN, Anchor, Fallback, GUARD, LAYERS, Origin, PROJECT, Rule};
use super::paths::Roots;
use super::places::{self, Alias, Aliases, Place};
use crate::action::{Action, Step, Weight};
use crate::json::Object;
use crate::path::Folders;
use crate::wild::{Fit, WildString};
use crate::wit::{Activity, Ruling, Verdict};
use crate::{Resolve, template};

/// A verdict on one action, and where it comes from.
#[derive(Clone, Copy)]
pub(crate) struct Hit<'a> {
    pub(crate) verdict: Verdict,
    cause: Cause<'a>,
}

#[derive(Clone, Copy)]
enum Cause<'a> {
    /// No layer has an opinion.
    Silence,
    Default(Fallback),
    Unknown,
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
            Cause::Doubt(_) => 2,
            Cause::Unknown => 3,
            Cause::Rule(_) => 4,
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
    sure: [Option<&'a Rule>; LAYERS],
    doubtful: [Option<&'a Rule>; LAYERS],
}

impl<'a> Tally<'a> {
    fn add(&mut self, rule: &'a Rule, fit: Fit) {
        let slot = if fit == Fit::Yes { &mut self.sure[rule.layer] } else { &mut self.doubtful[rule.layer] };
        // Ties go to the user's own rule, and then by id, so that order never matters.
        let rank = |rule: &'a Rule| (rule.verdict, !rule.preset, std::cmp::Reverse(rule.id.as_str()));
        if slot.is_none_or(|held| rank(rule) > rank(held)) {
            *slot = Some(rule);
        }
    }
}

/// Judges the actions of one call.
pub(crate) struct Judge<'a> {
    pub(super) index: &'a Index,
    aliases: &'a Aliases,
    pub(super) roots: Roots<'a>,
    pub(super) args: &'a Object<'a>,
    /// The call's tool is annotated as only reading.
    pub(crate) read_only: bool,
    /// Absent for a rule's examples, which are about what it matches and not when.
    pub(crate) activity: Option<&'a Activity>,
    resolve: Resolve<'a>,
    workspace_aliases: OnceCell<Vec<Alias>>,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(
        index: &'a Index,
        aliases: &'a Aliases,
        folders: &'a Folders,
        workspace: &'a [WildString],
        args: &'a Object<'a>,
        resolve: Resolve<'a>,
    ) -> Self {
        Self {
            index,
            aliases,
            roots: Roots { folders, workspace },
            args,
            read_only: false,
            activity: None,
            resolve,
            workspace_aliases: OnceCell::new(),
        }
    }

    /// The hit as enforced, and as it would be if nothing were only observed.
    pub(crate) fn step(&self, step: &Step) -> Result<[Option<Hit<'a>>; 2], Damaged> {
        let mut hits = [None; 2];
        let observes = self.index.header.observes;
        self.places(&step.action, |place| {
            let mut tallies = [Tally::default(), Tally::default()];
            self.matches(&step.action, place, |_, rule, fit| {
                if !rule.observe {
                    tallies[0].add(rule, fit);
                }
                if observes {
                    tallies[1].add(rule, fit);
                }
            })?;
            for mode in 0..=usize::from(observes) {
                hits[mode] = Hit::stricter(hits[mode], self.verdict(step, &tallies[mode], mode));
            }
            Ok(())
        })?;
        Ok(if observes { hits } else { [hits[0]; 2] })
    }

    /// Whether only a decision on this very call can let the action through, and no lease.
    pub(crate) fn is_firm(&self, step: &Step) -> Result<bool, Damaged> {
        let mut is_firm = matches!(step.action, Action::Unknown(_));
        self.places(&step.action, |place| {
            let mut admin = None;
            self.matches(&step.action, place, |_, rule, fit| {
                // A deny that gives only an ask is one that the call may yet meet.
                is_firm |= !rule.observe
                    && (rule.verdict == Verdict::Deny || rule.verdict == Verdict::Ask && rule.layer == ADMIN);
                admin = admin.or((!rule.observe && rule.layer == ADMIN && fit == Fit::Yes).then_some(rule.verdict));
            })?;
            let default =
                self.index.header.defaults[0][ADMIN].filter(|_| admin.is_none() && step.weight != Weight::Named);
            is_firm |= default.is_some_and(|default| default.verdict >= Verdict::Ask);
            Ok(())
        })?;
        Ok(is_firm)
    }

    /// Visits each place that a path action touches, or visits once for any other action.
    pub(super) fn places(
        &self,
        action: &Action,
        mut visit: impl FnMut(Option<&Place>) -> Result<(), Damaged>,
    ) -> Result<(), Damaged> {
        let Action::Path(used) = action else { return visit(None) };
        let written = Place::written(&used.path);
        let real = written.real(used, self.resolve);
        // A path in the workspace that passes no link shows that the workspace is none.
        let is_direct = real.is_none() && self.roots.holds(Anchor::Workspace, &written);
        let find = || self.roots.workspace.iter().filter_map(|root| places::alias(root, self.resolve)).collect();
        let workspace: &[Alias] = if is_direct { &[] } else { self.workspace_aliases.get_or_init(find) };
        for mut place in std::iter::once(written).chain(real) {
            place.respell(self.aliases, workspace);
            visit(Some(&place))?;
        }
        Ok(())
    }

    fn verdict(&self, step: &Step, tally: &Tally<'a>, mode: usize) -> Option<Hit<'a>> {
        let header = &self.index.header;
        let (only_watching, lenient) = (mode == 0 && header.enforces_nothing, mode == 0 && header.lenient_silence);
        let mut hit = None;
        // Of equal verdicts the first is kept, and the guard's reason is the least telling.
        for layer in (0..LAYERS).rev() {
            let by_rule = tally.sure[layer].map(|rule| Hit { verdict: rule.verdict, cause: Cause::Rule(rule) });
            let default = header.defaults[mode][layer].filter(|_| step.weight != Weight::Named);
            let own =
                by_rule.or(default.map(|default| Hit { verdict: default.verdict, cause: Cause::Default(default) }));
            hit = Hit::stricter(hit, own.filter(|own| layer != PROJECT || own.verdict >= Verdict::Ask));
        }
        if hit.is_none() && step.weight != Weight::Named {
            hit = Some(Hit { verdict: if lenient { Verdict::Pass } else { Verdict::Ask }, cause: Cause::Silence });
        }
        for rule in tally.doubtful.iter().rev().flatten().filter(|rule| !(only_watching && rule.layer == GUARD)) {
            let doubt = Hit { verdict: rule.verdict.min(Verdict::Ask), cause: Cause::Doubt(rule) };
            hit =
                Hit::stricter(hit, Some(doubt).filter(|doubt| rule.layer != PROJECT || doubt.verdict >= Verdict::Ask));
        }
        if matches!(step.action, Action::Unknown(_)) && !only_watching {
            hit = Hit::stricter(hit, Some(Hit { verdict: Verdict::Ask, cause: Cause::Unknown }));
        }
        let most = if step.weight == Weight::Tentative { Verdict::Ask } else { Verdict::Deny };
        hit.map(|hit| Hit { verdict: hit.verdict.min(most), ..hit })
    }

    /// The ruling on a call that does nothing, such as a comment.
    pub(crate) fn no_action(&self) -> Ruling {
        let verdict = if self.index.header.enforces_nothing { Verdict::Pass } else { Verdict::Allow };
        Ruling { verdict, rule: "no-action".into(), reason: "The call does nothing that a rule covers.".into() }
    }

    /// The file or preset that a hit comes from, and the line.
    pub(crate) fn origin(&self, hit: Hit) -> (&str, u32) {
        let (Cause::Default(Fallback { origin, .. })
        | Cause::Rule(&Rule { origin, .. })
        | Cause::Doubt(&Rule { origin, .. })) = hit.cause
        else {
            return ("", 0);
        };
        let Origin { source, line } = origin;
        (self.index.header.sources.get(source).map_or("", String::as_str), line)
    }

    pub(crate) fn ruling(&self, hit: Hit, step: &Step, tool: &str) -> Ruling {
        let explain = |rule: &Rule| {
            template::render(&rule.reason, |name| match name.trim() {
                "tool_name" => Some(template::quote(tool)),
                "target" => Some(template::quote(&step.action.target())),
                name => Some(template::quote(&template::argument(self.args.nested(name.strip_prefix("args.")?)))),
            })
        };
        let summary = || step.action.summary();
        let (rule, mut reason) = match hit.cause {
            Cause::Rule(rule) if rule.reason.is_empty() && hit.verdict == Verdict::Allow => {
                (rule.id.as_str(), "A rule allows this.".into())
            }
            Cause::Rule(rule) if rule.reason.is_empty() => {
                (rule.id.as_str(), format!("The rule matches this: {}.", summary()))
            }
            Cause::Rule(rule) => (rule.id.as_str(), explain(rule)),
            Cause::Doubt(rule) => (
                rule.id.as_str(),
                format!(
                    "This could match the rule, and its text does not settle it: {}. Name the files and options plainly.",
                    summary()
                ),
            ),
            Cause::Unknown => (
                "unknown",
                format!(
                    "callgate cannot tell what this does: {}. Write it as plain commands.",
                    template::quote(&step.action.target())
                ),
            ),
            Cause::Silence if hit.verdict == Verdict::Pass => ("observe", "The policy only observes.".into()),
            Cause::Default(_) | Cause::Silence => match &step.action {
                Action::Unknown(_) => ("default", format!("No rule can cover this: {}.", summary())),
                Action::Run(run) if run.altered || run.flags.iter().any(|flag| flag.alters) => (
                    "default",
                    format!("No rule covers this, as a variable or an option makes it run other code: {}.", summary()),
                ),
                _ => ("default", format!("No rule covers this: {}.", summary())),
            },
        };
        if step.weight == Weight::Tentative && hit.verdict == Verdict::Ask {
            reason = format!(
                "If an earlier step such as `cd` goes otherwise, this would {}. Join steps with `&&`. {reason}",
                summary()
            );
        }
        Ruling { verdict: hit.verdict, rule: rule.into(), reason }
    }
}
