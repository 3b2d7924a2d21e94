//! The ledger, and what it has cost.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{App, Asked, Refusal, Reply};
use crate::server::data::{Search, now};

pub(super) fn append(app: &App, asked: &Asked) -> Reply {
    #[derive(Deserialize)]
    struct Body {
        entries: Vec<Value>,
    }
    let Body { entries } = asked.json()?;
    if entries.len() > 1_000 {
        return Err(Refusal::new(413, "send at most 1,000 entries at once"));
    }
    Ok((200, json!({"received": entries.len(), "stored": app.data.append(&asked.who, &entries)?})))
}

pub(super) fn search(app: &App, asked: &Asked) -> Reply {
    let (before, limit) = (asked.number("before", 9e15, 9e15)? as i64, asked.number("limit", 50.0, 1_000.0)? as usize);
    Ok((200, app.data.search(&Search { query: &asked.query, before, limit })?.into()))
}

pub(super) fn costs(app: &App, asked: &Asked) -> Reply {
    Ok((200, app.data.costs(now() - (asked.number("days", 14.0, 400.0)? * 86_400.0) as i64, "")?.into()))
}
