//! `callgate allow`.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use callgate_core::gate::Options;
use callgate_core::policy::Choice;
use callgate_core::remedy::Edited;
use callgate_core::text::printable;
use callgate_core::{Call, Gate, Places, State, Verdict, wit};
use callgate_reports::allow::{Edit, Editor, Mode, prompted};
use callgate_reports::subject;
use serde_json::{Value, json};

use super::Common;
use super::output::{self, Paint};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("call").required(true).args(["command", "last", "request"])))]
pub(super) struct Allow {
    /// A shell command, quoted as one argument
    command: Option<String>,
    /// The last call that prompted
    #[arg(long)]
    last: bool,
    /// The call of a request that `approvals list` shows
    #[arg(long, value_name = "ID")]
    request: Option<String>,
    /// The folder that the command starts in [default: the named workspace, or the current folder]
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["last", "request"])]
    cwd: Option<PathBuf>,
    #[command(flatten)]
    editing: Editing,
}

/// The options of the commands that edit a policy.
#[derive(clap::Args)]
pub(super) struct Editing {
    /// Edit this project's policy, in place of your own
    #[arg(long)]
    project: bool,
    /// Show the change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Editing {
    pub(super) fn is_given(&self) -> bool {
        self.project || self.dry_run
    }

    pub(super) fn mode(&self) -> Mode {
        if self.dry_run { Mode::DryRun } else { Mode::Write }
    }

    pub(super) fn edited(&self, common: &Common) -> Result<Edited> {
        check_own_name()?;
        match common.options().policies.as_slice() {
            [] if self.project => Ok(Edited::Project),
            [] => Ok(Edited::User),
            _ if self.project => bail!("--policy replaces the project's policy, so it cannot go with --project"),
            [Choice::File(path)] => Ok(Edited::Named(path.clone())),
            _ => bail!("--policy must name one file here, which is then the one that is edited"),
        }
    }
}

/// The guard knows this command by the program's name, so a copy or a link under another must not have it.
fn check_own_name() -> Result<()> {
    let is_ours = |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("callgate"));
    let names = [env::args_os().next().map(PathBuf::from), env::current_exe().ok()];
    ensure!(names.iter().flatten().all(|name| is_ours(name)), "only a program that is named callgate edits a policy");
    Ok(())
}

impl Allow {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let state = &State::new(Places::find());
        let edited = &self.editing.edited(common)?;
        let gate = common.gate_in(state, None)?;
        let call = self.call(state, &gate, common)?;
        let mode = self.editing.mode();
        let editor = Editor { state, policies: gate.policies(), workspace: &call.workspace, edited, mode };
        let edit = editor.allow(&call).context("nothing was changed")?;
        if common.json {
            let mut result = as_json(edit.as_ref(), mode);
            result["verdict"] = json!(Verdict::Allow);
            output::json(&mut io::stdout(), &result)?;
        } else {
            write_outcome(&call, edit.as_ref(), mode, &mut io::stdout())?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn call(&self, state: &State, gate: &Gate, common: &Common) -> Result<wit::Call> {
        if let Some(id) = &self.request {
            return Ok(prompted::requested(state, id)?.call);
        }
        let Some(command) = &self.command else {
            let workspace = common.workspace.is_some().then(|| common.workspace(None)).transpose()?;
            let workspace = workspace.as_deref().map(|root| root.trim_end_matches('/'));
            return Ok(prompted::last(state, gate.policies(), workspace)?);
        };
        ensure!(!command.trim().is_empty(), "the command is empty");
        let cwd = self.cwd.as_deref().or(common.workspace.as_deref()).unwrap_or(Path::new("."));
        Ok(Call::shell(command).workspace(common.workspace(self.cwd.as_ref())?).cwd(cwd).inner)
    }
}

/// Ends the ask of a request in this machine's queue, in the policy that its hook had.
pub(super) fn request(id: &str, out: &mut impl Write) -> Result<()> {
    check_own_name()?;
    let state = &State::new(Places::find());
    let remedy = prompted::requested(state, id)?;
    let mut options = Options { program: env::current_exe().ok(), ..Options::default() };
    if let Edited::Named(path) = &remedy.edited {
        options.policies.push(Choice::File(path.clone()));
    }
    let gate = crate::open::gate(state, options)?;
    let (call, mode) = (&remedy.call, Mode::Write);
    let editor = Editor { state, policies: gate.policies(), workspace: &call.workspace, edited: &remedy.edited, mode };
    let edit = editor.allow(call).context("nothing was changed")?;
    Ok(write_outcome(call, edit.as_ref(), mode, out)?)
}

pub(super) fn as_json(edit: Option<&Edit>, mode: Mode) -> Value {
    json!({
        "changed": edit.is_some() && mode == Mode::Write,
        "dry_run": mode == Mode::DryRun,
        "file": edit.map(|edit| edit.path.to_string_lossy()),
        "diff": edit.map_or("", |edit| &edit.diff),
    })
}

fn write_outcome(call: &wit::Call, edit: Option<&Edit>, mode: Mode, out: &mut impl Write) -> io::Result<()> {
    let call = subject::of_json(call.server.as_deref(), &call.tool, &call.args);
    let Some(edit) = edit else { return writeln!(out, "Already allowed: {call}") };
    write_diff(edit, out)?;
    match mode {
        Mode::Write => writeln!(out, "\nNow allowed: {call}"),
        Mode::DryRun => writeln!(out, "\nNothing was written. This change would allow: {call}"),
    }
}

pub(super) fn write_diff(edit: &Edit, out: &mut impl Write) -> io::Result<()> {
    let paint = Paint::for_stdout();
    for line in edit.diff.lines() {
        let plain = printable(&line.replace('\t', "    ")).into_owned();
        let shown = match line.chars().next() {
            Some('+') => paint.verdict(Verdict::Allow, &plain),
            Some('-') => paint.verdict(Verdict::Deny, &plain),
            _ => plain,
        };
        writeln!(out, "{shown}")?;
    }
    Ok(())
}
