//! The versions of the policy and of the modules: drafting, comparing, replaying, publishing and rolling back.

use aide::axum::routing::{get_with, post_with};
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use callgate_core::text;
use callgate_fleet::wire::{Handout, Outcome, Version, VersionDetail, VersionState};
use diffy::DiffOptions;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Routes;
use super::handouts::{self, Wasm};
use crate::app::{App, Shared};
use crate::data::{Content, VersionSearch};
use crate::http::{
    Admins, Approvers, Caller, Count, Given, Handled, LARGEST_NUMBER, Limit, Media, Moment, Reply, Upload,
};
use crate::refusal::Refusal;
use crate::rehearsal::Rehearsal;

const NOTE_BYTES: usize = 2_000;
/// Comparing takes the square of the lines where they all differ.
const COMPARED_LINES: usize = 20_000;
const REPLAYED: u64 = 5_000;

pub(super) fn routes() -> Routes {
    let drafting = "Make a draft, if it could be published. For a bad policy, the refusal has the line";
    let replaying = "Judge the fleet's latest calls by it, and by what is published. Nothing is changed";
    let rolling_back = "Put back what this version replaced, which may be nothing. 409 unless it is the published one";
    Routes::new()
        .api_route("/v1/versions", get_with(list, |doc| doc.summary("The versions, the latest first")))
        .api_route("/v1/versions", post_with(draft, |doc| doc.summary(drafting)))
        .api_route("/v1/versions/{version}", get_with(show, |doc| doc.summary("One version, and how it differs")))
        .api_route("/v1/versions/{version}/replay", post_with(replay, |doc| doc.summary(replaying)))
        .api_route("/v1/versions/{version}/publish", post_with(publish, |doc| doc.summary("Hand it to every runner")))
        .api_route("/v1/versions/{version}/rollback", post_with(roll_back, |doc| doc.summary(rolling_back)))
}

#[derive(Deserialize, JsonSchema)]
struct Number {
    version: u64,
}

