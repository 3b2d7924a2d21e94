//! The options that every command takes.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};
use callgate_agents::run::Pointer;
use callgate_core::gate::Options;
use callgate_core::policy::Choice;
use callgate_core::text::printable;
use callgate_core::workspace::{self, Workspace};
use callgate_core::{Error, Gate, Places, State};

use super::output;
use crate::open;

#[derive(clap::Args)]
pub(super) struct Common {
    /// Use this file or preset in place of the user's and the project's policies (repeatable)
    #[arg(long, global = true, value_name = "FILE|PRESET")]
    pub(super) policy: Vec<PathBuf>,
    /// The workspace's root folder [default: the repository around the current folder]
    #[arg(long, global = true, value_name = "FOLDER")]
    pub(super) workspace: Option<PathBuf>,
    /// Price models by this table: LiteLLM's, or your own [default: prices.json beside your policy]
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) prices: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(super) json: bool,
}

impl Common {
    pub(super) fn options(&self) -> Options {
        Options {
            policies: self.policy.iter().map(Choice::named).collect(),
            prices: self.prices.as_ref().map(|file| std::path::absolute(file).unwrap_or_else(|_| file.clone())),
            program: env::current_exe().ok(),
            ..Options::default()
        }
    }

    /// On the user's state folder. A fault in a policy is left for its first use to report.
    pub(super) fn gate(&self) -> Result<Gate, Error> {
        self.gate_in(&State::new(Places::find()), None)
    }

    pub(super) fn gate_in(&self, state: &State, run: Option<&Pointer>) -> Result<Gate, Error> {
        let mut options = self.options();
        if let Some(run) = run {
            run.fill_in(&mut options);
        }
        open::gate(state, options)
    }

    /// The workspace that was named, or else the one around `cwd`, or else `cwd` itself. The gate refuses `/` and
    /// the home folder.
    pub(super) fn workspace(&self, cwd: Option<&PathBuf>) -> Result<String> {
        let start = match self.workspace.as_ref().or(cwd) {
            Some(folder) => std::path::absolute(folder),
            None => env::current_dir(),
        };
        let start = start.context("cannot find the folder to work in")?;
        let start = start.to_str().ok_or_else(|| workspace::unreadable_name(&start))?.to_owned();
        if self.workspace.is_some() {
            return Ok(start);
        }
        Ok(workspace::around(&start, &Places::find().home).unwrap_or(start))
    }
}

/// Tells the user of each folder that is not taken for a workspace.
pub(super) fn note_refused(workspace: &Workspace) {
    for folder in &workspace.refused {
        output::note(&format!(
            "{} is never a workspace, as it holds your home folder, so every path is outside. Start in a project's \
            folder, or name one with --workspace",
            printable(folder)
        ));
    }
}
