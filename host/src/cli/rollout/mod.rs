//! `callgate rollout`.

mod view;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use callgate_core::policy::POLICY_MEBIBYTES;
use callgate_core::{Error, files};
use callgate_fleet::wire::NewTrial;
use callgate_fleet::{Draft, Operator};
use callgate_registry::ModuleFile;
use callgate_reports::time;
use jiff::Timestamp;
use serde::Serialize;

use super::Common;
use super::access::OnServer;
use super::output::{self, conclude};

#[derive(clap::Args)]
pub(super) struct Rollout {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: OnServer,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the versions of the policy and the modules, the latest first
    List {
        /// Only this module's
        #[arg(long, value_name = "NAME")]
        module: Option<String>,
        /// Only the last so many, up to 1,000
        #[arg(long, short = 'n', value_name = "COUNT", default_value_t = 30)]
        last: u64,
    },
    /// Show how a version differs from the published one
    Show {
        version: u64,
        /// Compare it with this version
        #[arg(long, value_name = "VERSION")]
        against: Option<u64>,
        /// Print the policy itself
        #[arg(long, conflicts_with = "against")]
        text: bool,
    },
    /// Make a new version from a policy or a module. No runner gets it yet
    Draft {
        /// A policy, or a module with its signature in FILE.sig
        file: PathBuf,
        /// The module's name [default: that of a .wasm file]
        #[arg(long, value_name = "NAME")]
        module: Option<String>,
        /// Why it was made
        #[arg(long, short = 'm', default_value = "")]
        note: String,
    },
    /// Try a version on the fleet's past calls, and list the verdicts that would change
    Replay {
        version: u64,
        /// Only calls from this time on: a date, a timestamp, or an age such as 7d
        #[arg(long, value_name = "TIME", value_parser = time::parse)]
        since: Option<Timestamp>,
        /// Only the last so many calls, up to 50,000 [default: 5,000]
        #[arg(long, short = 'n', value_name = "COUNT")]
        last: Option<u64>,
    },
    /// Put a version on trial
    Trial {
        version: u64,
        /// Enforce it on this runner, or on those of this token (repeatable)
        #[arg(long = "runner", value_name = "NAME", required_unless_present = "observe")]
        runners: Vec<String>,
        /// Enforce it nowhere, and have the server judge each new call by it
        #[arg(long, conflicts_with = "runners")]
        observe: bool,
    },
    /// Show the trial that is running
    Status,
    /// End the trial, and publish nothing
    Stop,
    /// Hand a version to every runner
    Publish { version: u64 },
    /// Put back the policy that the published one replaced
    Rollback {
        /// Do so for this module
        #[arg(long, value_name = "NAME")]
        module: Option<String>,
    },
}

impl Rollout {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let server =
            &self.server.operator()?.context("name the server with --server, and a token with --token-file")?;
        match self.command {
            Command::List { module, last } => {
                show(common, &server.versions(module.as_deref(), last)?, |versions, out| view::versions(versions, out))?
            }
            Command::Show { version, text: true, .. } => {
                let policy = server.version(version, None)?.text.context("that version is a module's")?;
                show(common, &policy, |policy, out| view::lines(policy, out))?;
            }
            Command::Show { version, against, .. } => show(common, &server.version(version, against)?, view::detail)?,
            Command::Draft { file, module, note } => draft(server, &file, module, &note, common)?,
            Command::Replay { version, since, last } => {
                show(common, &server.replay(version, since, last)?, view::outcome)?
            }
            Command::Trial { version, runners, observe } => {
                show(common, &server.start_trial(&NewTrial { version, runners, observe })?, view::trial)?;
            }
            Command::Status => show(common, &server.trial()?, view::trial)?,
            Command::Stop => show(common, &server.end_trial()?, view::ended_trial)?,
            Command::Publish { version } => {
                let sentence = format!("Version {version} is published. Active runners have it within ten seconds.");
                conclude(common, &server.publish(version)?, &sentence)?;
            }
            Command::Rollback { module } => roll_back(server, module.as_deref(), common)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn show<T: Serialize>(
    common: &Common,
    result: &T,
    write: impl FnOnce(&T, &mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    if common.json { output::json(&mut io::stdout(), result) } else { write(result, &mut io::stdout()) }
}

fn read_draft(file: &Path, module: Option<String>) -> Result<Draft, Error> {
    let is_wasm = file.extension().is_some_and(|extension| extension == "wasm");
    let stem = file.file_stem().filter(|_| is_wasm).map(|stem| stem.to_string_lossy().into());
    let Some(name) = module.or(stem) else { return files::read_named(file, POLICY_MEBIBYTES).map(Draft::Policy) };
    let ModuleFile { wasm, signature } = ModuleFile::read(file)?;
    Ok(Draft::Module { name, wasm, signature })
}

fn draft(server: &Operator, file: &Path, module: Option<String>, note: &str, common: &Common) -> Result<()> {
    let made = server.draft(read_draft(file, module)?, note);
    let made = made.with_context(|| format!("no version was made of {}", file.display()))?;
    let version = made.version;
    let sentence = format!("Version {version} is a draft. Next: callgate rollout replay {version}");
    Ok(conclude(common, &made, &sentence)?)
}

fn roll_back(server: &Operator, module: Option<&str>, common: &Common) -> Result<()> {
    let published = server.published(module)?.context("no version of it is published")?;
    let handout = server.roll_back(published.version)?;
    let now = match published.replaced {
        Some(earlier) => format!("Version {earlier} is published again."),
        None => "It had replaced none, so none is published now.".into(),
    };
    Ok(conclude(common, &handout, &format!("Version {} is rolled back. {now}", published.version))?)
}
