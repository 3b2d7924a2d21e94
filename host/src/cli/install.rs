//! `callgate install` and `callgate uninstall`.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Common, output};
use crate::agents::Agent;
use crate::install::{Edit, Entry, Kind, Program};
use crate::policy::Choice;
use crate::store::{Places, Store};
use crate::text::printable;

/// The most allow rules that are listed.
const LISTED: usize = 30;

#[derive(clap::Args)]
pub(super) struct Install {
    agent: Agent,
    /// Change your own settings, for every project
    #[arg(long)]
    user: bool,
    /// Show the file as it would be, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Install {
    fn entry(&self, common: &Common, store: &Store) -> Result<Entry> {
        let kind = if self.user { Kind::User } else { Kind::Project };
        Ok(Entry::new(self.agent, kind, Path::new(&common.workspace(None)?), &store.places.home)?)
    }

    /// Makes the edit, and says what it was. `more` is further fields for JSON.
    fn finish(&self, edit: &Edit, store: &Store, common: &Common, phrases: [&str; 3], mut more: Value) -> Result<()> {
        if !self.dry_run {
            edit.apply(store)?;
        }
        let (file, text) = (edit.file.to_string_lossy(), edit.result.as_deref().map(String::from_utf8_lossy));
        let mut out = io::stdout().lock();
        if common.json {
            (more["file"], more["changed"], more["dry_run"]) =
                (json!(file), json!(edit.changes_anything()), json!(self.dry_run));
            more["text"] = json!(text.filter(|_| self.dry_run));
            return Ok(output::json(&mut out, &more)?);
        }
        let [unchanged, planned, done] = phrases;
        let phrase = if !edit.changes_anything() {
            unchanged
        } else if self.dry_run {
            planned
        } else {
            done
        };
        writeln!(out, "{phrase} {}.", printable(&file))?;
        if let Some(text) = text.filter(|_| self.dry_run && edit.changes_anything()) {
            text.lines().try_for_each(|line| writeln!(out, "  {}", printable(&line.replace('\t', "    "))))?;
        }
        Ok(())
    }

    pub(super) fn install(self, common: &Common) -> Result<ExitCode> {
        // This also compiles the engine and the policy, so that the first hook is quick.
        let gate = common.builder().build_unchecked()?;
        let generation = gate.generation(&[common.workspace(None)?])?;
        let allows = generation.with_instance(|instance, policy| instance.allows(policy))?;
        let (store, program) = (&gate.0.store, Program::find()?);
        let entry = self.entry(common, store)?;
        let options: Vec<String> = common
            .policy
            .iter()
            .flat_map(|name| ["--policy".into(), Choice::absolute(name).to_string_lossy().into()])
            .collect();
        let command = entry.command(&program, &options);
        let edit = Edit::installation(store, &entry, &command)?;
        let warning = entry.is_shared().then(|| match command.contains('/') {
            true => "this file is usually committed, and the hook names a path on this machine. Do not commit it, or put callgate on your PATH and install again, or use --user.",
            false => "this file is usually committed, and whoever gets it needs callgate on their PATH. To keep the hook to yourself, use --user.",
        });
        let rules: Value = allows.iter().map(|allow| json!({"rule": allow.rule, "reason": allow.reason})).collect();
        let more = json!({"command": command, "allows": rules, "trust_step": entry.trust_step(), "warning": warning});
        self.finish(
            &edit,
            store,
            common,
            ["The hook is already in", "Would put the hook in", "Put the hook in"],
            more,
        )?;
        if !common.json {
            let mut out = io::stdout().lock();
            let effect = match self.agent {
                Agent::Claude | Agent::Copilot => "These will now run with no prompt",
                _ => "callgate lets these through, and the agent's own prompts still apply",
            };
            writeln!(
                out,
                "\n{effect}, unless a rule asks or denies:{}",
                if allows.is_empty() { " nothing." } else { "" }
            )?;
            for allow in allows.iter().take(LISTED) {
                writeln!(out, "  {:20} {}", printable(&allow.rule), printable(&allow.reason))?;
            }
            if allows.len() > LISTED {
                writeln!(out, "  and {} more rules", allows.len() - LISTED)?;
            }
            entry.trust_step().map_or(Ok(()), |step| writeln!(out, "\nOne step is left. {step}"))?;
        }
        warning.into_iter().for_each(|warning| output::note(&format!("warning: {warning}")));
        Ok(ExitCode::SUCCESS)
    }

    pub(super) fn uninstall(self, common: &Common) -> Result<ExitCode> {
        let store = Store::open(Places::find());
        let entry = self.entry(common, &store)?;
        let edit = Edit::removal(&store, &entry.file, entry.kind)?;
        self.finish(
            &edit,
            &store,
            common,
            ["The hook is not in", "Would take the hook out of", "Took the hook out of"],
            json!({}),
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
