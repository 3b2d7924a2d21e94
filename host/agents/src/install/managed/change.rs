//! A change to one managed file, worked out and not yet made.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use callgate_core::world::real_path;
use callgate_core::{Error, files, text};
use serde_json::Value;

use super::record::{self, Record};
use super::{access, merge};
use crate::agent::Agent;
use crate::install::Entry;
use crate::install::edit::refusal;
use crate::install::foreign::missing_folders;
use crate::loading::MEBIBYTES;

/// Root can write, and everyone can read.
const FILE_MODE: u32 = 0o644;
const FOLDER_MODE: u32 = 0o755;

pub struct Change {
    pub agent: Agent,
    pub file: PathBuf,
    /// What the file will hold. Absent if it will not exist.
    pub content: Option<String>,
    /// The permissions that it will have.
    pub mode: u32,
    present: Option<Present>,
    direction: Direction,
}

/// A file as it is.
struct Present {
    bytes: Vec<u8>,
    mode: u32,
    is_roots: bool,
}

enum Direction {
    /// With what will undo it.
    Install(Record),
    /// With the folders that were made for the file.
    Remove(Vec<PathBuf>),
}

fn read(file: &Path) -> io::Result<Option<Present>> {
    let Some(bytes) = files::read_ambient(file, MEBIBYTES)? else { return Ok(None) };
    let about = fs::metadata(file)?;
    Ok(Some(Present { bytes, mode: about.mode() & 0o7777, is_roots: about.uid() == 0 }))
}

/// Only a file that has been parsed comes here, so nothing is lost.
fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// The file as it would be without the managed hook.
fn strip(entry: &Entry, bytes: &[u8], record: Option<&Record>) -> Result<Option<String>, String> {
    let before = match record {
        Some(record) if text::sha256(bytes) == record.written => return Ok(record.original.clone()),
        Some(Record { original: Some(original), .. }) => merge::value(original.as_bytes(), entry).ok(),
        Some(_) => Some(Value::Null),
        None => None,
    };
    Ok(merge::uninstall(bytes, entry, before.as_ref())?.as_deref().map(as_text))
}

impl Change {
    pub(super) fn removal(entry: &Entry) -> Result<Self, Error> {
        let Entry { agent, file, .. } = entry;
        let present = read(file).map_err(Error::file(file))?;
        let record = Record::read(*agent)?;
        let mut content = None;
        let mut mode = FILE_MODE;
        if let Some(present) = &present {
            content = strip(entry, &present.bytes, record.as_ref()).map_err(|why| refusal(file, &why))?;
            let untouched = record.as_ref().filter(|record| text::sha256(&present.bytes) == record.written);
            mode = untouched.map_or(present.mode, |record| record.mode);
        }
        let direction = Direction::Remove(record.map(|record| record.folders).unwrap_or_default());
        Ok(Self { agent: *agent, file: file.clone(), content, mode, present, direction })
    }

    pub(super) fn installation(entry: &Entry, command: &str) -> Result<Self, Error> {
        let Self { agent, file, content: original, mode, present, direction } = Self::removal(entry)?;
        let rest = original.as_deref().unwrap_or_default();
        let mut bytes = merge::install(rest.as_bytes(), entry, command).map_err(|why| refusal(&file, &why))?;
        // A file that already says the same keeps its own layout.
        if let Some(same) =
            present.as_ref().filter(|present| merge::value(&present.bytes, entry) == merge::value(&bytes, entry))
        {
            bytes.clone_from(&same.bytes);
        }
        let mut folders: Vec<PathBuf> = missing_folders(&file).collect();
        if let Direction::Remove(earlier) = direction {
            folders.extend(earlier);
        }
        let record = Record { version: record::VERSION, original, mode, written: text::sha256(&bytes), folders };
        let direction = Direction::Install(record);
        Ok(Self { agent, file, content: Some(as_text(&bytes)), mode: FILE_MODE, present, direction })
    }

    pub fn changes_anything(&self) -> bool {
        let Some(present) = &self.present else { return self.content.is_some() };
        let takes_over = matches!(self.direction, Direction::Install(_)) && !present.is_roots;
        takes_over || present.mode != self.mode || self.content.as_deref().map(str::as_bytes) != Some(&present.bytes)
    }

    /// Whether it shows every user a file that some could not read.
    pub fn discloses(&self) -> bool {
        let is_closed = self.present.as_ref().is_some_and(|present| !access::is_readable_by_all(present.mode));
        is_closed && access::is_readable_by_all(self.mode)
    }

    /// How a user could replace the file by way of its folders, or why one could not reach it.
    pub fn flaw(&self) -> Option<String> {
        access::folder_flaw(&self.file).or_else(|| access::folder_flaw(&Record::file(self.agent)))
    }

    /// It needs root.
    pub fn apply(&self) -> Result<(), Error> {
        match &self.direction {
            Direction::Install(_) if !self.changes_anything() => Ok(()),
            Direction::Install(record) => {
                let file = Record::file(self.agent);
                let bytes = serde_json::to_vec(record).map_err(io::Error::from);
                bytes.and_then(|bytes| write(&file, &bytes, FILE_MODE)).map_err(Error::file(&file))?;
                self.write()
            }
            Direction::Remove(folders) => {
                if self.changes_anything() {
                    self.write()?;
                }
                for folder in folders {
                    // One that holds other files by now stays.
                    let _ = fs::remove_dir(folder);
                }
                Record::remove(self.agent)
            }
        }
    }

    fn write(&self) -> Result<(), Error> {
        let written = match &self.content {
            Some(content) => write(&self.file, content.as_bytes(), self.mode),
            None => fs::canonicalize(&self.file).and_then(fs::remove_file),
        };
        written.map_err(Error::file(&self.file))
    }
}

/// Replaces a file in one step, through a link if it is one. The umask has no say.
fn write(file: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let real = real_path(file);
    let missing: Vec<PathBuf> = missing_folders(&real).collect();
    for folder in missing.iter().rev() {
        fs::DirBuilder::new().mode(FOLDER_MODE).create(folder)?;
        fs::set_permissions(folder, Permissions::from_mode(FOLDER_MODE))?;
    }
    files::replace_with_mode(&real, bytes, mode)
}
