//! Finds rules that can never change a verdict. It errs towards silence, since a false warning hides the true ones.

use super::commands;
use super::examples::{CONFIG, HOME, TEMP, Tester, WORKSPACE};
use super::index::Damaged;
use super::model::{Anchor, Condition, Filter, FlagPattern, Layer, PathPattern, Rule, RunPattern, Side, Target, View};
use super::places::Place;
use super::spelling;
use super::whole_command::is_whole_command;
use crate::action::{Action, McpName, PathUse};
use crate::call::tools;
use crate::invocation::Invocation;
use crate::json::Object;
use crate::wild::Wildcard::{Deep, Name};
use crate::wild::{self, DEEP, EMPTY, Fit, SLASH, SPLIT, WildStr, WildString, plain};
use crate::wit::{Access, Reach, Verdict};

/// A rule that is being looked at.
#[derive(Clone, Copy)]
struct Subject<'a> {
    number: usize,
    rule: &'a Rule,
}

/// What follows the words of a `run` pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Further {
    Nothing,
    Anything,
}

impl Tester<'_> {
    pub(super) fn why_idle(&self, number: usize, rule: &Rule, targets: &[&Target]) -> Result<Option<String>, Damaged> {
        if rule.layer.is_floor() && rule.verdict < Verdict::Ask {
            let has_default = self.index.header.default_of(rule.layer, View::Observed).is_some();
            // It can still be an exception to the floor's own default or presets, or let an unreadable file be changed.
            let is_exception = has_default || rule.lifts_another || targets.iter().any(|target| is_change(target));
            return Ok((!is_exception).then(|| "a floor can only ask and deny".into()));
        }
        if !rule.layer.may_give(rule.verdict) {
            return Ok(Some("a project that is not trusted can only ask and deny. Run `callgate policy trust`".into()));
        }
        let is_described = |target: &Target| matches!(target, Target::Tool(name) if self.index.header.describes(name));
        let needs_no_name = |target: &&Target| is_judged_by_effect(target) && !is_described(target);
        if rule.verdict == Verdict::Allow && targets.iter().all(needs_no_name) {
            let why = "this tool is judged by what it does. Allow that with `run`, `read`, `write` or `fetch`";
            return Ok(Some(why.into()));
        }
        // These make an allow stricter, or bind confined programs alone.
        if rule.confine.is_some() && rule.verdict == Verdict::Allow || rule.is_opening() {
            return Ok(None);
        }
        let subject = Subject { number, rule };
        let mut winners = Vec::new();
        let mut adds_nothing = true;
        for target in targets {
            winners.push(self.winner_over(subject, target)?);
            adds_nothing &= !self.needs_naming(rule, target)?;
        }
        let default = self.index.header.default_of(rule.layer, View::Observed).map(|default| default.verdict);
        let winners: Option<Vec<&Rule>> = winners.into_iter().collect();
        match winners.and_then(|winners| winners.into_iter().max_by_key(|winner| winner.verdict)) {
            Some(winner) if winner.verdict > rule.verdict => Ok(Some(beaten_by(winner, rule))),
            _ if !rule.approvers.is_empty() => Ok(None),
            _ if rule.verdict == Verdict::Allow && default == Some(Verdict::Allow) && adds_nothing => {
                Ok(Some("the default already allows everything".into()))
            }
            winner => Ok(winner.map(|winner| beaten_by(winner, rule))),
        }
    }

    /// Whether an allow can lift what a wider one cannot: a gap in a command, or a change to an unreadable file.
    fn needs_naming(&self, rule: &Rule, target: &Target) -> Result<bool, Damaged> {
        match target {
            _ if rule.verdict != Verdict::Allow => Ok(false),
            Target::Run(_) => Ok(is_whole_command(&rule.filter)),
            Target::Path(Access::Write | Access::Delete, pattern) => {
                let read = Action::Path(PathUse::new(Access::Read, path_of(pattern), Reach::One));
                let readers = self.sure_rules(&read, rule)?;
                Ok(readers.iter().any(|(_, other)| other.verdict > Verdict::Allow))
            }
            _ => Ok(false),
        }
    }

    fn sure_rules(&self, action: &Action, rule: &Rule) -> Result<Vec<(usize, &Rule)>, Damaged> {
        let matching = self.matching(action, &Object::default(), rule.filter.read_only == Some(true))?;
        let sure = matching.into_iter().filter(|(_, fit)| *fit == Fit::Yes);
        sure.map(|(number, _)| Ok((number, self.index.rule(number)?))).collect()
    }

    /// A rule that matches all that the target does, and is at least as strict.
    fn winner_over(&self, subject: Subject, target: &Target) -> Result<Option<&Rule>, Damaged> {
        let Subject { number, rule } = subject;
        // Where these are is known only when a call is made.
        if matches!(target, Target::Path(_, PathPattern { anchor: Anchor::Notes | Anchor::Added | Anchor::Caches, .. }))
        {
            return Ok(None);
        }
        let further = if rule.filter.exact { Further::Nothing } else { Further::Anything };
        let plainest = actions_of(target, rule, Further::Nothing);
        let widest = actions_of(target, rule, further);
        let needs_naming = self.needs_naming(rule, target)?;
        let mut winner = None;
        for (plain, wide) in plainest.iter().zip(&widest) {
            let mut stricter = self.sure_rules(plain, rule)?.into_iter().map(|(_, other)| other).filter(|other| {
                // A floor is there for the developer who drops that other rule.
                let stays = !rule.layer.is_floor() || other.layer == rule.layer || other.layer == Layer::Guard;
                let is_stricter = other.verdict > rule.verdict && other.layer.may_give(other.verdict);
                stays && is_stricter && self.holds_on(other, rule, wide)
            });
            // Of two alike in one layer, the later one is reported.
            let mut alike = self.sure_rules(wide, rule)?.into_iter().filter_map(|(other_number, other)| {
                let is_earlier = other.verdict == rule.verdict && other.layer == rule.layer && other_number < number;
                (is_earlier && !needs_naming && self.holds_on(other, rule, wide)).then_some(other)
            });
            let Some(covering) = stricter.next().or_else(|| alike.next()) else { return Ok(None) };
            winner = Some(covering);
        }
        Ok(winner)
    }

    /// Whether `other`, which matches the plainest action of `rule`, matches all its others too.
    fn holds_on(&self, other: &Rule, rule: &Rule, widest: &Action) -> bool {
        let exceptions = || other.except.iter();
        if other.observe || other.filter.looks_further() || exceptions().any(|except| except.filter.looks_further()) {
            return false;
        }
        if !other.filter.only_operands.is_empty() || !rule.filter.purpose.is_empty() {
            return false;
        }
        match widest {
            Action::Run(run) => {
                let has_no_option = rule.filter.only_flags.as_ref().is_some_and(Vec::is_empty);
                let is_one_command = rule.filter.exact && has_no_option && rule.filter.words.is_empty();
                // Help and dry runs are not what an allow is written for, unless it says so.
                let is_for_rehearsals = rule.filter.help == Some(true) || rule.filter.dry_run == Some(true);
                let is_harmless = |except: &Condition| {
                    other.preset && other.verdict > rule.verdict && is_for_dry_runs(except)
                        || is_one_command && except.targets.is_empty()
                        || self.misses(except, run)
                };
                !is_for_rehearsals
                    && (!other.filter.exact || rule.filter.exact)
                    && (other.filter.only_flags.is_none() || has_no_option)
                    && exceptions().all(is_harmless)
            }
            Action::Path(used) => {
                let takes_any_use = |filter: &Filter| {
                    filter.recursive.is_none_or(|wanted| rule.filter.recursive == Some(wanted))
                        && filter.bulk.is_none_or(|wanted| rule.filter.bulk == Some(wanted))
                };
                // An exception was tried on the whole pattern, but not with every filter, nor in dot folders.
                let is_sure = |except: &Condition| {
                    let has_filter = except.filter.recursive.is_some() || except.filter.bulk.is_some();
                    (!has_filter || !self.may_name(except, used))
                        && (!is_open_ended(&used.path) || !other.certain && !except.targets.iter().any(looks_anywhere))
                };
                takes_any_use(&other.filter) && exceptions().all(is_sure) && !may_hold_workspace(&used.path)
            }
            // An exception could lie beneath a URL, or within a wildcard that was tried as plain text.
            Action::Fetch(_) => other.except.is_empty(),
            _ => other.except.is_empty() || !widest.target().contains(['*', '?']),
        }
    }

    /// Whether no command that starts so can meet the exception.
    fn misses(&self, exception: &Condition, run: &Invocation) -> bool {
        let may_meet = |target: &Target| match target {
            // Options can be added even to an exact command.
            Target::Run(pattern) => {
                let operands_alone = RunPattern { flags: Vec::new(), location: None, ..pattern.clone() };
                !run.name().is_exact()
                    || commands::fit(&operands_alone, run, false, self.roots(), Side::Strict) != Fit::No
            }
            _ => false,
        };
        !exception.targets.is_empty() && !exception.targets.iter().any(may_meet)
    }

    /// Whether the exception's targets could hold the path, whatever its filters say.
    fn may_name(&self, exception: &Condition, used: &PathUse) -> bool {
        let place = Place::written(&used.path);
        let may_hold = |target: &Target| match target {
            Target::Path(_, pattern) => self.roots().fit(pattern, &place, Side::Strict) != Fit::No,
            _ => false,
        };
        exception.targets.is_empty() || exception.targets.iter().any(may_hold)
    }
}

