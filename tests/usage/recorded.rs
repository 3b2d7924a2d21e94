//! Lays the sessions of `tests/cases/sessions` out in a machine's home.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::Value;

use crate::support::{Machine, case_file};

pub(super) const DATABASE: &str = "home/.local/share/opencode/opencode.db";

/// Where an agent keeps its sessions.
pub(super) fn folder_of(agent: &str) -> &'static str {
    match agent {
        "cline" => "home/.cline/data/sessions",
        "droid" => "home/.factory/sessions",
        "kimi" => "home/.kimi-code/sessions",
        "pi" => "home/.pi/agent/sessions",
        "qwen" => "home/.qwen/projects",
        _ => "home/.local/share/opencode",
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// Each file goes through `change`. Forks are written first, so that nothing rests on the order of the files.
pub(super) fn lay_out_changed(machine: &Machine, agent: &str, change: impl Fn(String) -> String) {
    let cases = case_file(&format!("sessions/{agent}"));
    let mut files = files_in(&cases);
    files.sort();
    for file in files.iter().rev() {
        let name = format!("{}/{}", folder_of(agent), file.strip_prefix(&cases).unwrap().display());
        machine.write(&name, change(fs::read_to_string(file).unwrap()));
    }
}

pub(super) fn lay_out(machine: &Machine, agent: &str) {
    lay_out_changed(machine, agent, |text| text);
}

/// The one file of an agent that has all these in its path.
pub(super) fn file_of(machine: &Machine, agent: &str, parts: &[&str]) -> String {
    let files = files_in(&machine.root.join(folder_of(agent)));
    let mut paths: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
    paths.retain(|path| parts.iter().all(|part| path.contains(part)));
    assert_eq!(paths.len(), 1, "{paths:?}");
    paths.remove(0)
}

/// Rewrites a JSON file as the agents do.
pub(super) fn edit(file: &str, change: impl FnOnce(&mut Value)) {
    let mut json = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    change(&mut json);
    fs::write(file, format!("{json:#}\n")).unwrap();
}

/// OpenCode's database. While the connection is open, all its rows are only in the write-ahead log.
pub(super) fn database(machine: &Machine, scripts: &[&str]) -> Connection {
    let connection = Connection::open(machine.write(DATABASE, "")).unwrap();
    connection
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; PRAGMA synchronous = 0")
        .unwrap();
    for script in scripts {
        let script = fs::read_to_string(case_file(&format!("sessions/opencode/{script}.sql"))).unwrap();
        connection.execute_batch(&format!("BEGIN; {script} COMMIT")).unwrap();
    }
    connection
}
