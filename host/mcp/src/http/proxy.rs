//! What all requests share: the way to the server, and the clients' sessions.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::http::HeaderMap;
use reqwest::Url;
use tokio::sync::Semaphore;

use crate::lock::locked;
use crate::session::{Clients, Session};
use crate::setup::Setup;

const SESSION_HEADER: &str = "mcp-session-id";
const SESSIONS: usize = 1_000;
/// The most messages that are worked on at once, beside the calls that are held.
const WORKERS: usize = 512;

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
            client: callgate_net::client_for(&url).build()?,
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
        if sessions.len() >= SESSIONS {
            sessions.pop_first();
        }
        sessions.insert(id.as_bytes().into(), session.clone());
    }

    pub(super) fn forget_session(&self, request: &HeaderMap) {
        if let Some(id) = request.get(SESSION_HEADER) {
            locked(&self.sessions).remove(id.as_bytes());
        }
    }
}
