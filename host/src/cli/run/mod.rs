//! `callgate run`.

mod export;
mod summary;

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use self::export::Export;
use self::summary::Summary;
use super::{Common, output};
use crate::agents::Agent;
use crate::approvals::{self, Status};
use crate::policy::Choice;
use crate::remote::sync;
use crate::run::{Ended, Evidence, Run, Signals, requests_of};
use crate::store::runs::{Approvals, Pointer};
use crate::text::{self, printable};
use crate::{Error, Gate};

const WAITING: u8 = 75;
const REJECTED: u8 = 77;
const UNGATED: u8 = 78;
const OVER_BUDGET: u8 = 79;
const OPEN_TODOS: u8 = 80;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Failure {
    /// A budget of the policy is reached, or cannot be checked
    Budget,
    /// A todo is still open, or the todos cannot be read
    Todos,
}

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 75 if a request is waiting, 77 if a person denied one, 78 if the agent used tools and the hook never fired, 79 and 80 for --fail-on budget and todos, and otherwise the agent's own."
)]
pub(super) struct RunCommand {
    /// The agent to gate (repeatable) [default: the one that the command names, or else all]
    #[arg(long)]
    agent: Vec<Agent>,
    /// What to do with an ask, in place of the policy's mode
    #[arg(long, value_name = "MODE")]
    approvals: Option<Approvals>,
    /// Names the work. Approvals hold for every run of the same task [default: this run alone]
    #[arg(long, value_name = "NAME")]
    task: Option<String>,
    /// Clone this repository as the workspace, if that is not there yet
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// When the agent stops with a request pending, wait for the decision and then run this shell command
    #[arg(long, value_name = "COMMAND")]
    resume: Option<String>,
    /// Write this run's ledger entries to a file at exit
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    /// Fail if the run ends so
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    fail_on: Vec<Failure>,
    /// The agent's command line
    #[arg(last = true, required = true, value_name = "AGENT-COMMAND")]
    command: Vec<OsString>,
}

fn clone_if_missing(url: &str, workspace: &Path) -> Result<()> {
    if workspace.join(".git").exists() {
        return Ok(());
    }
    let mut git = Command::new("git");
    git.args(["-c", "protocol.ext.allow=never", "clone", "--quiet", "--", url]).arg(workspace).stdout(io::stderr());
    ensure!(
        git.status().context("cannot run git")?.success(),
        "cannot clone the repository into {}",
        workspace.display()
    );
    Ok(())
}

impl RunCommand {
    fn agents(&self) -> Vec<Agent> {
        let name =
            self.command.first().and_then(|program| Path::new(program).file_name()?.to_str()).unwrap_or_default();
        let named = Agent::from_str(name.trim_end_matches("-agent"), false).map(|agent| vec![agent]);
        if self.agent.is_empty() {
            named.unwrap_or_else(|_| Agent::value_variants().into())
        } else {
            self.agent.clone()
        }
    }

    /// The workspace, and the folder that the agent starts in.
    fn places(&self, common: &Common) -> Result<(PathBuf, PathBuf)> {
        let mut workspace = PathBuf::from(common.workspace(None)?);
        if let Some(url) = &self.repo {
            if common.workspace.is_none() {
                let name = url
                    .trim_end_matches('/')
                    .trim_end_matches("/.git")
                    .rsplit(['/', ':'])
                    .next()
                    .map(|name| name.trim_end_matches(".git"));
                workspace = env::current_dir()?.join(
                    name.filter(|name| !name.trim_matches('.').is_empty())
                        .context("name the folder to clone into with --workspace")?,
                );
            }
            clone_if_missing(url, &workspace)?;
        }
        let workspace = workspace.canonicalize().with_context(|| format!("the workspace {}", workspace.display()))?;
        let cwd =
            env::current_dir().ok().filter(|here| here.starts_with(&workspace)).unwrap_or_else(|| workspace.clone());
        Ok((workspace, cwd))
    }

