//! Holds a set of modules to the policies' `[modules]`.
//!
//! No policy is compiled without this check. So it binds a module however that came into the index.

use super::set::ModuleSet;
use super::store::Version;
use crate::error::Error;
use crate::sandbox::Instance;
use crate::wit::{Demand, Minimum, Source};

/// Which modules must be as the policies demand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Checked {
    All,
    /// The one that is being added. Others that are missing or too old may follow.
    Only(String),
    /// The set is for an experiment, and is never put in force.
    Nothing,
}

impl Checked {
    fn includes(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(added) => added == name,
            Self::Nothing => false,
        }
    }
}

impl ModuleSet {
    /// A replacement could leave a demand out, so they are read by the built-in engine.
    pub(crate) fn meet_demands(&self, sources: &[Source], built_in: &mut Instance) -> Result<(), Error> {
        let demands = built_in.demands(sources)?;
        if demands.is_empty() {
            return Ok(());
        }
        let minimums = built_in.minimums(sources)?;
        for demand in &demands {
            self.has_required(demand)?;
        }
        for (name, version) in self.versions.iter().filter(|(name, _)| self.checked.includes(name)) {
            for demand in &demands {
                check_signer(name, version, demand)?;
            }
            for minimum in minimums.iter().filter(|minimum| minimum.name == *name) {
                check_version(version, minimum)?;
            }
        }
        Ok(())
    }

    fn has_required(&self, Demand { source, required, .. }: &Demand) -> Result<(), Error> {
        let is_missing = |name: &str| !self.versions.iter().any(|(known, _)| known == name);
        match required.iter().find(|name| self.checked.includes(name) && is_missing(name)) {
            Some(name) => Err(Error::module(name, format!("{source} requires it. Add it with `callgate module add`"))),
            None => Ok(()),
        }
    }
}

fn check_signer(name: &str, version: &Version, Demand { source, trusted_keys, .. }: &Demand) -> Result<(), Error> {
    if trusted_keys.is_empty() {
        return Ok(());
    }
    match &version.signature {
        Some(signature) if trusted_keys.contains(&signature.key) => signature.check(name, &version.digest),
        _ => Err(Error::module(name, format!("it is not signed by a key that {source} trusts"))),
    }
}

/// A minimum comes with trusted keys, so [`check_signer`] has verified the signature.
fn check_version(version: &Version, Minimum { source, name, version: least }: &Minimum) -> Result<(), Error> {
    let why = match version.signed_version() {
        Some(signed) if signed >= *least => return Ok(()),
        Some(signed) => format!("it is version {signed}"),
        None => "its signature names no version".into(),
    };
    let advice = "Add one that is, with `callgate module add`";
    Err(Error::module(name, format!("{why}, and {source} requires that it is signed as {least} or higher. {advice}")))
}
