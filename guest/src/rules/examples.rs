//! Runs the examples in a policy's rules, and gathers the warnings on them.

use super::caches;
use super::index::{Damaged, Index};
use super::judge::Judge;
use super::model::{Example, Target};
use super::paths::Roots;
use super::places::Aliases;
use super::request::{Confined, Heeded, Request};
use crate::action::{Action, McpName, PathUse, Purpose};
use crate::call;
use crate::json::Object;
use crate::path::{self, Folders};
use crate::shell::{self, Context};
use crate::template;
use crate::wild::{self, Fit, WildStr, WildString, plain};
use crate::wit::{Call, Location, Problem, Reach, TestReport};

pub(super) const HOME: &WildStr = plain("/home/dev");
pub(super) const WORKSPACE: &WildStr = plain("/home/dev/project");
pub(super) const TEMP: &WildStr = plain("/tmp");
pub(super) const CONFIG: &WildStr = plain("/home/dev/.config/callgate");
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
            && let Some(why) = tester.why_idle(number, rule, targets)?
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

pub(super) struct Tester<'a> {
    pub(super) index: &'a Index,
    folders: Folders,
    workspace: Vec<WildString>,
}

pub(super) fn nowhere(_: &str) -> Location {
    Location { real: None, folder: false }
}

impl Tester<'_> {
    pub(super) fn roots(&self) -> Roots<'_> {
        Roots { folders: &self.folders, workspace: &self.workspace, caches: &[] }
    }

    /// The rules that match an action, with their numbers.
    pub(super) fn matching(
        &self,
        action: &Action,
        args: &Object,
        read_only: bool,
    ) -> Result<Vec<(usize, Fit)>, Damaged> {
        let aliases = Aliases::default();
        let is_confined = matches!(action, Action::Path(used) if used.purpose == Some(Purpose::Confined));
        let caches = is_confined.then(|| caches::find(HOME, &self.workspace, &nowhere));
        let heeded = Heeded::Openings;
        let confined = caches.as_deref().map(|cache| Confined { cache, heeded, is_own: false });
        let request = Request { workspace: &self.workspace, args, read_only, activity: None, confined };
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
        let descriptions = self.index.header.descriptions_of(&call);
        let mut actions: Vec<Action> =
            call::actions(&call, &args, &descriptions, &context).into_iter().map(|step| step.action).collect();
        if example.tool.is_empty() && !example.text.contains(char::is_whitespace) {
            actions.retain(|action| !matches!(action, Action::Tool(_)));
            actions.extend(targets.iter().filter_map(|target| bare(target, &wild::literal(&example.text))));
        }
        // The examples of such a rule are what a confined program does.
        if self.index.rule(number)?.is_opening() {
            for action in &mut actions {
                if let Action::Path(used) = action {
                    used.purpose = Some(Purpose::Confined);
                }
            }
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
