//! Reads the entries of an earlier schema once, for the columns and tables that schema 3 derives from them.

use callgate_core::Error;
use serde_json::Value;

use super::connection::Connection;
use super::parameter::{Parameter, parameters, places};
use super::record::Record;
use super::row::{Json, from_row};
use super::spend::Spending;
use super::{answers, now, words};
use crate::who::Who;

const ROWS_AT_ONCE: i64 = 500;

struct Earlier {
    id: i64,
    owner: String,
    runner: String,
    body: Json<Value>,
}
from_row!(Earlier { id, owner, runner, body });

pub(super) fn to_schema_3(connection: &mut Connection) -> Result<(), Error> {
    connection.execute("UPDATE versions SET created = $1", &parameters![now()])?;
    let runner_tokens: Vec<String> = connection.rows("SELECT name FROM tokens WHERE role = 'runner'", &[])?;
    let mut spending = Spending::default();
    let mut after = 0;
    loop {
        let sql = "SELECT id, owner, runner, body FROM entries WHERE id > $1 ORDER BY id LIMIT $2";
        let entries: Vec<Earlier> = connection.rows(sql, &parameters![after, ROWS_AT_ONCE])?;
        let Some(last) = entries.last() else { return spending.store(connection) };
        after = last.id;
        let mut times = Vec::new();
        for Earlier { id, owner, runner, body } in entries {
            let record = Record::new(body.0);
            let millisecond = record.fields.millisecond();
            times.extend(parameters![id, millisecond, now().min(millisecond / 1_000)]);
            spending.add(&record.fields, None);
            let is_from_a_runner = record.fields.is_chained() || runner_tokens.contains(&owner);
            if owner == Who::LOCAL || !is_from_a_runner {
                answers::note(connection, &record)?;
            }
            if record.fields.is_refusal() {
                let sql = "UPDATE entries SET words = $2 WHERE id = $1";
                connection.execute(sql, &parameters![id, words::of_record(&record, &runner)])?;
            }
        }
        set_times(connection, &times)?;
    }
}

/// `times` holds each entry's id, time and time of arrival in turn.
fn set_times(connection: &mut Connection, times: &[Parameter]) -> Result<(), Error> {
    let rows: Vec<String> = (1..=times.len()).step_by(3).map(|first| format!("({})", places(first, 3))).collect();
    let sql = format!(
        "UPDATE entries SET time = given.column2, received = given.column3
        FROM (VALUES {}) AS given WHERE entries.id = given.column1",
        rows.join(", ")
    );
    connection.execute(&sql, times)?;
    Ok(())
}
