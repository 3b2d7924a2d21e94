//! Makes the request for an ask, with what helps a person to decide. That part is best-effort, and bounded in time.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::door::Door;
use super::judge::Judged;
use super::preview::{Detail, Previewer};
use crate::error::Error;
use crate::progress::{Options, Reducers, transcripts};
use crate::queue::{self, Context, Lease, Request};
use crate::text;
use crate::wit::Standing;

const PATIENCE: Duration = Duration::from_millis(1_000);
const TAIL_BYTES: u64 = 1 << 20;
const MESSAGE_CHARS: usize = 500;

pub(super) fn new(
    judged: &Judged,
    door: &Door,
    standing: &Standing,
    scope: String,
    now: Timestamp,
    reducers: &Reducers,
) -> Result<Request, Error> {
    let call = &judged.call.inner;
    let cwd = if call.cwd.is_empty() { call.workspace.first().cloned().unwrap_or_default() } else { call.cwd.clone() };
    let previewer = Previewer { judged, file: standing.file.as_deref(), origin: door.origin() };
    let mut context = Context::default();
    if door.remote.is_none() {
        context = gather(reducers.clone(), &cwd, judged.call.transcript.clone());
    }
    if let Some(masked) = &judged.masked {
        masked.hide(&mut context.message);
    }
    Ok(Request {
        id: text::random_id(5)?,
        created_at: now,
        expires_at: queue::after(now, standing.settings.request_seconds),
        agent: call.agent.clone(),
        session: judged.entry.session.clone(),
        task: door.task.clone(),
        run: door.run.clone(),
        tool: text::start(&call.tool, 1_024).into(),
        server: standing.identity.server.clone(),
        cwd,
        preview: previewer.preview(Detail::Diff)?,
        rule: judged.decision.rule.clone(),
        reason: judged.decision.reason.clone(),
        context,
        scope,
        lease: standing.lease.as_ref().and_then(Lease::of),
        person: judged.entry.person.clone(),
        repository: judged.entry.repository.clone(),
        subject: judged.subject(),
        remedy: judged.remedy.clone().map(Box::new),
        ..Request::blank(standing.identity.key.clone(), standing.settings.grant_seconds)
    })
}

fn gather(reducers: Reducers, cwd: &str, transcript: Option<PathBuf>) -> Context {
    let deadline = Instant::now() + PATIENCE;
    let message = in_background(move || last_message(&reducers, &transcript?));
    let branch = rev_parse(cwd, &["--abbrev-ref", "HEAD"]);
    let commit = rev_parse(cwd, &["HEAD"]);
    let take = |part: Receiver<Option<String>>| {
        part.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok().flatten().unwrap_or_default()
    };
    Context { message: take(message), branch: take(branch), commit: take(commit) }
}

fn in_background(work: impl FnOnce() -> Option<String> + Send + 'static) -> Receiver<Option<String>> {
    let (sender, receiver) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || sender.send(work()));
    receiver
}

fn rev_parse(cwd: &str, arguments: &[&str]) -> Receiver<Option<String>> {
    let mut git = Command::new("git");
    git.arg("rev-parse").args(arguments).current_dir(cwd).stdin(Stdio::null());
    in_background(move || {
        let output = git.output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
    })
}

fn last_message(reducers: &Reducers, path: &Path) -> Option<String> {
    let file = transcripts::open(path).ok()?;
    let size = file.metadata().ok()?.len();
    let mut tail = vec![0; usize::try_from(size.min(TAIL_BYTES)).ok()?];
    file.read_exact_at(&mut tail, size.saturating_sub(TAIL_BYTES)).ok()?;
    let mut reducer = reducers.start(&Options { texts: true, ..Options::default() }).ok()?;
    reducer.feed(&tail).ok()?;
    reducer.flush().ok()?;
    let mut texts = reducer.summary().ok()?.sessions.into_iter().flat_map(|session| session.texts);
    let message = texts.rfind(|text| !text.thinking && !text.content.trim().is_empty())?.content;
    // Masking looks well before the cut, so that the cut cannot hide what makes something a secret.
    let masked = reducers.mask_text(end(&message, 2 * MESSAGE_CHARS)).ok()?;
    Some(end(&masked, MESSAGE_CHARS).into())
}

fn end(text: &str, chars: usize) -> &str {
    text.char_indices().rev().take(chars).last().map_or("", |(at, _)| &text[at..])
}
