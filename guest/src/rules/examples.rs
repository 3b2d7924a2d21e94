//! Runs the examples in a policy's rules, and finds rules that can never matter.

use super::index::{Damaged, Index};
use super::judge::{Judge, Request};
use super::model::{Anchor, Example, FlagPattern, PathPattern, Rule, Target, View};
use super::places::Aliases;
use crate::action::{Action, McpName, PathUse};
use crate::call::{self, tools};
use crate::invocation::Invocation;
use crate::json::Object;
use crate::path::{self, Folders};
use crate::shell::{self, Context};
use crate::template;
use crate::wild::Wildcard::{Deep, Name};
use crate::wild::{self, DEEP, EMPTY, Fit, SLASH, SPLIT, WildStr, WildString, plain};
use crate::wit::{Call, Location, Problem, Reach, TestReport, Verdict};

const HOME: &WildStr = plain("/home/dev");
const WORKSPACE: &WildStr = plain("/home/dev/project");
const TEMP: &WildStr = plain("/tmp");
const CONFIG: &WildStr = plain("/home/dev/.config/callgate");
const STATE: &WildStr = plain("/home/dev/.local/state/callgate");

pub(crate) fn test(index: &Index) -> Result<TestReport, Damaged> {
    let tester = Tester {
        index,
        folders: Folders { home: HOME.into(), temp: vec![TEMP.into()], gate: vec![CONFIG.into(), STATE.into()] },
        workspace: vec![WORKSPACE.into()],
    };
    let mut targets = vec![Vec::new(); index.header.rules];
    for at in 0..index.header.clauses {
        let clause = index.clause(at)?;
        targets.get_mut(clause.rule).ok_or(Damaged)?.push(&clause.target);
    }
    let mut examples = index.examples()?.into_iter().peekable();
    let mut slips = index.slips()?.into_iter().peekable();
    let mut report = TestReport { rules: 0, examples: 0, failures: Vec::new(), warnings: Vec::new() };
    for (number, targets) in targets.iter().enumerate() {
        let rule = index.rule(number)?;
        let source = index.header.sources.get(rule.origin.source).ok_or(Damaged)?;
        let problem = |line, message: String| Problem {
            source: source.clone(),
            line,
            message: format!("rule `{}` {message}", rule.id),
        };
        report.rules += 1;
        while let Some((_, example)) = examples.next_if(|(rule, _)| *rule == number) {
            report.examples += 1;
            let shown = template::quote(format!("{} {}", example.tool, example.text).trim());
            let message = match (tester.run(number, targets, &example)?, example.matches) {
                (Fit::Yes, true) | (Fit::No, false) => continue,
                (Fit::No, _) => "should match, but misses",
                (Fit::Yes, _) => "should miss, but matches",
                (Fit::Maybe, _) => "may or may not match, which gives an ask",
            };
            report.failures.push(problem(example.line, format!("{message}: {shown}")));
        }
        while let Some((_, slip)) = slips.next_if(|(rule, _)| *rule == number) {
            report.warnings.push(problem(slip.line, slip.message));
        }
        if !rule.preset
            && let Some(why) = tester.why_redundant(number, rule, targets)?
        {
            report.warnings.push(problem(rule.origin.line, format!("can never matter: {why}")));
        }
    }
    Ok(report)
}

fn call_of(example: &Example) -> Call {
    let (tool, args) = match example.tool.as_str() {
        "" => ("Bash", serde_json::json!({"command": example.text}).to_string()),
        tool => (tool, example.text.clone()),
    };
    Call {
        agent: String::new(),
        tool: tool.into(),
        server: example.server.clone(),
        args,
        cwd: WORKSPACE.show().into(),
        workspace: vec![WORKSPACE.show().into()],
        read_only: example.read_only,
        activity: None,
    }
}

pub(crate) fn examples(index: &Index) -> Result<Vec<Call>, Damaged> {
    Ok(index.examples()?.iter().map(|(_, example)| call_of(example)).collect())
}

struct Tester<'a> {
    index: &'a Index,
    folders: Folders,
    workspace: Vec<WildString>,
}

fn nowhere(_: &str) -> Location {
    Location { real: None, folder: false }
}

