//! Signs that an agent used tools, for telling a quiet run from one whose hook never fired.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use callgate_core::progress::layout::{self, Form};
use callgate_core::progress::{Options, Reader, Reducers, Session, transcripts};
use callgate_core::{Error, files, text};

use crate::agent::Agent;

/// What the agents' transcripts and streams say of a tool call. Inside a JSON string, the quotes
/// would be escaped, so text that only mentions these is not mistaken for one. This is looser than the engine's
/// reading on purpose: a run in a format that has changed must still be found ungated.
const SIGNS: &[&str] = &[
    "\"type\":\"tool_use\"",
    "\"type\":\"tool_call\"",
    "\"type\":\"function_call\"",
    "\"type\":\"custom_tool_call\"",
    "\"type\":\"command_execution\"",
    "\"type\":\"file_change\"",
    "\"type\":\"mcp_tool_call\"",
    "\"type\":\"tool.execution_start\"",
    "\"type\":\"tool.call\"",
    "\"type\":\"toolCall\"",
    "\"toolCalls\":[{",
    "\"functionCall\":{",
];
const READ_BYTES: u64 = 8 << 20;
const DEPTH: usize = 4;

pub(super) fn shows_a_tool(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).replace("\": ", "\":");
    SIGNS.iter().any(|sign| text.contains(sign))
}

type Sizes = BTreeMap<PathBuf, u64>;

/// The sizes of the agents' transcripts before a run.
pub(super) struct Evidence {
    folders: Vec<PathBuf>,
    before: Sizes,
    began: SystemTime,
}

/// A transcript that the run has added lines to.
struct Grown {
    path: PathBuf,
    size_before: u64,
}

/// A session that the run has changed in a document or a database. Only the engine can tell what is new there.
struct Rewritten {
    path: PathBuf,
    session: Session,
}

fn add_sizes(folder: &Path, depth: usize, sizes: &mut Sizes) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let Ok(about) = entry.metadata() else { continue };
        let path = entry.path();
        if about.is_dir() && depth < DEPTH {
            add_sizes(&path, depth + 1, sizes);
        } else if path.extension().is_some_and(|end| end == "jsonl") {
            sizes.insert(path, about.len());
        }
    }
}

fn sizes_in(folders: &[PathBuf]) -> Sizes {
    let mut sizes = Sizes::new();
    for folder in folders.iter().filter(|folder| !layout::has_foreign_folders(folder)) {
        add_sizes(folder, 0, &mut sizes);
    }
    sizes
}

fn read_from(path: &Path, offset: u64) -> Option<Vec<u8>> {
    let (mut file, _) = files::open_ambient(path).ok()?;
    file.seek(SeekFrom::Start(offset)).ok()?;
    let mut bytes = Vec::new();
    file.take(READ_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn mentions(transcript: &Path, workspace: &Path) -> bool {
    let Some(start) = read_from(transcript, 0) else { return false };
    let start = String::from_utf8_lossy(&start);
    let workspace = workspace.to_string_lossy();
    // Gemini names the folder only by its digest.
    let marks = [format!("\"{workspace}\""), format!("\"{workspace}/"), text::sha256(&*workspace)];
    marks.iter().any(|mark| start.contains(mark))
}

impl Evidence {
    pub(super) fn before(agents: &[Agent], home: &str) -> Self {
        let folders: Vec<_> = agents.iter().filter_map(|agent| agent.profile().live_transcripts(home)).collect();
        Self { before: sizes_in(&folders), folders, began: SystemTime::now() }
    }

    /// The transcripts of sessions in the workspace that have grown since.
    fn grown(&self, workspace: &Path) -> Vec<Grown> {
        let mut grown = Vec::new();
        for (path, size) in sizes_in(&self.folders) {
            let before = self.before.get(&path).copied();
            if before != Some(size) && mentions(&path, workspace) {
                grown.push(Grown { path, size_before: before.unwrap_or(0) });
            }
        }
        grown
    }

    fn rewritten(&self, workspace: &Path, reducers: &Reducers) -> Result<Vec<Rewritten>, Error> {
        let in_folders = self.folders.chunks(1).flat_map(|folder| transcripts::under(folder).unwrap_or_default());
        let changed =
            in_folders.filter(|it| matches!(it.form, Form::Document | Form::Rows) && it.changed >= self.began);
        let mut options = Options::default();
        options.calls = true;
        let mut rewritten = Vec::new();
        for path in changed.map(|found| layout::main_of(&found.path)).collect::<BTreeSet<_>>() {
            let mut reader = Reader::new(reducers, &options)?;
            reader.read(&transcripts::under(std::slice::from_ref(&path)).unwrap_or_default(), drop)?;
            let mut sessions = reader.reducer.summary()?.sessions.into_iter();
            if let Some(session) = sessions.find(|session| Path::new(&session.project).starts_with(workspace)) {
                rewritten.push(Rewritten { path, session });
            }
        }
        Ok(rewritten)
    }

    /// The main transcript of each session in the workspace that has changed since.
    pub(super) fn changed(&self, workspace: &Path, reducers: &Reducers) -> Result<BTreeSet<PathBuf>, Error> {
        let grown = self.grown(workspace).into_iter().map(|grown| layout::main_of(&grown.path));
        Ok(grown.chain(self.rewritten(workspace, reducers)?.into_iter().map(|it| it.path)).collect())
    }

    /// Whether one of those has recorded a tool call since.
    pub(super) fn shows_tools(&self, workspace: &Path, reducers: &Reducers) -> Result<bool, Error> {
        let mut additions = self.grown(workspace).into_iter().filter_map(|it| read_from(&it.path, it.size_before));
        if additions.any(|added| shows_a_tool(&added)) {
            return Ok(true);
        }
        let mut calls = self.rewritten(workspace, reducers)?.into_iter().flat_map(|it| it.session.calls);
        Ok(calls.any(|call| SystemTime::UNIX_EPOCH + Duration::from_millis(call.started) >= self.began))
    }
}
