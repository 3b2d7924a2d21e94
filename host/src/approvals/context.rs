//! What helps a person to decide. All of it is best-effort, and bounded in time.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::Gate;
use crate::progress::{Options, transcripts};
use crate::store::files;

const PATIENCE: Duration = Duration::from_millis(1_000);
const TAIL_BYTES: u64 = 1 << 20;
const MESSAGE_CHARS: usize = 500;

/// A part that could not be found is empty.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Context {
    /// The end of the agent's last message.
    pub(crate) message: String,
    pub(crate) branch: String,
    pub(crate) commit: String,
}

pub(super) fn gather(gate: Gate, cwd: &str, transcript: Option<PathBuf>) -> Context {
    let deadline = Instant::now() + PATIENCE;
    let start = |work: Box<dyn FnOnce() -> Option<String> + Send>| {
        let (sender, receiver) = mpsc::channel();
        let _ = thread::Builder::new().spawn(move || sender.send(work()));
        receiver
    };
    let git = |options: &'static [&str]| {
        let cwd = cwd.to_owned();
        start(Box::new(move || {
            let output = Command::new("git")
                .arg("rev-parse")
                .args(options)
                .current_dir(cwd)
                .stdin(Stdio::null())
                .output()
                .ok()?;
            output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
        }))
    };
    let parts =
        [start(Box::new(move || last_message(&gate, &transcript?))), git(&["--abbrev-ref", "HEAD"]), git(&["HEAD"])];
    let [message, branch, commit] = parts.map(|part| {
        part.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok().flatten().unwrap_or_default()
    });
    Context { message, branch, commit }
}

fn last_message(gate: &Gate, path: &Path) -> Option<String> {
    let file = transcripts::open(path).ok()?;
    let size = file.metadata().ok()?.len();
    let mut tail = vec![0; usize::try_from(size.min(TAIL_BYTES)).ok()?];
    file.read_exact_at(&mut tail, size.saturating_sub(TAIL_BYTES)).ok()?;
    let mut reducer = gate.reducer(&Options { texts: true, ..Options::default() }).ok()?;
    let summary = reducer.feed(&tail).and_then(|()| reducer.flush()).and_then(|_| reducer.summary()).ok()?;
    let mut texts = summary.sessions.into_iter().flat_map(|session| session.texts);
    let message = texts.rfind(|text| !text.thinking && !text.content.trim().is_empty())?.content;
    Some(message.chars().skip(message.chars().count().saturating_sub(MESSAGE_CHARS)).collect())
}

/// What a file that is to be replaced holds now.
pub(super) fn present_text(path: &str) -> Option<String> {
    String::from_utf8(files::read_ambient(Path::new(path), 1).ok()??).ok()
}
