//! Signs that an agent used tools, for telling a quiet run from one whose hook never fired.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::agents::Agent;
use crate::store::files;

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
    "\"toolCalls\":[{",
];
const READ_BYTES: u64 = 8 << 20;

pub(super) fn shows_a_tool(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).replace("\": ", "\":");
    SIGNS.iter().any(|sign| text.contains(sign))
}

/// The sizes of the agents' transcripts before a run.
pub(crate) struct Evidence {
    folders: Vec<PathBuf>,
    sizes: BTreeMap<PathBuf, u64>,
}

fn sizes(folder: &Path, depth: usize, found: &mut BTreeMap<PathBuf, u64>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.metadata() {
            Ok(about) if about.is_dir() && depth < 4 => sizes(&entry.path(), depth + 1, found),
            Ok(about) if entry.path().extension().is_some_and(|end| end == "jsonl") => {
                found.insert(entry.path(), about.len());
            }
            _ => {}
        }
    }
}

impl Evidence {
    pub(crate) fn before(agents: &[Agent], home: &str) -> Self {
        let mut evidence = Self {
            folders: agents.iter().filter_map(|agent| agent.profile().sessions(home)).collect(),
            sizes: BTreeMap::new(),
        };
        evidence.sizes = evidence.sizes_now();
        evidence
    }

    fn sizes_now(&self) -> BTreeMap<PathBuf, u64> {
        let mut found = BTreeMap::new();
        self.folders.iter().for_each(|folder| sizes(folder, 0, &mut found));
        found
    }

    /// The transcripts of sessions in the workspace that have grown since, each with its size before.
    pub(crate) fn grown(&self, workspace: &Path) -> Vec<(PathBuf, u64)> {
        let workspace = workspace.to_string_lossy();
        // Gemini names the folder only by its digest.
        let marks = [format!("\"{workspace}\""), format!("\"{workspace}/"), crate::text::sha256(&*workspace)];
        let is_here = |start: Vec<u8>| marks.iter().any(|mark| String::from_utf8_lossy(&start).contains(mark));
        let grown = self
            .sizes_now()
            .into_iter()
            .filter(|(path, size)| self.sizes.get(path) != Some(size) && part(path, 0).is_some_and(is_here));
        grown.map(|(path, _)| (path.clone(), self.sizes.get(&path).copied().unwrap_or(0))).collect()
    }

    /// Whether one of those has recorded a tool call since.
    pub(crate) fn of_tools(&self, workspace: &Path) -> bool {
        self.grown(workspace).iter().any(|(path, from)| part(path, *from).is_some_and(|new| shows_a_tool(&new)))
    }
}

fn part(path: &Path, from: u64) -> Option<Vec<u8>> {
    let (mut file, mut bytes) = (files::open_ambient(path).ok()?.0, Vec::new());
    file.seek(SeekFrom::Start(from)).and_then(|_| file.take(READ_BYTES).read_to_end(&mut bytes)).ok().map(|_| bytes)
}
