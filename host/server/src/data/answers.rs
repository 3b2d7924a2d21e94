//! Who has answered each request, so that the entry of the call that asked can name them.

use std::collections::BTreeMap;

use callgate_core::Error;
use callgate_fleet::wire::StoredAnswer;
use serde::Deserialize;

use super::connection::Connection;
use super::now;
use super::parameter::{Parameter, parameters, places};
use super::record::{Kind, Record};
use super::row::{Json, from_row};

struct Answered {
    request: String,
    body: Json<StoredAnswer>,
}
from_row!(Answered { request, body });

/// Keeps the answer that a record tells of, if it is a request's first. The record must not be a runner's word.
pub(super) fn note(connection: &mut Connection, record: &Record) -> Result<(), Error> {
    if record.fields.kind == Kind::Approval
        && let Some(request) = &record.fields.request
        && let Ok(answer) = StoredAnswer::deserialize(&record.json)
    {
        let sql = "INSERT INTO answers VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        connection.execute(sql, &parameters![request, now(), Parameter::json(&answer)])?;
    }
    Ok(())
}

pub(super) fn to(connection: &mut Connection, requests: &[&str]) -> Result<BTreeMap<String, StoredAnswer>, Error> {
    if requests.is_empty() {
        return Ok(BTreeMap::new());
    }
    let sql = format!("SELECT request, body FROM answers WHERE request IN ({})", places(1, requests.len()));
    let parameters: Vec<Parameter> = requests.iter().map(|&request| request.into()).collect();
    let rows: Vec<Answered> = connection.rows(&sql, &parameters)?;
    Ok(rows.into_iter().map(|row| (row.request, row.body.0)).collect())
}
