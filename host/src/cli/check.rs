//! `callgate check`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, slice};

use anyhow::{Context, Result};
use callgate_agents::quoted;
use callgate_confine::Probed;
use callgate_core::error::place;
use callgate_core::gate::Options;
use callgate_core::places::PROJECT_POLICY;
use callgate_core::text::printable;
use callgate_core::{Call, Decision, Finding, Gate, Places, State, Verdict};
use callgate_reports::calls;
use serde::Serialize;

use super::Common;
use super::common::note_refused;
use super::output::{self, Paint};
use crate::open;

/// A longer action does not widen the column.
const ACTION_WIDTH: usize = 60;

#[derive(clap::Args)]
pub(super) struct Check {
    /// A shell command, quoted as one argument
    #[arg(required_unless_present = "calls", conflicts_with = "calls")]
    command: Option<String>,
    /// Decide each line of this file (`-` is stdin): {"command"} or {"tool","args","server"}
    #[arg(long, value_name = "FILE")]
    calls: Option<PathBuf>,
    /// The folder that the command starts in [default: the named workspace, or the current folder]
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<PathBuf>,
    /// Exit with 3 if the strictest verdict is ask, and with 4 if it is deny
    #[arg(long)]
    exit_code: bool,
}

#[derive(Serialize)]
struct Explained<'a> {
    #[serde(flatten)]
    decision: &'a Decision,
    actions: &'a [Finding],
    /// The command line that ends an ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    remedy: Option<&'a str>,
}

impl Check {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let workspace = common.workspace(self.cwd.as_ref())?;
        let cwd = self.cwd.as_deref().or(common.workspace.as_deref()).unwrap_or(Path::new("."));
        let placed = |mut call: Call| {
            call.takes_rewrite = true;
            call.workspace(&workspace).cwd(cwd)
        };
        let options = Options { wrapper: Some(Arc::new(Probed::default())), ..common.options() };
        let gate = open::gate(&State::new(Places::find()), options)?;
        let generation = gate.policies().current(slice::from_ref(&workspace))?;
        note_refused(&generation.workspace);
        for file in &generation.untrusted {
            note_untrusted(file, &workspace);
        }
        let mut out = BufWriter::new(io::stdout().lock());
        let strictest = match &self.calls {
            Some(path) => check_file(path, |call| gate.check(&placed(call)), common, &mut out)?,
            None => {
                let call = placed(Call::shell(self.command.as_deref().unwrap_or_default()));
                check_one(&gate, &call, &self.words_for_allow(common), common, &mut out)?
            }
        };
        out.flush()?;
        Ok(ExitCode::from(match strictest {
            Verdict::Ask if self.exit_code => 3,
            Verdict::Deny if self.exit_code => 4,
            _ => 0,
        }))
    }

    /// The words that give `callgate allow` the same call.
    fn words_for_allow<'a>(&'a self, common: &'a Common) -> Vec<&'a str> {
        let mut words = Vec::from_iter(self.command.as_deref());
        for (option, folder) in [("--workspace", &common.workspace), ("--cwd", &self.cwd)] {
            if let Some(folder) = folder.as_deref().and_then(Path::to_str) {
                words.extend([option, folder]);
            }
        }
        words
    }
}

fn note_untrusted(file: &str, workspace: &str) {
    let project = file.strip_suffix(PROJECT_POLICY).unwrap_or(file).trim_end_matches('/');
    let mut command = String::from("callgate policy trust");
    if Path::new(project) != Path::new(workspace) {
        command += &format!(" --workspace {}", quoted(project));
    }
    output::note(&printable(&format!(
        "{file} is not trusted, so only its asks and denies count. To trust it: {command}"
    )));
}

/// Gives the strictest verdict.
fn check_file<W: Write>(
    path: &Path,
    decide: impl Fn(Call) -> Decision,
    common: &Common,
    out: &mut W,
) -> Result<Verdict> {
    let paint = Paint::for_stdout();
    let write = |out: &mut W, decision: &Decision| {
        if common.json {
            return output::json(out, decision);
        }
        let verdict = padded(decision.verdict, paint);
        writeln!(out, "{verdict}  [{}] {}", printable(&decision.rule), printable(&decision.reason))
    };
    if path == Path::new("-") {
        return Ok(calls::decide_each(io::stdin().lock(), decide, out, write)?);
    }
    let name = || path.display().to_string();
    let file = File::open(path).with_context(name)?;
    calls::decide_each(file, decide, out, write).with_context(name)
}

fn check_one(gate: &Gate, call: &Call, words: &[&str], common: &Common, out: &mut impl Write) -> io::Result<Verdict> {
    let decision = gate.check(call);
    let actions = gate.explain(call).unwrap_or_default();
    let remedy = gate.remedy(call).map(|remedy| remedy.command_line(words));
    if common.json {
        output::json(out, &Explained { decision: &decision, actions: &actions, remedy: remedy.as_deref() })?;
    } else {
        write_decision(&decision, &actions, out)?;
        write_actions(&actions, out)?;
        // A named policy is only being tried. With control characters escaped, the line would be for another command.
        if let Some(remedy) = remedy.filter(|remedy| common.policy.is_empty() && printable(remedy) == *remedy) {
            writeln!(out, "\nTo stop this ask coming again: {remedy}")?;
        }
    }
    Ok(decision.verdict)
}

fn padded(verdict: Verdict, paint: Paint) -> String {
    paint.verdict(verdict, &format!("{verdict:5}"))
}

fn write_decision(decision: &Decision, actions: &[Finding], out: &mut impl Write) -> io::Result<()> {
    let verdict = Paint::for_stdout().verdict(decision.verdict, &decision.verdict.to_string());
    let allows_several = decision.verdict == Verdict::Allow && actions.len() > 1 && decision.rewritten.is_none();
    let reason = if allows_several { "Every action is allowed." } else { &decision.reason };
    writeln!(out, "{verdict}: {}", printable(reason))?;
    if let Some(observed) = &decision.observed {
        let rule = printable(&observed.rule);
        writeln!(out, "Observed only: {} [{rule}] {}", observed.verdict, printable(&observed.reason))?;
    }
    Ok(())
}

fn write_actions(actions: &[Finding], out: &mut impl Write) -> io::Result<()> {
    if actions.is_empty() {
        return Ok(());
    }
    let paint = Paint::for_stdout();
    let widths = actions.iter().map(|found| found.action.chars().count());
    let width = widths.filter(|&width| width <= ACTION_WIDTH).max().unwrap_or(0);
    let here = env::current_dir().unwrap_or_default();
    writeln!(out)?;
    for found in actions {
        let verdict = padded(found.decision.verdict, paint);
        let action = printable(&found.action);
        let rule = printable(&found.decision.rule);
        writeln!(out, "  {verdict}  {action:width$}  {rule}{}", paint.faint(&origin(found, &here)))?;
    }
    Ok(())
}

/// Where its rule is, as seen from the folder `here`.
fn origin(found: &Finding, here: &Path) -> String {
    let source = Path::new(&found.source);
    let source = source.strip_prefix(here).unwrap_or(source).to_string_lossy();
    if source.is_empty() {
        return String::new();
    }
    format!(" ({})", place(&printable(&source), found.line))
}
