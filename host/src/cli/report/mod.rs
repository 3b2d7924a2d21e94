//! `callgate report`.

mod decisions;
mod view;

use std::fs;
use std::io::{self, BufWriter, IsTerminal, Read, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use self::decisions::Decisions;
use self::view::{By, View};
use super::{Common, ledger, output};
use crate::progress::reading::Reader;
use crate::progress::transcripts::{self, Found};
use crate::progress::{self, Options};
use crate::store::files;
use crate::text::{self, printable};
use crate::{Error, Gate};

const REFRESH: Duration = Duration::from_millis(500);
/// Less than this is read before a progress bar would be seen.
const LONG_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub(super) struct Report {
    /// Transcripts, streams or folders of them; `-` is stdin [default: stdin if it is fed, else the installed agents' transcripts]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The tables to show [default: all, with the latest sessions only]
    #[arg(long, value_delimiter = ',', value_name = "WHAT")]
    by: Vec<By>,
    /// Only the session whose id starts so, with its decisions and approvers
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only from this day on: a date, or an age such as 7d
    #[arg(long, value_name = "DAY", value_parser = day)]
    since: Option<String>,
    /// Only up to this day, which is included
    #[arg(long, value_name = "DAY", value_parser = day)]
    until: Option<String>,
    /// Keep reading, and show each change. With --json, a line for each
    #[arg(long, short)]
    follow: bool,
    /// The model of a stream that names none, such as `codex exec --json`
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// List tool calls and their states, joined to the ledger's denials
    #[arg(long)]
    calls: bool,
    /// Join the runner's denial ledger to the calls
    #[arg(long, value_name = "FILE")]
    denials: Option<PathBuf>,
    /// With --json, give each model request
    #[arg(long)]
    turns: bool,
    /// With --json, give the model's texts, and with --calls the tools' results
    #[arg(long)]
    texts: bool,
}

fn day(text: &str) -> Result<String, &'static str> {
    match format!("{text}T00:00:00Z").parse::<Timestamp>() {
        Ok(date) => Ok(date.to_string().chars().take(10).collect()),
        Err(_) => ledger::time(text).map(progress::day_of),
    }
}

pub(super) fn progress_bar(bytes: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("Reading {wide_bar} {bytes}/{total_bytes}");
    style
        .ok()
        .filter(|_| bytes >= LONG_BYTES)
        .map_or_else(ProgressBar::hidden, |style| ProgressBar::new(bytes).with_style(style))
}

/// Fails for a named file that could not be read, and tells of all else that was left out.
pub(super) fn account_for(reader: &Reader, found: &[Found]) -> Result<()> {
    for Found { path, is_named, .. } in found {
        let name = if path == Path::new("-") { "standard input".into() } else { path.to_string_lossy() };
        match (reader.fault(path), reader.readings.get(path)) {
            (Some(why), _) if *is_named => bail!("{name}: {why}"),
            (Some(why), _) => output::note(&printable(&format!("{name} is left out: {why}"))),
            (None, Some(Ok(reading))) => {
                if let Some(first) = reading.first_broken {
                    let lines = output::count(reading.broken, "broken line", "broken lines");
                    output::note(&printable(&format!("{name}: skipped {lines}, the first at line {first}")));
                }
                if reading.unfinished {
                    output::note(&printable(&format!(
                        "{name}: the last line is cut short or still being written, and is left for next time"
                    )));
                }
            }
            (None, _) => {}
        }
    }
    Ok(())
}

/// Whether something is piped or redirected in. A pipe that is only inherited never says anything.
fn is_fed() -> bool {
    let Ok(about) = fs::metadata("/dev/stdin") else { return false };
    if !about.file_type().is_fifo() {
        return about.is_file() && about.len() > 0;
    }
    let mut waiting = [PollFd::from_borrowed_fd(rustix::stdio::stdin(), PollFlags::IN)];
    if poll(&mut waiting, Some(&Timespec { tv_sec: 10, tv_nsec: 0 })) == Ok(0) {
        output::note(
            "nothing came on standard input in 10 s, so the agents' transcripts are read. To wait for it, name `-`",
        );
    }
    waiting[0].revents().contains(PollFlags::IN)
}

impl Report {
    fn find(&self, gate: &Gate) -> Result<Vec<Found>, Error> {
        if !self.paths.is_empty() {
            return transcripts::under(&self.paths);
        }
        let mut found = transcripts::under(&transcripts::installed(&gate.0.store.places.home))?;
        // Every agent puts at least the start of a session's id in its transcript's path.
        let is_named = |found: &Found| {
            self.session.as_ref().is_some_and(|id| found.path.to_string_lossy().contains(text::start(id, 8)))
        };
        if self.calls && found.iter().any(is_named) {
            found.retain(is_named);
        }
        Ok(found)
    }

