//! Tries each installed hook, and checks the agents' trust settings, the policy and the server.

mod probe;

use std::path::Path;

use callgate_core::ledger::Ledger;
use callgate_core::{Error, Gate, State, files};
use serde::{Serialize, Serializer};
use serde_json::Value;

use self::probe::Probe;
use crate::agent::Agent;
use crate::install::{Entry, Kind, settings};
use crate::jsonc;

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
}

fn read_settings(entry: &Entry) -> Result<Value, String> {
    let bytes = files::read_ambient(&entry.file, settings::MEBIBYTES).map_err(|error| error.to_string())?;
    jsonc::value_of(&bytes.unwrap_or_default(), entry.agent.profile().settings.syntax)
}

impl<'a> Checkup<'a> {
    pub fn new(state: &'a State, workspace: &'a str) -> Self {
        Self { state, workspace, checks: Vec::new() }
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
        for file in &generation.untrusted {
            self.add("policy", Status::Note, format!("{file} is not trusted, so only its asks and denies count"));
        }
        Ok(())
    }

    pub fn hooks(&mut self) {
        let mut any_has_hook = false;
        for agent in Agent::all() {
            let mut has_hook = false;
            for entry in self.entries(agent) {
                has_hook |= self.entry(&entry);
            }
            if has_hook {
                self.add(agent.name(), Status::Note, agent.profile().limits);
                any_has_hook = true;
            }
        }
        if !any_has_hook {
            self.add("hooks", Status::Problem, "no agent here has the hook. Run: callgate install AGENT");
        }
    }

    /// Each place where the agent could have the hook.
    fn entries(&self, agent: Agent) -> Vec<Entry> {
        let workspace = Path::new(self.workspace);
        let mut entries = Vec::new();
        for kind in [Kind::Project, Kind::User] {
            entries.extend(Entry::new(agent, kind, workspace, &self.state.places().home));
        }
        for name in agent.profile().settings.also_in_project {
            let file = workspace.join(name);
            entries.push(Entry { agent, kind: Kind::Project, file, workspace: Some(workspace.into()) });
        }
        entries
    }

    /// Says whether the file has callgate's hook.
    fn entry(&mut self, entry: &Entry) -> bool {
        let name = entry.agent.name();
        let file = entry.file.display();
        let settings = match read_settings(entry) {
            Ok(settings) => settings,
            Err(why) => {
                self.add(name, Status::Problem, format!("{file}: {why}"));
                return false;
            }
        };
        if settings["disableAllHooks"] == true || settings["hooksConfig"]["enabled"] == false {
            self.add(name, Status::Problem, format!("{file} switches all hooks off"));
        }
        let hooks = settings::hooks_in(&settings);
        for found in &hooks {
            self.hook(entry, found);
        }
        if !hooks.is_empty() {
            self.trust(entry);
        }
        !hooks.is_empty()
    }

    fn hook(&mut self, entry: &Entry, found: &settings::Found) {
        let Some(probe) = Probe::new(entry.agent, found.event, self.workspace) else { return };
        let fails_closed = (entry.agent.profile().settings.fails_closed)(found.hook);
        let (status, finding) = match probe.send(&found.words, &Ledger::new(self.state)) {
            Err(why) => (Status::Problem, why),
            Ok(()) if fails_closed => (Status::Ok, "the hook denied a sample call".into()),
            Ok(()) => (Status::Problem, "a crash would let the call run. Install again".into()),
        };
        self.add(entry.agent.name(), status, format!("{}, {}: {finding}", entry.file.display(), found.event));
    }

    fn trust(&mut self, entry: &Entry) {
        let Some(step) = entry.trust_step() else { return };
        let name = entry.agent.name();
        match entry.is_trusted(&self.state.places().home) {
            Some(true) => {}
            Some(false) => {
                self.add(name, Status::Problem, format!("{} is not trusted yet. {step}", entry.file.display()))
            }
            None => self.add(name, Status::Note, format!("If you have not yet: {step}")),
        }
    }
}
