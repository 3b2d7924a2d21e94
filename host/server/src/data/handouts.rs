//! The policy and the modules that are handed out: the published ones, and to some runners the one on trial.

use callgate_core::modules::Signature;
use callgate_core::{Error, text};
use callgate_fleet::wire::{Handout, ModuleFile, Offer};

use super::Data;
use super::connection::Connection;
use super::parameter::parameters;
use super::row::{Json, from_row};
use super::versions::{Content, POLICY_NAME};
use crate::who::Who;

/// The policy or a module, without its content.
struct Item {
    name: String,
    digest: String,
    /// JSON for a module, and empty for the policy.
    signature: String,
    version: u64,
    /// Those who get it in place of the published one. Absent if it is the published one.
    runners: Json<Option<Vec<String>>>,
}
from_row!(Item { name, digest, signature, version, runners });

pub(super) fn signature_in(json: &str) -> Option<Signature> {
    serde_json::from_str(json).ok()
}

/// All that is handed out to anyone, as it was at one moment.
pub(crate) struct Shelf(Vec<Item>);

/// Whom something is handed to. A trial can name a machine, or the token of many.
#[derive(Clone, Copy)]
pub(crate) enum Recipient<'a> {
    Everyone,
    Runner { owner: &'a str, runner: &'a str },
}

impl<'a> From<&'a Who> for Recipient<'a> {
    fn from(who: &'a Who) -> Self {
        Self::Runner { owner: &who.name, runner: &who.runner }
    }
}

impl Item {
    fn is_tried_by(&self, recipient: Recipient) -> bool {
        let Recipient::Runner { owner, runner } = recipient else { return false };
        self.runners.0.iter().flatten().any(|name| name == owner || name == runner)
    }
}

impl Shelf {
    pub(super) fn read(connection: &mut Connection) -> Result<Self, Error> {
        let sql = "SELECT name, digest, signature, version, 'null' AS runners FROM handouts
            UNION ALL SELECT name, digest, signature, version, runners FROM trial ORDER BY name";
        connection.rows(sql, &[]).map(Self)
    }

    fn items(&self, recipient: Recipient) -> impl Iterator<Item = &Item> {
        let tried = self.0.iter().find(|item| item.is_tried_by(recipient));
        self.0.iter().filter(move |item| match tried {
            Some(tried) if tried.name == item.name => tried.version == item.version,
            _ => item.runners.0.is_none(),
        })
    }

    fn item(&self, recipient: Recipient, name: &str) -> Option<&Item> {
        self.items(recipient).find(|item| item.name == name)
    }

    pub(crate) fn is_on_trial(&self, recipient: Recipient) -> bool {
        self.0.iter().any(|item| item.is_tried_by(recipient))
    }

    /// Changes when anything that the recipient gets does.
    pub(crate) fn revision(&self, recipient: Recipient) -> String {
        let line = |item: &Item| format!("{} {} {}\n", item.name, item.digest, item.signature);
        text::sha256(self.items(recipient).map(line).collect::<String>())
    }

    pub(crate) fn policy_digest(&self, recipient: Recipient) -> String {
        self.item(recipient, POLICY_NAME).map_or_else(|| text::sha256(""), |item| item.digest.clone())
    }
}

impl Data {
    pub(crate) fn shelf(&self) -> Result<Shelf, Error> {
        self.database.with(Shelf::read)
    }

    pub(crate) fn handout(&self, recipient: Recipient) -> Result<Handout, Error> {
        let shelf = self.shelf()?;
        let mut handout = Handout { revision: shelf.revision(recipient), ..Handout::default() };
        for item in shelf.items(recipient) {
            if item.name == POLICY_NAME {
                handout.policy = self.stored_content(item)?;
            } else {
                let offer = Offer { digest: item.digest.clone(), signature: signature_in(&item.signature) };
                handout.modules.insert(item.name.clone(), offer);
            }
        }
        Ok(handout)
    }

    pub(crate) fn module(&self, recipient: Recipient, name: &str) -> Result<Option<ModuleFile>, Error> {
        let shelf = self.shelf()?;
        let Some(item) = shelf.item(recipient, name).filter(|_| name != POLICY_NAME) else { return Ok(None) };
        let wasm = Some(self.stored_content(item)?);
        Ok(Some(ModuleFile { name: name.into(), digest: item.digest.clone(), wasm }))
    }

    pub(crate) fn module_bytes(&self, name: &str) -> Result<Vec<u8>, Error> {
        let wasm = self.module(Recipient::Everyone, name)?.and_then(|module| module.bytes());
        wasm.ok_or_else(|| Error::module(name, "it was withdrawn"))
    }

    /// It goes by the digest, so a change since the shelf was read cannot give it another's content.
    fn stored_content(&self, item: &Item) -> Result<String, Error> {
        let parameters = parameters![&item.name, &item.digest];
        for table in ["handouts", "versions"] {
            let sql = format!("SELECT content FROM {table} WHERE name = $1 AND digest = $2 LIMIT 1");
            if let Some(content) = self.database.row(&sql, &parameters)? {
                return Ok(content);
            }
        }
        Err(Content::missing(item.version))
    }
}
