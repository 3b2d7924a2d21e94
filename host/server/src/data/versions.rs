//! Every policy and module that was drafted. A version's content never changes.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use callgate_core::modules::Signature;
use callgate_core::{Error, text};
use callgate_fleet::wire::{Version, VersionState};

use super::connection::{Connection, unavailable};
use super::deeds::{self, Deed};
use super::handouts::{self, Recipient, Shelf};
use super::parameter::{Parameter, parameters};
use super::row::from_row;
use super::{Data, now};
use crate::who::Who;

/// The name of the policy's rows. No module can have it.
pub(super) const POLICY_NAME: &str = "";
/// Held by whatever changes the versions, the handouts or the trial.
pub(super) const LOCK: &str = "callgate versions";
const SELECT: &str = "SELECT version, name, digest, author, note, created, replaced,
    (SELECT count(*) FROM handouts WHERE handouts.version = versions.version) AS is_published,
    (SELECT count(*) FROM trial WHERE trial.version = versions.version) AS is_on_trial FROM versions";

pub(crate) enum Content {
    Policy(String),
    Module { name: String, wasm: Vec<u8>, signature: Option<Signature> },
}

struct ContentRow {
    name: String,
    signature: String,
    content: String,
}
from_row!(ContentRow { name, signature, content });

impl Content {
    pub(super) fn missing(version: u64) -> Error {
        Error::Input(format!("there is no version {version}"))
    }

    /// The values of `name, digest, signature`.
    pub(super) fn identity(&self) -> [Parameter<'_>; 3] {
        match self {
            Self::Policy(policy) => parameters![POLICY_NAME, text::sha256(policy), ""],
            Self::Module { name, wasm, signature } => parameters![name, text::sha256(wasm), Parameter::json(signature)],
        }
    }

    fn stored(&self) -> Parameter<'_> {
        match self {
            Self::Policy(policy) => policy.into(),
            Self::Module { wasm, .. } => STANDARD.encode(wasm).into(),
        }
    }
}

struct VersionRow {
    version: u64,
    name: String,
    digest: String,
    author: String,
    note: String,
    created: i64,
    replaced: Option<i64>,
    is_published: bool,
    is_on_trial: bool,
}
from_row!(VersionRow { version, name, digest, author, note, created, replaced, is_published, is_on_trial });

impl From<VersionRow> for Version {
    fn from(row: VersionRow) -> Self {
        let state = match row {
            VersionRow { is_published: true, .. } => VersionState::Published,
            VersionRow { is_on_trial: true, .. } => VersionState::Trial,
            VersionRow { replaced: Some(_), .. } => VersionState::Retired,
            _ => VersionState::Draft,
        };
        Self {
            version: row.version,
            module: Some(row.name).filter(|name| name != POLICY_NAME),
            digest: row.digest,
            author: row.author,
            note: row.note,
            created: row.created,
            state,
            replaced: row.replaced.map(i64::unsigned_abs).filter(|&version| version > 0),
        }
    }
}

/// One page of versions.
pub(crate) struct VersionSearch {
    /// Only those of the module with this name, or with an empty one, of the policy.
    pub(crate) name: Option<String>,
    pub(crate) only_published: bool,
    pub(crate) before: u64,
    pub(crate) limit: u64,
}

pub(super) fn name_of(version: &Version) -> &str {
    version.module.as_deref().unwrap_or(POLICY_NAME)
}

fn find(connection: &mut Connection, version: u64) -> Result<Option<Version>, Error> {
    let row = connection.row::<VersionRow>(&format!("{SELECT} WHERE version = $1"), &parameters![version])?;
    Ok(row.map(Version::from))
}

pub(super) fn get(connection: &mut Connection, version: u64) -> Result<Version, Error> {
    find(connection, version)?.ok_or_else(|| Content::missing(version))
}

/// It needs the [`LOCK`].
pub(super) fn insert(
    connection: &mut Connection,
    author: &str,
    note: &str,
    content: &Content,
) -> Result<Version, Error> {
    let latest: u64 = connection.row("SELECT COALESCE(MAX(version), 0) FROM versions", &[])?.unwrap_or(0);
    let sql = "INSERT INTO versions (name, digest, signature, version, author, note, created, content)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
    let mut row = Vec::from(content.identity());
    row.extend(parameters![latest + 1, author, note, now(), content.stored()]);
    connection.execute(sql, &row)?;
    get(connection, latest + 1)
}

/// Notes in the ledger what was done with a version.
pub(super) fn record(connection: &mut Connection, who: &Who, version: &Version, status: &str) -> Result<(), Error> {
    let kind = if version.module.is_some() { "module" } else { "policy" };
    let revision = Some(Shelf::read(connection)?.revision(Recipient::Everyone));
    let deed = Deed { version: Some(version.version), revision, ..Deed::new(kind, name_of(version), status) };
    deeds::record(connection, who, &deed)
}

impl Data {
    /// The same draft twice, as after a lost response, is one version.
    pub(crate) fn draft(&self, who: &Who, note: &str, content: &Content) -> Result<Version, Error> {
        let sql = "SELECT version FROM versions WHERE version = (SELECT MAX(version) FROM versions WHERE name = $1)
            AND digest = $2 AND signature = $3 AND author = $4 AND note = $5 AND replaced IS NULL";
        let mut same = Vec::from(content.identity());
        same.extend(parameters![&who.name, note]);
        self.database.transaction(|connection| {
            connection.lock(LOCK)?;
            if let Some(known) = connection.row(sql, &same)? {
                return get(connection, known);
            }
            let version = insert(connection, &who.name, note, content)?;
            record(connection, who, &version, "drafted")?;
            Ok(version)
        })
    }

    pub(crate) fn version(&self, version: u64) -> Result<Option<Version>, Error> {
        self.database.with(|connection| find(connection, version))
    }

    /// The latest first.
    pub(crate) fn versions(&self, search: &VersionSearch) -> Result<Vec<Version>, Error> {
        let mut filter = String::from("version < $1");
        let mut parameters = Vec::from(parameters![search.before, search.limit]);
        if let Some(name) = &search.name {
            filter += " AND name = $3";
            parameters.push(name.into());
        }
        if search.only_published {
            filter += " AND version IN (SELECT version FROM handouts)";
        }
        let sql = format!("{SELECT} WHERE {filter} ORDER BY version DESC LIMIT $2");
        Ok(self.database.rows::<VersionRow>(&sql, &parameters)?.into_iter().map(Version::from).collect())
    }

    pub(crate) fn content(&self, version: u64) -> Result<Content, Error> {
        let sql = "SELECT name, signature, content FROM versions WHERE version = $1";
        let row = self.database.row(sql, &parameters![version])?;
        let ContentRow { name, signature, content } = row.ok_or_else(|| Content::missing(version))?;
        if name == POLICY_NAME {
            return Ok(Content::Policy(content));
        }
        let wasm = STANDARD.decode(content).map_err(unavailable)?;
        Ok(Content::Module { name, wasm, signature: handouts::signature_in(&signature) })
    }
}
