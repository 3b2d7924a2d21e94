//! Which files hold a session, and how each is written.
//!
//! | Agent | Its main transcript | Beside it |
//! |---|---|---|
//! | Claude Code | `ID.jsonl` | `ID/subagents/` |
//! | Qwen Code | `chats/ID.jsonl` | `subagents/ID/` |
//! | Droid | `ID.jsonl` | `ID.settings.json` |
//! | Kimi Code | `ID/agents/main/wire.jsonl` | `ID/state.json`, and the other agents' folders |
//! | Cline | `ID/ID.messages.json` | `ID/ID.json`, and the other agents' messages |
//! | OpenCode | `opencode.db/ID` | `opencode.db/ID/SUB-AGENT` |
//!
//! A database is taken for a folder of sessions, so that each has a path.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

const KIMI_MAIN: &str = "agents/main/wire.jsonl";
const KIMI_STATE: &str = "state.json";
const CLINE_MESSAGES: &str = ".messages.json";
const DROID_SETTINGS: &str = ".settings.json";
/// Only the first can be read. The others are found so that they are reported.
const COMPRESSED: [&str; 4] = [".zst", ".gz", ".xz", ".bz2"];

/// How a transcript changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// It grows at its end.
    Lines,
    /// It holds a whole history, and is written anew.
    Document,
    /// It says how its session stands, and is written anew. To read it twice adds nothing.
    Status,
    /// A session in a database.
    Rows,
}

fn name_of(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn cline_file(folder: &Path, ending: &str) -> PathBuf {
    folder.join(format!("{}{ending}", name_of(folder)))
}

/// The main transcript that a status belongs to, if the path has the name of one.
fn described_by(path: &Path) -> Option<PathBuf> {
    let folder = path.parent()?;
    match &*name_of(path) {
        KIMI_STATE => Some(folder.join(KIMI_MAIN)),
        name if let Some(id) = name.strip_suffix(DROID_SETTINGS) => Some(folder.join(format!("{id}.jsonl"))),
        name if name.strip_suffix(".json")? == name_of(folder) => Some(cline_file(folder, CLINE_MESSAGES)),
        _ => None,
    }
}

pub(super) fn is_database(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "db")
}

pub(super) fn form_of(file: &Path) -> Form {
    if is_database(file) {
        Form::Rows
    } else if name_of(file).ends_with(CLINE_MESSAGES) {
        Form::Document
    } else if described_by(file).is_some_and(|transcript| transcript.is_file()) {
        Form::Status
    } else {
        Form::Lines
    }
}

/// Whether a file is read when its folder is.
pub(super) fn is_transcript(file: &Path) -> bool {
    let name = name_of(file);
    let name = COMPRESSED.iter().find_map(|end| name.strip_suffix(end)).unwrap_or(&name);
    // Claude Code notes there which agents a workflow has started. Each has a transcript of its own.
    let is_journal = name == "journal.jsonl" && file.ancestors().any(|folder| folder.ends_with("workflows"));
    if name.ends_with(".jsonl") || name.ends_with(".ndjson") {
        return !is_journal;
    }
    match form_of(file) {
        Form::Lines => name.ends_with(".json") && name.contains("session-"),
        Form::Rows => name.starts_with("opencode"),
        Form::Document | Form::Status => true,
    }
}

/// OpenCode's own folder also holds whole checkouts, whose files are none of its records.
pub fn has_foreign_folders(folder: &Path) -> bool {
    folder.ends_with("opencode") && folder.join("opencode.db").is_file()
}

/// Whether a file is a status that says where its session is, and what is copied in it. Those are read first.
pub(super) fn is_heading(file: &Path) -> bool {
    form_of(file) == Form::Status && !name_of(file).ends_with(DROID_SETTINGS)
}

/// The other files and folders of a main transcript's session, wherever an agent would keep them.
pub(crate) fn companions(transcript: &Path) -> Vec<PathBuf> {
    let Some(folder) = transcript.parent() else { return Vec::new() };
    if transcript.ends_with(KIMI_MAIN)
        && let Some(session) = transcript.ancestors().nth(3)
    {
        return vec![session.join(KIMI_STATE), session.join("agents")];
    }
    if transcript == cline_file(folder, CLINE_MESSAGES) {
        return vec![cline_file(folder, ".json"), folder.into()];
    }
    let stem = transcript.with_extension("");
    let id = name_of(&stem);
    let mut companions = vec![stem.join("subagents"), folder.join(format!("{id}{DROID_SETTINGS}"))];
    if folder.ends_with("chats") {
        companions.push(folder.with_file_name("subagents").join(&*id));
    }
    companions
}

/// The main transcript of the session that a file is a part of.
pub fn main_of(file: &Path) -> PathBuf {
    let above = |levels| file.ancestors().nth(levels).unwrap_or(file);
    let main = if above(2).ends_with("agents") {
        Some(above(3).join(KIMI_MAIN))
    } else if above(2).ends_with("subagents") {
        Some(above(3).join("chats").join(format!("{}.jsonl", name_of(above(1)))))
    } else if in_database(above(1)).is_some() {
        return above(1).into();
    } else if name_of(file).ends_with(CLINE_MESSAGES) {
        Some(cline_file(above(1), CLINE_MESSAGES))
    } else {
        described_by(file)
    };
    main.filter(|main| main.is_file()).unwrap_or_else(|| file.into())
}

/// The database and the id of a session in one.
pub(crate) fn in_database(path: &Path) -> Option<(&Path, &str)> {
    let database = path.ancestors().skip(1).take(2).find(|above| is_database(above) && !above.is_dir())?;
    Some((database, path.file_name()?.to_str()?))
}
