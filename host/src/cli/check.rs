//! `callgate check`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::Common;
use super::output::{self, Paint};
use crate::agents::Payload;
use crate::gate::PAYLOAD_BYTES;
use crate::text::{self, printable};
use crate::{Call, Decision, Error, Finding, Gate, Verdict};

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
}

impl Check {
    pub(super) fn run(self, common: &Common) -> Result<ExitCode> {
        let workspace = common.workspace(self.cwd.as_ref())?;
        let cwd = self.cwd.as_deref().or(common.workspace.as_deref()).unwrap_or(Path::new("."));
        let place = |call: Call| call.workspace(&workspace).cwd(cwd);
        let gate = common.builder().build_unchecked()?;
        for file in &gate.generation(std::slice::from_ref(&workspace))?.untrusted {
            output::note(&format!(
                "{} is not trusted, so only its asks and denies count. To trust it: callgate policy trust",
                printable(file)
            ));
        }
        let mut out = BufWriter::new(io::stdout().lock());
        let strictest = match &self.calls {
            Some(path) if path == Path::new("-") => {
                each_line(&gate, io::stdin().lock(), &place, common.json, &mut out)?
            }
            Some(path) => {
                let context = || path.display().to_string();
                each_line(&gate, File::open(path).with_context(context)?, &place, common.json, &mut out)
                    .with_context(context)?
            }
            None => {
                let call = place(Call::shell(&self.command.unwrap_or_default()));
                let (decision, actions) = (gate.check(&call), gate.explain(&call).unwrap_or_default());
                match common.json {
                    true => output::json(&mut out, &Explained { decision: &decision, actions: &actions })?,
                    false => explain(&decision, &actions, &mut out)?,
                }
                decision.verdict
            }
        };
        out.flush()?;
        Ok(ExitCode::from(match strictest {
            Verdict::Ask if self.exit_code => 3,
            Verdict::Deny if self.exit_code => 4,
            _ => 0,
        }))
    }
}

fn explain(decision: &Decision, actions: &[Finding], out: &mut impl Write) -> io::Result<()> {
    let paint = Paint::for_stdout();
    let reason = if decision.verdict == Verdict::Allow && actions.len() > 1 {
        "Every action is allowed."
    } else {
        &decision.reason
    };
    writeln!(out, "{}: {}", paint.verdict(decision.verdict, &decision.verdict.to_string()), printable(reason))?;
    if let Some(observed) = &decision.observed {
        writeln!(
            out,
            "Observed only: {} [{}] {}",
            observed.verdict,
            printable(&observed.rule),
            printable(&observed.reason)
        )?;
    }
    if !actions.is_empty() {
        writeln!(out)?;
    }
    let width =
        actions.iter().map(|found| found.action.chars().count()).filter(|&width| width <= 60).max().unwrap_or(0);
    let here = std::env::current_dir().unwrap_or_default();
    for Finding { action, decision: Decision { verdict, rule, .. }, source, line } in actions {
        let source = Path::new(source).strip_prefix(&here).unwrap_or(Path::new(source)).to_string_lossy();
        let origin = if source.is_empty() {
            String::new()
        } else {
            format!(" ({})", crate::error::place(&printable(&source), *line))
        };
        writeln!(
            out,
            "  {}  {:width$}  {}{}",
            paint.verdict(*verdict, &format!("{verdict:5}")),
            printable(action),
            printable(rule),
            paint.faint(&origin)
        )?;
    }
    Ok(())
}

/// Decides each line that is not blank, and gives the strictest verdict.
fn each_line(
    gate: &Gate,
    input: impl Read,
    place: &dyn Fn(Call) -> Call,
    json: bool,
    out: &mut impl Write,
) -> Result<Verdict> {
    let (mut input, mut line, mut strictest, paint) =
        (BufReader::with_capacity(64 << 10, input), Vec::new(), Verdict::Allow, Paint::for_stdout());
    if input.fill_buf()?.first_chunk().is_some_and(|start| matches!(start, [0xff, 0xfe] | [0xfe, 0xff])) {
        bail!("the calls are UTF-16, and must be UTF-8");
    }
    loop {
        // A program on the other end of a pipe waits for each answer.
        if !input.buffer().contains(&b'\n') {
            out.flush()?;
        }
        line.clear();
        if input.by_ref().take(PAYLOAD_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(strictest);
        }
        let call = if line.len() > PAYLOAD_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            Err(Error::Input("the line is larger than 32 MiB".into()))
        } else if text::without_bom(&line).trim_ascii().is_empty() {
            continue;
        } else {
            Payload::parse(&line, "the line").and_then(|fields| Call::of_fields(&fields))
        };
        let decision = call.map_or_else(|error| Decision::failed(&error), |call| gate.check(&place(call)));
        strictest = strictest.max(decision.verdict);
        let Decision { verdict, rule, reason, .. } = &decision;
        match json {
            true => output::json(out, &decision)?,
            false => writeln!(
                out,
                "{}  [{}] {}",
                paint.verdict(*verdict, &format!("{verdict:5}")),
                printable(rule),
                printable(reason)
            )?,
        }
    }
}
