//! Finds agents' transcripts, and opens each through a handle on its own folder.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use crate::error::Error;
use crate::files;

const DEPTH: usize = 12;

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
    name.ends_with(".jsonl") || name.ends_with(".ndjson") || name.ends_with(".json") && name.contains("session-")
}

#[derive(Default)]
struct Search {
    found: Vec<Found>,
    /// Each file and folder is taken once, whatever links lead to it.
    met: BTreeSet<(u64, u64)>,
}

impl Search {
    fn add(&mut self, path: &Path, depth: usize) -> Result<(), Error> {
        let about = match fs::metadata(path) {
            Err(error) if depth > 0 && error.kind() == io::ErrorKind::NotFound => return Ok(()),
            about => about.map_err(Error::file(path))?,
        };
        let is_wanted = depth == 0 || about.is_dir() && depth < DEPTH || about.is_file() && is_transcript(path);
        if !is_wanted || !self.met.insert((about.dev(), about.ino())) {
            return Ok(());
        }
        if !about.is_dir() {
            self.found.push(Found { path: path.into(), size: about.len(), is_named: depth == 0 });
            return Ok(());
        }
        let entries = fs::read_dir(path)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
        let mut entries = entries.map_err(Error::file(path))?;
        // A session's own file comes before its folder of sub-agents.
        entries.sort_by_cached_key(|entry| {
            entry.as_os_str().to_owned().into_encoded_bytes().into_iter().chain([b'/']).collect::<Vec<_>>()
        });
        entries.iter().try_for_each(|entry| self.add(entry, depth + 1))
    }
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
            search.add(path, 0)?;
            if let Some(folder) = sub_agents(path) {
                search.add(&folder, 0)?;
            }
        }
    }
    Ok(search.found)
}
