//! What helps a person to decide. All of it is best-effort, and bounded in time.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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

pub(super) fn gather(cwd: &str, transcript: Option<PathBuf>) -> Context {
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
    let parts = [start(Box::new(move || last_message(&transcript?))), git(&["--abbrev-ref", "HEAD"]), git(&["HEAD"])];
    let [message, branch, commit] = parts.map(|part| {
        part.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok().flatten().unwrap_or_default()
    });
    Context { message, branch, commit }
}

fn last_message(path: &Path) -> Option<String> {
    let folder = Dir::open_ambient_dir(path.parent()?, cap_std::ambient_authority()).ok()?;
    let file = folder.open_with(path.file_name()?, files::private().read(true)).ok()?.into_std();
    let size = file.metadata().ok()?.len();
    let mut tail = vec![0; usize::try_from(size.min(TAIL_BYTES)).ok()?];
    file.read_exact_at(&mut tail, size.saturating_sub(TAIL_BYTES)).ok()?;
    let lines = tail
        .rsplit(|&byte| byte == b'\n')
        .filter_map(|line| serde_json::from_slice(crate::text::without_bom(line)).ok());
    let message = lines.filter_map(|line| assistant_text(&line)).find(|text| !text.trim().is_empty())?;
    Some(message.chars().skip(message.chars().count().saturating_sub(MESSAGE_CHARS)).collect())
}

/// The text on a transcript's line, if the model said it.
fn assistant_text(line: &Value) -> Option<String> {
    let content = match line["type"].as_str().or(line["role"].as_str())? {
        "assistant" => &line["message"]["content"],
        "assistant.message" => &line["data"]["content"],
        "gemini" => &line["content"],
        _ if line["payload"]["role"] == "assistant" => &line["payload"]["content"],
        _ => return None,
    };
    let blocks = || Some(content.as_array()?.iter().filter_map(|block| block["text"].as_str()).collect());
    content.as_str().map(String::from).or_else(blocks)
}

/// What a file that is to be replaced holds now.
pub(super) fn present_text(path: &str) -> Option<String> {
    String::from_utf8(files::read_ambient(Path::new(path), 1).ok()??).ok()
}