fn beaten_by(winner: &Rule, rule: &Rule) -> String {
    let why = format!("rule `{}` matches all that it does, and is at least as strict", winner.id);
    if winner.preset && winner.layer == Layer::User && rule.layer == Layer::User && winner.verdict > rule.verdict {
        return format!("{why}. Add an `except` under `[override.{}]`", spelling::key(&winner.id));
    }
    why
}

fn is_change(target: &Target) -> bool {
    matches!(target, Target::Path(Access::Write | Access::Delete, _))
}

fn is_judged_by_effect(target: &Target) -> bool {
    matches!(target, Target::Tool(name) if tools::kind(name).is_some_and(tools::Kind::is_judged_by_effect))
}

fn is_for_dry_runs(exception: &Condition) -> bool {
    let flags = &exception.filter.flags;
    exception.filter.dry_run == Some(true) || !flags.is_empty() && flags.iter().all(|flag| flag.name == "--dry-run")
}

fn looks_anywhere(target: &Target) -> bool {
    matches!(target, Target::Path(_, pattern) if pattern.anchor == Anchor::Root && pattern.rest.get(1..2) == Some(DEEP))
}

/// Whether a path stands for names of any length.
fn is_open_ended(path: &WildStr) -> bool {
    path.has_any(&[Name, Deep]) || path.contains('*')
}

