//! Gates exactly one run of an agent.

mod evidence;
mod export;
mod hooks;
mod notice;
mod plan;
mod pointer;
mod process;
mod record;
mod resume;
mod runs;
mod summary;

use std::env;
use std::ffi::OsStr;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use callgate_core::ledger::Ledger;
use callgate_core::losses::{Loss, Losses};
use callgate_core::policy::Choice;
use callgate_core::{Error, Gate, State, queue, text};

use self::evidence::Evidence;
use self::export::Export;
use self::hooks::Hooks;
pub use self::notice::{Notice, RunError};
pub use self::plan::{FailOn, Plan, Workspace};
pub use self::pointer::{Approvals, Pointer};
use self::process::{Ended, Launcher, Signals};
use self::record::Record;
use self::resume::{Resumer, requests_of};
pub use self::runs::Runs;
pub use self::summary::Summary;
use crate::prompts::Prompts;

pub struct Run<'a> {
    pub plan: &'a Plan,
    pub state: &'a State,
    pub gate: &'a Gate,
    pub tell: fn(Notice),
}

/// Here, if that is inside the workspace.
fn starting_folder(workspace: &Path) -> PathBuf {
    env::current_dir().ok().filter(|here| here.starts_with(workspace)).unwrap_or_else(|| workspace.into())
}

fn prepare_export(path: &Path) -> Result<Export<'_>, RunError> {
    Export::prepare(path).map_err(|cause| RunError::ExportPath(path.into(), cause))
}

impl Run<'_> {
    /// Installs the hooks, runs the agent, takes them out again, and sums the run up.
    pub fn execute(&self) -> Result<Summary, RunError> {
        let signals = Signals::catch()?;
        let workspace = self.plan.prepare_workspace()?;
        let program = self.plan.located_program()?;
        // A fault in the policy or the export's path is better met before the agent has done any work.
        self.gate.policies().current(&[workspace.to_string_lossy().into()])?;
        let export = self.plan.export.as_deref().map(prepare_export).transpose()?;

        let agents = self.plan.gated_agents();
        let mut pointer = self.pointer(workspace)?;
        let marker = Runs::new(self.state).marker(&pointer.id);
        let launcher = Launcher { cwd: starting_folder(&pointer.workspace), marker, signals };
        let evidence = Evidence::before(&agents, &self.state.places().home);
        let ledger = Ledger::new(self.state);
        let last_before = ledger.newest().ok().flatten().map_or(0, |entry| entry.seq);
        let hooks = Hooks::install(self.state, &mut pointer, &agents, &launcher.cwd, self.tell)?;
        let listener = Losses::new(self.state).listen(&pointer.id)?;
        let ended = self.attend(&program, &pointer, &launcher);
        drop(hooks);

        let mut losses = listener.finish();
        losses.extend(self.record_last_answers(&pointer));
        let record = Record::read(&ledger, &pointer.id, last_before, losses);
        if let Some(export) = export {
            let lines = record.export(&pointer.id).map_err(io::Error::from);
            lines.and_then(|lines| export.write(lines.as_bytes())).map_err(RunError::NotExported)?;
        }
        if let Err(error) = self.gate.ship_ledger() {
            (self.tell)(Notice::NotShipped(&error));
        }
        let ended = ended?;
        let mut summary = self.sum_up(&pointer, record, &ended, &evidence)?;
        summary.choose_exit_code(ended.code, launcher.signals.caught());
        Ok(summary)
    }

    fn pointer(&self, workspace: PathBuf) -> Result<Pointer, Error> {
        let id = text::random_id(6)?;
        let task = self.plan.task.clone().or_else(queue::task_of_this_process);
        let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
        Ok(Pointer {
            version: pointer::VERSION,
            task: task.unwrap_or_else(|| format!("run-{id}")),
            id,
            pid: std::process::id(),
            workspace,
            policies: self.plan.policies.iter().map(Choice::absolute).collect(),
            prices: self.plan.prices.clone(),
            approvals: self.plan.approvals,
            unattended: self.plan.resume.is_some() || !has_terminal,
            files: Vec::new(),
        })
    }

    fn attend(&self, program: &OsStr, run: &Pointer, launcher: &Launcher) -> Result<Ended, RunError> {
        let ended = launcher.execute(launcher.command(program).args(&self.plan.arguments));
        let ended = ended.map_err(|cause| RunError::NotStarted(program.into(), cause))?;
        let Some(resume) = &self.plan.resume else { return Ok(ended) };
        Ok(Resumer { gate: self.gate, run, launcher, tell: self.tell }.resume(ended, resume)?)
    }

    /// Gives those of the run that the ledger has not taken.
    fn record_last_answers(&self, run: &Pointer) -> Vec<Loss> {
        let mut unwritten = Prompts::new(self.state).catch_up();
        unwritten.retain(|answer| answer.event.run() == Some(&run.id));
        unwritten.iter().map(|answer| Loss::of(&answer.event, &answer.error.to_string())).collect()
    }

    fn sum_up(&self, run: &Pointer, record: Record, ended: &Ended, evidence: &Evidence) -> Result<Summary, Error> {
        let requests = match requests_of(self.gate, run) {
            // With the server away no request was made, and the ask was denied.
            Err(Error::Server { .. }) => Vec::new(),
            requests => requests?,
        };
        let mut summary = Summary::new(run, &record, &requests, self.plan.fail_on);
        summary.ungated = !record.has_hook_fired()
            && (ended.used_tools || evidence.shows_tools(&run.workspace, self.gate.reducers())?);
        summary.measure(self.gate, &run.workspace, record.sessions, evidence)?;
        Ok(summary)
    }
}
