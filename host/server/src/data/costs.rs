//! What has been spent: by the hour, and as the facts for a budget.

use callgate_core::Error;
use callgate_core::progress::CLOSED;
use callgate_core::progress::json::todo_status;
use callgate_core::wit::{Activity, Spend};
use serde_json::{Value, json};

use super::{Data, now};
use crate::who::Who;

const DAY_SECONDS: i64 = 86_400;

/// Adds rows of sessions or of hours.
fn total<'a>(rows: impl IntoIterator<Item = &'a Value>) -> Spend {
    let mut usd = 0.0;
    let mut tokens = 0.0;
    let mut calls = 0;
    for row in rows {
        usd += row["usd"].as_f64().unwrap_or(0.0);
        tokens += row["tokens"].as_f64().unwrap_or(0.0);
        calls += row["calls"].as_u64().unwrap_or(0);
    }
    Spend { usd, tokens: tokens as u64, calls, unpriced: Vec::new() }
}

fn session_spend(session: Option<&Value>) -> Spend {
    let mut spend = total(session);
    if let Some(model) = session.and_then(|session| session["unpriced"].as_str())
        && !model.is_empty()
    {
        spend.unpriced.push(model.into());
    }
    spend
}

fn day_spend(hours: &[Value]) -> Spend {
    let mut spend = total(hours);
    if hours.iter().any(|hour| hour["unpriced_tokens"].as_f64().unwrap_or(0.0) > 0.0) {
        spend.unpriced.push("of some session".into());
    }
    spend
}

fn open_todos(session: Option<&Value>) -> u32 {
    let Some(todos) = session.and_then(|session| session["todos"].as_array()) else { return 0 };
    let is_closed = |todo: &Value| CLOSED.iter().any(|&status| todo["status"] == todo_status(status));
    todos.iter().filter(|todo| !is_closed(todo)).count() as u32
}

impl Data {
    /// The hours from the second `since` on, for one owner or for all.
    pub(crate) fn costs(&self, since: i64, owner: Option<&str>) -> Result<Vec<Value>, Error> {
        let sql = "SELECT hour * 3600 AS time, SUM(usd) AS usd, SUM(tokens) AS tokens,
            SUM(unpriced) AS unpriced_tokens, CAST(SUM(calls) AS BIGINT) AS calls
            FROM costs WHERE hour >= $1 AND $2 IN ('', owner) GROUP BY hour ORDER BY hour";
        self.database.rows(sql, &[json!(since.div_euclid(3_600)), json!(owner.unwrap_or_default())])
    }

    /// The facts for a call that the server decides. The day is the token's, in UTC.
    pub(crate) fn activity(&self, who: &Who, session: Option<&Value>) -> Result<Activity, Error> {
        let midnight = now() / DAY_SECONDS * DAY_SECONDS;
        let today = self.costs(midnight, Some(&who.name))?;
        Ok(Activity {
            session: session_spend(session),
            day: day_spend(&today),
            open_todos: Some(open_todos(session)),
            unmeasured: None,
        })
    }
}
