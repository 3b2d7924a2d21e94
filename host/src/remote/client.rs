//! Requests that are tried three times, and fail in one of four ways.

use std::thread;
use std::time::{Duration, Instant};

use reqwest::{Client, Method, RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::Settings;
use crate::store::files;
use crate::{Error, ServerFailure, net, text};

const ATTEMPTS: u32 = 3;
const REQUEST_TIME: Duration = Duration::from_secs(15);
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// Room for the largest module, in base64.
const RESPONSE_BYTES: usize = 96 << 20;

struct Fault {
    failure: ServerFailure,
    status: Option<StatusCode>,
    detail: String,
    retry_after: Option<Duration>,
}

impl Fault {
    fn new(failure: ServerFailure, detail: impl Into<String>) -> Self {
        Self { failure, status: None, detail: detail.into(), retry_after: None }
    }

    fn of_network(error: reqwest::Error) -> Self {
        // The URL is left out, since a webhook's is a secret.
        let error = error.without_url();
        let root = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
        Self::new(ServerFailure::Unavailable, root.map(ToString::to_string).unwrap_or_default())
    }

    /// How long to wait before retry `number`, if there is to be one. `chance` is from 0 to 1.
    fn wait(&self, number: u32, chance: f64) -> Option<Duration> {
        let backoff = Duration::from_millis(200 << number).mul_f64(0.5 + chance).min(LONGEST_WAIT);
        match (self.failure, self.retry_after) {
            (ServerFailure::Shed, Some(asked)) => Some(asked).filter(|asked| *asked <= LONGEST_WAIT),
            (ServerFailure::Unavailable | ServerFailure::Shed, asked) => {
                Some(asked.unwrap_or(backoff).min(LONGEST_WAIT))
            }
            _ => None,
        }
    }
}

async fn attempt(request: RequestBuilder) -> Result<Vec<u8>, Fault> {
    let (mut response, mut body) = (request.send().await.map_err(Fault::of_network)?, Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(Fault::of_network)? {
        body.extend(chunk);
        if body.len() > RESPONSE_BYTES {
            return Err(Fault::new(ServerFailure::BadResponse, "its answer is larger than 96 MiB"));
        }
    }
    let (status, said) =
        (response.status(), serde_json::from_slice::<Value>(body.get(..4_096).unwrap_or(&body)).unwrap_or_default());
    let failure = match status.as_u16() {
        200..300 => return Ok(body),
        429 => ServerFailure::Shed,
        500.. => ServerFailure::Unavailable,
        _ => ServerFailure::Rejected,
    };
    let seconds =
        response.headers().get("retry-after").and_then(|value| value.to_str().ok()?.trim().parse::<f64>().ok());
    Err(Fault {
        failure,
        status: Some(status),
        detail: said["error"].as_str().map_or_else(|| format!("HTTP {}", status.as_u16()), Into::into),
        retry_after: seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds.min(1e6)).ok()),
    })
}

/// A client for one destination. It follows no redirect, so nothing that it sends goes anywhere else.
pub(crate) struct Http {
    client: Client,
    runtime: Option<Runtime>,
}

impl Drop for Http {
    fn drop(&mut self) {
        // An embedder may be in a runtime of its own, where waiting for this one would panic.
        self.runtime.take().map(Runtime::shutdown_background).unwrap_or_default();
    }
}

impl Http {
    pub(crate) fn new(url: &Url, authorities: Option<&[u8]>) -> Result<Self, Error> {
        let unusable = |why: String| Error::Input(format!("cannot make an HTTP client: {why}"));
        let mut builder = net::client_for(url);
        if let Some(pem) = authorities {
            let certificates =
                reqwest::Certificate::from_pem_bundle(text::without_bom(pem)).ok().filter(|found| !found.is_empty());
            builder = builder.tls_certs_only(
                certificates.ok_or_else(|| unusable("the CA file holds no certificate in PEM".into()))?,
            );
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| unusable(error.to_string()))?;
        Ok(Self { client: builder.build().map_err(|error| unusable(error.to_string()))?, runtime: Some(runtime) })
    }

    /// Gives the body of the first success. Nothing is begun that would end after `deadline`.
    pub(crate) fn send(
        &self,
        deadline: Option<Instant>,
        build: impl Fn(&Client) -> Result<RequestBuilder, Error>,
    ) -> Result<Vec<u8>, Error> {
        let left = || {
            deadline
                .map_or(REQUEST_TIME, |deadline| deadline.saturating_duration_since(Instant::now()).min(REQUEST_TIME))
        };
        let mut number = 0;
        loop {
            number += 1;
            let request = build(&self.client)?.timeout(left());
            let run = || self.runtime.as_ref().map(|runtime| runtime.block_on(attempt(request)));
            let outcome = thread::scope(|scope| scope.spawn(run).join().ok().flatten());
            let fault =
                match outcome.unwrap_or_else(|| Err(Fault::new(ServerFailure::Unavailable, "the client failed"))) {
                    Ok(body) => return Ok(body),
                    Err(fault) => fault,
                };
            let chance = f64::from(getrandom::u32().unwrap_or(0)) / (f64::from(u32::MAX) + 1.0);
            match fault.wait(number, chance).filter(|wait| number < ATTEMPTS && *wait < left()) {
                Some(wait) => thread::sleep(wait),
                None => {
                    let (status, detail) =
                        (fault.status.map(|status| status.as_u16()), text::start(&fault.detail, 500).into());
                    return Err(Error::Server { failure: fault.failure, status, detail });
                }
            }
        }
    }
}