impl Tester<'_> {
    /// The rules that match an action, with their numbers.
    fn matching(&self, action: &Action, args: &Object, read_only: bool) -> Result<Vec<(usize, Fit)>, Damaged> {
        let aliases = Aliases::default();
        let request = Request { workspace: &self.workspace, args, read_only, activity: None };
        let judge = Judge::new(self.index, &aliases, &self.folders, request, &nowhere);
        let mut found = Vec::new();
        judge.places(action, |place| judge.matches(action, place, |number, _, fit| found.push((number, fit))))?;
        Ok(found)
    }

    fn run(&self, number: usize, targets: &[&Target], example: &Example) -> Result<Fit, Damaged> {
        let call = call_of(example);
        let text = call::object_text(&call.args);
        let args = Object::parse(&text).unwrap_or_default();
        let context = Context { folders: &self.folders, wrappers: &self.index.header.wrappers, resolve: &nowhere };
        let mut actions: Vec<Action> =
            call::actions(&call, &args, &context).into_iter().map(|step| step.action).collect();
        if example.tool.is_empty() && !example.text.contains(char::is_whitespace) {
            actions.retain(|action| !matches!(action, Action::Tool(_)));
            actions.extend(targets.iter().filter_map(|target| bare(target, &wild::literal(&example.text))));
        }
        let mut best = Fit::No;
        for action in &actions {
            for (rule, fit) in self.matching(action, &args, example.read_only)? {
                if rule == number {
                    best = best.max(fit);
                }
            }
        }
        Ok(best)
    }

    fn why_redundant(&self, number: usize, rule: &Rule, targets: &[&Target]) -> Result<Option<String>, Damaged> {
        if !rule.layer.may_give(rule.verdict) {
            return Ok(Some("a project that is not trusted can only ask and deny. Run `callgate policy trust`".into()));
        }
        let is_judged_by_effect = |target: &&Target| matches!(target, Target::Tool(name) if tools::kind(name).is_some_and(tools::Kind::is_judged_by_effect));
        if rule.verdict == Verdict::Allow && targets.iter().all(is_judged_by_effect) {
            return Ok(Some(
                "this tool is judged by what it does. Allow that with `run`, `read`, `write` or `fetch`".into(),
            ));
        }
        let default = self.index.header.default_of(rule.layer, View::Observed);
        if rule.verdict == Verdict::Allow && default.is_some_and(|default| default.verdict == Verdict::Allow) {
            return Ok(Some("the default already allows everything".into()));
        }
        let mut winner = None;
        for action in targets.iter().flat_map(|target| self.widest(target, rule)) {
            let mut covering = None;
            for (other_number, _) in self
                .matching(&action, &Object::default(), rule.filter.read_only == Some(true))?
                .into_iter()
                .filter(|(_, fit)| *fit == Fit::Yes)
            {
                let other = self.index.rule(other_number)?;
                // Of two alike in one layer, the later one is reported.
                let wins = other.verdict > rule.verdict && other.layer.may_give(other.verdict)
                    || other.verdict == rule.verdict && other.layer == rule.layer && other_number < number;
                let is_plain = !other.observe
                    && !other.filter.looks_further()
                    && !other.except.iter().any(|exception| exception.filter.looks_further());
                let is_unsure =
                    !other.except.is_empty() && matches!(&action, Action::Path(used) if is_open_ended(&used.path));
                if covering.is_none() && wins && is_plain && !is_unsure {
                    covering = Some(other);
                }
            }
            let Some(covering) = covering else { return Ok(None) };
            winner = Some(covering);
        }
        Ok(winner.map(|other| format!("rule `{}` matches all that it does, and is at least as strict", other.id)))
    }

    /// Actions that stand for everything that a target matches.
    fn widest(&self, target: &Target, rule: &Rule) -> Vec<Action> {
        let word = |flag: &FlagPattern| match &flag.value {
            Some(value) => WildString::concat([&flag.name, plain("="), value]),
            None => flag.name.clone(),
        };
        match target {
            Target::Run(run) => {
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
                let choices = rule
                    .filter
                    .flags
                    .iter()
                    .map(|flag| Some(word(flag)))
                    .chain(rule.filter.flags.is_empty().then_some(None));
                let more = (!rule.filter.exact).then(|| SPLIT.to_owned());
                choices
                    .map(|flag| {
                        Action::Run(Invocation::parse(start.iter().cloned().chain(flag).chain(more.clone()).collect()))
                    })
                    .collect()
            }
            Target::Path(access, PathPattern { anchor, rest }) => {
                let root = match anchor {
                    Anchor::Root => EMPTY,
                    Anchor::Home => HOME,
                    Anchor::Workspace => WORKSPACE,
                    Anchor::Temp => TEMP,
                    Anchor::Gate => CONFIG,
                    Anchor::Outside | Anchor::Notes | Anchor::Added => {
                        &WildString::concat([plain("/elsewhere/"), DEEP])
                    }
                };
                let reach = if rule.filter.recursive == Some(true) { Reach::Tree } else { Reach::One };
                vec![Action::Path(PathUse::new(*access, WildString::concat([root, SLASH, rest]), reach))]
            }
            Target::Fetch(url) => {
                let port = url.port.map(|port| format!(":{port}")).unwrap_or_default();
                vec![Action::Fetch(WildString::concat([
                    &url.scheme,
                    plain("://"),
                    &url.host,
                    &wild::literal(&port),
                    &url.path,
                ]))]
            }
            Target::Mcp { server, tool } => {
                vec![Action::Mcp(McpName::Split { server: Some(server.show().into()), tool: tool.show().into() })]
            }
            Target::Tool(name) => vec![Action::Tool(name.show().into())],
        }
    }
}

/// Whether a path stands for names of any length.
fn is_open_ended(path: &WildStr) -> bool {
    path.has_any(&[Name, Deep]) || path.contains('*')
}

/// An example of one word is also read as a path, URL or name of the rule's kind.
fn bare(target: &Target, text: &WildStr) -> Option<Action> {
    Some(match target {
        Target::Run(_) => return None,
        Target::Path(access, _) => {
            let path = text
                .strip_prefix("~")
                .map_or_else(|| path::join(WORKSPACE, text), |rest| WildString::concat([HOME, rest]));
            Action::Path(PathUse::new(*access, path, Reach::One))
        }
        Target::Fetch(_) => shell::fetch(text),
        Target::Mcp { .. } => {
            let text = text.as_str();
            let (server, tool) =
                text.split_once('/').map_or((None, text), |(server, tool)| (Some(server.into()), tool));
            Action::Mcp(McpName::Split { server, tool: tool.into() })
        }
        Target::Tool(_) => Action::Tool(text.as_str().into()),
    })
}
