//! Takes on the policy and the modules that a server hands out. A bad one leaves the last good one in force.

use std::collections::BTreeSet;

use callgate_core::modules::Signature;
use callgate_core::places::POLICY_FILE;
use callgate_core::policy::Policies;
use callgate_core::state::Folder;
use callgate_core::swap::{Candidate, Module, Swapper};
use callgate_core::{Error, files, text};
use serde::{Deserialize, Serialize};

use crate::wire::{Handout, Offer};

const MODULES_FILE: &str = "modules.json";
const VERSION: u32 = 1;

/// The modules that came from the server, and so can be withdrawn by it.
#[derive(Deserialize, Serialize)]
struct Adopted {
    version: u32,
    names: BTreeSet<String>,
}

struct Fetched<'a> {
    name: &'a str,
    offer: &'a Offer,
    wasm: Vec<u8>,
}

impl Fetched<'_> {
    fn candidate(&self) -> Candidate<'_> {
        let signature = self.offer.signature.clone();
        Candidate { name: self.name, wasm: &self.wasm, signature, ..Candidate::default() }
    }
}

/// The same file may come again with a signature for a higher version.
fn is_offered(module: &Module, offer: &Offer) -> bool {
    let signer = offer.signature.as_ref().map(|signature| &signature.key);
    let version = offer.signature.as_ref().and_then(Signature::module_version);
    module.digest == offer.digest && module.signed_by.as_ref() == signer && module.version == version
}

pub struct Adopter {
    /// Where the gate looks for the server's policy.
    folder: Folder,
    policies: Policies,
    swapper: Swapper,
}

impl Adopter {
    pub fn new(folder: Folder, policies: &Policies, swapper: &Swapper) -> Self {
        Self { folder, policies: policies.clone(), swapper: swapper.clone() }
    }

    /// `fetch` gives the bytes of a module that is not in force yet.
    pub fn adopt(&self, handout: &Handout, fetch: impl Fn(&str) -> Result<Vec<u8>, Error>) -> Result<(), Error> {
        let known = self.adopted_names()?;
        let offered: BTreeSet<String> = handout.modules.keys().cloned().collect();
        let withdrawn: Vec<String> = known.difference(&offered).cloned().collect();
        let fetched = self.fetch_new(handout, fetch)?;
        let candidates: Vec<Candidate> = fetched.iter().map(Fetched::candidate).collect();
        // Modules are judged under the policy that they come with, which may trust new keys.
        let swapper = self.swapper.serving(&handout.policy);
        // Until the switch is made, either set may be the one that a crash leaves in force.
        swapper.replace(&candidates, &withdrawn, || self.save_names(&known | &offered))?;
        self.folder.within(|dir| files::replace_durably(dir, POLICY_FILE, handout.policy.as_bytes()))?;
        self.policies.forget();
        self.save_names(offered)
    }

    /// Gives up the server's policy, and every module that came from it.
    pub(crate) fn give_up(&self) -> Result<(), Error> {
        self.adopt(&Handout::default(), |_| Ok(Vec::new()))?;
        self.folder.within(|dir| dir.remove_file(POLICY_FILE))
    }

    fn fetch_new<'a>(
        &self,
        handout: &'a Handout,
        fetch: impl Fn(&str) -> Result<Vec<u8>, Error>,
    ) -> Result<Vec<Fetched<'a>>, Error> {
        let mut fetched = Vec::new();
        for (name, offer) in &handout.modules {
            let in_force = self.swapper.list()?;
            if in_force.iter().any(|module| module.name == *name && is_offered(module, offer)) {
                continue;
            }
            let wasm = fetch(name)?;
            if text::sha256(&wasm) != offer.digest {
                return Err(Error::module(name, "the server sent other bytes than it named"));
            }
            fetched.push(Fetched { name, offer, wasm });
        }
        Ok(fetched)
    }

    fn adopted_names(&self) -> Result<BTreeSet<String>, Error> {
        let bytes = self.folder.within(|dir| files::if_present(files::read_private(dir, MODULES_FILE)))?;
        match serde_json::from_slice(text::without_bom(&bytes.unwrap_or_default())) {
            Ok(Adopted { version: VERSION, names }) => Ok(names),
            _ => Ok(BTreeSet::new()),
        }
    }

    fn save_names(&self, names: BTreeSet<String>) -> Result<(), Error> {
        let adopted = Adopted { version: VERSION, names };
        self.folder.within(|dir| files::replace_durably(dir, MODULES_FILE, &serde_json::to_vec(&adopted)?))
    }
}
