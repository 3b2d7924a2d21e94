//! The policy file that is edited: which one it is, what it starts as, and how it is written and trusted.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use callgate_core::error::place;
use callgate_core::places::{POLICY_FILE, PROJECT_POLICY};
use callgate_core::policy::{Generation, POLICY_MEBIBYTES};
use callgate_core::remedy::Edited;
use callgate_core::trust::Trust;
use callgate_core::wit::{Layer, OwnRule};
use callgate_core::{Error, Places, State, files, text};

use super::refusal;

const WITH_BALANCED: &str = "version = 1\nextends = [\"balanced\"]\n";
const ALONE: &str = "version = 1\n";

pub(super) struct PolicyFile {
    pub(super) path: PathBuf,
    /// With its byte order mark and its own line ends. For a new file, what it starts as.
    pub(super) text: String,
    pub(super) exists: bool,
    /// The folder whose trusted policy it is.
    project: Option<PathBuf>,
}

fn users_path(places: &Places) -> Option<PathBuf> {
    places.config.as_ref().map(|folder| folder.join(POLICY_FILE))
}

impl PolicyFile {
    pub(super) fn open(edited: &Edited, present: &Generation, places: &Places) -> Result<Self, Error> {
        // `balanced` applies only while no file has said otherwise, and a new file must change nothing else.
        let has_admins = present.has(Layer::Admin)?;
        let start = |stands_in: bool| if stands_in && !has_admins { WITH_BALANCED } else { ALONE };
        match edited {
            Edited::User => {
                let path = users_path(places)
                    .ok_or_else(|| refusal("set HOME or CALLGATE_HOME to give your policy a place"))?;
                Self::read(path, start(true))
            }
            Edited::Project => Self::of_project(present, start(!present.has(Layer::User)?)),
            Edited::Named(path) => Self::read(path.clone(), ALONE),
        }
    }

    fn read(path: PathBuf, start: &str) -> Result<Self, Error> {
        let bytes = files::read_ambient(&path, POLICY_MEBIBYTES).map_err(Error::file(&path))?;
        let text = bytes.map(String::from_utf8).transpose().map_err(|_| Error::bad_file(&path, "it is not UTF-8"))?;
        Ok(Self { exists: text.is_some(), text: text.unwrap_or_else(|| start.into()), path, project: None })
    }

    /// The edited file is trusted, so all that it held before must have been.
    fn of_project(present: &Generation, start: &str) -> Result<Self, Error> {
        let mut folders = present.workspace.projects.iter().map(|project| &project.folder);
        let Some(own) = folders.clone().next() else {
            return Err(refusal("there is no project here. Go to its folder, or leave out --project"));
        };
        let folder = folders.find(|folder| folder.join(PROJECT_POLICY).exists()).unwrap_or(own);
        let file = Self::read(folder.join(PROJECT_POLICY), start)?;
        if file.exists && !present.trusts(&text::sha256(&file.text)) {
            return Err(refusal(format!(
                "{} is not trusted, so an allow in it would not count. Read it, run `callgate policy trust`, and try again",
                file.path.display()
            )));
        }
        if let Some(link) = file.path.parent().filter(|parent| !file.exists && parent.is_symlink()) {
            return Err(Error::bad_file(link, "it is a link, and no new policy is written through one"));
        }
        Ok(Self { project: Some(folder.clone()), ..file })
    }

    /// An exception goes into the rule itself, so the rule must be in this file.
    pub(super) fn check_holds(&self, rule: &OwnRule, places: &Places) -> Result<(), Error> {
        let source = Path::new(&rule.source);
        let advice = match &self.project {
            _ if source == self.path => return Ok(()),
            None if source.ends_with(PROJECT_POLICY) => "Use --project",
            Some(_) if Some(source) == users_path(places).as_deref() => "Leave out --project",
            _ => "Add an `except` to it by hand",
        };
        let (id, place) = (&rule.id, place(&rule.source, rule.line));
        Err(refusal(format!("the rule `{id}` ({place}) is in the way, and is in another file. {advice}")))
    }

    /// A crash leaves the old file or the new one, and a project's at worst untrusted.
    pub(super) fn write(&self, text: &str, state: &State) -> Result<(), Error> {
        self.replace(text).map_err(Error::file(&self.path))?;
        match &self.project {
            Some(folder) => Trust::new(state).set(folder, Some(&text::sha256(text))),
            None => Ok(()),
        }
    }

    fn replace(&self, text: &str) -> io::Result<()> {
        if !self.exists {
            if let Some(folder) = self.path.parent() {
                fs::create_dir_all(folder)?;
            }
            let mode = if self.project.is_some() { 0o644 } else { 0o600 };
            return files::replace_with_mode(&self.path, text.as_bytes(), mode);
        }
        // A link stays a link, as into a repository of dotfiles.
        let real = self.path.canonicalize()?;
        let permissions = real.metadata()?.permissions();
        if permissions.readonly() {
            return Err(io::Error::other("it is read-only. --dry-run shows what to add"));
        }
        if fs::read(&real)? != self.text.as_bytes() {
            return Err(io::Error::other("something else has just changed it. Try again"));
        }
        files::replace_with_mode(&real, text.as_bytes(), permissions.mode())
    }
}
