//! Which policies apply to a workspace, and in which layer.

use std::path::{Path, PathBuf};

use super::choice::Choice;
use super::file;
use super::machine::Surroundings;
use crate::cache::Cache;
use crate::connection::{self, Connection};
use crate::error::Error;
use crate::places::{self, ADMIN_FOLDER, POLICY_FILE, PROJECT_POLICY};
use crate::stage::Stages;
use crate::state::Folder;
use crate::text;
use crate::trust::Trust;
use crate::wit::{Layer, Source};
use crate::workspace::Workspace;

/// Where a server's policy comes from. It joins the admin's layer.
#[derive(Clone)]
pub(crate) enum Served {
    /// From the server that the machine is connected to, if any.
    Connected(Connection),
    /// From this folder, for the server's own gate.
    Own(Folder),
    /// One that is being tried.
    Text(String),
}

/// An edit that is being tried.
#[derive(Clone)]
pub(crate) struct Draft {
    pub(super) path: PathBuf,
    pub(super) text: String,
}

#[derive(Clone)]
pub(crate) struct Sources {
    pub(crate) served: Served,
    pub(crate) chosen: Vec<Choice>,
    pub(crate) tools: Option<String>,
    pub(crate) user_policy: Option<PathBuf>,
    pub(crate) draft: Option<Draft>,
    pub(crate) surroundings: Surroundings,
    pub(crate) trust: Trust,
    pub(crate) cache: Cache,
    pub(crate) stages: Stages,
}

/// How much of each source is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    /// A large file may come without its text.
    Digests,
    Texts,
}

pub(super) struct Found {
    pub(super) source: Source,
    pub(super) digest: String,
    pub(super) file: Option<PathBuf>,
}

impl Found {
    fn of_text(layer: Layer, name: &str, text: String) -> Self {
        let digest = text::sha256(&text);
        Self { source: Source { layer, name: name.into(), text: Some(text), supplement: false }, digest, file: None }
    }

    fn of_preset(name: &str) -> Self {
        let source = Source { layer: Layer::User, name: name.into(), text: None, supplement: false };
        Self { source, digest: format!("preset {name}"), file: None }
    }
}

impl Sources {
    pub(super) fn gather(&self, workspace: &Workspace, wanted: Wanted) -> Result<Vec<Found>, Error> {
        let mut found = Vec::from_iter(self.admin_file(wanted)?);
        if let Some(text) = self.served_text()?.filter(|text| !text.trim().is_empty()) {
            found.push(Found::of_text(Layer::Admin, "the server's policy", text));
        }
        if let Some(text) = &self.tools {
            let mut tools = Found::of_text(Layer::User, "tools", text.clone());
            tools.source.supplement = true;
            found.push(tools);
        }
        for choice in &self.chosen {
            found.push(match choice {
                Choice::Preset(name) => Found::of_preset(name),
                Choice::Text { name, text } => Found::of_text(Layer::User, name, text.clone()),
                Choice::File(path) => self.required(path, Layer::User, wanted)?,
            });
        }
        if !self.chosen.is_empty() {
            return Ok(found);
        }
        if let Some(path) = &self.user_policy {
            found.extend(self.optional(path, Layer::User, wanted)?);
        }
        found.extend(self.of_projects(workspace, wanted)?);
        Ok(found)
    }

    /// Worktrees hold copies of one policy. Each content is taken once, and is trusted if any of its copies is.
    fn of_projects(&self, workspace: &Workspace, wanted: Wanted) -> Result<Vec<Found>, Error> {
        let mut found: Vec<Found> = Vec::new();
        for project in &workspace.projects {
            let path = project.folder.join(PROJECT_POLICY);
            let Some(mut policy) = self.optional(&path, Layer::Project, wanted)? else { continue };
            let is_draft = self.draft_of(&path).is_some();
            let is_trusted = project.is_confirmed && (is_draft || self.trust.trusts(&project.folder, &policy.digest));
            if is_trusted {
                policy.source.layer = Layer::User;
                policy.source.supplement = true;
            }
            match found.iter_mut().find(|copy| copy.digest == policy.digest) {
                Some(copy) if is_trusted => *copy = policy,
                Some(_) => {}
                None => found.push(policy),
            }
        }
        Ok(found)
    }

    /// The variable cannot replace what an admin has installed.
    fn admin_file(&self, wanted: Wanted) -> Result<Option<Found>, Error> {
        if let Some(installed) = self.optional(&Path::new(ADMIN_FOLDER).join(POLICY_FILE), Layer::Admin, wanted)? {
            return Ok(Some(installed));
        }
        match places::path_in("CALLGATE_ADMIN_POLICY") {
            Some(path) => self.required(&path, Layer::Admin, wanted).map(Some),
            None => Ok(None),
        }
    }

    fn served_text(&self) -> Result<Option<String>, Error> {
        match &self.served {
            Served::Connected(connection) => connection.policy(),
            Served::Own(folder) => connection::handed_out_policy(folder).map(Some),
            Served::Text(text) => Ok(Some(text.clone())),
        }
    }

    fn draft_of(&self, path: &Path) -> Option<&Draft> {
        self.draft.as_ref().filter(|draft| draft.path == path)
    }

    fn optional(&self, path: &Path, layer: Layer, wanted: Wanted) -> Result<Option<Found>, Error> {
        if let Some(draft) = self.draft_of(path) {
            let found = Found::of_text(layer, &path.display().to_string(), draft.text.clone());
            return Ok(Some(Found { file: Some(path.into()), ..found }));
        }
        let cache = (wanted == Wanted::Digests).then_some(&self.cache);
        let Some(file) = file::find(path, cache)? else { return Ok(None) };
        let source = Source { layer, name: path.display().to_string(), text: file.text, supplement: false };
        Ok(Some(Found { source, digest: file.digest, file: Some(path.into()) }))
    }

    fn required(&self, path: &Path, layer: Layer, wanted: Wanted) -> Result<Found, Error> {
        self.optional(path, layer, wanted)?.ok_or_else(|| Error::bad_file(path, "there is no such policy file"))
    }
}
