//! The command line. It is not part of the library's interface.

mod check;
mod hook;
mod ledger;
mod output;
mod policy;
mod runner;
mod watchdog;

use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, io};

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand};

use crate::store::Places;
use crate::{Builder, Gate, text, workspace};

/// One sandboxed policy for every AI coding agent
#[derive(Parser)]
#[command(name = "callgate", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// Use this file or preset in place of the user's and the project's policies (repeatable)
    #[arg(long, global = true, value_name = "FILE|PRESET")]
    policy: Vec<PathBuf>,
    /// The workspace's root folder [default: the repository around the current folder]
    #[arg(long, global = true, value_name = "FOLDER")]
    workspace: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Explain what the policy says about a command, without running or recording it
    Check(check::Check),
    /// Answer an agent's pre-tool hook, whose payload is on standard input
    Hook(hook::Hook),
    /// Show or verify the record of decisions
    #[command(subcommand)]
    Ledger(ledger::Ledger),
    /// Write, test, import and trust policies
    #[command(subcommand)]
    Policy(policy::Policy),
}

impl Common {
    fn builder(&self) -> Builder {
        let mut builder = self.policy.iter().fold(Gate::builder(), Builder::policy);
        builder.program = env::current_exe().ok();
        builder
    }

    /// The workspace that was named, or else the one around `cwd`, or else `cwd` itself.
    fn workspace(&self, cwd: Option<&PathBuf>) -> Result<String> {
        let start = self.workspace.as_ref().or(cwd).map_or_else(env::current_dir, std::path::absolute);
        let start = start.context("cannot find the folder to work in")?.to_string_lossy().into_owned();
        let around = self.workspace.is_none().then(|| workspace::around(&start, &Places::find().home));
        Ok(around.flatten().unwrap_or(start))
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let Cli { command, common } = Cli::parse();
    let result = match command {
        Command::Check(check) => check.run(&common),
        Command::Hook(hook) => hook.run(&common),
        Command::Ledger(ledger) => ledger.run(&common),
        Command::Policy(policy) => policy.run(&common),
    };
    result.unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            output::note(&text::printable(&format!("{error:#}")));
        }
        ExitCode::FAILURE
    })
}