/// The team server, as one runner or one person reaches it.
pub(crate) struct Remote {
    http: Http,
    base: Url,
    settings: Settings,
    runner: Option<String>,
    /// The id of the run that the requests are made for.
    pub(crate) run: Option<String>,
    /// The most that one call may take with its retries, and when all must have ended.
    pub(crate) patience: Option<Duration>,
    pub(crate) deadline: Option<Instant>,
}

impl Remote {
    pub(crate) fn new(settings: Settings, runner: Option<String>) -> Result<Self, Error> {
        let is_plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
        let base =
            Url::parse(&settings.url).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url));
        let base = base.ok_or_else(|| Error::Input("the server's URL must be http(s)://HOST[:PORT][/PATH]".into()))?;
        if base.scheme() == "http" && !net::is_loopback(&base) && !settings.plain_http {
            return Err(Error::Input(
                "the token would cross the network in the clear. Use https, or --plain-http".into(),
            ));
        }
        let authorities = settings.ca_file.as_ref().map(|path| files::read_named(path, 4)).transpose()?;
        Ok(Self {
            http: Http::new(&base, authorities.as_deref())?,
            base,
            settings,
            runner,
            run: None,
            patience: None,
            deadline: None,
        })
    }

    fn token(&self) -> Result<String, Error> {
        let (path, bytes) = (&self.settings.token_file, files::read_named(&self.settings.token_file, 1)?);
        let token = text::utf8(&bytes)
            .map(str::trim)
            .ok()
            .filter(|token| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()));
        token.map(Into::into).ok_or_else(|| {
            Error::file(path)(std::io::Error::other("it must hold one token in UTF-8, and nothing else"))
        })
    }

    /// Calls `/v1/` and these segments. Each is only ever a segment, whatever it holds.
    pub(crate) fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        segments: &[&str],
        query: &[(&str, &str)],
        body: Option<Vec<u8>>,
    ) -> Result<T, Error> {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().push("v1").extend(segments);
        }
        let deadline = self.deadline.into_iter().chain(self.patience.map(|patience| Instant::now() + patience)).min();
        let answer = self.http.send(deadline, |client| {
            let mut request = client.request(method.clone(), url.clone()).query(query).bearer_auth(self.token()?);
            for (name, value) in [("x-callgate-runner", &self.runner), ("x-callgate-run", &self.run)] {
                request = value.iter().fold(request, |request, value| request.header(name, value));
            }
            Ok(body
                .iter()
                .fold(request, |request, body| request.header("content-type", "application/json").body(body.clone())))
        })?;
        serde_json::from_slice(&answer).map_err(|error| {
            let detail = if error.is_data() { "its answer has the wrong shape" } else { "its answer is not JSON" };
            Error::Server { failure: ServerFailure::BadResponse, status: None, detail: detail.into() }
        })
    }

    pub(crate) fn post<T: DeserializeOwned>(
        &self,
        segments: &[&str],
        body: &impl serde::Serialize,
    ) -> Result<T, Error> {
        self.call(Method::POST, segments, &[], serde_json::to_vec(body).ok())
    }
}

#[test]
fn waits_follow_the_failure() {
    let wait = |failure, asked: Option<u64>, number, chance| {
        Fault { retry_after: asked.map(Duration::from_secs), ..Fault::new(failure, "") }
            .wait(number, chance)
            .map(|wait| wait.as_millis())
    };
    assert_eq!(
        [wait(ServerFailure::Unavailable, None, 1, 0.0), wait(ServerFailure::Shed, None, 2, 0.5)],
        [Some(200), Some(800)]
    );
    assert_eq!(
        [wait(ServerFailure::Unavailable, Some(9), 1, 0.0), wait(ServerFailure::Shed, Some(1), 1, 0.0)],
        [Some(2_000), Some(1_000)]
    );
    assert_eq!(
        [
            wait(ServerFailure::Shed, Some(3), 1, 0.0),
            wait(ServerFailure::Rejected, None, 1, 0.0),
            wait(ServerFailure::BadResponse, None, 1, 0.0)
        ],
        [None; 3]
    );
}
