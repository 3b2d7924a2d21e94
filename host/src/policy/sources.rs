//! Which policy files apply to a workspace, and which folders their rules can name.

use std::io;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use crate::agents::Agent;
use crate::runtime::wit::{Layer, Machine, Source};
use crate::store::{self, Store, files};
use crate::{Error, remote, text};

pub(crate) const ADMIN_FILE: &str = "/etc/callgate/policy.toml";
pub(crate) const PROJECT_FILE: &str = ".callgate/policy.toml";
const POLICY_MEBIBYTES: usize = 16;
/// From this size on, hashing a file costs more than looking up its digest.
const LARGE_BYTES: u64 = 16 << 10;

/// A policy that replaces the user's and the project's.
#[derive(Clone, Debug)]
pub(crate) enum Choice {
    Preset(String),
    File(PathBuf),
    Text { name: String, text: String },
}

impl Choice {
    /// The name in a form that means the same from any folder.
    pub(crate) fn absolute(name: impl AsRef<Path>) -> PathBuf {
        if let Self::File(path) = Self::named(name.as_ref().into()) { path } else { name.as_ref().into() }
    }

    /// The name's form decides, so that a file which an agent makes can never stand in for a preset.
    pub(crate) fn named(name: PathBuf) -> Self {
        match name.to_str().filter(|name| !name.contains(['/', '.'])) {
            Some(preset) => Self::Preset(preset.into()),
            None => Self::File(std::path::absolute(&name).unwrap_or(name)),
        }
    }
}

/// A source and its digest. A large file whose digest is known has not been read, and has no text.
pub(super) struct Found {
    pub(super) source: Source,
    pub(super) digest: String,
}

/// Where a server's policy comes from. It joins the admin's layer.
#[derive(Clone, Debug)]
pub(crate) enum Served {
    /// From the server that the machine is connected to, if any. The flag says whether there was one at the start.
    Connected(bool),
    /// From this folder of the state, for the server's own gate.
    Folder(&'static str),
    /// One that is being tried.
    Text(String),
}

#[derive(Clone)]
pub(crate) struct Sources {
    pub(crate) served: Served,
    pub(crate) chosen: Vec<Choice>,
    pub(crate) program: Option<PathBuf>,
    /// A price table in place of the usual one.
    pub(crate) prices: Option<PathBuf>,
}

/// A policy file's text and digest.
pub(crate) fn read_policy(path: &Path, file: impl io::Read) -> Result<(String, String), Error> {
    let bytes = files::read_up_to(file, POLICY_MEBIBYTES).map_err(Error::file(path))?;
    let text =
        text::utf8(&bytes).map_err(|message| Error::Policy { file: path.display().to_string(), line: 0, message })?;
    Ok((text.into(), text::sha256(&bytes)))
}

/// Reads a policy file if there is one. With a `store`, the digest of a large file is remembered.
fn find(path: &Path, layer: Layer, store: Option<&Store>) -> Result<Option<Found>, Error> {
    let Some((file, stamp)) = files::if_present(files::open_ambient(path)).map_err(Error::file(path))? else {
        // A link to a policy that has gone must not leave its rules silently out.
        return if path.is_symlink() {
            Err(Error::file(path)(io::Error::other("it is a link that leads nowhere")))
        } else {
            Ok(None)
        };
    };
    let source = |text| Source { layer, name: path.display().to_string(), text, supplement: false };
    let cache = store.filter(|_| stamp.size > LARGE_BYTES && stamp.has_settled()).and_then(Store::cache);
    let note =
        cache.map(|cache| (cache, format!("digest-{}", &text::sha256(format!("{stamp} {}", path.display()))[..32])));
    let known = note.as_ref().and_then(|(cache, name)| String::from_utf8(files::read_private(cache, name).ok()?).ok());
    if let Some(digest) =
        known.filter(|digest| digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit()))
    {
        return Ok(Some(Found { source: source(None), digest }));
    }
    let (text, digest) = read_policy(path, file)?;
    if let Some((cache, name)) = note {
        files::prune(cache, "digest-", 64);
        let _ = files::replace(cache, &name, digest.as_bytes());
    }
    Ok(Some(Found { source: source(Some(text)), digest }))
}

