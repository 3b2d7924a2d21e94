//! What all requests share: the way to the server, and the clients' sessions.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use reqwest::{Url, redirect};
use tokio::sync::Semaphore;

use crate::lock::locked;
use crate::session::{Clients, Session};
use crate::setup::Setup;

const SESSION_HEADER: &str = "mcp-session-id";
const SESSIONS: usize = 1_000;
/// The most messages that are worked on at once, beside the calls that are held.
const WORKERS: usize = 512;
const MOST_REDIRECTS: usize = 5;

pub(super) struct Proxy {
    setup: Setup,
    pub(super) url: Url,
    pub(super) client: reqwest::Client,
    pub(super) workers: Arc<Semaphore>,
    /// For the requests that name no session, or an unknown one.
    shared: Arc<Session>,
    /// By the ids that the server gave them.
    sessions: Mutex<BTreeMap<Vec<u8>, Arc<Session>>>,
}

impl Proxy {
    pub(super) fn new(setup: Setup, url: Url) -> reqwest::Result<Self> {
        Ok(Self {
            client: callgate_net::client_for(&url).redirect(within_origin(&url)).referer(false).build()?,
            workers: Arc::new(Semaphore::new(WORKERS)),
            shared: Session::new(setup.clone(), Clients::Several),
            sessions: Mutex::default(),
            setup,
            url,
        })
    }

    /// It is remembered once the server gives it an id.
    pub(super) fn new_session(&self) -> Arc<Session> {
        Session::new(self.setup.clone(), Clients::One)
    }

    pub(super) fn session_of(&self, request: &HeaderMap) -> Arc<Session> {
        let Some(id) = request.get(SESSION_HEADER) else { return self.shared.clone() };
        locked(&self.sessions).get(id.as_bytes()).unwrap_or(&self.shared).clone()
    }

    pub(super) fn remember_session(&self, response: &HeaderMap, session: &Arc<Session>) {
        let Some(id) = response.get(SESSION_HEADER) else { return };
        if session.is_shared() {
            return;
        }
        let mut sessions = locked(&self.sessions);
        // A session that is forgotten is still gated, and its asks go to the queue.
        // One that holds a call is kept, so that the call can be cancelled.
        if sessions.len() >= SESSIONS && !sessions.contains_key(id.as_bytes()) {
            sessions.extract_if(.., |_, session| session.held.is_empty()).next();
        }
        sessions.insert(id.as_bytes().into(), session.clone());
    }

    pub(super) fn end_session(&self, request: &HeaderMap) {
        let Some(id) = request.get(SESSION_HEADER) else { return };
        if let Some(session) = locked(&self.sessions).remove(id.as_bytes()) {
            session.held.cancel_all();
        }
    }
}

/// Follows the redirects that keep the request as it is, and that keep the client's credentials with the server.
fn within_origin(server: &Url) -> redirect::Policy {
    let origin = server.origin();
    redirect::Policy::custom(move |attempt| {
        let keeps_request = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        if keeps_request && attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS {
            attempt.follow()
        } else {
            attempt.stop()
        }
    })
}
