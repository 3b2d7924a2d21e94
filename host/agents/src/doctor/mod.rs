//! Tries each installed hook, and checks that its agent would run it, and checks the policy, the state and the server.

mod managed;
mod probe;
mod program;

use std::path::Path;

use callgate_core::alert::Notifier;
use callgate_core::error::place;
use callgate_core::state::Harm;
use callgate_core::wit::Problem;
use callgate_core::{Error, Gate, State, inspection};
use serde::{Serialize, Serializer};

use self::probe::Probe;
use crate::agent::Agent;
use crate::confining;
use crate::dialect::PromptAnswers;
use crate::loading::{Installed, Obstacle};
use crate::survey::Survey;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Ok,
    Note,
    Problem,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Note => "note",
            Self::Problem => "problem",
        }
    }
}

impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Serialize)]
pub struct Check {
    pub subject: &'static str,
    pub status: Status,
    pub detail: String,
}

/// The checks of one workspace, so far.
pub struct Checkup<'a> {
    state: &'a State,
    workspace: &'a str,
    checks: Vec<Check>,
    /// This machine can confine a command.
    confines: bool,
}

impl<'a> Checkup<'a> {
    pub fn new(state: &'a State, workspace: &'a str) -> Self {
        Self { state, workspace, checks: Vec::new(), confines: false }
    }

    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    pub fn is_sound(&self) -> bool {
        self.checks.iter().all(|check| check.status != Status::Problem)
    }

    fn add(&mut self, subject: &'static str, status: Status, detail: impl Into<String>) {
        self.checks.push(Check { subject, status, detail: detail.into() });
    }

    /// Says nothing if all is sound.
    pub fn state(&mut self) {
        for flaw in inspection::flaws(self.state) {
            let status = if flaw.harm == Harm::Stops { Status::Problem } else { Status::Note };
            self.add("state", status, flaw.to_string());
        }
    }

    pub fn server(&mut self, gate: &Gate) {
        match gate.fetch_team_policy(None) {
            Ok(true) => self.add("server", Status::Ok, "it answers, and its policy is in force"),
            Ok(false) => {}
            Err(error) => self.add("server", Status::Problem, error.to_string()),
        }
    }

    pub fn policy(&mut self, gate: &Gate) {
        if let Err(error) = self.test_policy(gate) {
            self.add("policy", Status::Problem, error.to_string());
        }
    }

    fn test_policy(&mut self, gate: &Gate) -> Result<(), Error> {
        let generation = gate.policies().current(&[self.workspace.into()])?;
        let report = generation.test()?;
        match report.failures.len() {
            0 => self.add("policy", Status::Ok, format!("{} rules pass their examples", report.rules)),
            failed => self.add("policy", Status::Problem, format!("{failed} examples fail. See: callgate policy test")),
        }
        for Problem { source, line, message } in &report.warnings {
            self.add("policy", Status::Note, format!("{}: warning: {message}", place(source, *line)));
        }
        for file in &generation.untrusted {
            self.add("policy", Status::Note, format!("{file} is not trusted, so only its asks and denies count"));
        }
        Ok(())
    }

    /// Takes the result of a trial. It is no problem if that has failed, since nothing then runs unasked.
    pub fn confinement(&mut self, trial: &Result<(), String>) {
        self.confines = trial.is_ok();
        match trial {
            Ok(()) => self.add("confine", Status::Ok, "this machine can confine a command, also offline"),
            Err(why) => self.add("confine", Status::Note, format!("an allow with `confine` is a pass, as {why}")),
        }
    }

    /// Says nothing if the user has none.
    pub fn notifier(&mut self) {
        let notifier = Notifier::of_user(self.state.places());
        let Some(notifier) = notifier.filter(|notifier| notifier.program().symlink_metadata().is_ok()) else { return };
        let program = notifier.program().display();
        match notifier.check() {
            Ok(()) => self.add("notify", Status::Ok, format!("{program} is run when a call is held")),
            Err(why) => self.add("notify", Status::Problem, format!("{program} is not run: {why}")),
        }
    }

