//! Proposes narrow allows from what people have approved.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::amend::exceptions_of;
use super::index::Damaged;
use super::judge::Judge;
use super::model::Layer;
use super::names::Url;
use super::spelling;
use crate::action::{Action, McpName, Step, Weight};
use crate::invocation::Invocation;
use crate::path::normalize;
use crate::secrets::mask;
use crate::wild;
use crate::wit::{Access, Amendment, Destination, Reach, Suggestion, Verdict};

/// Subcommands that hand their further words to something else.
const LAUNCHERS: &[&str] = &["run", "exec", "x", "dlx", "eval", "shell", "sh", "bash", "ssh", "debug", "api"];
/// How many leading operands make a command what it is: `npm install left-pad`.
const LEADING: usize = 2;

/// A key of a rule, and its pattern.
type Target = (&'static str, String);

/// What a person said to a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Answer {
    Approved,
    Refused,
}

#[derive(Default)]
struct Proposal {
    approvals: u32,
    is_refused: bool,
    flags: BTreeSet<String>,
    has_more_operands: bool,
    /// The rules that ask about it.
    asking: Vec<Destination>,
}

#[derive(Default)]
pub(crate) struct Proposals(BTreeMap<Target, Proposal>);

/// Text that means only itself in a pattern, in a shell and in TOML.
fn is_plain(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/@+".contains(&byte))
        && mask(text) == text
}

/// The pattern for a command, and whether operands follow it.
fn command(run: &Invocation) -> Option<(String, bool)> {
    if run.runs_code() || !run.is_bare() || run.may_have_more || run.input.is_some() {
        return None;
    }
    let operands: Vec<&str> = run.operands.iter().map(|&operand| run.operand(operand).as_str()).collect();
    let is_word = |word: &&&str| {
        word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_:".contains(&byte))
    };
    let leading = operands.iter().take(LEADING).take_while(is_word).count();
    let is_open_ended = leading == 0 || operands.iter().any(|word| LAUNCHERS.contains(word));
    let named = if is_open_ended { &operands[..] } else { &operands[..leading] };
    // A value of an option could be anything the next time.
    let has_values = run.flags.iter().any(|flag| run.value(flag).is_some() && is_open_ended || !is_plain(&flag.name));
    let words = [&[run.name().as_str()], named].concat();
    let names_code = named.iter().any(|word| Invocation::parse(vec![wild::literal(word).into_owned()]).runs_code());
    (!has_values && !names_code && words.iter().all(|word| is_plain(word)))
        .then(|| (words.join(" "), named.len() < operands.len()))
}

fn target(action: &Action) -> Option<Target> {
    let (key, pattern) = match action {
        Action::Run(run) => return Some(("run", command(run)?.0)),
        Action::Path(used) if used.reach != Reach::One || used.path.contains("..") => return None,
        Action::Path(used) if used.access == Access::Read => ("read", normalize(&used.path).as_str().to_owned()),
        Action::Path(used) if used.access == Access::Write => ("write", normalize(&used.path).as_str().to_owned()),
        Action::Fetch(url) => {
            let origin: Vec<&str> = url.splitn(4, '/').take(3).collect();
            ("fetch", Url::split(url).map(|_| origin.join("/")).filter(|origin| !origin.contains('@'))?)
        }
        Action::Mcp(McpName::Split { server: Some(server), tool }) => ("mcp", format!("{server}/{tool}")),
        Action::Tool(name) => ("tool", name.clone()),
        _ => return None,
    };
    let runs_code = matches!(key, "mcp" | "tool")
        && ["exec", "eval", "shell", "bash", "script", "command", "repl", "python", "terminal", "code"]
            .iter()
            .any(|word| pattern.rsplit('/').next().is_some_and(|name| name.to_ascii_lowercase().contains(word)));
    (is_plain(&pattern) && !runs_code).then_some((key, pattern))
}

impl Proposals {
    /// Takes the actions of one call that a person decided.
    pub(crate) fn add(&mut self, judge: &Judge, steps: &[Step], answer: Answer) -> Result<(), Damaged> {
        let mut counted = BTreeSet::new();
        for step in steps.iter().filter(|step| step.weight == Weight::Full) {
            let Some(hit) = judge.step(step)?.enforced else { continue };
            let Some(target) = target(&step.action) else { continue };
            let rule = hit.rule().filter(|rule| rule.layer == Layer::User);
            if !matches!(hit.verdict, Verdict::Pass | Verdict::Ask)
                || rule.is_none() && !hit.is_default()
                || judge.bars_lease(step)?
            {
                continue;
            }
            let proposal = self.0.entry(target.clone()).or_default();
            proposal.is_refused |= answer == Answer::Refused;
            proposal.approvals += u32::from(counted.insert(target));
            let asking = rule.map(|rule| exceptions_of(judge, rule));
            proposal.asking.extend(asking.filter(|asking| !proposal.asking.contains(asking)));
            if let Action::Run(run) = &step.action {
                proposal.flags.extend(run.flags.iter().map(|flag| flag.name.to_string()));
                proposal.has_more_operands |= command(run).is_some_and(|(_, more)| more);
            }
        }
        Ok(())
    }

    /// Those that were approved so many times and never refused, the most approved first.
    fn kept(self, times: u32) -> impl Iterator<Item = (Target, Proposal)> {
        let mut kept: Vec<_> =
            self.0.into_iter().filter(|(_, found)| found.approvals >= times && !found.is_refused).collect();
        kept.sort_by_key(|(_, found)| Reverse(found.approvals));
        kept.into_iter()
    }

    pub(crate) fn into_suggestions(self, times: u32) -> Vec<Suggestion> {
        let suggestion = |(target, found): (Target, Proposal)| {
            let mut toml = format!("# Approved {} times.\n", found.approvals);
            for Amendment { destination, toml: table } in found.amendments(&target) {
                toml += &match destination {
                    Destination::NewRule => format!("[[rule]]\n{table}"),
                    Destination::PresetRule(id) => format!("\n[[override.{}.except]]\n{table}", spelling::key(&id)),
                    Destination::OwnRule(rule) => {
                        let members = table.trim_end().replace('\n', ", ");
                        format!("# Your rule `{}` still asks. Add to its `except`: {{ {members} }}\n", rule.id)
                    }
                };
            }
            Suggestion { toml, approvals: found.approvals }
        };
        self.kept(times).map(suggestion).collect()
    }

    pub(crate) fn into_amendments(self, times: u32) -> Vec<Amendment> {
        self.kept(times).flat_map(|(target, found)| found.amendments(&target)).collect()
    }
}

impl Proposal {
    /// The allow, and an exception to each rule that asks.
    fn amendments(&self, (key, pattern): &Target) -> Vec<Amendment> {
        let mut condition = format!("{key} = {}\n", spelling::string(pattern));
        if *key == "run" {
            condition += &format!("only_flags = {}\n", spelling::list(&self.flags));
            if !self.has_more_operands {
                condition += "exact = true\n";
            }
        }
        let rule = Amendment { destination: Destination::NewRule, toml: format!("verdict = \"allow\"\n{condition}") };
        let exception = |asking: &Destination| Amendment { destination: asking.clone(), toml: condition.clone() };
        std::iter::once(rule).chain(self.asking.iter().map(exception)).collect()
    }
}
