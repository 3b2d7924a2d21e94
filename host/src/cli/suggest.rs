//! `callgate policy suggest`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use callgate_core::ledger::Ledger;
use callgate_core::text::printable;
use callgate_core::wit::Suggestion;
use callgate_core::{Places, State};
use callgate_reports::allow::{Edit, Editor, Mode};
use callgate_reports::reading::CallReader;
use callgate_reports::suggest::Evidence;
use callgate_reports::time;
use jiff::Timestamp;
use serde_json::json;

use super::allow::{self, Editing};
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
    /// Add the rules to your policy, and show the change
    #[arg(long)]
    apply: bool,
    #[command(flatten)]
    editing: Editing,
}

impl Suggest {
    pub(super) fn run(self, common: &Common) -> Result<()> {
        ensure!(self.apply || !self.editing.is_given(), "--project and --dry-run go with --apply");
        let state = State::new(Places::find());
        let gate = crate::open::gate(&state, common.options())?;
        let mut reader =
            CallReader { reducers: gate.reducers(), home: &state.places().home, observer: &mut Progress::new() };
        let Evidence { approved, refused } =
            Evidence::gather(&Ledger::new(&state), &self.paths, self.since, &mut reader)?;
        let workspace = &[common.workspace(None)?];
        if self.apply {
            let (edited, mode) = (&self.editing.edited(common)?, self.editing.mode());
            let editor = Editor { state: &state, policies: gate.policies(), workspace, edited, mode };
            let edit = editor.apply(|policy| policy.suggested(&approved, &refused, self.times));
            return Ok(write_edit(edit.context("nothing was changed")?.as_ref(), mode, common)?);
        }
        let policy = gate.policies().current(workspace)?;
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
            summary +=
                " Add those you want to your policy, or all with --apply. Then try it with: callgate policy replay";
        }
        output::note(&summary);
        Ok(())
    }
}

fn write_edit(edit: Option<&Edit>, mode: Mode, common: &Common) -> io::Result<()> {
    let out = &mut io::stdout();
    match edit {
        _ if common.json => output::json(out, &allow::as_json(edit, mode)),
        None => writeln!(out, "There is no rule to add."),
        Some(edit) => {
            allow::write_diff(edit, out)?;
            writeln!(out, "\n{}", if mode == Mode::Write { "The rules are added." } else { "Nothing was written." })
        }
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
