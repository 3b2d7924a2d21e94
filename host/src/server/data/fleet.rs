//! Tokens, runners, and the policy and modules that are handed out.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Data, now};
use crate::modules::Signature;
use crate::remote::fleet::{Handout, Offer};
use crate::{Error, text};

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    /// Asks, ships its ledger and fetches the policy. It can never approve
    Runner,
    /// Decides requests, and reads the ledger and the sessions
    Approver,
    /// All of that, and sets the policy and the modules
    Admin,
}

/// Who makes a request.
#[derive(Clone)]
pub(crate) struct Who {
    /// The name of the token.
    pub(crate) name: String,
    pub(crate) role: Role,
    /// Which of the token's machines it says that it is.
    pub(crate) runner: String,
}

impl Who {
    /// The server's own machine. No token can have this name.
    pub(crate) fn local() -> Self {
        Self { name: "(local)".into(), role: Role::Runner, runner: "(local)".into() }
    }
}

impl Data {
    /// Gives the token, which is not kept. It is 256 random bits, so a plain digest protects it.
    pub(crate) fn add_token(&self, name: &str, role: Role) -> Result<Option<String>, Error> {
        if !text::is_name(name) {
            return Err(Error::Input(text::NAME_RULE.into()));
        }
        let token = format!("cgt_{}", text::random_id(32)?);
        let sql = "INSERT INTO tokens VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING name";
        Ok(self
            .database
            .write(sql, &[json!(name), json!(role), json!(text::sha256(&token)), json!(now())])?
            .first()
            .map(|_| token))
    }

    pub(crate) fn tokens(&self) -> Result<Vec<Value>, Error> {
        self.database.rows("SELECT name, role, created FROM tokens ORDER BY name", &[])
    }

    pub(crate) fn remove_token(&self, name: &str) -> Result<bool, Error> {
        Ok(!self.database.write("DELETE FROM tokens WHERE name = $1 RETURNING name", &[json!(name)])?.is_empty())
    }

    pub(crate) fn token_holder(&self, hash: &str) -> Result<Option<Who>, Error> {
        let row = self
            .database
            .rows("SELECT name, role FROM tokens WHERE hash = $1", &[json!(hash)])?
            .pop()
            .unwrap_or_default();
        let holder = row["name"].as_str().zip(Role::deserialize(&row["role"]).ok());
        Ok(holder.map(|(name, role)| Who { name: name.into(), role, runner: name.into() }))
    }

    pub(crate) fn note_heartbeat(&self, who: &Who, [version, policy, problem]: [&str; 3]) -> Result<(), Error> {
        let sql = "INSERT INTO runners VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (owner, runner) DO UPDATE
            SET version = excluded.version, policy = excluded.policy, problem = excluded.problem, seen = excluded.seen";
        self.database
            .write(
                sql,
                &[json!(who.name), json!(who.runner), json!(version), json!(policy), json!(problem), json!(now())],
            )
            .map(drop)
    }

    pub(crate) fn runners(&self) -> Result<Vec<Value>, Error> {
        self.database.rows("SELECT * FROM runners ORDER BY seen DESC LIMIT 5000", &[])
    }

    /// What is handed out. The policy's text is left out unless it is wanted.
    pub(crate) fn handout(&self, with_policy: bool) -> Result<Handout, Error> {
        let sql = "SELECT name, digest, signature, CASE WHEN name = '' AND $1 = 1 THEN content ELSE '' END AS content FROM handouts ORDER BY name";
        let (mut handout, mut described) = (Handout::default(), String::new());
        for row in self.database.rows(sql, &[json!(u8::from(with_policy))])? {
            let [name, digest, signature, content] =
                ["name", "digest", "signature", "content"].map(|key| row[key].as_str().unwrap_or_default());
            described.extend([name, " ", digest, " ", signature, "\n"]);
            match name {
                "" => handout.policy = content.into(),
                _ => drop(handout.modules.insert(
                    name.into(),
                    Offer { digest: digest.into(), signature: serde_json::from_str(signature).ok() },
                )),
            }
        }
        Ok(Handout { revision: text::sha256(described), ..handout })
    }

    fn hand_out(&self, row: [Value; 4]) -> Result<(), Error> {
        let sql = "INSERT INTO handouts VALUES ($1, $2, $3, $4) ON CONFLICT (name) DO UPDATE
            SET digest = excluded.digest, signature = excluded.signature, content = excluded.content";
        self.database.write(sql, &row).map(drop)
    }

    pub(crate) fn set_policy(&self, policy: &str) -> Result<(), Error> {
        self.hand_out([json!(""), json!(text::sha256(policy)), json!(""), json!(policy)])
    }

    pub(crate) fn set_module(&self, name: &str, wasm: &[u8], signature: Option<&Signature>) -> Result<(), Error> {
        self.hand_out([json!(name), json!(text::sha256(wasm)), json!(signature), json!(STANDARD.encode(wasm))])
    }

    /// A module's bytes, in base64.
    pub(crate) fn module(&self, name: &str) -> Result<Option<Value>, Error> {
        Ok(self
            .database
            .rows("SELECT name, digest, content AS wasm FROM handouts WHERE name = $1 AND name <> ''", &[json!(name)])?
            .pop())
    }

    pub(crate) fn module_bytes(&self, name: &str) -> Result<Vec<u8>, Error> {
        let wasm = self.module(name)?.and_then(|module| STANDARD.decode(module["wasm"].as_str()?).ok());
        wasm.ok_or_else(|| Error::module(name, "it was withdrawn"))
    }

    pub(crate) fn remove_module(&self, name: &str) -> Result<(), Error> {
        self.database.write("DELETE FROM handouts WHERE name = $1 AND name <> ''", &[json!(name)]).map(drop)
    }

    /// Says whether this replica is the one to send a message.
    pub(crate) fn announce(&self, request: &str, stage: &str) -> Result<bool, Error> {
        let sql = "INSERT INTO announcements VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING request";
        Ok(!self.database.write(sql, &[json!(request), json!(stage), json!(now())])?.is_empty())
    }

    /// Forgets what nothing needs any more. Entries and sessions stay.
    pub(crate) fn tidy(&self) -> Result<(), Error> {
        let month = [json!(now() - 31 * 86_400)];
        self.database.write("DELETE FROM announcements WHERE made < $1", &month)?;
        self.database.write("DELETE FROM runners WHERE seen < $1", &month)?;
        match self.local {
            Some(_) => Ok(()),
            None => self.database.write("DELETE FROM requests WHERE expires < $1", &[json!(now() - 600)]).map(drop),
        }
    }
}
