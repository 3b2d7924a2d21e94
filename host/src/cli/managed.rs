//! `callgate install --admin` and `callgate uninstall --admin`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use callgate_agents::install::check_prompt_answers;
use callgate_agents::install::managed::{Change, ManagedHook, ManagedProgram, policy_gap};
use callgate_agents::{Agent, PromptAnswers};
use callgate_core::Places;
use callgate_core::text::printable;
use serde_json::json;

use super::install::{INSTALLING, Phrases, REMOVING, SANDBOX_WARNING};
use super::{Common, output};

/// Whose managed hooks are changed.
#[derive(Clone, Copy)]
pub(super) enum Agents {
    One(Agent),
    /// Those that are on this machine, or all where none is, as on an image that is being built.
    Found,
    All,
}

pub(super) struct Managed {
    pub(super) agents: Agents,
    pub(super) dry_run: bool,
}

impl Managed {
    pub(super) fn install(&self, program: Option<&Path>, answers: PromptAnswers, common: &Common) -> Result<ExitCode> {
        if !common.policy.is_empty() {
            bail!(
                "--policy is not for --admin. Put the policy in /etc/callgate/policy.toml, where no user can replace it"
            );
        }
        self.check_root()?;
        let (agents, left_out) = self.chosen();
        check_prompt_answers(&agents, answers)?;
        let program = ManagedProgram::new(program)?;
        let plan = |agent: &Agent| ManagedHook(*agent).installation(&program, answers);
        let changes = agents.iter().map(plan).collect::<Result<Vec<_>, _>>()?;

        // A dry run can be meant for another machine, so its flaws are only warnings.
        let mut warnings = Vec::from_iter(program.flaw());
        warnings.extend(changes.iter().filter_map(Change::flaw));
        warnings.dedup();
        if let Some(flaw) = warnings.first().filter(|_| !self.dry_run) {
            bail!("nothing was changed, as {flaw}");
        }
        self.apply(&changes)?;

        for change in changes.iter().filter(|change| change.discloses()) {
            warnings
                .push(format!("{} becomes readable by every user, as their agents need it.", change.file.display()));
        }
        if !self.dry_run {
            warnings.extend(agents.iter().flat_map(|agent| ManagedHook(*agent).shortfalls()));
        }
        if !left_out.is_empty() {
            let names: Vec<_> = left_out.into_iter().map(Agent::name).collect();
            warnings
                .push(format!("not found here, and so left out: {}. Add --all to gate those too.", names.join(", ")));
        }
        warnings.extend(policy_gap());
        if answers == PromptAnswers::GrantsAndAllows {
            warnings.push(SANDBOX_WARNING.into());
        }
        self.print(&changes, &INSTALLING, &warnings, common)?;
        if !common.json {
            print_limits(&agents)?;
        }
        for warning in &warnings {
            output::note(&format!("warning: {}", printable(warning)));
        }
        Ok(ExitCode::SUCCESS)
    }

    pub(super) fn uninstall(&self, common: &Common) -> Result<ExitCode> {
        self.check_root()?;
        let (agents, _) = self.chosen();
        let changes = agents.into_iter().map(|agent| ManagedHook(agent).removal()).collect::<Result<Vec<_>, _>>()?;
        self.apply(&changes)?;
        self.print(&changes, &REMOVING, &[], common)?;
        Ok(ExitCode::SUCCESS)
    }

    fn check_root(&self) -> Result<()> {
        if !self.dry_run && !rustix::process::geteuid().is_root() {
            bail!("--admin changes files of root's. Run it with sudo, or add --dry-run to see the files");
        }
        Ok(())
    }

    /// The agents that are meant, and those that are left out for not being found.
    fn chosen(&self) -> (Vec<Agent>, Vec<Agent>) {
        let home = Places::find().home;
        let is_found = |agent: &Agent| ManagedHook(*agent).is_agent_found(&home);
        let all = || Agent::all().filter(|agent| agent.has_managed_hook());
        match self.agents {
            Agents::One(agent) => (vec![agent], Vec::new()),
            Agents::Found if all().any(|agent| is_found(&agent)) => all().partition(is_found),
            Agents::Found | Agents::All => (all().collect(), Vec::new()),
        }
    }

    fn apply(&self, changes: &[Change]) -> Result<()> {
        if !self.dry_run {
            changes.iter().try_for_each(Change::apply)?;
        }
        Ok(())
    }

    fn print(&self, changes: &[Change], phrases: &Phrases, warnings: &[String], common: &Common) -> io::Result<()> {
        if common.json {
            return self.print_json(changes, warnings);
        }
        for change in changes {
            if !change.changes_anything() {
                phrases.print_unchanged(&change.file)?;
            } else if self.dry_run {
                phrases.print_planned(&change.file, change.content.as_deref())?;
            } else {
                phrases.print_done(&change.file)?;
            }
        }
        Ok(())
    }

    fn print_json(&self, changes: &[Change], warnings: &[String]) -> io::Result<()> {
        let file = |change: &Change| {
            json!({
                "agent": change.agent.name(),
                "path": change.file.to_string_lossy(),
                "mode": format!("{:04o}", change.mode),
                "owner": "root",
                "content": change.content,
                "changed": change.changes_anything(),
                "limits": ManagedHook(change.agent).limits(),
            })
        };
        let result = json!({
            "changed": changes.iter().any(Change::changes_anything),
            "dry_run": self.dry_run,
            "files": changes.iter().map(file).collect::<Vec<_>>(),
            "warnings": warnings,
        });
        output::json(&mut io::stdout(), &result)
    }
}

fn print_limits(agents: &[Agent]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    writeln!(out, "\nRestart the agents that are running. Where the hook does not bind:")?;
    for agent in agents {
        writeln!(out, "  {:8} {}", agent.name(), ManagedHook(*agent).limits())?;
    }
    Ok(())
}
