//! The policy and the modules that runners are handed, and publishing either in one step.

use aide::axum::routing::{delete_with, get_with, put_with};
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use callgate_core::modules::Signature;
use callgate_core::policy::POLICY_MEBIBYTES;
use callgate_core::text;
use callgate_fleet::wire::{Handout, ModuleFile, SIGNATURE_HEADER};

use super::{Name, Routes};
use crate::app::{App, Shared};
use crate::data::{Content, Recipient};
use crate::http::{Admins, Anyone, Caller, Handled, Media, Reply, Runners, Upload};
use crate::refusal::Refusal;
use crate::who::Who;

pub(super) fn routes() -> Routes {
    let setting = "Publish a new version of the fleet's admin policy, if it compiles and its examples pass";
    let adding = "Publish a new version of a module. The header X-Callgate-Signature holds the text of its .sig file";
    Routes::new()
        .api_route(
            "/v1/policy",
            get_with(policy, |doc| doc.summary("The policy and modules that this caller is handed")),
        )
        .api_route("/v1/policy", put_with(set_policy, |doc| doc.summary(setting)))
        .api_route("/v1/modules/{name}", get_with(module, |doc| doc.summary("A module's bytes")))
        .api_route("/v1/modules/{name}", put_with(set_module, |doc| doc.summary(adding)))
        .api_route("/v1/modules/{name}", delete_with(remove_module, |doc| doc.summary("Withdraw a module")))
}

struct Toml;

impl Media for Toml {
    const TYPES: &[&str] = &["application/toml"];
    const MEBIBYTES: usize = POLICY_MEBIBYTES;
}

pub(super) struct Wasm;

impl Media for Wasm {
    const TYPES: &[&str] = &["application/wasm"];
    const MEBIBYTES: usize = 64;
}

pub(super) fn policy_in(body: &[u8]) -> Result<Content, Refusal> {
    if body.len() > POLICY_MEBIBYTES << 20 {
        return Err(Refusal::too_large(format!("the policy is larger than {POLICY_MEBIBYTES} MiB")));
    }
    let policy = text::utf8(body).map_err(|why| Refusal::bad_request(format!("the policy cannot be read: {why}")))?;
    Ok(Content::Policy(policy.into()))
}

pub(super) fn module_in(body: &[u8], name: String, headers: &HeaderMap) -> Result<Content, Refusal> {
    let signature = headers.get(SIGNATURE_HEADER).map(|json| Signature::parse(json.as_bytes()));
    let signature = signature.transpose().map_err(Refusal::bad_request)?;
    Ok(Content::Module { name, wasm: body.into(), signature })
}

/// Has this replica obey a change at once, and gives what is now published.
pub(super) fn conclude(app: &App, who: &Who) -> Handled<Handout> {
    let handout = app.data.handout(Recipient::Everyone)?;
    tracing::info!(by = who.name, revision = handout.revision, "the handout was changed");
    app.publisher.follow_handout()?;
    Reply::of(&handout)
}

fn publish_new(app: &App, who: &Who, content: &Content) -> Handled<Handout> {
    app.publisher.check(content)?;
    app.data.publish_new(who, content)?;
    conclude(app, who)
}

async fn policy(State(app): Shared, Caller { who, .. }: Caller<Anyone>) -> Handled<Handout> {
    app.blocking(move |app| Reply::of(&app.data.handout(Recipient::from(&who))?)).await
}

async fn set_policy(State(app): Shared, Caller { who, .. }: Caller<Admins>, body: Upload<Toml>) -> Handled<Handout> {
    app.blocking(move |app| publish_new(app, &who, &policy_in(&body.bytes)?)).await
}

fn no_module() -> Refusal {
    Refusal::not_found("there is no such module")
}

async fn module(
    State(app): Shared,
    Caller { who, .. }: Caller<Runners>,
    Path(Name { name }): Path<Name>,
) -> Handled<ModuleFile> {
    app.blocking(move |app| Reply::of(&app.data.module(Recipient::from(&who), &name)?.ok_or_else(no_module)?)).await
}

async fn set_module(
    State(app): Shared,
    Caller { who, .. }: Caller<Admins>,
    Path(Name { name }): Path<Name>,
    headers: HeaderMap,
    body: Upload<Wasm>,
) -> Handled<Handout> {
    app.blocking(move |app| publish_new(app, &who, &module_in(&body.bytes, name, &headers)?)).await
}

async fn remove_module(
    State(app): Shared,
    Caller { who, .. }: Caller<Admins>,
    Path(Name { name }): Path<Name>,
) -> Handled<Handout> {
    app.blocking(move |app| {
        if !app.data.handout(Recipient::Everyone)?.modules.contains_key(&name) {
            return Err(no_module());
        }
        app.publisher.check_withdrawal(&name)?;
        app.data.withdraw_module(&who, &name)?;
        conclude(app, &who)
    })
    .await
}
