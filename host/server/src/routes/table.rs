//! Every route of the API.

use super::route::Handler::{Events, OpenApi, Plain};
use super::route::Method::{Delete, Get, Post, Put};
use super::route::Route;
use super::route::Shape::{List, Media, One};
use super::{approvals, decide, feed, handouts, ledger, runners, sessions, submit};
use crate::who::Role::{Approver, Runner};

pub(crate) static ROUTES: &[Route] = &[
    Route::new(Post, "/v1/decide", Plain(decide::decide))
        .roles(&[Runner])
        .query(&["queue"])
        .takes(One("Call"))
        .mebibytes(8)
        .gives(One("Decision"))
        .summary(
            "Decide a call and record it, with no file system. With queue=true an ask makes a \
             request, or spends its grant",
        ),
    Route::new(Get, "/v1/approvals", Plain(approvals::list))
        .roles(&[Runner, Approver])
        .query(&["status", "scope"])
        .gives(List("Request"))
        .summary(
            "The pending requests, oldest first, or with status=all the decisions that hold \
             too. A runner sees its token's",
        ),
    Route::new(Post, "/v1/approvals", Plain(submit::submit))
        .roles(&[Runner])
        .takes(One("NewRequest"))
        .mebibytes(8)
        .gives(One("Request"))
        .summary("Request an approval. One that is pending or unused for the same key and scope is given instead"),
    Route::new(Get, "/v1/approvals/{id}", Plain(approvals::show))
        .roles(&[Runner, Approver])
        .query(&["wait"])
        .gives(One("Request"))
        .summary("One request. With wait, a pending one is held up to that many seconds, 30 at most"),
    Route::new(Post, "/v1/approvals/{id}/answer", Plain(approvals::answer))
        .roles(&[Approver])
        .takes(One("Answer"))
        .gives(One("Request"))
        .summary("Decide a request. 409 if it was decided before"),
    Route::new(Post, "/v1/approvals/{id}/revoke", Plain(approvals::revoke))
        .roles(&[Approver])
        .gives(One("Request"))
        .summary("Withdraw a request, or a decision that still holds"),
    Route::new(Post, "/v1/approvals/{id}/claim", Plain(approvals::claim))
        .roles(&[Runner])
        .takes(One("Claim"))
        .gives(One("Request"))
        .summary("Spend a single-use approval. 409 if it is spent, unless by a claim with the same id"),
    Route::new(Get, "/v1/events", Events)
        .roles(&[Approver])
        .gives(Media("text/event-stream"))
        .summary("An event whenever the requests may have changed"),
    Route::new(Post, "/v1/ledger", Plain(ledger::append))
        .roles(&[Runner])
        .takes(One("Entries"))
        .mebibytes(8)
        .bulk()
        .gives(One("Receipt"))
        .summary("Append up to 1,000 entries. Each is stored once, however often it is sent"),
    Route::new(Get, "/v1/ledger", Plain(ledger::search))
        .roles(&[Approver])
        .query(&[
            "q", "before", "limit", "kind", "verdict", "rule", "session", "agent", "task", "run", "request", "by",
            "runner",
        ])
        .gives(List("Stored"))
        .summary(
            "Entries with every word of q and every field given, the latest first. To page, \
             give the last id as before",
        ),
    Route::new(Get, "/v1/costs", Plain(ledger::costs))
        .roles(&[Approver])
        .query(&["days"])
        .gives(List("Cost"))
        .summary("Spend by the hour"),
    Route::new(Put, "/v1/sessions/{id}", Plain(sessions::open))
        .roles(&[Runner])
        .takes(One("NewSession"))
        .gives(One("Session"))
        .summary("Open a session. Twice is the same as once, and another runner's id is a 409"),
    Route::new(Get, "/v1/sessions/{id}", Plain(sessions::show))
        .roles(&[Runner, Approver])
        .gives(One("Session"))
        .summary("One session"),
    Route::new(Get, "/v1/sessions", Plain(sessions::list))
        .roles(&[Approver])
        .query(&["limit"])
        .gives(List("Session"))
        .summary("The latest sessions"),
    Route::new(Post, "/v1/sessions/{id}/events", Plain(feed::feed))
        .roles(&[Runner])
        .query(&["offset", "model"])
        .takes(Media("application/x-ndjson"))
        .mebibytes(8)
        .bulk()
        .gives(One("Session"))
        .summary(
            "Feed bytes of the agent's stream. With offset, their place in it, a retry counts \
             once and a gap is a 409",
        ),
    Route::new(Post, "/v1/heartbeat", Plain(runners::heartbeat))
        .roles(&[Runner])
        .takes(One("Heartbeat"))
        .gives(One("Pulse"))
        .summary("Say that a runner is alive"),
    Route::new(Get, "/v1/runners", Plain(runners::list))
        .roles(&[Approver])
        .gives(List("Runner"))
        .summary("Each runner's version and policy digest"),
    Route::new(Get, "/v1/policy", Plain(handouts::policy))
        .roles(&[Runner, Approver])
        .gives(One("Handout"))
        .summary("The current policy and modules"),
    Route::new(Put, "/v1/policy", Plain(handouts::set_policy))
        .takes(Media("application/toml"))
        .mebibytes(16)
        .gives(One("Handout"))
        .summary("Replace the fleet's admin policy, if it compiles and its examples pass"),
    Route::new(Get, "/v1/modules/{name}", Plain(handouts::module))
        .roles(&[Runner])
        .gives(One("Module"))
        .summary("A module's bytes"),
    Route::new(Put, "/v1/modules/{name}", Plain(handouts::set_module))
        .takes(Media("application/wasm"))
        .mebibytes(64)
        .gives(One("Handout"))
        .summary("Add or swap a module. The header X-Callgate-Signature holds the text of its .sig file"),
    Route::new(Delete, "/v1/modules/{name}", Plain(handouts::remove_module))
        .gives(One("Handout"))
        .summary("Withdraw a module"),
    Route::new(Get, "/v1/me", Plain(runners::me))
        .roles(&[Runner, Approver])
        .gives(One("Holder"))
        .summary("The token's name and role"),
    Route::new(Get, "/v1/openapi.json", OpenApi)
        .roles(&[Runner, Approver])
        .gives(Media("application/json"))
        .summary("This document"),
    Route::new(Get, "/metrics", Plain(runners::metrics))
        .roles(&[Approver])
        .gives(Media("text/plain"))
        .summary("Metrics for Prometheus"),
];
