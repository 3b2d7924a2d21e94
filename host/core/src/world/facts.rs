//! This host's answers to the questions of `wit/inquiry.wit`.

use std::path::Path;
use std::sync::Arc;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use super::branch;
use crate::files;
use crate::wit::inquiry::{Answer, Question};

const TEXT_BYTES: usize = 4_096;

/// The variables that an engine may see. Answers go into the ledger, so none of these holds a secret.
pub const VARIABLES: &[&str] = &[
    "CARGO_HOME",
    "CARGO_TARGET_DIR",
    "CDPATH",
    "CLAUDE_CONFIG_DIR",
    "CLINE_DIR",
    "CODEX_HOME",
    "COPILOT_HOME",
    "FACTORY_HOME_OVERRIDE",
    "GEMINI_CLI_HOME",
    "GOCACHE",
    "GOMODCACHE",
    "GOPATH",
    "GOROOT",
    "GRADLE_USER_HOME",
    "KIMI_CODE_HOME",
    "NPM_CONFIG_CACHE",
    "PATH",
    "PIP_CACHE_DIR",
    "PI_CODING_AGENT_DIR",
    "QWEN_HOME",
    "TMPDIR",
    "USER",
    "UV_CACHE_DIR",
    "VIRTUAL_ENV",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "YARN_CACHE_FOLDER",
    "npm_config_cache",
];

/// Looks up the folders that the agents' settings add to one workspace.
pub(crate) type AddedFolders = Arc<dyn Fn() -> Vec<String> + Send + Sync>;

/// An answer as the ledger holds it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Fact {
    name: String,
    subject: String,
    answer: Known,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged)]
enum Known {
    Holds(bool),
    Text(String),
}

fn name_and_subject(question: &Question) -> (&str, &str) {
    match question {
        Question::Branch(folder) => ("branch", folder),
        Question::Shell => ("shell", ""),
        Question::Variable(name) => ("variable", name),
        Question::Exists(path) => ("exists", path),
        Question::Applies(interface) => ("applies", interface),
        Question::Other(named) => (&named.name, &named.subject),
    }
}

impl Fact {
    /// Absent if the answer is unknown, which needs no record.
    pub(super) fn new(question: &Question, answer: &Answer) -> Option<Self> {
        let answer = match answer {
            Answer::Unknown => return None,
            Answer::No => Known::Holds(false),
            Answer::Yes => Known::Holds(true),
            Answer::Text(text) => Known::Text(text.clone()),
        };
        let (name, subject) = name_and_subject(question);
        Some(Self { name: name.into(), subject: subject.into(), answer })
    }

    pub(super) fn answers(&self, question: &Question) -> bool {
        name_and_subject(question) == (self.name.as_str(), self.subject.as_str())
    }

    pub(super) fn answer(&self) -> Answer {
        match &self.answer {
            Known::Holds(false) => Answer::No,
            Known::Holds(true) => Answer::Yes,
            Known::Text(text) => Answer::Text(text.clone()),
        }
    }
}

pub(super) fn answer(question: &Question, added: Option<&AddedFolders>) -> Answer {
    let (_, subject) = name_and_subject(question);
    if subject.len() > TEXT_BYTES {
        return Answer::Unknown;
    }
    let answer = match question {
        Question::Branch(folder) if folder.starts_with('/') => branch::around(Path::new(folder)),
        Question::Exists(path) if path.starts_with('/') => exists(path),
        Question::Shell => variable("SHELL"),
        Question::Variable(name) if VARIABLES.contains(&name.as_str()) => variable(name),
        Question::Other(named) if named.name == "added-folders" => {
            added.map_or(Answer::Unknown, |find| Answer::Text(find().join("\n")))
        }
        // A view that confines has its yes from the start.
        Question::Applies(_) => Answer::No,
        _ => Answer::Unknown,
    };
    match answer {
        Answer::Text(text) if text.len() > TEXT_BYTES => Answer::Unknown,
        answer => answer,
    }
}

fn exists(path: &str) -> Answer {
    match files::if_present(fs::symlink_metadata(path)) {
        Ok(Some(_)) => Answer::Yes,
        Ok(None) => Answer::No,
        Err(_) => Answer::Unknown,
    }
}

fn variable(name: &str) -> Answer {
    match env::var(name) {
        Ok(value) => Answer::Text(value),
        Err(env::VarError::NotPresent) => Answer::No,
        Err(env::VarError::NotUnicode(_)) => Answer::Unknown,
    }
}
