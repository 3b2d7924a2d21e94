//! Finds agents' transcripts, and opens each through a handle on its own folder.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cap_std::fs::Dir;

use crate::error::Error;
use crate::files;

const DEPTH: usize = 12;
/// Only the first can be read. The others are found so that they are reported.
const COMPRESSED: [&str; 4] = [".zst", ".gz", ".xz", ".bz2"];

pub struct Found {
    /// `-` is standard input.
    pub path: PathBuf,
    pub size: u64,
    /// The user named this very file, so it must be in a known format.
    pub is_named: bool,
}

pub fn open(path: &Path) -> io::Result<File> {
    let real = if path.is_symlink() { path.canonicalize()? } else { std::path::absolute(path)? };
    let (parent, name) = real.parent().zip(real.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let file = Dir::open_ambient_dir(parent, cap_std::ambient_authority())?
        .open_with(name, files::private().read(true))?
        .into_std();
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
}

fn is_transcript(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = COMPRESSED.iter().find_map(|end| name.strip_suffix(end)).unwrap_or(&name);
    // Claude Code notes there which agents a workflow has started. Each has a transcript of its own.
    let is_journal = name == "journal.jsonl" && path.ancestors().any(|folder| folder.ends_with("workflows"));
    let is_lines = name.ends_with(".jsonl") || name.ends_with(".ndjson");
    is_lines && !is_journal || name.ends_with(".json") && name.contains("session-")
}

/// A copy of a file is made later than the original, though it may be given the original's last change.
pub fn made(about: &Metadata) -> Option<SystemTime> {
    about.created().into_iter().chain(about.modified()).min()
}

#[derive(Default)]
struct Search {
    found: Vec<Found>,
    /// Each file and folder is taken once, whatever links lead to it.
    met: BTreeSet<(u64, u64)>,
}

impl Search {
    fn add_named(&mut self, path: &Path) -> Result<(), Error> {
        self.add(path, &fs::metadata(path).map_err(Error::file(path))?, 0)
    }

    fn add(&mut self, path: &Path, about: &Metadata, depth: usize) -> Result<(), Error> {
        let is_wanted = depth == 0 || about.is_dir() && depth < DEPTH || about.is_file() && is_transcript(path);
        if !is_wanted || !self.met.insert((about.dev(), about.ino())) {
            return Ok(());
        }
        if !about.is_dir() {
            self.found.push(Found { path: path.into(), size: about.len(), is_named: depth == 0 });
            return Ok(());
        }
        entries(path)?.iter().try_for_each(|(entry, about)| self.add(entry, about, depth + 1))
    }
}

/// Files come first, so a session is read before its folder of sub-agents. They come oldest first, so a request that
/// a fork has copied without a mark goes to the session that made it.
fn entries(folder: &Path) -> Result<Vec<(PathBuf, Metadata)>, Error> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder).map_err(Error::file(folder))? {
        let path = entry.map_err(Error::file(folder))?.path();
        match fs::metadata(&path) {
            Ok(about) => entries.push((path, about)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(Error::file(&path)(error)),
        }
    }
    entries.sort_by_cached_key(|(path, about)| {
        (about.is_dir(), made(about).filter(|_| !about.is_dir()), path.as_os_str().to_owned())
    });
    Ok(entries)
}

/// Where Claude Code keeps the sub-agents of a transcript.
fn sub_agents(transcript: &Path) -> Option<PathBuf> {
    Some(transcript.with_extension("").join("subagents")).filter(|folder| folder.is_dir())
}

/// The transcripts among files and folders, each with those of its sub-agents.
pub fn under(paths: &[PathBuf]) -> Result<Vec<Found>, Error> {
    let mut search = Search::default();
    for path in paths {
        if path == Path::new("-") {
            search.found.push(Found { path: path.clone(), size: 0, is_named: true });
        } else {
            search.add_named(path)?;
            if let Some(folder) = sub_agents(path) {
                search.add_named(&folder)?;
            }
        }
    }
    Ok(search.found)
}
