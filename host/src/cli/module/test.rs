//! `callgate module test`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use callgate_core::Gate;
use callgate_core::text::{self, printable};
use callgate_core::wit::Action;
use callgate_registry::cases::{self, Outcome};

use crate::cli::Common;
use crate::cli::output::{self, conclude};

/// For people, a failure shows so many actions, and so much of each text. The JSON has all.
const ACTIONS: usize = 20;
const TEXT_BYTES: usize = 200;

#[derive(clap::Args)]
pub(in crate::cli) struct Test {
    /// The built module
    file: PathBuf,
    /// [default: cases.toml beside the module]
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
}

impl Test {
    pub(super) fn run(self, gate: &Gate, common: &Common) -> Result<ExitCode> {
        let wasm = callgate_registry::read_wasm(&self.file)?;
        let path = self.cases.unwrap_or_else(|| self.file.with_file_name(cases::USUAL_FILE));
        let cases = cases::read(&path)?;
        let mut module = gate.swapper().isolate(&super::name_of(&self.file), &wasm)?;
        let report = cases::run(cases, &mut module).with_context(|| path.display().to_string())?;
        if !common.json {
            for outcome in report.cases.iter().filter(|outcome| !outcome.passed) {
                write_failure(&mut io::stdout(), &path, outcome)?;
            }
        }
        let total = output::count(report.passed + report.failed, "case", "cases");
        conclude(common, &report, &format!("{total}: {} passed, {} failed.", report.passed, report.failed))?;
        Ok(if report.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn write_failure(out: &mut impl Write, path: &Path, outcome: &Outcome) -> io::Result<()> {
    let Outcome { line, name, expected, expected_reason, got, reason, actions, .. } = outcome;
    let mut lines = vec![format!("{}:{line}: {}", path.display(), text::start(name, TEXT_BYTES))];
    lines.push(match expected_reason {
        Some(part) => format!("  expected  {expected}, with a reason that has: {}", text::start(part, TEXT_BYTES)),
        None => format!("  expected  {expected}"),
    });
    lines.push(match reason {
        Some(reason) => format!("  got       {got}: {reason}"),
        None => format!("  got       {got}"),
    });
    for action in actions.iter().take(ACTIONS) {
        lines.push(format!("  action    {}", text::start(&describe(action), TEXT_BYTES)));
    }
    if actions.len() > ACTIONS {
        lines.push(format!("            and {} more", actions.len() - ACTIONS));
    }
    for line in lines {
        writeln!(out, "{}", printable(&line))?;
    }
    writeln!(out)
}

/// In the words of the WIT, which are those that the module's source has.
fn describe(action: &Action) -> String {
    let word = |case: serde_json::Value| case.as_str().unwrap_or_default().to_lowercase();
    match action {
        Action::Run(words) => format!("run {words:?}"),
        Action::Path(used) => {
            let (access, reach) = (word(serde_json::json!(used.access)), word(serde_json::json!(used.reach)));
            format!("path {:?}, access {access}, reach {reach}", used.path)
        }
        Action::Fetch(url) => format!("fetch {url:?}"),
        Action::Mcp(used) => match &used.server {
            Some(server) => format!("mcp {:?}, server {server:?}", used.tool),
            None => format!("mcp {:?}", used.tool),
        },
        Action::Tool(name) => format!("tool {name:?}"),
        Action::Unknown(why) => format!("unknown {why:?}"),
    }
}
