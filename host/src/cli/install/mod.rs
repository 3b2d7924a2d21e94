//! `callgate install` and `callgate uninstall`.

mod found;
mod history;
mod json;
mod removal;
mod scope;
mod view;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use callgate_agents::install::{Edit, Kind, Shared, Target};
use callgate_agents::{Agent, PromptAnswers};
use callgate_core::text::printable;
use callgate_core::wit::Ruling;
use callgate_core::{Places, State};
use serde_json::{Value, json};

use super::managed::{Agents, Managed};
use super::{Common, names, output};

/// The most allow rules that are listed.
const LISTED: usize = 30;
pub(super) const SANDBOX_WARNING: &str = "a call that the policy allows can now run outside Codex's sandbox with no prompt, and so \
    can whatever it starts, such as tests that the agent has written. To stop that, install again without \
    --answer-prompts.";

#[derive(clap::Args)]
pub(super) struct Install {
    #[command(flatten)]
    change: Change,
    /// For Codex: let an allow answer its own prompts too. Allowed calls can then run outside its sandbox
    #[arg(long)]
    answer_prompts: bool,
    /// With --admin: where callgate is on the machines that get the hook [default: this program]
    #[arg(long, value_name = "PATH", requires = "admin", conflicts_with = "user")]
    program: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Change {
    /// [default: those that are found]
    #[arg(value_parser = names::agent())]
    agent: Option<Agent>,
    /// Change your own settings, for every project
    #[arg(long)]
    user: bool,
    /// Change the agents' managed settings, for every user of this machine. It needs root
    #[arg(long, conflicts_with = "user")]
    admin: bool,
    /// With --admin: every agent, found here or not
    #[arg(long, requires = "admin", conflicts_with = "agent")]
    all: bool,
    /// Show each file as it would be, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// What is said before the file's name.
pub(super) struct Phrases {
    unchanged: &'static str,
    planned: &'static str,
    done: &'static str,
}

pub(super) const INSTALLING: Phrases =
    Phrases { unchanged: "The hook is already in", planned: "Would put the hook in", done: "Put the hook in" };
pub(super) const REMOVING: Phrases =
    Phrases { unchanged: "The hook is not in", planned: "Would take the hook out of", done: "Took the hook out of" };

impl Phrases {
    pub(super) fn print_unchanged(&self, file: &Path) -> io::Result<()> {
        print_about(self.unchanged, file)
    }

    /// With the text that the file would have, if it would exist.
    pub(super) fn print_planned(&self, file: &Path, text: Option<&str>) -> io::Result<()> {
        print_about(self.planned, file)?;
        for line in text.unwrap_or_default().lines() {
            writeln!(io::stdout(), "  {}", printable(&line.replace('\t', "    ")))?;
        }
        Ok(())
    }

    pub(super) fn print_done(&self, file: &Path) -> io::Result<()> {
        print_about(self.done, file)
    }
}

fn print_about(phrase: &str, file: &Path) -> io::Result<()> {
    writeln!(io::stdout(), "{phrase} {}.", printable(&file.to_string_lossy()))
}

fn warning(shared: Shared) -> &'static str {
    match shared {
        Shared::WithPath => {
            "this file is usually committed, and the hook names a path on this machine. Do not commit it, or use \
            --user. To have it name plain callgate, put callgate on your PATH with uv tool, pipx or cargo."
        }
        Shared::ByName => {
            "this file is usually committed, and whoever gets it needs callgate on their PATH. To keep the hook to \
            yourself, use --user."
        }
    }
}

impl Install {
    pub(super) fn is_admin(&self) -> bool {
        self.change.admin
    }

