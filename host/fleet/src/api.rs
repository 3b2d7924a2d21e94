//! The team server's API, as one runner or one person reaches it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use callgate_core::connection::ServerSettings;
use callgate_core::gate::Exchange;
use callgate_core::{Error, ServerFailure, files, text};
use reqwest::{Method, RequestBuilder, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::http::Http;
use crate::retry::Fault;
use crate::wire::{RUN_HEADER, RUNNER_HEADER};

const CHANGE_TIME: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub(crate) struct Api {
    http: Arc<Http>,
    base: Url,
    token_file: PathBuf,
    /// Absent for a person.
    runner: Option<String>,
    exchange: Exchange,
}

pub(crate) fn bad_response(detail: &str) -> Error {
    Error::server(ServerFailure::BadResponse, None, detail)
}

fn read<T: DeserializeOwned>(answer: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(answer).map_err(|error| {
        bad_response(if error.is_data() { "its answer has the wrong shape" } else { "its answer is not JSON" })
    })
}

fn is_plain(url: &Url) -> bool {
    let has_credentials = !url.username().is_empty() || url.password().is_some();
    matches!(url.scheme(), "http" | "https") && !has_credentials && url.query().is_none()
}

fn base_url(settings: &ServerSettings) -> Result<Url, Error> {
    let Some(url) = Url::parse(&settings.url).ok().filter(is_plain) else {
        return Err(Error::Input("the server's URL must be http(s)://HOST[:PORT][/PATH]".into()));
    };
    if url.scheme() == "http" && !callgate_net::is_loopback(&url) && !settings.plain_http {
        return Err(Error::Input("the token would cross the network in the clear. Use https, or --plain-http".into()));
    }
    Ok(url)
}

impl Api {
    pub(crate) fn new(settings: ServerSettings, runner: Option<String>, exchange: Exchange) -> Result<Self, Error> {
        let base = base_url(&settings)?;
        let authorities = settings.ca_file.map(|path| files::read_named(&path, 4)).transpose()?;
        let http = Arc::new(Http::new(&base, authorities.as_deref())?);
        Ok(Self { http, base, token_file: settings.token_file, runner, exchange })
    }

    /// The same, where each request may take so long with its retries.
    pub(crate) fn within(&self, patience: Duration) -> Self {
        Self { exchange: Exchange { patience: Some(patience), ..self.exchange.clone() }, ..self.clone() }
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, segments: &[&str], query: &[(&str, &str)]) -> Result<T, Error> {
        let url = self.url(segments);
        self.call(|client| client.get(url.clone()).query(query))
    }

    pub(crate) fn post<T: DeserializeOwned>(&self, segments: &[&str], body: &impl Serialize) -> Result<T, Error> {
        let url = self.url(segments);
        let json = serde_json::to_vec(body).map_err(|error| Error::Input(error.to_string()))?;
        self.call(|client| client.post(url.clone()).header("content-type", "application/json").body(json.clone()))
    }

    /// Sends it once, and waits long: for a change that a person makes, which may have a module to compile.
    pub(crate) fn change<T: DeserializeOwned>(
        &self,
        method: Method,
        segments: &[&str],
        build: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<T, Error> {
        let token = self.token()?;
        let request = |client: &reqwest::Client| build(client.request(method, self.url(segments))).bearer_auth(token);
        read(&self.http.send_once(|client| request(client).timeout(CHANGE_TIME)).map_err(Fault::into_error)?)
    }

    /// `/v1/` and these segments. Each is only ever a segment, whatever it holds.
    fn url(&self, segments: &[&str]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("v1").extend(segments);
        }
        url
    }

    fn call<T: DeserializeOwned>(&self, build: impl Fn(&reqwest::Client) -> RequestBuilder) -> Result<T, Error> {
        read(&self.http.send(self.deadline(), |client| self.identify(build(client)))?)
    }

    /// For a request that begins now.
    pub(crate) fn deadline(&self) -> Option<Instant> {
        let own = self.exchange.patience.map(|patience| Instant::now() + patience);
        [own, self.exchange.deadline].into_iter().flatten().min()
    }

    fn identify(&self, request: RequestBuilder) -> Result<RequestBuilder, Error> {
        let mut request = request.bearer_auth(self.token()?);
        if let Some(runner) = &self.runner {
            request = request.header(RUNNER_HEADER, runner);
        }
        if let Some(run) = &self.exchange.run {
            request = request.header(RUN_HEADER, run);
        }
        Ok(request)
    }

    fn token(&self) -> Result<String, Error> {
        let bytes = files::read_named(&self.token_file, 1)?;
        let token = text::utf8(&bytes).unwrap_or_default().trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::bad_file(&self.token_file, "it must hold one token in UTF-8, and nothing else"));
        }
        Ok(token.into())
    }
}
