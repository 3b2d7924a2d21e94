//! What has been spent: by the hour, and as the facts for a budget.

use callgate_core::Error;
use callgate_core::progress::CLOSED;
use callgate_core::progress::json::todo_status;
use callgate_core::wit::{Activity, Spend};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::parameter::parameters;
use super::row::from_row;
use super::sessions::Session;
use super::{DAY_SECONDS, Data, now};
use crate::who::Who;

/// One hour's spend.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Cost {
    /// In seconds since 1970.
    time: i64,
    usd: f64,
    tokens: f64,
    unpriced_tokens: f64,
    calls: u64,
}
from_row!(Cost { time, usd, tokens, unpriced_tokens, calls });

fn session_spend(session: Option<&Session>) -> Spend {
    let Some(session) = session else { return day_spend(&[]) };
    let unpriced = Vec::from_iter(Some(session.unpriced.clone()).filter(|model| !model.is_empty()));
    Spend { usd: session.usd, tokens: session.tokens.0, calls: session.calls, unpriced }
}

fn day_spend(hours: &[Cost]) -> Spend {
    let mut spend = Spend { usd: 0.0, tokens: 0, calls: 0, unpriced: Vec::new() };
    for hour in hours {
        spend.usd += hour.usd;
        spend.tokens = spend.tokens.saturating_add(hour.tokens as u64);
        spend.calls += hour.calls;
    }
    if hours.iter().any(|hour| hour.unpriced_tokens > 0.0) {
        spend.unpriced.push("of some session".into());
    }
    spend
}

fn open_todos(session: &Session) -> u32 {
    let is_closed = |todo: &Value| CLOSED.iter().any(|&status| todo["status"] == todo_status(status));
    session.todos.0.iter().filter(|todo| !is_closed(todo)).count() as u32
}

impl Data {
    /// The hours from the second `since` on, for one owner or for all.
    pub(crate) fn costs(&self, since: i64, owner: Option<&str>) -> Result<Vec<Cost>, Error> {
        let sql = "SELECT hour * 3600 AS time, SUM(usd) AS usd, SUM(tokens) AS tokens,
            SUM(unpriced) AS unpriced_tokens, CAST(SUM(calls) AS BIGINT) AS calls
            FROM costs WHERE hour >= $1 AND $2 IN ('', owner) GROUP BY hour ORDER BY hour";
        self.database.rows(sql, &parameters![since.div_euclid(3_600), owner.unwrap_or_default()])
    }

    /// The facts for a call that the server decides. The day is the token's, in UTC.
    pub(crate) fn activity(&self, who: &Who, session: Option<&Session>) -> Result<Activity, Error> {
        let midnight = now() / DAY_SECONDS * DAY_SECONDS;
        let today = self.costs(midnight, Some(&who.name))?;
        Ok(Activity {
            session: session_spend(session),
            day: day_spend(&today),
            open_todos: Some(session.map_or(0, open_todos)),
            unmeasured: None,
        })
    }
}
