//! The entry for what is done to the server itself. It is written in the transaction of the change.

use callgate_core::{Error, text};
use serde::Serialize;

use super::connection::Connection;
use super::ledger;
use super::record::Record;
use crate::who::Who;

#[derive(Serialize)]
pub(super) struct Deed<'a> {
    /// Random if it is absent.
    #[serde(skip)]
    pub(super) id: Option<String>,
    pub(super) kind: &'a str,
    pub(super) name: &'a str,
    pub(super) status: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) version: Option<u64>,
    /// Of the handout, after the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) revision: Option<String>,
}

impl<'a> Deed<'a> {
    pub(super) fn new(kind: &'a str, name: &'a str, status: &'a str) -> Self {
        Self { id: None, kind, name, status, version: None, revision: None }
    }
}

#[derive(Serialize)]
struct DeedEntry<'a> {
    id: String,
    time: String,
    by: &'a str,
    #[serde(flatten)]
    deed: &'a Deed<'a>,
}

pub(super) fn record(connection: &mut Connection, who: &Who, deed: &Deed) -> Result<(), Error> {
    let id = match &deed.id {
        Some(id) => id.clone(),
        None => text::random_id(16)?,
    };
    let entry = DeedEntry { id, time: text::now(), by: &who.name, deed };
    ledger::append(connection, who, &[Record::of(&entry)?])?;
    Ok(())
}
