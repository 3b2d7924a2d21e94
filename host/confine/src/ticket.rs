//! What a hook tells `callgate exec`, so that the command is confined by the very policy that allowed it.
//!
//! The agent's shell starts `exec`, with a folder and variables that the model can choose. So `exec` takes neither.

use std::collections::BTreeMap;
use std::path::{self, Path, PathBuf};
use std::{env, io};

use callgate_core::gate::Options;
use callgate_core::policy::{Choice, Wrapper};
use callgate_core::state::{Area, Folder};
use callgate_core::wit::Call;
use callgate_core::{Error, State, files, text, world};
use serde::{Deserialize, Serialize};

use crate::probe::Probed;

const VERSION: u32 = 1;
const MEBIBYTES: usize = 1;
/// There is one for each workspace and set of variables. A hook writes it again if it is gone.
const KEPT: usize = 1_000;
/// With those that the engine may see, these say where policies and protected files are.
const VARIABLES: [&str; 3] = ["CALLGATE_ADMIN_POLICY", "HOME", "SHELL"];

#[derive(Clone, Deserialize, Serialize)]
pub struct Ticket {
    version: u32,
    pub workspace: Vec<String>,
    policies: Vec<PathBuf>,
    pub state: Option<PathBuf>,
    variables: BTreeMap<String, PathBuf>,
}

impl Ticket {
    pub fn read(file: &Path) -> Result<Self, Error> {
        match serde_json::from_slice::<Self>(text::without_bom(&files::read_named(file, MEBIBYTES)?)) {
            Ok(ticket) if ticket.version == VERSION && ticket.can_be_set() => Ok(ticket),
            _ => Err(Error::bad_file(file, "it is damaged, or from another version. Run the command again without it")),
        }
    }

    /// Whether an environment can hold its variables.
    fn can_be_set(&self) -> bool {
        self.variables.iter().all(|(name, value)| is_variable(name) && !value.to_string_lossy().contains('\0'))
    }

    pub fn policies(&self) -> Vec<Choice> {
        self.policies.iter().map(Choice::named).collect()
    }

    /// Gives this process the hook's variables, and no others.
    ///
    /// # Safety
    /// The process must have one thread.
    #[allow(unsafe_code, reason = "the environment has no safe interface")]
    pub unsafe fn replace_environment(&self) {
        for (name, _) in env::vars_os().filter(|(name, _)| is_variable(&name.to_string_lossy())) {
            // SAFETY: no other thread can be reading it.
            unsafe { env::remove_var(name) };
        }
        for (name, value) in &self.variables {
            // SAFETY: as above.
            unsafe { env::set_var(name, value) };
        }
    }
}

fn is_variable(name: &str) -> bool {
    !name.is_empty() && !name.contains(['=', '\0'])
}

/// The wrapper of a hook.
pub struct Ticketed {
    program: Option<PathBuf>,
    /// Absent if a policy has no name that `exec` could be given.
    policies: Option<Vec<PathBuf>>,
    state: State,
    /// Gives the variables that move an agent's settings.
    agents_variables: fn() -> Vec<&'static str>,
    probed: Probed,
}

impl Ticketed {
    pub fn new(state: &State, options: &Options, agents_variables: fn() -> Vec<&'static str>) -> Self {
        let name = |choice: &Choice| match choice {
            Choice::Preset(name) => Some(name.into()),
            Choice::File(path) => Some(path.clone()),
            Choice::Text { .. } => None,
        };
        Self {
            program: options.program.clone(),
            policies: options.policies.iter().map(name).collect(),
            state: state.clone(),
            agents_variables,
            probed: Probed::default(),
        }
    }

    fn variables(&self) -> BTreeMap<String, PathBuf> {
        let mut variables = BTreeMap::new();
        for &name in VARIABLES.iter().chain(world::VARIABLES) {
            variables.extend(env::var_os(name).map(|value| (name.into(), value.into())));
        }
        // These can be relative to the hook's folder.
        for name in (self.agents_variables)().into_iter().chain(["CALLGATE_HOME"]) {
            variables.extend(env::var_os(name).and_then(|value| Some((name.into(), path::absolute(value).ok()?))));
        }
        variables
    }

    fn issue(&self, roots: &[String]) -> Option<PathBuf> {
        let ticket = Ticket {
            version: VERSION,
            workspace: roots.into(),
            policies: self.policies.clone()?,
            state: self.state.places().state.clone(),
            variables: self.variables(),
        };
        store(&self.state.folder(Area::Tickets), &serde_json::to_vec(&ticket).ok()?).ok()
    }
}

/// Its name follows from its contents, so a session's commands all look alike.
fn store(folder: &Folder, bytes: &[u8]) -> Result<PathBuf, Error> {
    let name = text::sha256(bytes)[..16].to_owned();
    folder.within(|dir| -> io::Result<()> {
        if files::read_private(dir, &name).is_ok_and(|stored| stored == bytes) {
            return Ok(());
        }
        files::prune(dir, "", KEPT);
        files::replace(dir, &name, bytes)
    })?;
    Ok(folder.path().join(name))
}

impl Wrapper for Ticketed {
    fn words(&self, _call: &Call, roots: &[String]) -> Option<Vec<String>> {
        self.probed.result().as_ref().ok()?;
        let ticket = self.issue(roots)?;
        let words = [self.program.as_ref()?.to_str()?, "exec", "--ticket", ticket.to_str()?];
        Some(words.map(String::from).into())
    }
}
