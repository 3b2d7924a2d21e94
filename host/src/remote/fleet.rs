//! Takes on the policy and the modules that a server hands out. A bad one leaves the last good one in force.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::modules::{Candidate, Signature};
use crate::store::files;
use crate::{Error, Gate, text};

pub(crate) const POLICY_FILE: &str = "policy.toml";
/// The names of the modules that came from the server, and so can be withdrawn by it.
const MODULES_FILE: &str = "modules.json";

#[derive(Deserialize, Serialize)]
struct Adopted {
    version: u32,
    names: BTreeSet<String>,
}

/// What `GET /v1/policy` gives.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Handout {
    /// Changes when anything here does.
    pub(crate) revision: String,
    /// Empty if the server has none.
    pub(crate) policy: String,
    pub(crate) modules: BTreeMap<String, Offer>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Offer {
    pub(crate) digest: String,
    pub(crate) signature: Option<Signature>,
}

impl Gate {
    /// This gate with `text` as the server's policy.
    pub(crate) fn serving(&self, text: &str) -> Self {
        let mut sources = self.0.sources.clone();
        sources.served = crate::policy::Served::Text(text.into());
        self.with(sources, crate::modules::Installed::new(true))
    }

    /// Keeps a handout in `folder` of the state, with `fetch` for the bytes of a module.
    pub(crate) fn adopt(
        &self,
        folder: &str,
        handout: &Handout,
        fetch: &dyn Fn(&str) -> Result<Vec<u8>, Error>,
    ) -> Result<(), Error> {
        // Modules are judged under the policy that they come with, which may trust new keys.
        let (store, next) = (&self.0.store, self.serving(&handout.policy));
        let known = store.within(folder, |folder| files::if_present(files::read_private(folder, MODULES_FILE)))?;
        let known = known.and_then(|bytes| serde_json::from_slice::<Adopted>(text::without_bom(&bytes)).ok());
        let mut names = known.filter(|known| known.version == 1).map(|known| known.names).unwrap_or_default();
        let withdrawn: Vec<String> =
            names.iter().filter(|name| !handout.modules.contains_key(*name)).cloned().collect();
        let mut fetched = Vec::new();
        for (name, Offer { digest, signature }) in &handout.modules {
            let signer = signature.as_ref().map(|signature| &signature.key);
            if !self
                .modules()?
                .iter()
                .any(|module| (&module.name, &module.digest, module.signed_by.as_ref()) == (name, digest, signer))
            {
                let wasm = Some(fetch(name)?).filter(|wasm| text::sha256(wasm) == *digest);
                fetched.push((
                    name,
                    wasm.ok_or_else(|| Error::module(name, "the server sent other bytes than it named"))?,
                    signature,
                ));
            }
        }
        let candidates: Vec<_> = fetched
            .iter()
            .map(|(name, wasm, signature)| Candidate {
                name,
                wasm,
                signature: (*signature).clone(),
                ..Candidate::default()
            })
            .collect();
        names.extend(handout.modules.keys().cloned());
        let save = |names| {
            let adopted = Adopted { version: 1, names };
            store.within(folder, |folder| files::replace_durably(folder, MODULES_FILE, &serde_json::to_vec(&adopted)?))
        };
        next.replace_modules(&candidates, &withdrawn, || save(names))?;
        store.within(folder, |folder| files::replace_durably(folder, POLICY_FILE, handout.policy.as_bytes()))?;
        self.forget_policies();
        save(handout.modules.keys().cloned().collect())
    }
}
