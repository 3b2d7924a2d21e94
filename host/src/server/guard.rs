//! Who may ask, from where, and how often.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, Method, header};

use super::App;
use super::data::Who;
use super::http::Refusal;
use crate::text;

/// A token that is removed works this much longer at most.
const REMEMBERED: Duration = Duration::from_secs(2);
/// Wrong tokens a second from one address. Each costs a look into the store.
const GUESSES: f64 = 20.0;
const TRACKED: usize = 10_000;

pub(super) struct Guard {
    rate: f64,
    /// By digest.
    holders: Mutex<HashMap<String, (Who, Instant)>>,
    /// What each token or address has left, and when that was.
    buckets: Mutex<HashMap<String, (f64, Instant)>>,
}

impl Guard {
    pub(super) fn new(rate: u32) -> Self {
        Self { rate: rate.into(), holders: Mutex::default(), buckets: Mutex::default() }
    }

    /// Takes `cost` from a bucket that holds two seconds' worth, if one request's worth is left.
    fn take(&self, key: &str, rate: f64, cost: f64) -> Result<(), Refusal> {
        let (mut buckets, now) = (self.buckets.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        if buckets.len() >= TRACKED {
            buckets.retain(|_, (_, at)| now - *at < Duration::from_secs(2));
        }
        let (left, at) = buckets.entry(key.into()).or_insert((2.0 * rate, now));
        (*left, *at) = ((*left + (now - *at).as_secs_f64() * rate).min(2.0 * rate), now);
        if *left < 1.0 {
            return Err(Refusal::new(429, "too many requests"));
        }
        *left -= cost;
        Ok(())
    }
}

/// The inbox keeps its token out of cookies, so another site has no credential to borrow. This refuses it outright.
pub(super) fn check_origin(method: &Method, headers: &HeaderMap) -> Result<(), Refusal> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let is_foreign = match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => {
            let is_link = method == Method::GET && text("sec-fetch-mode") == Some("navigate");
            !(matches!(site, "same-origin" | "none") || is_link)
        }
        (None, Some(origin)) => origin.split_once("://").map(|(_, host)| host) != text("host"),
        (None, None) => false,
    };
    if is_foreign { Err(Refusal::new(403, "the request comes from another site")) } else { Ok(()) }
}

pub(super) async fn identify(app: &Arc<App>, headers: &HeaderMap, peer: IpAddr) -> Result<Who, Refusal> {
    let (guard, unknown) =
        (&app.guard, || Refusal::new(401, "this needs a valid token, as `Authorization: Bearer TOKEN`"));
    let given = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let hash =
        text::sha256(given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or_else(unknown)?.1.trim());
    let holders = || guard.holders.lock().unwrap_or_else(PoisonError::into_inner);
    let known = holders().get(&hash).cloned();
    let mut who = match known {
        Some((who, checked)) if checked.elapsed() < REMEMBERED => who,
        _ => {
            // A token that has worked is not held up by wrong ones from behind the same proxy.
            known.map_or_else(|| guard.take(&format!("@{peer}"), GUESSES, 0.0), |_| Ok(()))?;
            let wanted = hash.clone();
            let Some(who) = app.blocking(move |app| Ok(app.data.token_holder(&wanted)?)).await? else {
                holders().remove(&hash);
                return guard.take(&format!("@{peer}"), GUESSES, 1.0).and_then(|()| Err(unknown()));
            };
            holders().insert(hash, (who.clone(), Instant::now()));
            who
        }
    };
    guard.take(&who.name, guard.rate, 1.0)?;
    if let Some(runner) = headers.get("x-callgate-runner") {
        who.runner = runner
            .to_str()
            .ok()
            .filter(|runner| text::is_name(runner))
            .ok_or_else(|| Refusal::new(400, text::NAME_RULE))?
            .into();
    }
    Ok(who)
}
