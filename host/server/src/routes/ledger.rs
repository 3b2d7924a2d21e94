//! The ledger, and what it has cost.

use std::collections::BTreeMap;

use aide::axum::routing::{get_with, post_with};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use callgate_core::text;
use callgate_fleet::wire::{Batch, Fields, Receipt, Spend, Stored};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Routes;
use crate::app::{App, Shared};
use crate::data::{Cost, DAY_SECONDS, Order, Record, Search, now};
use crate::http::{Approvers, Caller, Count, Day, Fraction, Given, Handled, JsonBody, Limit, Moment, Reply, Runners};
use crate::refusal::Refusal;

const BATCH_ENTRIES: usize = 1_000;

pub(super) fn routes() -> Routes {
    let appending = "Append up to 1,000 entries. Each is stored once, however often it is sent";
    let searching = "Entries with every word and field given: the latest first, or with `after` the oldest first";
    Routes::new()
        .api_route("/v1/ledger", post_with(append, |doc| doc.summary(appending)))
        .api_route("/v1/ledger", get_with(search, |doc| doc.summary(searching)))
        .api_route("/v1/costs", get_with(costs, |doc| doc.summary("Spend by the hour")))
        .api_route("/v1/spend", get_with(spend, |doc| doc.summary("Spend by person, repository, model and day")))
}

async fn append(
    State(app): Shared,
    Caller { who, .. }: Caller<Runners>,
    body: JsonBody<Batch<Vec<Value>>, 8>,
) -> Handled<Receipt> {
    app.in_turn(move |app| {
        let Batch { entries } = body.parse()?;
        if entries.len() > BATCH_ENTRIES {
            return Err(Refusal::too_large("send at most 1,000 entries at once"));
        }
        let records: Vec<Record> = entries.into_iter().map(Record::new).collect();
        Reply::of(&Receipt { received: records.len(), stored: app.append(&who, &records)? })
    })
    .await
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Searching {
    #[serde(flatten)]
    fields: Fields,
    /// For the next page of the latest, the last id of this one.
    before: Given<Count>,
    /// Reads forwards from this id, or from 0, with no gap and no repeat. 410 if retention has deleted what follows.
    after: Given<Count>,
    /// Only entries from this time on.
    since: Given<Moment>,
    /// Only entries before this time.
    until: Given<Moment>,
    limit: Limit,
    #[serde(flatten)]
    #[schemars(skip)]
    unknown: BTreeMap<String, String>,
}

impl Searching {
    /// A filter that is ignored would give an auditor a wrong answer.
    fn into_search(self) -> Result<Search, Refusal> {
        if let Some(name) = self.unknown.keys().next() {
            let name = text::start(name, 64);
            return Err(Refusal::bad_request(format!("there is no parameter `{name}`. See /v1/openapi.json")));
        }
        Ok(Search {
            fields: self.fields,
            after: self.after.count().unwrap_or(0),
            before: self.before.count(),
            since: self.since.0.map(|Moment(time)| time),
            until: self.until.0.map(|Moment(time)| time),
            order: if self.after.0.is_some() { Order::OldestFirst } else { Order::LatestFirst },
            limit: self.limit.or_default(),
        })
    }
}

/// It comes after the search, so that no deletion can fall between the two.
fn check_nothing_missed(app: &App, after: u64) -> Result<(), Refusal> {
    let deleted = if after > 0 { app.data.last_deleted()? } else { 0 };
    if after < deleted {
        let message = format!("retention has deleted the entries up to {deleted}. To go on, read after {deleted}");
        return Err(Refusal::new(StatusCode::GONE, message));
    }
    Ok(())
}

async fn search(State(app): Shared, _: Caller<Approvers>, Query(searching): Query<Searching>) -> Handled<Vec<Stored>> {
    let search = searching.into_search()?;
    app.blocking(move |app| {
        let found = app.data.search(&search)?;
        check_nothing_missed(app, search.after)?;
        Reply::of(&found)
    })
    .await
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Lately {
    /// 14 by default.
    days: Given<Fraction<400>>,
}

async fn costs(State(app): Shared, _: Caller<Approvers>, Query(lately): Query<Lately>) -> Handled<Vec<Cost>> {
    let days = lately.days.0.map_or(14.0, |days| days.0);
    let since = now() - (days * DAY_SECONDS as f64) as i64;
    app.blocking(move |app| Reply::of(&app.data.costs(since, None)?)).await
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Days {
    /// The first day, in UTC.
    since: Given<Day>,
    /// The last day, which is included.
    until: Given<Day>,
}

async fn spend(State(app): Shared, _: Caller<Approvers>, Query(days): Query<Days>) -> Handled<Spend> {
    let first = days.since.0.map_or(Timestamp::MIN, |Day(start)| start);
    let last = days.until.0.map_or(Timestamp::MAX, |Day(start)| start);
    app.in_turn(move |app| Reply::of(&app.data.spend(first, last)?)).await
}
