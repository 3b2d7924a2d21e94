//! The ledger, and what it has cost.

use callgate_fleet::wire::{Batch, Receipt};
use serde_json::Value;

use super::asked::{Asked, LARGEST_NUMBER};
use super::reply::{Handled, Reply};
use crate::app::App;
use crate::data::{Record, Search, now};
use crate::refusal::Refusal;

const BATCH_ENTRIES: usize = 1_000;

pub(super) fn append(app: &App, asked: &Asked) -> Handled {
    let Batch::<Vec<Value>> { entries } = asked.json()?;
    if entries.len() > BATCH_ENTRIES {
        return Err(Refusal::too_large("send at most 1,000 entries at once"));
    }
    let records: Vec<Record> = entries.into_iter().map(Record::new).collect();
    let stored = app.data.append(&asked.who, &records)?;
    Reply::json(&Receipt { received: records.len(), stored })
}

pub(super) fn search(app: &App, asked: &Asked) -> Handled {
    let before = asked.number("before", LARGEST_NUMBER, LARGEST_NUMBER)? as i64;
    let search = Search { query: &asked.query, before, limit: asked.limit()? };
    Reply::json(&app.data.search(&search)?)
}

pub(super) fn costs(app: &App, asked: &Asked) -> Handled {
    let days = asked.number("days", 14.0, 400.0)?;
    let since = now() - (days * 86_400.0) as i64;
    Reply::json(&app.data.costs(since, None)?)
}