    /// For agents that are started in `folder`, or at the workspace's root if that lies outside it.
    pub fn hooks(&mut self, folder: &Path) {
        let mut is_installed = false;
        let mut is_managed = false;
        for agent in Agent::all() {
            let survey = Survey::new(agent, Path::new(self.workspace), folder, &self.state.places().home);
            self.unreadable_files(agent, &survey);
            is_managed |= survey.hooks().iter().any(Installed::is_managed);
            if let Some(bypassed) = survey.bypassed_managed_hook() {
                self.add(agent.name(), Status::Problem, bypassed);
                is_installed = true;
            }
            if !survey.hooks().is_empty() {
                self.agent(agent, &survey);
                is_installed = true;
            } else if let Some(stray) = survey.stray_hook() {
                self.add(agent.name(), Status::Problem, stray);
                is_installed = true;
            }
        }
        if is_managed {
            self.managed_policy();
        }
        if !is_installed {
            self.add("hooks", Status::Problem, "no agent here has the hook. Run: callgate install");
        }
    }

    /// The other files of an agent that has no hook are not callgate's concern.
    fn unreadable_files(&mut self, agent: Agent, survey: &Survey) {
        let profile = agent.profile();
        let mut usual = profile.project_files();
        usual.push(profile.settings.for_user);
        usual.extend(profile.managed.as_ref().map(|managed| managed.name));
        for (file, why) in &survey.unreadable {
            if !survey.hooks().is_empty() || usual.iter().any(|name| file.ends_with(name)) {
                self.add(agent.name(), Status::Problem, format!("{}: {why}", file.display()));
            }
        }
    }

    fn agent(&mut self, agent: Agent, survey: &Survey) {
        for hook in survey.hooks() {
            self.hook(agent, &hook);
        }
        self.managed_hook(agent, survey);
        for obstacle in survey.obstacles() {
            match obstacle {
                Obstacle::Certain(why) | Obstacle::Untrusted(why) => self.add(agent.name(), Status::Problem, why),
                Obstacle::Possible(why) => self.add(agent.name(), Status::Note, why),
            }
        }
        if let Some(gaps) = survey.gaps() {
            self.add(agent.name(), Status::Note, gaps);
        }
        self.add(agent.name(), Status::Note, agent.profile().limits);
        match confining::hindrance(agent, survey) {
            Some(why) => self.add(agent.name(), Status::Note, format!("an allow with `confine` is a pass, as {why}")),
            None if self.confines => {
                self.add(agent.name(), Status::Ok, "it runs a command confined where the policy says so")
            }
            None => {}
        }
    }

    fn hook(&mut self, agent: Agent, hook: &Installed) {
        let Installed { layer, found, .. } = hook;
        let Some(probe) = Probe::new(agent, found.event, self.workspace) else { return self.prompt_hook(agent, hook) };
        if let Some(word) = found.words.first() {
            self.program(word);
        }
        let fails_closed = (agent.profile().settings.fails_closed)(found.hook);
        let (status, finding) = match probe.send(&found.words, self.state) {
            Err(why) => (Status::Problem, why),
            Ok(()) if fails_closed => (Status::Ok, "the hook denied a sample call".into()),
            Ok(()) => (Status::Problem, "a crash would let the call run. Install again".into()),
        };
        self.add(agent.name(), status, format!("{}, {}: {finding}", layer.file.display(), found.event));
    }

    fn prompt_hook(&mut self, agent: Agent, hook: &Installed) {
        if hook.found.answers_prompts() {
            let file = hook.layer.file.display();
            let flag = PromptAnswers::FLAG;
            let detail = format!(
                "{file} has {flag}, so a call that the policy allows can run outside the agent's sandbox with no \
                prompt. To stop that, install again without it."
            );
            self.add(agent.name(), Status::Note, detail);
        }
    }
}