    pub(super) fn install(self, common: &Common) -> Result<ExitCode> {
        let answers = PromptAnswers::of_flag(self.answer_prompts);
        if self.is_admin() {
            return self.change.managed(Agents::Found).install(self.program.as_deref(), answers, common);
        }
        let Some(agent) = self.change.agent else { return found::install(&self, common) };
        // This also compiles the policy, so that the first hook is quick.
        let allows = common.gate()?.policies().current(&[common.workspace(None)?])?.allows()?;
        let change = &self.change;
        let target = change.target(agent, common)?;
        let installation = target.installation(&common.policy, answers)?;
        let warning = installation.shared.map(warning);
        let mut warnings = Vec::from_iter(warning.map(String::from));
        if self.answer_prompts {
            warnings.push(SANDBOX_WARNING.into());
        }
        if !change.dry_run {
            installation.edit.apply()?;
            warnings.extend(target.shortfalls());
        }
        if common.json {
            let fields = json!({
                "command": installation.command,
                "allows": allows_json(&allows),
                "answer_prompts": self.answer_prompts,
                "trust_step": installation.trust_step,
                "warning": warning,
                "warnings": warnings,
            });
            change.print_json(&installation.edit, fields)?;
        } else {
            change.print_edit(&installation.edit, &INSTALLING)?;
            print_allows(self.effect_of_allows(agent), &allows)?;
            if let Some(step) = installation.trust_step {
                writeln!(io::stdout(), "\nOne step is left. {step}")?;
            }
        }
        for warning in &warnings {
            output::note(&format!("warning: {}", printable(warning)));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn effect_of_allows(&self, agent: Agent) -> &'static str {
        if agent.allow_skips_prompt() || self.answer_prompts {
            "These will now run with no prompt"
        } else {
            "callgate lets these through, and the agent's own prompts still apply"
        }
    }
}

fn print_allows(effect: &str, allows: &[Ruling]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let nothing = if allows.is_empty() { " nothing." } else { "" };
    writeln!(out, "\n{effect}, unless a rule asks or denies:{nothing}")?;
    for allow in allows.iter().take(LISTED) {
        writeln!(out, "  {:20} {}", printable(&allow.rule), printable(&allow.reason))?;
    }
    if allows.len() > LISTED {
        writeln!(out, "  and {} more rules", allows.len() - LISTED)?;
    }
    Ok(())
}

fn allows_json(allows: &[Ruling]) -> Value {
    allows.iter().map(|allow| json!({"rule": allow.rule, "reason": allow.reason})).collect()
}

/// The file as it would be, if it would exist.
fn planned_text(edit: &Edit) -> Option<String> {
    Some(String::from_utf8_lossy(edit.result.as_deref()?).into())
}

impl Change {
    pub(super) fn is_admin(&self) -> bool {
        self.admin
    }

    pub(super) fn uninstall(self, common: &Common) -> Result<ExitCode> {
        if self.admin {
            return self.managed(Agents::All).uninstall(common);
        }
        let Some(agent) = self.agent else { return removal::uninstall(&self, common) };
        let edit = self.target(agent, common)?.removal()?;
        if !self.dry_run {
            edit.apply()?;
        }
        if common.json {
            self.print_json(&edit, json!({}))?;
        } else {
            self.print_edit(&edit, &REMOVING)?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// `unnamed` are the agents that are meant where none is named.
    fn managed(&self, unnamed: Agents) -> Managed {
        let unnamed = if self.all { Agents::All } else { unnamed };
        Managed { agents: self.agent.map_or(unnamed, Agents::One), dry_run: self.dry_run }
    }

    fn kind(&self) -> Kind {
        if self.user { Kind::User } else { Kind::Project }
    }

    fn target(&self, agent: Agent, common: &Common) -> Result<Target> {
        Ok(Target::new(&State::new(Places::find()), agent, self.kind(), Path::new(&common.workspace(None)?))?)
    }

    fn print_json(&self, edit: &Edit, mut fields: Value) -> io::Result<()> {
        fields["file"] = json!(edit.file.to_string_lossy());
        fields["changed"] = json!(edit.changes_anything());
        fields["dry_run"] = json!(self.dry_run);
        fields["text"] = json!(planned_text(edit).filter(|_| self.dry_run));
        output::json(&mut io::stdout(), &fields)
    }

    fn print_edit(&self, edit: &Edit, phrases: &Phrases) -> io::Result<()> {
        if !edit.changes_anything() {
            phrases.print_unchanged(&edit.file)
        } else if self.dry_run {
            phrases.print_planned(&edit.file, planned_text(edit).as_deref())
        } else {
            phrases.print_done(&edit.file)
        }
    }
}
