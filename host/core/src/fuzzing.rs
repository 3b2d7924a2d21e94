//! This crate's readers of other programs' files, for host/fuzz. Each function panics where a law is broken, and is
//! given an empty folder with no link in its path.

#![allow(clippy::unwrap_used, reason = "a failure here is a finding")]

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rusqlite::{Connection, params};

use crate::attribution::Attribution;
use crate::call::Call;
use crate::progress::{Cursor, layout, rewritten, transcripts};
use crate::wit::inquiry::{Answer, Question};
use crate::workspace::Workspace;
use crate::world::View;

/// The files that an agent could write in its workspace.
const GIT_FILES: [&str; 11] = [
    ".git",
    ".git/HEAD",
    ".git/config",
    ".git/modules/sub/config",
    ".git/worktrees/w/commondir",
    ".git/worktrees/w/gitdir",
    ".gitmodules",
    "bare/config",
    "bare/worktrees/w/gitdir",
    "sub/.git",
    "sub/.git/config",
];

const OPENCODE_TABLES: &str = "
    PRAGMA synchronous = OFF;
    CREATE TABLE session (id, parent_id, directory, time_created, time_updated);
    CREATE TABLE session_v2 (id, parent_id, directory, time_created, time_updated, fork_session_id);
    CREATE TABLE message (id, session_id, data, time_created, time_updated);
    CREATE TABLE session_message (id, session_id, data, time_created, time_updated);
    BEGIN";

fn write(file: &Path, text: &str) {
    // Of a file and a folder with one name, the first stays.
    let _ = fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, text));
}

/// Form feeds part the files, and each begins with a line that names it. Whatever they say, no folder outside becomes
/// a part of the workspace, and the names of the repository and the branch are one line.
pub fn git(home: &Path, bytes: &[u8]) {
    let app = home.join("app");
    write(&app.join("sub/README"), "");
    write(&home.join("other/.git/worktrees/w/gitdir"), "../../../../linked/.git");
    write(&home.join("linked/.git"), "gitdir: ../other/.git/worktrees/w");
    for (name, text) in String::from_utf8_lossy(bytes).split('\x0c').filter_map(|file| file.split_once('\n')) {
        if GIT_FILES.contains(&name) {
            write(&app.join(name), text);
        }
    }
    let home = home.to_str().unwrap();
    for root in [app.clone(), app.join("sub")] {
        let call = Call::shell("ls").workspace(&root).inner;
        let workspace = Workspace::find(&call.workspace, home).unwrap();
        assert!(workspace.related.iter().all(|related| Path::new(related).starts_with(&app)));
        assert!(workspace.projects.iter().all(|project| !project.is_confirmed || project.real.starts_with(&app)));
        assert!(!Attribution::local(&call, home).repository.unwrap_or_default().contains(char::is_control));
        let branch = View::Live.answer(&Question::Branch(root.to_str().unwrap().into()), None);
        assert!(!matches!(branch, Answer::Text(name) if name.contains('\n')));
    }
}

/// Each line is a row of OpenCode's database: its table, its id, its parent or session, two times, and its text.
/// Every session is listed once, under a path by which it can be read. Or else the file is reported.
pub fn database(folder: &Path, bytes: &[u8]) {
    let file = folder.join("opencode.db");
    let ids = fill_database(&file, &String::from_utf8_lossy(bytes));
    let found = transcripts::under(std::slice::from_ref(&file)).unwrap();
    if let [whole] = found.as_slice()
        && whole.path == file
    {
        return assert!(rewritten::read(whole, Cursor::default()).is_err());
    }
    let mut listed: Vec<&str> = found.iter().map(|session| layout::in_database(&session.path).unwrap().1).collect();
    listed.sort_unstable();
    assert_eq!(listed, Vec::from_iter(&ids));
    for session in &found {
        assert!(session.path.starts_with(&file));
        let update = rewritten::read(session, Cursor::default()).unwrap();
        assert!(rewritten::can_go_on(session, update.cursor));
    }
}

/// Gives the sessions' ids.
fn fill_database(file: &Path, rows: &str) -> BTreeSet<String> {
    let connection = Connection::open(file).unwrap();
    connection.execute_batch(OPENCODE_TABLES).unwrap();
    let mut ids = BTreeSet::new();
    for row in rows.lines().map(|line| line.splitn(6, ' ').collect::<Vec<_>>()) {
        let [table, id, owner, created, updated, text] = row[..] else { continue };
        let statement = match table {
            "session" | "message" | "session_message" => format!("INSERT INTO {table} VALUES (?, ?, ?, ?, ?)"),
            "session_v2" => format!("INSERT INTO {table} VALUES (?, ?, ?, ?, ?, NULL)"),
            _ => continue,
        };
        if !table.ends_with("message") && !id.is_empty() {
            ids.insert(id.to_owned());
        }
        let [created, updated] = [created, updated].map(|time| time.parse::<i64>().unwrap_or_default());
        connection.execute(&statement, params![id, (owner != "-").then_some(owner), text, created, updated]).unwrap();
    }
    connection.execute_batch("COMMIT").unwrap();
    ids
}
