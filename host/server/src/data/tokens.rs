//! Tokens. Each is 256 random bits, so a plain digest protects it.

use callgate_core::{Error, text};
use callgate_fleet::wire::{MadeToken, NewToken, Role, TokenInfo};

use super::connection::Connection;
use super::deeds::{self, Deed};
use super::parameter::{Parameter, parameters};
use super::row::{Json, from_row};
use super::{DAY_SECONDS, Data, now};
use crate::who::Who;

pub const FIRST_TOKEN_NAME: &str = "admin";
const COLUMNS: &str = "name, role, created, NULLIF(expires, 0) AS expires, group_names";
const GROUPS: usize = 32;
const LONGEST_SECONDS: i64 = 36_500 * DAY_SECONDS;

struct TokenRow {
    name: String,
    role: String,
    created: i64,
    expires: Option<i64>,
    group_names: Json<Vec<String>>,
}
from_row!(TokenRow { name, role, created, expires, group_names });

impl From<TokenRow> for TokenInfo {
    fn from(TokenRow { name, role, created, expires, group_names }: TokenRow) -> Self {
        Self { name, role, created, expires, groups: group_names.0 }
    }
}

fn check(new: &NewToken) -> Result<(), Error> {
    if !text::is_name(&new.name) || !new.groups.iter().all(|group| text::is_name(group)) {
        return Err(Error::Input(text::NAME_RULE.into()));
    }
    if new.groups.len() > GROUPS {
        return Err(Error::Input(format!("a token is in {GROUPS} groups at most")));
    }
    if new.expires_in.is_some_and(|seconds| !(1..=LONGEST_SECONDS).contains(&seconds)) {
        return Err(Error::Input("a token lasts from one second to 36,500 days, or for ever".into()));
    }
    Ok(())
}

/// One who has the database itself has no token, and so no name to be recorded under.
fn record(connection: &mut Connection, by: Option<&Who>, name: &str, status: &str) -> Result<(), Error> {
    match by {
        Some(who) => deeds::record(connection, who, &Deed::new("token", name, status)),
        None => Ok(()),
    }
}

impl Data {
    /// Gives the token, which is not kept. Absent if the name has one.
    pub fn add_token(&self, new: &NewToken) -> Result<Option<MadeToken>, Error> {
        self.add_token_by(None, new)
    }

    pub(crate) fn add_token_by(&self, by: Option<&Who>, new: &NewToken) -> Result<Option<MadeToken>, Error> {
        check(new)?;
        let token = format!("cgt_{}", text::random_id(32)?);
        let created = now();
        let expires = new.expires_in.map_or(0, |seconds| created + seconds);
        let sql =
            format!("INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING RETURNING {COLUMNS}");
        let groups = Parameter::json(&new.groups);
        let row = parameters![&new.name, new.role.name(), text::sha256(&token), created, expires, groups];
        self.database.transaction(|connection| {
            let Some(added) = connection.row::<TokenRow>(&sql, &row)? else { return Ok(None) };
            record(connection, by, &new.name, "added")?;
            Ok(Some(MadeToken { info: added.into(), token }))
        })
    }

    /// Makes an admin's token if there is no token at all.
    pub fn add_first_token(&self) -> Result<Option<MadeToken>, Error> {
        if !self.tokens()?.is_empty() {
            return Ok(None);
        }
        self.add_token(&NewToken {
            name: FIRST_TOKEN_NAME.into(),
            role: Role::Admin,
            groups: Vec::new(),
            expires_in: None,
        })
    }

    pub fn tokens(&self) -> Result<Vec<TokenInfo>, Error> {
        let rows: Vec<TokenRow> = self.database.rows(&format!("SELECT {COLUMNS} FROM tokens ORDER BY name"), &[])?;
        Ok(rows.into_iter().map(TokenInfo::from).collect())
    }

    /// Absent if there was none.
    pub fn remove_token(&self, name: &str) -> Result<Option<TokenInfo>, Error> {
        self.remove_token_by(None, name)
    }

    pub(crate) fn remove_token_by(&self, by: Option<&Who>, name: &str) -> Result<Option<TokenInfo>, Error> {
        let sql = format!("DELETE FROM tokens WHERE name = $1 RETURNING {COLUMNS}");
        self.database.transaction(|connection| {
            let Some(removed) = connection.row::<TokenRow>(&sql, &parameters![name])? else { return Ok(None) };
            record(connection, by, name, "removed")?;
            Ok(Some(removed.into()))
        })
    }

    /// The token may have expired. One with a role of a later version has no holder.
    pub(crate) fn token_holder(&self, digest: &str) -> Result<Option<Who>, Error> {
        let sql = format!("SELECT {COLUMNS} FROM tokens WHERE hash = $1");
        let Some(token) = self.database.row::<TokenRow>(&sql, &parameters![digest])? else { return Ok(None) };
        Ok(Role::named(&token.role).map(|role| Who {
            runner: token.name.clone(),
            name: token.name,
            role,
            groups: token.group_names.0,
            expires: token.expires,
        }))
    }
}
