//! Gives an action its verdict: the strictest rule of each layer, and then the strictest layer.

use std::cell::OnceCell;

use super::commands;
use super::index::{Damaged, Index, Key, extension};
use super::model::{ADMIN, Anchor, Clause, Fallback, Filter, GUARD, LAYERS, Origin, PROJECT, Rule, Side, Target};
use super::names::{self, Url};
use super::paths::Roots;
use super::places::{self, Alias, Aliases, Place};
use crate::action::{Action, McpName, Step, Weight};
use crate::json::Object;
use crate::wild::{self, Fit};
use crate::wit::{Machine, Reach, Ruling, Verdict};
use crate::{Resolve, template};

/// A list of clauses this short is tried whole, without looking up the operands.
const SHORT: usize = 4;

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
    index: &'a Index,
    aliases: &'a Aliases,
    roots: Roots<'a>,
    args: &'a Object<'a>,
    /// The call's tool is annotated as only reading.
    pub(crate) read_only: bool,
    resolve: Resolve<'a>,
    workspace_aliases: OnceCell<Vec<Alias>>,
}

impl<'a> Judge<'a> {
    pub(crate) fn new(
        index: &'a Index,
        aliases: &'a Aliases,
        machine: &'a Machine,
        workspace: &'a [String],
        args: &'a Object<'a>,
        resolve: Resolve<'a>,
    ) -> Self {
        Self {
            index,
            aliases,
            roots: Roots { machine, workspace },
            args,
            read_only: false,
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
        for layer in 0..LAYERS {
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

    /// Reports each rule that matches, surely or perhaps, with its number.
    pub(super) fn matches(
        &self,
        action: &Action,
        place: Option<&Place>,
        mut found: impl FnMut(usize, &'a Rule, Fit),
    ) -> Result<(), Damaged> {
        let index = self.index;
        self.lists(action, place, |list| {
            for number in list {
                let clause = index.clause(u32::from_le_bytes(*number) as usize)?;
                let rule = index.rule(clause.rule)?;
                let fit = match (rule.verdict, self.fit(rule, clause, action, place, Side::of(rule.verdict))) {
                    (Verdict::Allow, Fit::Maybe) => Fit::No,
                    // A pass is looser than some defaults and stricter than an allow, so it has both sides.
                    (Verdict::Pass, Fit::No | Fit::Maybe) => {
                        self.fit(rule, clause, action, place, Side::Strict).min(Fit::Maybe)
                    }
                    (_, fit) => fit,
                };
                if fit == Fit::Yes || fit == Fit::Maybe && !rule.certain {
                    found(clause.rule, rule, fit);
                }
            }
            Ok(())
        })
    }

    /// Visits lists of clauses that together hold every one that can match.
    fn lists(
        &self,
        action: &Action,
        place: Option<&Place>,
        mut visit: impl FnMut(&[[u8; 4]]) -> Result<(), Damaged>,
    ) -> Result<(), Damaged> {
        let index = self.index;
        let mut under = |key: Key, texts: Option<&mut dyn Iterator<Item = &str>>| {
            let all = index.list(key.all())?;
            if all.is_empty() {
                return Ok(());
            }
            let Some(texts) = texts.filter(|_| all.len() > SHORT) else { return visit(all) };
            visit(index.list(key)?)?;
            for text in texts {
                let list = index.list(key.with(text))?;
                if !list.is_empty() {
                    visit(list)?;
                }
            }
            Ok(())
        };
        match (action, place) {
            (Action::Run(run), _) => {
                under(Key::RUN, None)?;
                let mut operands = run.operands.iter().map(|&operand| run.operand(operand));
                let is_plain = run.operands.len() < 16 && operands.clone().all(wild::is_exact);
                let name = run.name();
                let name = name
                    .len()
                    .checked_sub(4)
                    .filter(|&end| name.as_bytes()[end..].eq_ignore_ascii_case(b".exe"))
                    .map(|end| &name[..end]);
                name.map_or(Ok(()), |name| under(Key::RUN.with(name), None))?;
                under(Key::RUN.with(run.name()), is_plain.then_some(&mut operands))
            }
            (Action::Path(used), Some(place)) => {
                let segments = place.spellings(true).flat_map(crate::segments::segments);
                let mut texts = segments
                    .flat_map(|name| std::iter::once(name).chain(extension(name).filter(|end| end.len() < name.len())));
                under(
                    Key::path(used.access),
                    (place.is_exact && !self.reaches_beneath(used.reach, place)).then_some(&mut texts),
                )
            }
            (Action::Fetch(url), _) => match Url::split(url).filter(|url| !names::is_murky(url.path)) {
                Some(url) => under(Key::FETCH, Some(&mut url.host.split('.').chain(url.path.split('/')))),
                None => under(Key::FETCH, None),
            },
            (Action::Mcp(McpName::Split { server: Some(server), tool }), _) => {
                under(Key::MCP, Some(&mut [server.as_str(), tool].into_iter()))
            }
            (Action::Mcp(_), _) => under(Key::MCP, None),
            (Action::Tool(name), _) => under(Key::TOOL, Some(&mut std::iter::once(name.as_str()))),
            _ => Ok(()),
        }
    }

    /// A search within the workspace binds only the path that it names.
    fn reaches_beneath(&self, reach: Reach, place: &Place) -> bool {
        reach != Reach::One && (reach != Reach::Search || !self.roots.holds(Anchor::Workspace, place))
    }

    fn fit(&self, rule: &Rule, clause: &Clause, action: &Action, place: Option<&Place>, side: Side) -> Fit {
        let mut fit = self.target_fit(&clause.target, &rule.filter, action, place, side);
        let with_late = matches!(&clause.target, Target::Run(pattern) if pattern.ends_late);
        if fit != Fit::No {
            fit = fit.min(self.filter_fit(&rule.filter, action, with_late, side));
        }
        for exception in &rule.except {
            if fit == Fit::No {
                break;
            }
            let (filter, side) = (&exception.filter, side.opposite());
            let named = match exception.targets.is_empty() {
                true if filter.exact => self.target_fit(&clause.target, filter, action, place, side),
                true => Fit::Yes,
                false => Fit::any(
                    exception.targets.iter().map(|target| self.target_fit(target, filter, action, place, side)),
                ),
            };
            fit = fit.min(
                match if named == Fit::No { named } else { named.min(self.filter_fit(filter, action, with_late, side)) }
                {
                    Fit::Yes => Fit::No,
                    // For such a rule, the exception has to be certain too.
                    Fit::Maybe if !rule.certain || side == Side::Strict => Fit::Maybe,
                    Fit::Maybe | Fit::No => Fit::Yes,
                },
            );
        }
        match (&clause.target, action) {
            (Target::Run(pattern), Action::Run(run))
                if fit == Fit::Yes && side == Side::Lenient && commands::is_altered(pattern, &rule.filter, run) =>
            {
                Fit::Maybe
            }
            _ => fit,
        }
    }

    fn target_fit(&self, target: &Target, filter: &Filter, action: &Action, place: Option<&Place>, side: Side) -> Fit {
        match (target, action, place) {
            (Target::Run(pattern), Action::Run(run), _) => commands::fit(pattern, run, filter.exact, self.roots, side),
            (Target::Path(access, pattern), Action::Path(used), Some(place)) if *access == used.access => {
                match self.roots.fit(pattern, place, side) {
                    fit if fit == Fit::Yes || side == Side::Lenient || !self.reaches_beneath(used.reach, place) => fit,
                    fit => fit.max(self.roots.meets(pattern, place, used.access, used.reach)),
                }
            }
            (Target::Fetch(pattern), Action::Fetch(url), _) => names::url_fit(pattern, url, side),
            (Target::Mcp { server, tool }, Action::Mcp(name), _) => names::mcp_fit(server, tool, name, side),
            (Target::Tool(pattern), Action::Tool(name), _) => names::name_fit(pattern, name, side).into(),
            _ => Fit::No,
        }
    }

    fn filter_fit(&self, filter: &Filter, action: &Action, with_late: bool, side: Side) -> Fit {
        let own = match action {
            Action::Run(run) => commands::filter_fit(filter, run, with_late, side),
            Action::Path(used) => {
                filter.recursive.is_none_or(|wanted| wanted == matches!(used.reach, Reach::Tree | Reach::Search)).into()
            }
            Action::Mcp(_) => filter.read_only.is_none_or(|wanted| wanted == self.read_only).into(),
            _ => Fit::Yes,
        };
        filter.args.iter().fold(own, |fit, test| if fit == Fit::No { fit } else { fit.min(test.fit(self.args, side)) })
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
