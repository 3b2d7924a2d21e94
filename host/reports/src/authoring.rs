//! Starts a policy file, and trusts a project's.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use callgate_core::places::{POLICY_FILE, PROJECT_POLICY};
use callgate_core::policy::{Policies, PolicyText};
use callgate_core::trust::Trust;
use callgate_core::{Error, Places, files, text};

/// The name by which a new policy refers to its schema.
const SCHEMA_FILE: &str = "policy.schema.json";

/// A policy to begin with.
pub struct Starter<'a> {
    pub policy: &'a str,
    /// Goes beside it, for editors.
    pub schema: &'a str,
}

impl Starter<'_> {
    /// Writes the user's policy, and gives its path.
    pub fn write_for_user(&self, places: &Places) -> Result<PathBuf, Error> {
        let Some(config) = &places.config else {
            return Err(Error::Input("set HOME or CALLGATE_HOME to give your policy a place".into()));
        };
        let path = config.join(POLICY_FILE);
        self.write(&path)?;
        Ok(path)
    }

    /// Writes a project's policy, trusts it, and gives its path.
    pub fn write_for_project(&self, workspace: &Path, trust: &Trust) -> Result<PathBuf, Error> {
        let path = workspace.join(PROJECT_POLICY);
        self.write(&path)?;
        trust.set(workspace, Some(&text::sha256(self.policy)))?;
        Ok(path)
    }

    fn write(&self, path: &Path) -> Result<(), Error> {
        let mut file = match create_new(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                return Err(Error::Input(format!("{} already exists, and is left as it is", path.display())));
            }
            created => created.map_err(Error::file(path))?,
        };
        file.write_all(self.policy.as_bytes()).map_err(Error::file(path))?;
        let schema = path.with_file_name(SCHEMA_FILE);
        files::replace_at(&schema, self.schema.as_bytes()).map_err(Error::file(&schema))
    }
}

fn create_new(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    File::create_new(path)
}

/// Trusts a project's policy as it is now, and gives its digest. One with a fault is left untrusted.
pub fn trust_project(workspace: &str, trust: &Trust, policies: &Policies) -> Result<String, Error> {
    let root = Path::new(workspace);
    let digest = PolicyText::read(&root.join(PROJECT_POLICY))?.digest;
    trust.set(root, Some(&digest))?;
    // Only as a part of the user's layer does it show all its faults.
    if let Err(error) = policies.current(&[workspace.into()]) {
        trust.set(root, None)?;
        return Err(error);
    }
    Ok(digest)
}