/// Such a path is taken for one outside the workspace, though a part of it is inside.
fn may_hold_workspace(path: &WildStr) -> bool {
    let path = crate::path::normalize(path);
    path.find_wildcard(|_| true).is_some_and(|end| WORKSPACE.starts_with(path[..end].as_str()))
}

fn path_of(pattern: &PathPattern) -> WildString {
    let root = match pattern.anchor {
        Anchor::Root => EMPTY,
        Anchor::Home => HOME,
        Anchor::Workspace => WORKSPACE,
        Anchor::Temp => TEMP,
        Anchor::Gate => CONFIG,
        Anchor::Outside | Anchor::Notes | Anchor::Added | Anchor::Caches => {
            &WildString::concat([plain("/elsewhere/"), DEEP])
        }
    };
    WildString::concat([root, SLASH, &pattern.rest])
}

/// Actions that stand for what a target matches.
fn actions_of(target: &Target, rule: &Rule, further: Further) -> Vec<Action> {
    match target {
        Target::Run(run) => runs_of(run, &rule.filter, further),
        Target::Path(access, pattern) => {
            let reach = if rule.filter.recursive == Some(true) { Reach::Tree } else { Reach::One };
            vec![Action::Path(PathUse::new(*access, path_of(pattern), reach))]
        }
        Target::Fetch(url) => {
            let port = url.port.map(|port| format!(":{port}")).unwrap_or_default();
            let parts = [&url.scheme, plain("://"), &url.host, &wild::literal(&port), &url.path];
            vec![Action::Fetch(WildString::concat(parts))]
        }
        Target::Mcp { server, tool } => {
            vec![Action::Mcp(McpName::Split { server: Some(server.show().into()), tool: tool.show().into() })]
        }
        Target::Tool(name) => vec![Action::Tool(name.show().into())],
    }
}

/// One run for each of the filter's `flags`.
fn runs_of(run: &RunPattern, filter: &Filter, further: Further) -> Vec<Action> {
    let word = |flag: &FlagPattern| match &flag.value {
        Some(value) => WildString::concat([&flag.name, plain("="), value]),
        None => flag.name.clone(),
    };
    let early = run.flags.iter().filter(|flag| !flag.late).map(|flag| word(&flag.pattern));
    let late = run.flags.iter().filter(|flag| flag.late).map(|flag| word(&flag.pattern));
    let operands = run.operands.iter().map(|operand| operand.word.clone());
    let mut start = vec![run.name.clone()];
    // An interpreter's options come first, and a subcommand's last.
    if run.ends_late {
        start.extend(early.chain(operands).chain(late));
    } else {
        start.extend(operands.chain(early));
    }
    let choices = filter.flags.iter().map(|flag| Some(word(flag))).chain(filter.flags.is_empty().then_some(None));
    let more = (further == Further::Anything).then(|| SPLIT.to_owned());
    let words = |flag| start.iter().cloned().chain(flag).chain(more.clone()).collect();
    choices.map(|flag| Action::Run(Invocation::parse(words(flag)))).collect()
}
