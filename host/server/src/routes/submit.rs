//! A runner's request for approval. Its id, its state and its times are the server's.

use aide::axum::routing::post_with;
use axum::extract::State;
use callgate_core::queue::{self, Approvers, Context, Lease, Queue, Request};
use callgate_core::text;
use callgate_fleet::wire::lenient;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Routes;
use crate::app::{App, Shared};
use crate::changes::Notice;
use crate::data::DAY_SECONDS;
use crate::http::{Caller, Handled, JsonBody, Reply, Runners};
use crate::refusal::Refusal;
use crate::who::Who;

const FIELD_BYTES: usize = 32 << 10;
/// The most of a reason or a message that is kept.
const MASKED_BYTES: usize = 4_096;
const SUBJECT_BYTES: usize = 1_000;
const PREVIEW_BYTES: usize = 7 << 20;
const REQUEST_SECONDS: i64 = DAY_SECONDS;
const GRANT_SECONDS: i64 = 3_600;
const LONGEST_SECONDS: i64 = 30 * DAY_SECONDS;

pub(super) fn routes() -> Routes {
    let summary = "Request an approval. One that is pending or unused for the same key and scope is given instead";
    Routes::new().api_route("/v1/approvals", post_with(submit, |doc| doc.summary(summary)))
}

/// All that a runner may say of a request.
#[derive(Deserialize, JsonSchema)]
struct NewRequest {
    tool: String,
    /// The whole call, for a person.
    preview: String,
    /// A digest of what would be executed.
    key: String,
    /// The task or session in which an answer holds.
    scope: String,
    /// What the call acts on, for the ledger. By default the first line of the preview, masked.
    subject: Option<String>,
    agent: Option<String>,
    session: Option<String>,
    task: Option<String>,
    run: Option<String>,
    person: Option<String>,
    repository: Option<String>,
    server: Option<String>,
    cwd: Option<String>,
    rule: Option<String>,
    reason: Option<String>,
    message: Option<String>,
    branch: Option<String>,
    commit: Option<String>,
    lease: Option<Lease>,
    /// Those that the server's own policy names for `rule` are added.
    approvers: Option<Vec<Approvers>>,
    #[serde(default, deserialize_with = "lenient")]
    grant_seconds: Option<i64>,
    /// The runner's clock may be wrong, so only the seconds from this to `expires_at` count.
    #[serde(default, deserialize_with = "lenient")]
    #[schemars(with = "Option<String>")]
    created_at: Option<Timestamp>,
    #[serde(default, deserialize_with = "lenient")]
    #[schemars(with = "Option<String>")]
    expires_at: Option<Timestamp>,
}

impl NewRequest {
    fn into_request(self, now: Timestamp) -> Result<Request, Refusal> {
        let lifetime = self.created_at.zip(self.expires_at).map(|(from, to)| to.as_second() - from.as_second());
        let bounded = |seconds: i64| seconds.clamp(1, LONGEST_SECONDS).unsigned_abs();
        let mut request = Request::blank(self.key, bounded(self.grant_seconds.unwrap_or(GRANT_SECONDS)));
        request.id = text::random_id(5)?;
        request.created_at = now;
        request.expires_at = queue::after(now, bounded(lifetime.unwrap_or(REQUEST_SECONDS)));
        request.tool = self.tool;
        request.preview = self.preview;
        request.scope = self.scope;
        request.subject = self.subject;
        request.agent = self.agent.unwrap_or_default();
        request.session = self.session;
        request.task = self.task;
        request.run = self.run;
        request.person = self.person;
        request.repository = self.repository;
        request.server = self.server;
        request.cwd = self.cwd.unwrap_or_default();
        request.rule = self.rule.unwrap_or_default();
        request.reason = self.reason.unwrap_or_default();
        request.context = Context {
            message: self.message.unwrap_or_default(),
            branch: self.branch.unwrap_or_default(),
            commit: self.commit.unwrap_or_default(),
        };
        request.lease = self.lease;
        request.approvers = self.approvers.unwrap_or_default();
        Ok(request)
    }
}

fn check_sizes(request: &Request) -> Result<(), Refusal> {
    let json = serde_json::to_value(request).map_err(|_| Refusal::internal())?;
    for (key, value) in json.as_object().into_iter().flatten() {
        let limit = if key == "preview" { PREVIEW_BYTES } else { FIELD_BYTES };
        if value.to_string().len() > limit {
            return Err(Refusal::too_large(format!("`{key}` is too long")));
        }
    }
    Ok(())
}

/// A client of the API, or a runner of an earlier release, may have left a secret for the webhooks or the ledger.
fn mask(app: &App, request: &mut Request) -> Result<(), Refusal> {
    let masked = |words: &str| app.gate.reducers().mask_text(text::start(words, MASKED_BYTES));
    request.reason = masked(&request.reason)?;
    request.context.message = masked(&request.context.message)?;
    let subject = masked(request.subject.as_deref().unwrap_or(&request.preview))?;
    request.subject = subject.lines().next().map(|line| text::start(line, SUBJECT_BYTES).into());
    Ok(())
}

/// A runner that leaves out a rule's approvers gains nothing.
fn add_own_approvers(app: &App, request: &mut Request) -> Result<(), Refusal> {
    let names = app.gate.policies().current(&[])?.approvers_of(&request.rule)?;
    if !names.is_empty() && !request.approvers.iter().any(|known| known.names == names) {
        request.approvers.push(Approvers { rule: request.rule.clone(), names });
    }
    // A lease would open calls that no approver of theirs has seen.
    if !request.approvers.is_empty() {
        request.lease = None;
    }
    Ok(())
}

async fn submit(
    State(app): Shared,
    Caller { who, .. }: Caller<Runners>,
    body: JsonBody<NewRequest, 8>,
) -> Handled<Request> {
    app.blocking(move |app| enqueue(app, &who, body.parse()?)).await
}

fn enqueue(app: &App, who: &Who, given: NewRequest) -> Handled<Request> {
    let now = Timestamp::now();
    let mut new = given.into_request(now)?;
    check_sizes(&new)?;
    mask(app, &mut new)?;
    add_own_approvers(app, &mut new)?;
    let new_id = new.id.clone();
    let request = app.data.queue(who).submit(new, now)?;
    app.changes.send(Notice::Request(request.id.clone()));
    if request.id == new_id { Reply::created(&request) } else { Reply::of(&request) }
}
