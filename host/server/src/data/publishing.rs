//! Changes which version is handed out. Each change is one transaction with its entry in the ledger.

use callgate_core::{Error, Refusal};
use callgate_fleet::wire::Version;

use super::Data;
use super::connection::Connection;
use super::parameter::parameters;
use super::versions::{self, Content, LOCK, name_of};
use crate::who::Who;

/// The author of what `serve --policy` publishes. No token can have this name.
const FILE_AUTHOR: &str = "(serve --policy)";

/// 0 if none is.
fn published(connection: &mut Connection, name: &str) -> Result<u64, Error> {
    Ok(connection.row("SELECT version FROM handouts WHERE name = $1", &parameters![name])?.unwrap_or(0))
}

fn check_published(connection: &mut Connection, name: &str, expected: u64) -> Result<(), Error> {
    let message = match published(connection, name)? {
        actual if actual == expected => return Ok(()),
        0 => "no version of it is published now, so nothing was changed".into(),
        actual => format!("version {actual} is the published one now, so nothing was changed"),
    };
    Err(Error::request(Refusal::Conflict, message))
}

/// Runners that are on a trial must not miss a later change, which may be an urgent one.
fn end_enforced_trial(connection: &mut Connection, name: &str) -> Result<(), Error> {
    connection.execute("DELETE FROM trial WHERE observe = 0 AND name = $1", &parameters![name])?;
    Ok(())
}

/// This ends the version's own trial too.
fn hand_out(connection: &mut Connection, name: &str, version: u64) -> Result<(), Error> {
    let sql = "INSERT INTO handouts (name, digest, signature, content, version)
        SELECT name, digest, signature, content, version FROM versions WHERE version = $1
        ON CONFLICT (name) DO UPDATE SET digest = excluded.digest, signature = excluded.signature,
            content = excluded.content, version = excluded.version";
    connection.execute(sql, &parameters![version])?;
    connection.execute("DELETE FROM trial WHERE version = $1", &parameters![version])?;
    end_enforced_trial(connection, name)
}

fn withdraw(connection: &mut Connection, name: &str) -> Result<(), Error> {
    connection.execute("DELETE FROM handouts WHERE name = $1", &parameters![name])?;
    end_enforced_trial(connection, name)
}

/// Hands it out, and notes what a rollback goes back to.
fn replace(connection: &mut Connection, version: &Version) -> Result<(), Error> {
    let replaced = published(connection, name_of(version))?;
    connection
        .execute("UPDATE versions SET replaced = $2 WHERE version = $1", &parameters![version.version, replaced])?;
    hand_out(connection, name_of(version), version.version)
}

fn publish(connection: &mut Connection, who: &Who, version: &Version) -> Result<(), Error> {
    replace(connection, version)?;
    versions::record(connection, who, version, if version.module.is_some() { "added" } else { "replaced" })
}

fn is_published(connection: &mut Connection, content: &Content) -> Result<bool, Error> {
    let sql = "SELECT version FROM handouts WHERE name = $1 AND digest = $2 AND signature = $3";
    Ok(connection.execute(sql, &content.identity())? > 0)
}

impl Data {
    pub(super) fn change_handouts(
        &self,
        change: impl FnOnce(&mut Connection) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.database.transaction(|connection| {
            connection.lock(LOCK)?;
            change(connection)
        })
    }

    /// The published version of the same policy or module, or 0.
    pub(crate) fn published_beside(&self, version: &Version) -> Result<u64, Error> {
        self.database.with(|connection| published(connection, name_of(version)))
    }

    /// With `replacing`, it is refused unless that version is the published one. Twice is the same as once.
    pub(crate) fn publish(&self, who: &Who, version: &Version, replacing: Option<u64>) -> Result<(), Error> {
        self.change_handouts(|connection| {
            if published(connection, name_of(version))? == version.version {
                return Ok(());
            }
            if let Some(expected) = replacing {
                check_published(connection, name_of(version), expected)?;
            }
            publish(connection, who, version)
        })
    }

    /// Makes a version and publishes it in one step, unless the published one has this content.
    pub(crate) fn publish_new(&self, who: &Who, content: &Content) -> Result<(), Error> {
        self.change_handouts(|connection| {
            if is_published(connection, content)? {
                return Ok(());
            }
            let version = versions::insert(connection, &who.name, "", content)?;
            publish(connection, who, &version)
        })
    }

    /// The same for the file that a replica was started with. Its version is the only record.
    pub(crate) fn publish_file(&self, content: &Content) -> Result<(), Error> {
        self.change_handouts(|connection| {
            if is_published(connection, content)? {
                return Ok(());
            }
            let version = versions::insert(connection, FILE_AUTHOR, "", content)?;
            replace(connection, &version)
        })
    }

    /// Puts back what the published version has replaced, which may be nothing.
    pub(crate) fn roll_back(&self, who: &Who, version: &Version) -> Result<(), Error> {
        self.change_handouts(|connection| {
            check_published(connection, name_of(version), version.version)?;
            match version.replaced {
                Some(earlier) => hand_out(connection, name_of(version), earlier)?,
                None => withdraw(connection, name_of(version))?,
            }
            versions::record(connection, who, version, "rolled back")
        })
    }

    pub(crate) fn withdraw_module(&self, who: &Who, name: &str) -> Result<(), Error> {
        self.change_handouts(|connection| {
            let number = published(connection, name)?;
            let version = versions::get(connection, number)?;
            withdraw(connection, name)?;
            versions::record(connection, who, &version, "removed")
        })
    }
}
