//! `callgate install` with no agent: installs for those that are found, checks the hooks, and replays past sessions.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use callgate_agents::discovery::{Discovery, IDLE_DAYS};
use callgate_agents::doctor::{Check, Checkup, Status};
use callgate_agents::install::{Installation, Kind, Target, check_prompt_answers};
use callgate_agents::{Agent, PromptAnswers, Standing};
use callgate_core::Error;
use callgate_reports::history::History;

use super::scope::Scope;
use super::{Install, SANDBOX_WARNING, history, json, view, warning};
use crate::cli::{Common, doctor};

/// One agent that was found.
pub(super) struct Planned {
    pub(super) agent: Agent,
    pub(super) discovery: Discovery,
    pub(super) kind: Kind,
    pub(super) answers: PromptAnswers,
    /// The error says why its settings are left as they are.
    pub(super) hook: Result<Hook, Error>,
    /// Absent until the hook has been tried.
    pub(super) standing: Option<Standing>,
}

pub(super) struct Hook {
    target: Target,
    pub(super) installation: Installation,
    /// The file has a hook of callgate's already, which may have other options.
    pub(super) has_earlier: bool,
}

/// An agent that may be here, and gets no hook.
pub(super) struct LeftOut {
    pub(super) agent: Agent,
    pub(super) why: String,
}

pub(super) struct Setup {
    pub(super) scope: Scope,
    pub(super) dry_run: bool,
    pub(super) agents: Vec<Planned>,
    pub(super) left_out: Vec<LeftOut>,
}

pub(super) fn install(options: &Install, common: &Common) -> Result<ExitCode> {
    let mut setup = Setup::plan(options, common)?;
    let gate = common.gate()?;
    // A policy that does not load would block every call, so this comes before any change.
    let allows = gate.policies().current(std::slice::from_ref(&setup.scope.workspace))?.allows()?;
    if !common.json {
        view::print_plan(&setup)?;
    }

    let state = setup.scope.state.clone();
    let workspace = setup.scope.workspace.clone();
    let mut checkup = None;
    if !setup.dry_run {
        setup.apply();
        let done = doctor::check(&state, &workspace, Path::new(&workspace), common)?;
        setup.assess(done.checks());
        checkup = Some(done);
    }
    let findings = checkup.as_ref().map(general_findings).unwrap_or_default();
    let is_sound = setup.is_sound() && findings.iter().all(|check| check.status != Status::Problem);
    if !common.json {
        view::print_outcome(&setup, &findings, &allows)?;
    }
    view::warn(&setup);

    let replayed = History::replay(&gate, setup.scope.home(), &workspace)?;
    if common.json {
        json::print(&json::Outcome { setup: &setup, allows: &allows, checkup: checkup.as_ref(), replayed, is_sound })?;
    } else {
        history::print(&replayed, &setup.scope)?;
        view::print_next(&setup, common)?;
    }
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The notes and problems that are about no one agent.
fn general_findings<'a>(checkup: &'a Checkup) -> Vec<&'a Check> {
    let is_general = |check: &Check| Agent::all().all(|agent| agent.name() != check.subject);
    checkup.checks().iter().filter(|check| check.status != Status::Ok && is_general(check)).collect()
}

impl Setup {
    fn plan(options: &Install, common: &Common) -> Result<Self> {
        let scope = Scope::new(options.change.kind(), common)?;
        let answers = PromptAnswers::of_flag(options.answer_prompts);
        let mut setup = Self { scope, dry_run: options.change.dry_run, agents: Vec::new(), left_out: Vec::new() };
        for agent in Agent::all() {
            let discovery = Discovery::of(agent, setup.scope.home());
            if discovery.is_found() {
                setup.agents.push(Planned::new(agent, discovery, answers, &setup.scope, common));
            } else if let Some(why) = doubt(&discovery, &setup.scope) {
                setup.left_out.push(LeftOut { agent, why });
            }
        }
        if setup.agents.is_empty() {
            view::warn(&setup);
            let names: Vec<_> = Agent::all().map(Agent::name).collect();
            bail!(
                "no agent was found on your PATH or by its folder, so nothing was changed. Install one and run this \
                again, or name it: callgate install AGENT{}. The agents are {}",
                setup.scope.flag(),
                names.join(", ")
            );
        }
        let found: Vec<Agent> = setup.agents.iter().map(|planned| planned.agent).collect();
        check_prompt_answers(&found, answers)?;
        Ok(setup)
    }

    /// One that fails does not stop the others.
    fn apply(&mut self) {
        for planned in &mut self.agents {
            if let Ok(hook) = &planned.hook
                && let Err(error) = hook.installation.edit.apply()
            {
                planned.hook = Err(error);
            }
        }
    }

    fn assess(&mut self, checks: &[Check]) {
        let workspace = Path::new(&self.scope.workspace);
        for planned in &mut self.agents {
            planned.standing = Some(match &planned.hook {
                Ok(_) => Standing::of(planned.agent, checks, workspace, self.scope.home()),
                Err(error) => Standing::Broken(vec![error.to_string()]),
            });
        }
    }

    /// A step of trust that is left for the user is no fault.
    fn is_sound(&self) -> bool {
        self.agents.iter().all(|planned| planned.hook.is_ok() && !matches!(planned.standing, Some(Standing::Broken(_))))
    }
}

impl Planned {
    fn new(agent: Agent, discovery: Discovery, wanted: PromptAnswers, scope: &Scope, common: &Common) -> Self {
        let kind = scope.kind_for(agent);
        let answers = if check_prompt_answers(&[agent], wanted).is_ok() { wanted } else { PromptAnswers::Grants };
        let hook = scope.target(agent, kind).and_then(|target| {
            let installation = target.installation(&common.policy, answers)?;
            let has_earlier = target.removal()?.changes_anything();
            Ok(Hook { target, installation, has_earlier })
        });
        Self { agent, discovery, kind, answers, hook, standing: None }
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let Ok(hook) = &self.hook else { return Vec::new() };
        let mut warnings = Vec::from_iter(hook.installation.shared.map(warning).map(String::from));
        if self.answers == PromptAnswers::GrantsAndAllows {
            warnings.push(SANDBOX_WARNING.into());
        }
        if let Some(standing) = &self.standing {
            warnings.extend(hook.target.shortfalls().into_iter().filter(|gap| !standing.steps().contains(gap)));
        }
        warnings
    }
}

fn doubt(discovery: &Discovery, scope: &Scope) -> Option<String> {
    match discovery {
        Discovery::IdleFolder(folder) => {
            Some(format!("it is not on your PATH, and {} has not changed for {IDLE_DAYS} days", scope.short(folder)))
        }
        Discovery::Namesake(program) => {
            Some(format!("{} may be another program, and the agent has made no folder yet", scope.short(program)))
        }
        Discovery::Program(_) | Discovery::Folder(_) | Discovery::Nothing => None,
    }
}
