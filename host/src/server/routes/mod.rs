//! The API as one table, from which both the router and the OpenAPI document are made.

mod approvals;
mod fleet;
mod ledger;
mod sessions;

use std::collections::BTreeMap;

use axum::body::Bytes;
use axum::http::HeaderMap;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::App;
use super::data::Role::{self, Approver, Runner};
use super::data::Who;
use super::http::Refusal;
use crate::text;

/// A request that has passed the guard.
pub(super) struct Asked {
    pub(super) who: Who,
    /// What the path has in place of its `{…}`.
    pub(super) name: String,
    pub(super) query: BTreeMap<String, String>,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
}

impl Asked {
    /// An empty body is `{}`.
    fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        let body = Some(text::without_bom(&self.body).trim_ascii()).filter(|body| !body.is_empty()).unwrap_or(b"{}");
        serde_json::from_slice(body).map_err(|error| {
            Refusal::new(400, format!("the body cannot be read: {}", text::start(&error.to_string(), 300)))
        })
    }

    pub(super) fn number(&self, key: &str, default: f64, most: f64) -> Result<f64, Refusal> {
        let number = self
            .query
            .get(key)
            .map_or(Some(default), |text| text.parse().ok())
            .filter(|number| (0.0..=most).contains(number));
        number.ok_or_else(|| Refusal::new(400, format!("`{key}` must be a number from 0 to {most}")))
    }
}

/// A status and its JSON.
type Reply = Result<(u16, Value), Refusal>;

#[derive(Clone, Copy)]
pub(super) enum Handler {
    Plain(fn(&App, &Asked) -> Reply),
    Events,
}

pub(super) struct Route {
    pub(super) method: &'static str,
    pub(super) path: &'static str,
    /// Beside the admin.
    pub(super) roles: &'static [Role],
    pub(super) mebibytes: usize,
    pub(super) handler: Handler,
    /// Schemas in schemas.json, or media types, or `[` and a schema for a list. The body's is empty if there is none.
    pub(super) shapes: [&'static str; 2],
    pub(super) query: &'static str,
    pub(super) summary: &'static str,
}

const BOTH: &[Role] = &[Runner, Approver];

const fn route(
    method: &'static str,
    path: &'static str,
    roles: &'static [Role],
    handle: fn(&App, &Asked) -> Reply,
    shapes: [&'static str; 2],
    summary: &'static str,
) -> Route {
    Route { method, path, roles, mebibytes: 1, handler: Handler::Plain(handle), shapes, query: "", summary }
}

#[rustfmt::skip]
pub(super) static ROUTES: &[Route] = &[
    Route { mebibytes: 8, query: "queue", ..route("POST", "/v1/decide", &[Runner], approvals::decide, ["Call", "Decision"],
        "Decide a call and record it, with no file system. With queue=true an ask makes a request, or spends its grant") },
    Route { query: "status scope", ..route("GET", "/v1/approvals", BOTH, approvals::list, ["", "[Request"],
        "The pending requests, oldest first, or with status=all the decisions that hold too. A runner sees its token's") },
    Route { mebibytes: 8, ..route("POST", "/v1/approvals", &[Runner], approvals::submit, ["NewRequest", "Request"],
        "Request an approval. One that is pending or unused for the same key and scope is given instead") },
    Route { query: "wait", ..route("GET", "/v1/approvals/{id}", BOTH, approvals::show, ["", "Request"],
        "One request. With wait, a pending one is held up to that many seconds, 30 at most") },
    route("POST", "/v1/approvals/{id}/answer", &[Approver], approvals::answer, ["Answer", "Request"],
        "Decide a request. 409 if it was decided before"),
    route("POST", "/v1/approvals/{id}/revoke", &[Approver], approvals::revoke, ["", "Request"],
        "Withdraw a request, or a decision that still holds"),
    route("POST", "/v1/approvals/{id}/claim", &[Runner], approvals::claim, ["Claim", "Request"],
        "Spend a single-use approval. 409 if it is spent, unless by a claim with the same id"),
    Route { handler: Handler::Events, ..route("GET", "/v1/events", &[Approver], approvals::list, ["", "text/event-stream"],
        "An event whenever the requests may have changed") },
    Route { mebibytes: 8, ..route("POST", "/v1/ledger", &[Runner], ledger::append, ["Entries", "Receipt"],
        "Append up to 1,000 entries. Each is stored once, however often it is sent") },
    Route { query: "q before limit kind verdict rule session agent task run request by runner",
        ..route("GET", "/v1/ledger", &[Approver], ledger::search, ["", "[Stored"],
        "Entries with every word of q and every field given, the latest first. To page, give the last id as before") },
    Route { query: "days", ..route("GET", "/v1/costs", &[Approver], ledger::costs, ["", "[Cost"], "Spend by the hour") },
    route("PUT", "/v1/sessions/{id}", &[Runner], sessions::open, ["NewSession", "Session"],
        "Open a session. Twice is the same as once, and another runner's id is a 409"),
    route("GET", "/v1/sessions/{id}", BOTH, sessions::show, ["", "Session"], "One session"),
    Route { query: "limit", ..route("GET", "/v1/sessions", &[Approver], sessions::list, ["", "[Session"], "The latest sessions") },
    Route { mebibytes: 8, query: "offset model", ..route("POST", "/v1/sessions/{id}/events", &[Runner], sessions::feed,
        ["application/x-ndjson", "Session"],
        "Feed bytes of the agent's stream. With offset, their place in it, a retry counts once and a gap is a 409") },
    route("POST", "/v1/heartbeat", &[Runner], fleet::heartbeat, ["Heartbeat", "Pulse"], "Say that a runner is alive"),
    route("GET", "/v1/runners", &[Approver], fleet::runners, ["", "[Runner"], "Each runner's version and policy digest"),
    route("GET", "/v1/policy", BOTH, fleet::policy, ["", "Handout"], "The current policy and modules"),
    Route { mebibytes: 16, ..route("PUT", "/v1/policy", &[], fleet::set_policy, ["application/toml", "Handout"],
        "Replace the fleet's admin policy, if it compiles and its examples pass") },
    route("GET", "/v1/modules/{name}", &[Runner], fleet::module, ["", "Module"], "A module's bytes"),
    Route { mebibytes: 64, ..route("PUT", "/v1/modules/{name}", &[], fleet::set_module, ["application/wasm", "Handout"],
        "Add or swap a module. The header X-Callgate-Signature holds the text of its .sig file") },
    route("DELETE", "/v1/modules/{name}", &[], fleet::remove_module, ["", "Handout"], "Withdraw a module"),
    route("GET", "/v1/me", BOTH, fleet::me, ["", "Holder"], "The token's name and role"),
    route("GET", "/v1/openapi.json", BOTH, |_, _| Ok((200, super::openapi::document())), ["", "application/json"], "This document"),
    route("GET", "/metrics", &[Approver], fleet::metrics, ["", "text/plain"], "Metrics for Prometheus"),
];
