//! OpenCode's SQLite database, read as JSON lines. What is in the rows is left to the engine.
//!
//! Version 2 takes over the file of version 1, and copies its sessions into tables of its own under the same ids.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, ErrorCode, OpenFlags, Row};
use serde_json::json;

use super::cursor::Cursor;
use super::layout::Form;
use super::rewritten::Update;
use super::transcripts::Found;

const PATIENCE: Duration = Duration::from_secs(2);

/// The tables of one version.
struct Schema {
    sessions: &'static str,
    forked_from: &'static str,
    messages: &'static str,
    parts: &'static str,
    part_order: &'static str,
}

const SCHEMAS: [Schema; 2] = [
    Schema { sessions: "session", forked_from: "NULL", messages: "message", parts: "part", part_order: "id" },
    Schema {
        sessions: "session_v2",
        forked_from: "fork_session_id",
        messages: "session_message",
        parts: "session_part",
        part_order: "ordinal",
    },
];

struct Session {
    id: String,
    parent: Option<String>,
    folder: String,
    created: i64,
    updated: i64,
    forked_from: Option<String>,
}

struct Message {
    schema: &'static Schema,
    id: String,
    created: i64,
    updated: i64,
    size: i64,
}

/// One view of the file, which includes what is still in its write-ahead log.
pub(super) struct Database<'a> {
    path: &'a Path,
    connection: Connection,
    tables: BTreeSet<String>,
}

fn mark_of(message: &Message) -> u32 {
    crc32fast::hash(message.id.as_bytes())
}

/// Where to go on, unless earlier messages were removed.
fn place_of(cursor: Cursor, messages: &[Message]) -> Option<usize> {
    let place = usize::try_from(cursor.offset).ok()?;
    (mark_of(messages.get(place)?) == cursor.mark).then_some(place)
}

fn push_on_one_line(text: &mut Vec<u8>, json: &[u8]) {
    text.extend(json.iter().map(|&byte| if byte == b'\n' { b' ' } else { byte }));
}

/// To share a database with its writer, even a reader needs two more files beside it.
fn explain(error: io::Error) -> io::Error {
    let code = error.get_ref().and_then(|inner| inner.downcast_ref::<rusqlite::Error>()?.sqlite_error_code());
    match code {
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) => io::Error::other(
            "SQLite cannot use its `-wal` and `-shm` files there. Copy it to a folder that you can write to",
        ),
        _ => error,
    }
}

fn data_of(row: &Row) -> rusqlite::Result<Vec<u8>> {
    Ok(row.get_ref(0)?.as_bytes()?.into())
}

impl<'a> Database<'a> {
    pub(super) fn open(path: &'a Path) -> io::Result<Self> {
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        // SQLite would not say why. To open the file here would release the locks of any other connection.
        rustix::fs::access(path, rustix::fs::Access::READ_OK)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(std::path::absolute(path)?, flags).map_err(io::Error::other)?;
        connection.busy_timeout(PATIENCE).and_then(|()| connection.execute_batch("BEGIN")).map_err(io::Error::other)?;
        let mut database = Self { path, connection, tables: BTreeSet::new() };
        let tables = database.rows("SELECT name FROM sqlite_schema WHERE type = ?", "table", |row| row.get(0));
        database.tables.extend(tables.map_err(explain)?);
        if database.schemas().next().is_none() {
            return Err(io::Error::other("it is not a database of OpenCode"));
        }
        Ok(database)
    }

    fn rows<T>(&self, query: &str, key: &str, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> io::Result<Vec<T>> {
        let mut statement = self.connection.prepare_cached(query).map_err(io::Error::other)?;
        statement.query_map([key], read).and_then(Iterator::collect).map_err(io::Error::other)
    }

    fn schemas(&self) -> impl Iterator<Item = &'static Schema> {
        SCHEMAS.iter().filter(|schema| self.tables.contains(schema.sessions))
    }

    /// Oldest first. `condition` has one parameter.
    fn sessions(&self, condition: &str, key: &str) -> io::Result<Vec<Session>> {
        let mut found = Vec::new();
        for Schema { sessions, forked_from, .. } in self.schemas() {
            let columns = format!("id, parent_id, directory, time_created, time_updated, {forked_from}");
            found.extend(self.rows(&format!("SELECT {columns} FROM {sessions} WHERE {condition}"), key, |row| {
                Ok(Session {
                    id: row.get(0)?,
                    parent: row.get(1)?,
                    folder: row.get(2)?,
                    created: row.get(3)?,
                    updated: row.get(4)?,
                    forked_from: row.get(5)?,
                })
            })?);
        }
        found.sort_by_key(|session| (session.created, Reverse(session.updated)));
        let mut met = BTreeSet::new();
        found.retain(|session| met.insert(session.id.clone()));
        Ok(found)
    }

    fn session(&self, id: &str) -> io::Result<Session> {
        let missing = || io::Error::new(io::ErrorKind::NotFound, "the database has no such session");
        self.sessions("id = ?", id)?.pop().ok_or_else(missing)
    }

    /// Oldest first.
    fn messages(&self, session: &str) -> io::Result<Vec<Message>> {
        let mut found = Vec::new();
        for schema in self.schemas() {
            let columns = "id, time_created, time_updated, octet_length(data)";
            let query = format!("SELECT {columns} FROM {} WHERE session_id = ?", schema.messages);
            found.extend(self.rows(&query, session, |row| {
                Ok(Message { schema, id: row.get(0)?, created: row.get(1)?, updated: row.get(2)?, size: row.get(3)? })
            })?);
        }
        let mut met = BTreeSet::new();
        found.retain(|message| met.insert(message.id.clone()));
        found.sort_by(|one, other| (one.created, &one.id).cmp(&(other.created, &other.id)));
        Ok(found)
    }

