//! A runner's request for approval. Its id, its state and its times are the server's.

use std::collections::BTreeMap;

use callgate_core::queue::{self, Queue, Request};
use callgate_core::text;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::asked::Asked;
use super::reply::{Handled, Reply};
use crate::app::App;
use crate::changes::Notice;
use crate::refusal::Refusal;

/// All that a runner may say of a request.
const RUNNER_FIELDS: [&str; 16] = [
    "agent", "session", "task", "run", "tool", "server", "cwd", "preview", "rule", "reason", "message", "branch",
    "commit", "scope", "key", "lease",
];
const FIELD_BYTES: usize = 32 << 10;
/// The most of a reason or a message that is kept.
const MASKED_BYTES: usize = 4_096;
const PREVIEW_BYTES: usize = 7 << 20;
const REQUEST_SECONDS: i64 = 86_400;
const GRANT_SECONDS: i64 = 3_600;
const LONGEST_SECONDS: i64 = 30 * 86_400;

type Given = BTreeMap<String, Value>;

pub(super) fn submit(app: &App, asked: &Asked) -> Handled {
    let now = Timestamp::now();
    let mut new = read(&asked.json()?, now)?;
    // A client of the API, or a runner of an earlier release, may have left a secret for the webhooks to pass on.
    for words in [&mut new.reason, &mut new.context.message] {
        *words = app.gate.reducers().mask_text(text::start(words, MASKED_BYTES))?;
    }
    let new_id = new.id.clone();
    let request = app.data.queue(&asked.who).submit(new, now)?;
    app.changes.send(Notice::Request(request.id.clone()));
    if request.id == new_id { Reply::created(&request) } else { Reply::json(&request) }
}

fn read(given: &Given, now: Timestamp) -> Result<Request, Refusal> {
    let request_seconds = lifetime(given).unwrap_or(REQUEST_SECONDS).clamp(1, LONGEST_SECONDS);
    let grant_seconds = given.get("grant_seconds").and_then(Value::as_i64).unwrap_or(GRANT_SECONDS);
    let mut request = json!({
        "version": 1,
        "id": text::random_id(5)?,
        "status": "pending",
        "claims": [],
        "created_at": now,
        "expires_at": queue::after(now, request_seconds.unsigned_abs()),
        "grant_seconds": grant_seconds.clamp(1, LONGEST_SECONDS),
        // A runner may leave these out.
        "agent": "", "cwd": "", "rule": "", "reason": "", "message": "", "branch": "", "commit": "",
    });
    for key in RUNNER_FIELDS {
        let Some(value) = given.get(key).filter(|value| !value.is_null()) else { continue };
        let limit = if key == "preview" { PREVIEW_BYTES } else { FIELD_BYTES };
        if value.to_string().len() > limit {
            return Err(Refusal::too_large(format!("`{key}` is too long")));
        }
        request[key] = value.clone();
    }
    Request::deserialize(request).map_err(|error| Refusal::bad_request(format!("the request cannot be read: {error}")))
}

/// The runner's clock may be wrong, so only the seconds between its two times count.
fn lifetime(given: &Given) -> Option<i64> {
    let time = |key: &str| given.get(key)?.as_str()?.parse::<Timestamp>().ok();
    Some(time("expires_at")?.as_second() - time("created_at")?.as_second())
}