    pub(super) fn run(mut self, common: &Common) -> Result<ExitCode> {
        if self.paths.is_empty() && is_fed() {
            self.paths.push("-".into());
        }
        self.calls |= self.denials.is_some();
        let gate = common.builder().build_unchecked()?;
        let options = Options {
            model: self.model.clone(),
            turns: self.turns,
            calls: self.calls,
            texts: self.texts,
            ..Options::default()
        };
        let mut reader = Reader::new(&gate, &options)?;
        if self.follow && self.paths.iter().any(|path| path == Path::new("-")) {
            ensure!(self.paths.len() == 1, "--follow takes standard input or files, and not both");
            return self.follow_input(&gate, reader, common);
        }
        let found = self.find(&gate)?;
        let bar = progress_bar(found.iter().map(|found| found.size).sum());
        reader.read(&found, |bytes| bar.inc(bytes))?;
        bar.finish_and_clear();
        if !self.follow {
            account_for(&reader, &found)?;
            let is_all_unknown = !found.is_empty() && found.iter().all(|found| reader.fault(&found.path).is_some());
            ensure!(!is_all_unknown || self.paths.is_empty(), "no file there is in a format that callgate knows");
        }
        self.show(&gate, &mut reader, common)?;
        if !self.follow {
            return Ok(ExitCode::SUCCESS);
        }
        loop {
            thread::sleep(REFRESH);
            if reader.read(&self.find(&gate)?, drop)? {
                self.show(&gate, &mut reader, common)?;
            }
        }
    }

    fn follow_input(&self, gate: &Gate, mut reader: Reader, common: &Common) -> Result<ExitCode> {
        let (sender, chunks) = mpsc::sync_channel(64);
        thread::spawn(move || {
            let mut chunk = [0; 64 << 10];
            while matches!(io::stdin().read(&mut chunk), Ok(size @ 1..) if sender.send(chunk[..size].to_vec()).is_ok())
            {
            }
        });
        reader.reducer.select("-")?;
        while let Ok(first) = chunks.recv() {
            std::iter::once(first)
                .chain(chunks.try_iter().take(256))
                .try_for_each(|chunk| reader.reducer.feed(&chunk))?;
            reader.readings.insert("-".into(), Ok(reader.reducer.flush()?));
            self.show(gate, &mut reader, common)?;
        }
        account_for(&reader, &transcripts::under(&self.paths)?)?;
        Ok(ExitCode::SUCCESS)
    }

    fn show(&self, gate: &Gate, reader: &mut Reader, common: &Common) -> Result<()> {
        let mut view = self.view(reader)?;
        let only = match view.sessions.as_slice() {
            [session] => Some(session.id.as_str()),
            [] => self.session.as_deref(),
            _ => None,
        };
        let decisions = only.map(|id| Decisions::of(&gate.0.store, id)).transpose()?.filter(|found| !found.is_empty());
        if let Some(id) =
            self.session.as_ref().filter(|_| view.sessions.is_empty() && decisions.is_none() && !self.follow)
        {
            bail!("no transcript or ledger entry has the session `{id}`");
        }
        if self.calls {
            if let Some(path) = &self.denials {
                let bytes = files::read_ambient(path, 64).with_context(|| path.display().to_string())?;
                reader.reducer.join(&String::from_utf8_lossy(&bytes.unwrap_or_default()))?;
            }
            reader.reducer.join(&decisions::denials(&gate.0.store, &view.sessions)?)?;
            view = self.view(reader)?;
        }
        (view.decisions, view.prices) = (decisions, gate.engine()?.instance()?.price_source()?);
        let mut out = BufWriter::new(io::stdout().lock());
        if common.json {
            view.json(reader, &mut out)?;
        } else {
            if self.follow {
                write!(out, "{}", if io::stdout().is_terminal() { "\x1b[H\x1b[2J" } else { "\n" })?;
            }
            view.text(&self.by, &mut out)?;
        }
        Ok(out.flush()?)
    }

    fn view(&self, reader: &mut Reader) -> Result<View, Error> {
        let mut sessions = reader.reducer.summary()?.sessions;
        if let Some(id) = &self.session {
            let is_whole = sessions.iter().any(|session| session.id == *id);
            sessions.retain(|session| if is_whole { session.id == *id } else { session.id.starts_with(id) });
        }
        if self.since.is_some() || self.until.is_some() {
            sessions.retain_mut(|session| {
                session.rows.retain(|row| {
                    Some(&row.day) >= self.since.as_ref() && self.until.as_ref().is_none_or(|until| row.day <= *until)
                });
                session.usage = progress::json::sum(session.rows.iter().map(|row| &row.usage));
                !session.rows.is_empty()
            });
        }
        Ok(View { sessions, decisions: None, prices: String::new() })
    }
}