    /// The session that a sub-agent works for, or else the session itself.
    pub(super) fn root_of(&self, id: &str) -> io::Result<String> {
        let mut session = self.session(id)?;
        let mut line = Vec::new();
        while let Some(parent) = &session.parent
            && let Some(parent) = self.sessions("id = ?", parent)?.pop()
        {
            line.push(session.id);
            // In a damaged file, sessions can be each other's parents. All of them must come to the same root.
            if let Some(circle) = line.iter().position(|id| *id == parent.id) {
                return Ok(line.drain(circle..).fold(parent.id, String::min));
            }
            session = parent;
        }
        Ok(session.id)
    }

    fn found(&self, session: &Session, root: &str) -> io::Result<Found> {
        if Path::new(&session.id).file_name().is_none_or(|name| *name != *session.id) {
            return Err(io::Error::other("the id of one of its sessions cannot be a part of a path"));
        }
        let messages = self.messages(&session.id)?;
        let updated = messages.iter().map(|message| message.updated).fold(session.updated, i64::max);
        let mut path = self.path.join(root);
        if session.id != root {
            path.push(&session.id);
        }
        Ok(Found {
            path,
            size: messages.iter().map(|message| message.size.unsigned_abs()).sum(),
            is_named: false,
            form: Form::Rows,
            changed: SystemTime::UNIX_EPOCH + Duration::from_millis(updated.unsigned_abs()),
        })
    }

    /// Two copies of a session may name different parents. It belongs to one alone, or it would be counted twice.
    fn children(&self, parent: &str) -> io::Result<Vec<Session>> {
        let copies = self.sessions("parent_id = ?", parent)?;
        let mut children = copies.iter().map(|copy| self.session(&copy.id)).collect::<io::Result<Vec<_>>>()?;
        children.retain(|child| child.parent.as_deref() == Some(parent));
        Ok(children)
    }

    /// The session that this one works for, and then all the sub-agents of that.
    pub(super) fn family(&self, id: &str) -> io::Result<Vec<Found>> {
        let root = self.root_of(id)?;
        let mut met = BTreeSet::new();
        let mut waiting = vec![self.session(&root)?];
        let mut family = Vec::new();
        while let Some(session) = waiting.pop() {
            if met.insert(session.id.clone()) {
                family.push(self.found(&session, &root)?);
                waiting.extend(self.children(&session.id)?.into_iter().rev());
            }
        }
        Ok(family)
    }

    /// Every session, each before its sub-agents.
    pub(super) fn all(&self) -> io::Result<Vec<Found>> {
        let mut roots = BTreeSet::new();
        let mut found = Vec::new();
        for session in self.sessions("id != ?", "")? {
            if roots.insert(self.root_of(&session.id)?) {
                found.extend(self.family(&session.id)?);
            }
        }
        Ok(found)
    }

    pub(super) fn fits(&self, id: &str, cursor: Cursor) -> io::Result<bool> {
        Ok(cursor.offset == 0 || place_of(cursor, &self.messages(id)?).is_some())
    }

    /// A line for the session, and one for each message from the cursor on.
    ///
    /// The last answer is filled in as it goes on, so the new cursor stands before it.
    pub(super) fn read(&self, id: &str, cursor: Cursor) -> io::Result<Update> {
        let session = self.session(id)?;
        let root = self.root_of(id)?;
        let sub_agent = (id != root).then_some(id);
        let place =
            format!(r#""session_id":{},"sub_agent":{},"cwd":{}"#, json!(root), json!(sub_agent), json!(session.folder));
        let mut text = Vec::new();
        write!(text, r#"{{"type":"opencode.session",{place},"timestamp":{}"#, session.created)?;
        writeln!(text, r#","forked_from":{}}}"#, json!(session.forked_from))?;

        let messages = self.messages(id)?;
        let first = place_of(cursor, &messages);
        let mut next = first.map_or_else(Cursor::default, |_| cursor);
        for (offset, message) in (0..).zip(&messages).skip(first.unwrap_or(0)) {
            let data = self.data(message)?;
            if String::from_utf8_lossy(&data).contains(r#""tokens":"#) {
                next = Cursor { offset, mark: mark_of(message), ..next };
            }
            write!(text, r#"{{"type":"opencode.message",{place},"timestamp":{}"#, message.created)?;
            write!(text, r#","id":{},"data":"#, json!(message.id))?;
            push_on_one_line(&mut text, &data);
            write!(text, r#","parts":["#)?;
            push_on_one_line(&mut text, &self.parts(message)?.join(&b','));
            writeln!(text, "]}}")?;
        }
        Ok(Update { text, cursor: next, restart: first.is_none() })
    }

    fn data(&self, message: &Message) -> io::Result<Vec<u8>> {
        let query = format!("SELECT data FROM {} WHERE id = ?", message.schema.messages);
        Ok(self.rows(&query, &message.id, data_of)?.concat())
    }

    fn parts(&self, message: &Message) -> io::Result<Vec<Vec<u8>>> {
        let Schema { parts, part_order, .. } = message.schema;
        if !self.tables.contains(*parts) {
            return Ok(Vec::new());
        }
        self.rows(&format!("SELECT data FROM {parts} WHERE message_id = ? ORDER BY {part_order}"), &message.id, data_of)
    }
}
