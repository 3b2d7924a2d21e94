//! Tokens. Each is 256 random bits, so a plain digest protects it.

use callgate_core::{Error, text};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::connection::unavailable;
use super::{Data, now};
use crate::who::{Role, Who};

pub const FIRST_TOKEN_NAME: &str = "admin";

#[derive(Deserialize, Serialize)]
pub struct TokenInfo {
    pub name: String,
    /// It may be one of a later version.
    pub role: String,
    /// In seconds since 1970.
    pub created: i64,
}

impl Data {
    /// Gives the token, which is not kept. Absent if the name has one.
    pub fn add_token(&self, name: &str, role: Role) -> Result<Option<String>, Error> {
        if !text::is_name(name) {
            return Err(Error::Input(text::NAME_RULE.into()));
        }
        let token = format!("cgt_{}", text::random_id(32)?);
        let sql = "INSERT INTO tokens VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING name";
        let row = [json!(name), json!(role), json!(text::sha256(&token)), json!(now())];
        let inserted = self.database.write(sql, &row)?;
        Ok(if inserted.is_empty() { None } else { Some(token) })
    }

    /// Makes an admin's token if there is no token at all.
    pub fn add_first_token(&self) -> Result<Option<String>, Error> {
        if self.tokens()?.is_empty() { self.add_token(FIRST_TOKEN_NAME, Role::Admin) } else { Ok(None) }
    }

    pub fn tokens(&self) -> Result<Vec<TokenInfo>, Error> {
        let rows = self.database.rows("SELECT name, role, created FROM tokens ORDER BY name", &[])?;
        serde_json::from_value(rows.into()).map_err(unavailable)
    }

    /// False if there was none.
    pub fn remove_token(&self, name: &str) -> Result<bool, Error> {
        let removed = self.database.write("DELETE FROM tokens WHERE name = $1 RETURNING name", &[json!(name)])?;
        Ok(!removed.is_empty())
    }

    pub(crate) fn token_holder(&self, digest: &str) -> Result<Option<Who>, Error> {
        if let Some(row) = self.database.row("SELECT name, role FROM tokens WHERE hash = $1", &[json!(digest)])?
            && let Some(name) = row["name"].as_str()
            && let Ok(role) = Role::deserialize(&row["role"])
        {
            return Ok(Some(Who { name: name.into(), role, runner: name.into() }));
        }
        Ok(None)
    }
}