    pub(super) fn run(mut self, common: &Common) -> Result<ExitCode> {
        let (signals, started) = (Signals::catch()?, SystemTime::now());
        let (workspace, cwd) = self.places(common)?;
        // The command's own path is meant from here, wherever the agent then starts.
        if let Some(program) = self
            .command
            .first_mut()
            .filter(|program| program.as_encoded_bytes().contains(&b'/') && Path::new(program).exists())
        {
            *program = std::path::absolute(&*program)?.into();
        }
        let gate = common.builder().build_unchecked()?;
        super::connect::catch_up(&gate);
        gate.generation(&[workspace.to_string_lossy().into()])?;
        let export = self
            .export
            .as_deref()
            .map(|path| Export::prepare(path).with_context(|| format!("cannot export to {}", path.display())))
            .transpose()?;
        let (store, id, agents) = (&gate.0.store, text::random_id(6)?, self.agents());
        let pointer = Pointer {
            version: 1,
            task: self.task.clone().or_else(approvals::task).unwrap_or_else(|| format!("run-{id}")),
            id,
            pid: std::process::id(),
            workspace,
            policies: common.policy.iter().map(Choice::absolute).collect(),
            prices: gate.0.sources.prices.clone(),
            approvals: self.approvals,
            unattended: self.resume.is_some() || !io::stdin().is_terminal() || !io::stdout().is_terminal(),
            files: Vec::new(),
        };
        let evidence = Evidence::before(&agents, &store.places.home);
        let run = Run::begin(store, pointer, &agents, |error| {
            output::note(&format!("could not restore: {}", printable(&error.to_string())))
        })?;
        let ended = self.attend(&run, &cwd, &gate, &signals);
        let pointer = run.pointer.clone();
        drop(run);

        let mut summary = Summary::of(&pointer);
        let entries = summary.tally(store, started)?;
        export.map_or(Ok(()), |export| export.write(&entries)).context("cannot export the ledger")?;
        if let Err(error) =
            gate.remote().and_then(|remote| remote.map(|remote| sync::flush(&gate, &remote)).transpose())
        {
            output::note(&printable(&format!("the ledger is kept here, and shipped later: {error}")));
        }
        let ended = ended?;
        // With the server away no request was made, and the ask was denied.
        let requests = requests_of(&gate, &pointer)
            .or_else(|error| if matches!(error, Error::Server { .. }) { Ok(Vec::new()) } else { Err(error) })?;
        summary.rejected |= requests
            .iter()
            .any(|request| request.status == Status::Denied && request.run.as_ref() == Some(&pointer.id));
        summary.pending = requests
            .into_iter()
            .filter(|request| request.status == Status::Pending)
            .map(|request| request.id)
            .collect();
        summary.ungated = entries.is_empty() && (ended.used_tools || evidence.of_tools(&pointer.workspace));
        summary.measure(&gate, &pointer.workspace, &evidence, self.fail_on.contains(&Failure::Todos))?;
        summary.exit_code = match signals.caught() {
            Some(signal) => u8::try_from(128 + signal).unwrap_or(1),
            None if summary.ungated => UNGATED,
            None if summary.rejected => REJECTED,
            None if !summary.pending.is_empty() => WAITING,
            None if self.fail_on.contains(&Failure::Budget) && summary.budget.is_some() => OVER_BUDGET,
            None if self.fail_on.contains(&Failure::Todos) && summary.open_todos != Some(0) && ended.code == 0 => {
                OPEN_TODOS
            }
            None => u8::try_from(ended.code).unwrap_or(1),
        };
        summary.print(common.json, self.task.is_some() || self.resume.is_some())?;
        Ok(summary.exit_code.into())
    }

    fn attend(&self, run: &Run, cwd: &Path, gate: &Gate, signals: &Signals) -> Result<Ended> {
        let started = run.execute(&self.command, cwd, &[], signals);
        let ended = started.with_context(|| format!("cannot start {}", self.command[0].display()))?;
        let Some(resume) = &self.resume else { return Ok(ended) };
        Ok(run.resume(ended, resume, cwd, gate, signals, summary::waits)?)
    }
}
