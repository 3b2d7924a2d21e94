//! `callgate policy suggest`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use callgate_core::ledger::Ledger;
use callgate_core::text::printable;
use callgate_core::wit::Suggestion;
use callgate_core::{Places, State};
use callgate_reports::reading::CallReader;
use callgate_reports::suggest::Evidence;
use callgate_reports::time;
use jiff::Timestamp;
use serde_json::json;

use super::report::Progress;
use super::{Common, output};

#[derive(clap::Args)]
pub(super) struct Suggest {
    /// Transcripts to look in, beside those that the ledger names
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How often a call must have been approved
    #[arg(long, value_name = "COUNT", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    times: u32,
    /// Only calls from this time on
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    since: Option<Timestamp>,
}

impl Suggest {
    pub(super) fn run(self, common: &Common) -> Result<()> {
        let state = State::new(Places::find());
        let gate = crate::open::gate(&state, common.options())?;
        let mut reader =
            CallReader { reducers: gate.reducers(), home: &state.places().home, observer: &mut Progress::new() };
        let Evidence { approved, refused } =
            Evidence::gather(&Ledger::new(&state), &self.paths, self.since, &mut reader)?;
        let policy = gate.policies().current(&[common.workspace(None)?])?;
        let suggestions = policy.suggest(&approved, &refused, self.times).context("cannot propose rules")?;
        if common.json {
            let result = json!({"approved": approved.len(), "refused": refused.len(), "suggestions": suggestions});
            return Ok(output::json(&mut io::stdout(), &result)?);
        }
        write_rules(&suggestions, &mut io::stdout())?;
        let rules = output::count(suggestions.len() as u64, "rule", "rules");
        let calls = output::count(approved.len() as u64, "approved call", "approved calls");
        let mut summary = format!("{rules} from {calls}.");
        if !suggestions.is_empty() {
            summary += " Add those you want to your policy, and try it with: callgate policy replay";
        }
        output::note(&summary);
        Ok(())
    }
}

fn write_rules(suggestions: &[Suggestion], out: &mut impl Write) -> io::Result<()> {
    for suggestion in suggestions {
        for line in suggestion.toml.lines() {
            writeln!(out, "{}", printable(line))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
