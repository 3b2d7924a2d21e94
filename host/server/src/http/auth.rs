//! Who asks, and from which site.

use std::net::IpAddr;
use std::sync::Arc;

use axum::http::{HeaderMap, Method, StatusCode, header};
use callgate_core::text;
use callgate_fleet::wire::RUNNER_HEADER;

use crate::app::App;
use crate::data::now;
use crate::refusal::Refusal;
use crate::who::Who;

/// The inbox keeps its token out of cookies, so another site has no credential to borrow. This refuses it outright.
pub(super) fn check_origin(method: &Method, headers: &HeaderMap) -> Result<(), Refusal> {
    if is_foreign(method, headers) {
        return Err(Refusal::forbidden("the request comes from another site"));
    }
    Ok(())
}

fn is_foreign(method: &Method, headers: &HeaderMap) -> bool {
    let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    if let Some(site) = header("sec-fetch-site") {
        let is_link = method == Method::GET && header("sec-fetch-mode") == Some("navigate");
        return !matches!(site, "same-origin" | "none") && !is_link;
    }
    let Some(origin) = header("origin") else { return false };
    let origin_host = origin.split_once("://").map(|(_, host)| host);
    origin_host != header("host")
}

/// Also counts the request against its token's rate.
pub(crate) async fn identify(app: &Arc<App>, headers: &HeaderMap, peer: IpAddr) -> Result<Who, Refusal> {
    let token = bearer_token(headers).ok_or_else(unknown_token)?;
    let mut who = holder(app, text::sha256(token), peer).await?;
    app.guard.count_request(&who)?;
    if who.expires.is_some_and(|second| second <= now()) {
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, format!("the token of {} has expired", who.name)));
    }
    if let Some(runner) = headers.get(RUNNER_HEADER) {
        let runner = runner.to_str().unwrap_or_default();
        if !text::is_name(runner) {
            return Err(Refusal::bad_request(text::NAME_RULE));
        }
        who.runner = runner.into();
    }
    Ok(who)
}

fn unknown_token() -> Refusal {
    Refusal::new(StatusCode::UNAUTHORIZED, "this needs a valid token, as `Authorization: Bearer TOKEN`")
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") { Some(token.trim()) } else { None }
}

async fn holder(app: &Arc<App>, digest: String, peer: IpAddr) -> Result<Who, Refusal> {
    match app.guard.holder(&digest) {
        Some(holder) if holder.is_fresh() => return Ok(holder.who),
        // A token that has worked is not held up by wrong ones from behind the same proxy.
        Some(_) => {}
        None => app.guard.check_guesses(peer)?,
    }
    let wanted = digest.clone();
    let Some(who) = app.blocking(move |app| Ok(app.data.token_holder(&wanted)?)).await? else {
        app.guard.forget(&digest);
        app.guard.count_guess(peer)?;
        return Err(unknown_token());
    };
    app.guard.remember(digest, who.clone());
    Ok(who)
}
