//! Gathers what helps a person to decide on a request. A part that fails, or is late, is left empty.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use crate::progress::{Options, Reducers, transcripts};
use crate::queue::Context;

const PATIENCE: Duration = Duration::from_millis(1_000);
const TAIL_BYTES: u64 = 1 << 20;
const MESSAGE_CHARS: usize = 500;

pub(super) fn gather(reducers: &Reducers, cwd: &str, transcript: Option<PathBuf>) -> Context {
    let deadline = Instant::now() + PATIENCE;
    let tail = Background::start(move || tail_of(&transcript?));
    let branch = rev_parse(cwd, &["--abbrev-ref", "HEAD"]);
    let commit = rev_parse(cwd, &["HEAD"]);
    let message = tail.result_by(deadline).and_then(|tail| last_message(reducers, &tail));
    Context {
        message: message.unwrap_or_default(),
        branch: branch.result_by(deadline).unwrap_or_default(),
        commit: commit.result_by(deadline).unwrap_or_default(),
    }
}

/// Work that a slow disk can hold up. It can outlive the decision, so it must take none of the gate's locks: an
/// embedder may fork by then.
struct Background<T>(Receiver<Option<T>>);

impl<T: Send + 'static> Background<T> {
    fn start(work: impl FnOnce() -> Option<T> + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        let _ = thread::Builder::new().spawn(move || sender.send(work()));
        Self(receiver)
    }

    fn result_by(self, deadline: Instant) -> Option<T> {
        self.0.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok().flatten()
    }
}

fn rev_parse(cwd: &str, arguments: &[&str]) -> Background<String> {
    let mut git = Command::new("git");
    git.arg("rev-parse").args(arguments).current_dir(cwd).stdin(Stdio::null());
    Background::start(move || {
        let output = git.output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
    })
}

fn tail_of(transcript: &Path) -> Option<Vec<u8>> {
    let file = transcripts::open(transcript).ok()?;
    let size = file.metadata().ok()?.len();
    let mut tail = vec![0; usize::try_from(size.min(TAIL_BYTES)).ok()?];
    file.read_exact_at(&mut tail, size.saturating_sub(TAIL_BYTES)).ok()?;
    Some(tail)
}

fn last_message(reducers: &Reducers, tail: &[u8]) -> Option<String> {
    let mut reducer = reducers.start(&Options { texts: true, ..Options::default() }).ok()?;
    reducer.feed(tail).ok()?;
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
