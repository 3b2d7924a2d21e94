//! `callgate install` and `callgate uninstall`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use callgate_agents::install::{Edit, Kind, Shared, Target};
use callgate_agents::{Agent, PromptAnswers};
use callgate_core::text::printable;
use callgate_core::wit::Ruling;
use callgate_core::{Places, State};
use serde_json::{Value, json};

use super::{Common, names, output};

/// The most allow rules that are listed.
const LISTED: usize = 30;
const SANDBOX_WARNING: &str = "a call that the policy allows can now run outside Codex's sandbox with no prompt, and so \
    can whatever it starts, such as tests that the agent has written. To stop that, install again without \
    --answer-prompts.";

#[derive(clap::Args)]
pub(super) struct Install {
    #[command(flatten)]
    change: Change,
    /// For Codex: let an allow answer its own prompts too. Allowed calls can then run outside its sandbox
    #[arg(long)]
    answer_prompts: bool,
}

#[derive(clap::Args)]
pub(super) struct Change {
    #[arg(value_parser = names::agent())]
    agent: Agent,
    /// Change your own settings, for every project
    #[arg(long)]
    user: bool,
    /// Show the file as it would be, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// What is said before the file's name.
struct Phrases {
    unchanged: &'static str,
    planned: &'static str,
    done: &'static str,
}

const INSTALLING: Phrases =
    Phrases { unchanged: "The hook is already in", planned: "Would put the hook in", done: "Put the hook in" };
const REMOVING: Phrases =
    Phrases { unchanged: "The hook is not in", planned: "Would take the hook out of", done: "Took the hook out of" };

fn warning(shared: Shared) -> &'static str {
    match shared {
        Shared::WithPath => {
            "this file is usually committed, and the hook names a path on this machine. Do not commit it, or put \
            callgate on your PATH and install again, or use --user."
        }
        Shared::ByName => {
            "this file is usually committed, and whoever gets it needs callgate on their PATH. To keep the hook to \
            yourself, use --user."
        }
    }
}

impl Install {
    pub(super) fn install(self, common: &Common) -> Result<ExitCode> {
        // This also compiles the policy, so that the first hook is quick.
        let allows = common.gate()?.policies().current(&[common.workspace(None)?])?.allows()?;
        let change = &self.change;
        let target = change.target(common)?;
        let installation = target.installation(&common.policy, PromptAnswers::of_flag(self.answer_prompts))?;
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
            let rules: Value = allows.iter().map(|allow| json!({"rule": allow.rule, "reason": allow.reason})).collect();
            let fields = json!({
                "command": installation.command,
                "allows": rules,
                "answer_prompts": self.answer_prompts,
                "trust_step": installation.trust_step,
                "warning": warning,
                "warnings": warnings,
            });
            change.print_json(&installation.edit, fields)?;
        } else {
            change.print_edit(&installation.edit, &INSTALLING)?;
            self.print_allows(&allows)?;
            if let Some(step) = installation.trust_step {
                writeln!(io::stdout(), "\nOne step is left. {step}")?;
            }
        }
        for warning in &warnings {
            output::note(&format!("warning: {}", printable(warning)));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn print_allows(&self, allows: &[Ruling]) -> io::Result<()> {
        let mut out = io::stdout().lock();
        let effect = if self.change.agent.allow_skips_prompt() || self.answer_prompts {
            "These will now run with no prompt"
        } else {
            "callgate lets these through, and the agent's own prompts still apply"
        };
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
}

impl Change {
    pub(super) fn uninstall(self, common: &Common) -> Result<ExitCode> {
        let edit = self.target(common)?.removal()?;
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

    fn target(&self, common: &Common) -> Result<Target> {
        let kind = if self.user { Kind::User } else { Kind::Project };
        Ok(Target::new(&State::new(Places::find()), self.agent, kind, Path::new(&common.workspace(None)?))?)
    }

    /// The file as it would be, in a dry run.
    fn planned_text(&self, edit: &Edit) -> Option<String> {
        let bytes = edit.result.as_deref().filter(|_| self.dry_run)?;
        Some(String::from_utf8_lossy(bytes).into())
    }

    fn print_json(&self, edit: &Edit, mut fields: Value) -> io::Result<()> {
        fields["file"] = json!(edit.file.to_string_lossy());
        fields["changed"] = json!(edit.changes_anything());
        fields["dry_run"] = json!(self.dry_run);
        fields["text"] = json!(self.planned_text(edit));
        output::json(&mut io::stdout(), &fields)
    }

    fn print_edit(&self, edit: &Edit, phrases: &Phrases) -> io::Result<()> {
        let mut out = io::stdout().lock();
        let file = edit.file.to_string_lossy();
        if !edit.changes_anything() {
            return writeln!(out, "{} {}.", phrases.unchanged, printable(&file));
        }
        let phrase = if self.dry_run { phrases.planned } else { phrases.done };
        writeln!(out, "{phrase} {}.", printable(&file))?;
        for line in self.planned_text(edit).unwrap_or_default().lines() {
            writeln!(out, "  {}", printable(&line.replace('\t', "    ")))?;
        }
        Ok(())
    }
}
