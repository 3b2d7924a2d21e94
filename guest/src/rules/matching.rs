//! Finds the rules that match an action.

use super::budget::Position;
use super::index::{Damaged, Key, extension};
use super::judge::Judge;
use super::model::{Anchor, Clause, Filter, Rule, Side, Target, View};
use super::names::{self, Url};
use super::places::Place;
use super::{commands, query};
use crate::action::{Action, McpName};
use crate::invocation::Invocation;
use crate::path::file_name;
use crate::wild::{Fit, WildStr};
use crate::wit::{Reach, Verdict};

/// A list of clauses this short is tried whole, without looking up the operands.
const SHORT: usize = 4;
/// How many characters of a name show that a glob is aimed at it.
const STEM: usize = 3;

impl<'a> Judge<'a> {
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
                // A program with a wildcard is tried on every command, and its rule is costly to decode.
                if let (Target::Run(pattern), Action::Run(run)) = (&clause.target, action)
                    && !pattern.name.is_exact()
                    && !commands::is_named(pattern, run, Side::Strict)
                    && !commands::is_named(pattern, run, Side::Lenient)
                {
                    continue;
                }
                let rule = index.rule(clause.rule)?;
                if !self.request.heeds(rule) {
                    continue;
                }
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

    /// A `certain` rule on a name that a glob spells the start of, as `id_*` does of `id_rsa`.
    pub(super) fn aimed_at(&self, action: &Action, place: &Place, view: View) -> Result<Option<&'a Rule>, Damaged> {
        let stem = file_name(&place.path).find_wildcard(|_| true);
        let mut aimed_at = None;
        if stem.is_none_or(|length| length < STEM) {
            return Ok(None);
        }
        self.lists(action, Some(place), |list| {
            for number in list {
                let clause = self.index.clause(u32::from_le_bytes(*number) as usize)?;
                let rule = self.index.rule(clause.rule)?;
                let Target::Path(_, pattern) = &clause.target else { continue };
                let counts = rule.certain && rule.verdict > Verdict::Allow && (view == View::Observed || !rule.observe);
                let starts_plainly = file_name(&pattern.rest).find_wildcard(|_| true) != Some(0);
                if counts && starts_plainly && self.fit(rule, clause, action, Some(place), Side::Strict) != Fit::No {
                    aimed_at = aimed_at.or(Some(rule));
                }
            }
            Ok(())
        })?;
        Ok(aimed_at)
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
                let operands = run.operands.iter().map(|&operand| run.operand(operand));
                let is_plain = run.operands.len() < 16 && operands.clone().all(WildStr::is_exact);
                let name = run.name();
                let name = name
                    .len()
                    .checked_sub(4)
                    .filter(|&end| name.as_bytes()[end..].eq_ignore_ascii_case(b".exe"))
                    .map(|end| &name[..end]);
                name.map_or(Ok(()), |name| under(Key::RUN.with(name), None))?;
                under(Key::RUN.with(run.name()), is_plain.then_some(&mut operands.map(WildStr::as_str)))
            }
            (Action::Path(used), Some(place)) => {
                let segments = place.spellings(Side::Strict).flat_map(crate::path::segments);
                let mut texts = segments
                    .flat_map(|name| std::iter::once(name).chain(extension(name).filter(|end| end.len() < name.len())))
                    .map(WildStr::as_str);
                under(
                    Key::path(used.access),
                    (place.is_exact && !self.reaches_beneath(used.reach, place)).then_some(&mut texts),
                )
            }
            (Action::Fetch(url), _) => match Url::split(url).filter(|url| !names::is_ambiguous(url.path)) {
                Some(url) => {
                    under(Key::FETCH, Some(&mut url.host.split('.').chain(url.path.split('/')).map(WildStr::as_str)))
                }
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
    pub(super) fn reaches_beneath(&self, reach: Reach, place: &Place) -> bool {
        reach != Reach::One && (reach != Reach::Search || !self.roots.holds(Anchor::Workspace, place))
    }

    /// Whether the clause surely allows the run, with all the conditions and exceptions of its rule.
    pub(super) fn surely_allows(&self, rule: &Rule, clause: &Clause, run: &Invocation) -> bool {
        rule.verdict == Verdict::Allow
            && rule.layer.may_give(rule.verdict)
            && self.fit(rule, clause, &Action::Run(run.clone()), None, Side::Lenient) == Fit::Yes
    }

    fn fit(&self, rule: &Rule, clause: &Clause, action: &Action, place: Option<&Place>, side: Side) -> Fit {
        let mut fit = self.target_fit(&clause.target, &rule.filter, action, place, side);
        let with_late = matches!(&clause.target, Target::Run(pattern) if pattern.ends_late);
        if fit != Fit::No {
            fit = fit.min(self.filter_fit(&rule.filter, action, with_late, side));
            fit = fit.min(self.when_fit(&rule.filter, Position::Rule));
        }
        for exception in &rule.except {
            if fit == Fit::No {
                break;
            }
            let filter = &exception.filter;
            let side = side.opposite();
            let mut excepted = match exception.targets.is_empty() {
                true if filter.exact || !filter.only_operands.is_empty() => {
                    self.target_fit(&clause.target, filter, action, place, side)
                }
                true => Fit::Yes,
                false => Fit::any(
                    exception.targets.iter().map(|target| self.target_fit(target, filter, action, place, side)),
                ),
            };
            excepted = excepted.min(self.when_fit(filter, Position::Exception));
            if excepted != Fit::No {
                let with_late = with_late || super::whole_command::names_script(exception);
                excepted = excepted.min(self.filter_fit(filter, action, with_late, side));
                excepted = excepted.min(super::whole_command::unaltered_fit(filter, action, side));
            }
            fit = fit.min(match excepted {
                Fit::Yes => Fit::No,
                // For such a rule, the exception has to be certain too.
                Fit::Maybe if !rule.certain || side == Side::Strict => Fit::Maybe,
                Fit::Maybe | Fit::No => Fit::Yes,
            });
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
            (Target::Run(pattern), Action::Run(run), _) => {
                match commands::fit(pattern, run, filter.exact, self.roots, side) {
                    Fit::No => Fit::No,
                    fit => fit.min(commands::further_operands_fit(pattern, &filter.only_operands, run)),
                }
            }
            (Target::Path(access, pattern), Action::Path(used), Some(place)) if *access == used.access => {
                match self.roots.fit(pattern, place, side) {
                    _ if pattern.anchor == Anchor::Notes => self.is_note(place).into(),
                    _ if pattern.anchor == Anchor::Added => self.is_in_added_folder(place).into(),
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

    fn when_fit(&self, filter: &Filter, position: Position) -> Fit {
        filter.when.iter().map(|bound| bound.fit(self.request.activity, position)).min().unwrap_or(Fit::Yes)
    }

    fn filter_fit(&self, filter: &Filter, action: &Action, with_late: bool, side: Side) -> Fit {
        let mut fit = match action {
            Action::Run(run) => match commands::filter_fit(filter, run, with_late, side) {
                Fit::No => Fit::No,
                _ if filter.stands_for_allowed.is_some_and(|wanted| wanted != self.stands_for(run).is_some()) => {
                    Fit::No
                }
                fit => fit,
            },
            Action::Path(used) => {
                let is_recursive = matches!(used.reach, Reach::Tree | Reach::Search);
                let fits_reach = filter.recursive.is_none_or(|wanted| wanted == is_recursive);
                let fits_purpose =
                    filter.purpose.is_empty() || used.purpose.is_some_and(|it| filter.purpose.contains(&it));
                (fits_reach && fits_purpose && filter.bulk.is_none_or(|wanted| wanted == used.is_bulk())).into()
            }
            Action::Mcp(_) if filter.read_only.is_some_and(|wanted| wanted != self.request.read_only) => Fit::No,
            Action::Mcp(_) if !filter.query.is_empty() => query::arguments_fit(&filter.query, self.request.args),
            _ => Fit::Yes,
        };
        for test in &filter.args {
            if fit == Fit::No {
                break;
            }
            fit = fit.min(test.fit(self.request.args, side));
        }
        fit
    }
}