impl Sources {
    /// The sources for a workspace. With `texts`, every file is read.
    pub(super) fn gather(&self, workspace: &[String], store: &Store, texts: bool) -> Result<Vec<Found>, Error> {
        let find = |path: &Path, layer| find(path, layer, (!texts).then_some(store));
        let required = |path: &Path, layer| {
            find(path, layer)?.ok_or_else(|| Error::file(path)(io::Error::other("there is no such policy file")))
        };
        // The variable cannot replace what an admin has installed.
        let mut found = match (find(Path::new(ADMIN_FILE), Layer::Admin)?, store::path_in("CALLGATE_ADMIN_POLICY")) {
            (None, Some(path)) => vec![required(&path, Layer::Admin)?],
            (admin, _) => admin.into_iter().collect(),
        };
        found.extend(self.served(store)?.filter(|text| !text.trim().is_empty()).map(|text| Found {
            digest: text::sha256(&text),
            source: Source {
                layer: Layer::Admin,
                name: "the server's policy".into(),
                text: Some(text),
                supplement: false,
            },
        }));
        for choice in &self.chosen {
            let given = |name: &str, text: Option<&String>| Found {
                source: Source { layer: Layer::User, name: name.into(), text: text.cloned(), supplement: false },
                digest: text.map_or_else(|| format!("preset {name}"), text::sha256),
            };
            found.push(match choice {
                Choice::Preset(name) => given(name, None),
                Choice::Text { name, text } => given(name, Some(text)),
                Choice::File(path) => required(path, Layer::User)?,
            });
        }
        if !self.chosen.is_empty() {
            return Ok(found);
        }
        if let Some(config) = &store.places.config {
            found.extend(find(&config.join("policy.toml"), Layer::User)?);
        }
        for root in workspace.iter().map(Path::new).filter(|root| root.is_absolute()) {
            let Some(mut project) = find(&root.join(PROJECT_FILE), Layer::Project)? else { continue };
            if store.trusts(root, &project.digest) {
                (project.source.layer, project.source.supplement) = (Layer::User, true);
            }
            found.push(project);
        }
        Ok(found)
    }

    fn served(&self, store: &Store) -> Result<Option<String>, Error> {
        let folder = match &self.served {
            Served::Text(text) => return Ok(Some(text.clone())),
            Served::Connected(_) if store.server()?.is_none() => return Ok(None),
            Served::Connected(_) => remote::FOLDER,
            Served::Folder(folder) => folder,
        };
        store.within(folder, |folder| {
            let bytes = files::if_present(files::read_private(folder, remote::fleet::POLICY_FILE))?;
            let bytes = bytes.ok_or_else(|| {
                io::Error::other("the server's policy has not arrived yet. Try again, or run `callgate sync`")
            })?;
            String::from_utf8(bytes).map(Some).map_err(io::Error::other)
        })
    }

    pub(super) fn machine(&self, workspace: &[String], store: &Store) -> Machine {
        let places = &store.places;
        let mut gate: Vec<PathBuf> = Path::new(ADMIN_FILE).parent().map(Into::into).into_iter().collect();
        for folder in
            places.config.iter().chain(places.state.iter().filter(|&state| Some(state) != places.config.as_ref()))
        {
            // A folder that also holds the workspace cannot be closed as a whole.
            match workspace.iter().any(|root| Path::new(root).starts_with(folder)) {
                true => gate.extend(
                    store::FOLDERS
                        .iter()
                        .chain(&["policy.toml", "prices.json", "server.json"])
                        .map(|name| folder.join(name)),
                ),
                false => gate.push(folder.clone()),
            }
        }
        gate.extend(
            self.chosen
                .iter()
                .filter_map(|choice| if let Choice::File(path) = choice { Some(path.clone()) } else { None }),
        );
        gate.extend(self.program.iter().chain(&self.prices).cloned().chain(store::path_in("CALLGATE_ADMIN_POLICY")));
        for (variable, names) in Agent::value_variants().iter().filter_map(|agent| agent.profile().moved_by) {
            gate.extend(store::path_in(variable).iter().flat_map(|folder| names.iter().map(|name| folder.join(name))));
        }
        let temp = store::path_in("TMPDIR")
            .filter(|folder| folder.parent().is_some())
            .into_iter()
            .chain(["/tmp", "/var/tmp"].map(PathBuf::from));
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        Machine {
            home: places.home.clone(),
            temp: temp.map(text).collect(),
            gate: gate.into_iter().map(text).collect(),
        }
    }
}
