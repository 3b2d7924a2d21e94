//! Finds agents' transcripts, and opens each through a handle on its own folder.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use cap_std::fs::Dir;

use super::database::Database;
use super::layout::{self, Form};
use crate::error::Error;
use crate::files;

const DEPTH: usize = 12;

pub struct Found {
    /// `-` is standard input.
    pub path: PathBuf,
    pub size: u64,
    /// The user named this very file, so it must be in a known format.
    pub is_named: bool,
    pub form: Form,
    pub changed: SystemTime,
}

impl Found {
    /// A file that nobody has named.
    pub fn file(path: PathBuf, about: &Metadata) -> Self {
        let changed = about.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        Self { form: layout::form_of(&path), path, size: about.len(), is_named: false, changed }
    }

    /// Differs after a change, also where the size is the same.
    pub(super) fn revision(&self) -> u32 {
        let changed = self.changed.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        crc32fast::hash(&[changed.as_nanos(), self.size.into()].map(u128::to_le_bytes).concat())
    }
}

pub fn open(path: &Path) -> io::Result<File> {
    let real = if path.is_symlink() { path.canonicalize()? } else { std::path::absolute(path)? };
    let (parent, name) = real.parent().zip(real.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let file = Dir::open_ambient_dir(parent, cap_std::ambient_authority())?
        .open_with(name, files::private().read(true))?
        .into_std();
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a regular file")) }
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
    /// The sessions that were taken from databases.
    sessions: BTreeSet<PathBuf>,
}

impl Search {
    /// With the other files of its session.
    fn add_named(&mut self, path: &Path) -> Result<(), Error> {
        if let Some((database, session)) = layout::in_database(path) {
            let family = Database::open(database).and_then(|database| database.family(session));
            self.add_sessions(family.map_err(Error::file(path))?);
            return Ok(());
        }
        let about = fs::metadata(path).map_err(Error::file(path))?;
        let companions = if about.is_file() { layout::companions(path) } else { Vec::new() };
        let (headings, others): (Vec<_>, _) = companions.into_iter().partition(|it| layout::is_heading(it));
        self.add_present(&headings)?;
        self.add(path, &about, 0)?;
        self.add_present(&others)
    }

    fn add_present(&mut self, paths: &[PathBuf]) -> Result<(), Error> {
        for path in paths {
            if let Ok(about) = fs::metadata(path) {
                self.add(path, &about, 1)?;
            }
        }
        Ok(())
    }

    fn add_sessions(&mut self, sessions: Vec<Found>) {
        self.found.extend(sessions.into_iter().filter(|session| self.sessions.insert(session.path.clone())));
    }

    fn add_file(&mut self, file: Found) {
        if file.form == Form::Rows
            && let Ok(sessions) = Database::open(&file.path).and_then(|database| database.all())
        {
            self.add_sessions(sessions);
        } else {
            self.found.push(file);
        }
    }

    fn add(&mut self, path: &Path, about: &Metadata, depth: usize) -> Result<(), Error> {
        let is_wanted = depth == 0 || about.is_dir() && depth < DEPTH || about.is_file() && layout::is_transcript(path);
        if !is_wanted || !self.met.insert((about.dev(), about.ino())) {
            return Ok(());
        }
        if !about.is_dir() {
            self.add_file(Found { is_named: depth == 0, ..Found::file(path.into(), about) });
            return Ok(());
        }
        let mut entries = entries(path)?;
        if layout::has_foreign_folders(path) {
            entries.retain(|(_, about)| !about.is_dir());
        }
        entries.iter().try_for_each(|(entry, about)| self.add(entry, about, depth + 1))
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
        (
            about.is_dir(),
            !layout::is_heading(path),
            made(about).filter(|_| !about.is_dir()),
            path.as_os_str().to_owned(),
        )
    });
    Ok(entries)
}

/// The id of the session that a transcript in a database belongs to. For a sub-agent, that is not its own.
pub fn root_session(transcript: &Path) -> Option<String> {
    let (database, session) = layout::in_database(transcript)?;
    Database::open(database).ok()?.root_of(session).ok()
}

/// The transcripts among files and folders, each with the other files of its session.
pub fn under(paths: &[PathBuf]) -> Result<Vec<Found>, Error> {
    let mut search = Search::default();
    for path in paths {
        if path == Path::new("-") {
            let changed = SystemTime::now();
            search.found.push(Found { path: path.clone(), size: 0, is_named: true, form: Form::Lines, changed });
        } else {
            search.add_named(path)?;
        }
    }
    Ok(search.found)
}
