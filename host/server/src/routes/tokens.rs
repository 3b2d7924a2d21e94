//! Makes, lists and revokes tokens.

use aide::axum::routing::{delete_with, get_with, post_with};
use axum::extract::{Path, State};
use callgate_fleet::wire::{MadeToken, NewToken, Role, TokenInfo};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Name, Routes};
use crate::app::Shared;
use crate::http::{Admins, Anyone, Caller, Handled, JsonBody, Reply};
use crate::refusal::Refusal;

pub(super) fn routes() -> Routes {
    Routes::new()
        .api_route("/v1/me", get_with(me, |doc| doc.summary("The caller's own token")))
        .api_route("/v1/tokens", get_with(list, |doc| doc.summary("Every token, without its secret")))
        .api_route("/v1/tokens", post_with(add, |doc| doc.summary("Make a token. 409 if the name has one")))
        .api_route("/v1/tokens/{name}", delete_with(remove, |doc| doc.summary("Revoke a token, within two seconds")))
}

#[derive(Serialize, JsonSchema)]
struct Holder {
    name: String,
    role: Role,
    groups: Vec<String>,
    /// In seconds since 1970.
    expires: Option<i64>,
}

async fn me(Caller { who, .. }: Caller<Anyone>) -> Handled<Holder> {
    Reply::of(&Holder { name: who.name, role: who.role, groups: who.groups, expires: who.expires })
}

async fn list(State(app): Shared, _: Caller<Admins>) -> Handled<Vec<TokenInfo>> {
    app.blocking(|app| Reply::of(&app.data.tokens()?)).await
}

async fn add(State(app): Shared, Caller { who, .. }: Caller<Admins>, body: JsonBody<NewToken>) -> Handled<MadeToken> {
    let new = body.parse()?;
    app.blocking(move |app| {
        let taken = || Refusal::conflict(format!("`{}` has a token. To replace it, remove it first", new.name));
        let made = app.data.add_token_by(Some(&who), &new)?.ok_or_else(taken)?;
        tracing::info!(by = who.name, name = new.name, role = new.role.name(), "a token was made");
        Reply::created(&made)
    })
    .await
}

async fn remove(
    State(app): Shared,
    Caller { who, .. }: Caller<Admins>,
    Path(Name { name }): Path<Name>,
) -> Handled<TokenInfo> {
    app.blocking(move |app| {
        let removed = app.data.remove_token_by(Some(&who), &name)?;
        let removed = removed.ok_or_else(|| Refusal::not_found("no token has that name"))?;
        app.guard.doubt(&name);
        tracing::info!(by = who.name, name, "a token was revoked");
        Reply::of(&removed)
    })
    .await
}
