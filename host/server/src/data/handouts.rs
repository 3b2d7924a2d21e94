//! The policy and the modules that are handed out.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use callgate_core::modules::Signature;
use callgate_core::{Error, text};
use callgate_fleet::wire::{Handout, ModuleFile, Offer};
use serde_json::{Value, json};

use super::Data;
use super::connection::unavailable;

/// The name of the policy's row. No module can have it.
const POLICY_NAME: &str = "";

fn cell<'a>(row: &'a Value, column: &str) -> &'a str {
    row[column].as_str().unwrap_or_default()
}

fn revision_of(rows: &[Value]) -> String {
    let line = |row| format!("{} {} {}\n", cell(row, "name"), cell(row, "digest"), cell(row, "signature"));
    text::sha256(rows.iter().map(line).collect::<String>())
}

impl Data {
    /// That of [`Self::handout`], without reading the policy.
    pub(crate) fn revision(&self) -> Result<String, Error> {
        let rows = self.database.rows("SELECT name, digest, signature FROM handouts ORDER BY name", &[])?;
        Ok(revision_of(&rows))
    }

    pub(crate) fn handout(&self) -> Result<Handout, Error> {
        let sql = "SELECT name, digest, signature, CASE WHEN name = '' THEN content ELSE '' END AS policy
            FROM handouts ORDER BY name";
        let rows = self.database.rows(sql, &[])?;
        let mut handout = Handout { revision: revision_of(&rows), ..Handout::default() };
        for row in &rows {
            let name = cell(row, "name");
            if name == POLICY_NAME {
                handout.policy = cell(row, "policy").into();
            } else {
                let signature = serde_json::from_str(cell(row, "signature")).ok();
                handout.modules.insert(name.into(), Offer { digest: cell(row, "digest").into(), signature });
            }
        }
        Ok(handout)
    }

    pub(crate) fn set_policy(&self, policy: &str) -> Result<(), Error> {
        self.hand_out(POLICY_NAME, text::sha256(policy), json!(""), policy)
    }

    pub(crate) fn set_module(&self, name: &str, wasm: &[u8], signature: Option<&Signature>) -> Result<(), Error> {
        self.hand_out(name, text::sha256(wasm), json!(signature), &STANDARD.encode(wasm))
    }

    fn hand_out(&self, name: &str, digest: String, signature: Value, content: &str) -> Result<(), Error> {
        let sql = "INSERT INTO handouts VALUES ($1, $2, $3, $4) ON CONFLICT (name) DO UPDATE
            SET digest = excluded.digest, signature = excluded.signature, content = excluded.content";
        self.database.write(sql, &[json!(name), json!(digest), signature, json!(content)])?;
        Ok(())
    }

    pub(crate) fn module(&self, name: &str) -> Result<Option<ModuleFile>, Error> {
        let sql = "SELECT name, digest, content AS wasm FROM handouts WHERE name = $1 AND name <> ''";
        let row = self.database.row(sql, &[json!(name)])?;
        row.map(serde_json::from_value).transpose().map_err(unavailable)
    }

    pub(crate) fn module_bytes(&self, name: &str) -> Result<Vec<u8>, Error> {
        let wasm = self.module(name)?.and_then(|module| module.bytes());
        wasm.ok_or_else(|| Error::module(name, "it was withdrawn"))
    }

    pub(crate) fn remove_module(&self, name: &str) -> Result<(), Error> {
        self.database.write("DELETE FROM handouts WHERE name = $1 AND name <> ''", &[json!(name)])?;
        Ok(())
    }
}