pub(super) fn find(app: &App, version: u64) -> Result<Version, Refusal> {
    app.data.version(version)?.ok_or_else(|| Refusal::not_found(format!("there is no version {version}")))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Listing {
    /// Only this module's.
    module: Given<String>,
    /// Only the policy's.
    policy: Given<bool>,
    /// Only those that are published now.
    published: Given<bool>,
    /// For the next page, the last version of this one.
    before: Given<Count>,
    limit: Limit,
}

async fn list(State(app): Shared, _: Caller<Approvers>, Query(listing): Query<Listing>) -> Handled<Vec<Version>> {
    let search = VersionSearch {
        name: if listing.policy.0 == Some(true) { Some(String::new()) } else { listing.module.0 },
        only_published: listing.published.0 == Some(true),
        before: listing.before.count().unwrap_or(LARGEST_NUMBER),
        limit: listing.limit.or_default(),
    };
    app.blocking(move |app| Reply::of(&app.data.versions(&search)?)).await
}

struct PolicyOrModule;

impl Media for PolicyOrModule {
    const TYPES: &[&str] = &["application/toml", "application/wasm"];
    const MEBIBYTES: usize = Wasm::MEBIBYTES;
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Drafting {
    /// The body is a module of this name, and the header X-Callgate-Signature may hold the text of its .sig file.
    module: Given<String>,
    /// Why it was made, in up to 2,000 bytes.
    note: String,
}

async fn draft(
    State(app): Shared,
    Caller { who, .. }: Caller<Admins>,
    Query(Drafting { module, note }): Query<Drafting>,
    headers: HeaderMap,
    body: Upload<PolicyOrModule>,
) -> Handled<Version> {
    if note.len() > NOTE_BYTES {
        return Err(Refusal::bad_request("the note is longer than 2,000 bytes"));
    }
    app.blocking(move |app| {
        let content = match module.0 {
            Some(name) => handouts::module_in(&body.bytes, name, &headers)?,
            None => handouts::policy_in(&body.bytes)?,
        };
        app.publisher.check(&content)?;
        Reply::created(&app.data.draft(&who, &note, &content)?)
    })
    .await
}

/// As text to compare, where the kind of line end is no difference.
fn comparable(content: &Content) -> String {
    match content {
        Content::Policy(policy) => policy.lines().flat_map(|line| [line, "\n"]).collect(),
        Content::Module { name, wasm, signature } => {
            let signer = signature.as_ref().map_or("nobody", |signature| &signature.key);
            let mut text =
                format!("module {name}\nsha256 {}\nbytes {}\nsigned by {signer}\n", text::sha256(wasm), wasm.len());
            if let Some(version) = signature.as_ref().and_then(|signature| signature.module_version()) {
                text += &format!("signed as version {version}\n");
            }
            text
        }
    }
}

fn difference(app: &App, against: Option<u64>, version: u64, content: &Content) -> Result<String, Refusal> {
    let (old_name, old) = match against {
        Some(against) => (format!("version {against}"), comparable(&app.data.content(against)?)),
        None => ("nothing".into(), String::new()),
    };
    let new = comparable(content);
    if old.lines().count() + new.lines().count() > COMPARED_LINES {
        return Ok("These versions are too long to compare.\n".into());
    }
    let mut options = DiffOptions::new();
    options.set_original_filename(old_name).set_modified_filename(format!("version {version}"));
    Ok(options.create_patch(&old, &new).to_string())
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Comparing {
    /// By default the published version, or for that one, the one that it replaced.
    against: Given<Count>,
}

async fn show(
    State(app): Shared,
    _: Caller<Approvers>,
    Path(number): Path<Number>,
    Query(comparing): Query<Comparing>,
) -> Handled<VersionDetail> {
    app.in_turn(move |app| {
        let version = find(app, number.version)?;
        let against = match comparing.against.count() {
            Some(against) => Some(find(app, against)?.version),
            None if version.state == VersionState::Published => version.replaced,
            None => Some(app.data.published_beside(&version)?).filter(|&published| published > 0),
        };
        let content = app.data.content(version.version)?;
        let diff = difference(app, against, version.version, &content)?;
        let text = if let Content::Policy(policy) = content { Some(policy) } else { None };
        Reply::of(&VersionDetail { version, text, against, diff })
    })
    .await
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Replaying {
    /// The most decisions, 5,000 by default.
    limit: Given<Count<50_000>>,
    since: Given<Moment>,
}

async fn replay(
    State(app): Shared,
    _: Caller<Admins>,
    Path(number): Path<Number>,
    Query(replaying): Query<Replaying>,
) -> Handled<Outcome> {
    let since = replaying.since.0.map(|Moment(time)| time);
    let limit = replaying.limit.count().unwrap_or(REPLAYED);
    app.in_turn(move |app| {
        let rehearsal = Rehearsal::of(app, find(app, number.version)?.version)?;
        Reply::of(&rehearsal.replay(app, since, limit)?)
    })
    .await
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Publishing {
    /// It is a 409 unless this version is the published one. 0 stands for none.
    replacing: Given<Count>,
}

async fn publish(
    State(app): Shared,
    Caller { who, .. }: Caller<Admins>,
    Path(number): Path<Number>,
    Query(publishing): Query<Publishing>,
) -> Handled<Handout> {
    app.blocking(move |app| {
        let version = find(app, number.version)?;
        // The modules or the policy beside it may have changed since it was drafted.
        app.publisher.check(&app.data.content(version.version)?)?;
        app.data.publish(&who, &version, publishing.replacing.count())?;
        handouts::conclude(app, &who)
    })
    .await
}

async fn roll_back(
    State(app): Shared,
    Caller { who, .. }: Caller<Admins>,
    Path(number): Path<Number>,
) -> Handled<Handout> {
    app.blocking(move |app| {
        let version = find(app, number.version)?;
        match (version.replaced, &version.module) {
            (Some(earlier), _) => app.publisher.check(&app.data.content(earlier)?)?,
            (None, Some(module)) => app.publisher.check_withdrawal(module)?,
            (None, None) => {}
        }
        app.data.roll_back(&who, &version)?;
        handouts::conclude(app, &who)
    })
    .await
}
