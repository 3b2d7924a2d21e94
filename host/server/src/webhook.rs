//! Announces each request in Slack's format, and reminds once.

use std::collections::BTreeSet;

use callgate_core::queue::Request;
use callgate_core::{Error, text};
use callgate_fleet::Http;
use reqwest::Url;
use serde_json::json;

use crate::data::{Data, Selection, now};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    New,
    Reminder,
}

impl Stage {
    /// As it is stored.
    fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Reminder => "reminder",
        }
    }

    fn headline(self) -> &'static str {
        match self {
            Self::New => "Approval needed",
            Self::Reminder => "Still waiting for approval",
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Announcement {
    request: String,
    stage: Stage,
}

/// What some replica has announced. It spares asking the store again about the same requests.
#[derive(Default)]
pub(crate) struct Announced(BTreeSet<Announcement>);

struct Destination {
    url: Url,
    http: Http,
}

impl Destination {
    fn new(url: Url) -> Result<Self, Error> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::Input("a webhook's URL must start with https:// or http://".into()));
        }
        Ok(Self { http: Http::new(&url, None)?, url })
    }

    /// An error names only the host, since the rest of the URL is a secret.
    fn post(&self, json: &str) -> Result<(), Error> {
        let sent = self.http.send(None, |client| {
            Ok(client.post(self.url.clone()).header("content-type", "application/json").body(json.to_owned()))
        });
        if let Err(Error::Server { detail, .. }) = sent {
            let host = self.url.host_str().unwrap_or_default();
            return Err(Error::Input(format!("the webhook at {host} failed: {detail}")));
        }
        Ok(())
    }
}

pub(crate) struct Webhooks {
    /// The admin's list. Nothing in a request can name another.
    destinations: Vec<Destination>,
    inbox_url: String,
    /// In seconds.
    remind_after: i64,
}

/// Text in which Slack finds no mention, link or markup.
fn plain(text: &str) -> String {
    let printable = text::printable(text::start(text, 500));
    printable.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('`', "'")
}

impl Webhooks {
    pub(crate) fn new(urls: Vec<Url>, inbox_url: String, remind_after: i64) -> Result<Self, Error> {
        let destinations = urls.into_iter().map(Destination::new).collect::<Result<_, _>>()?;
        Ok(Self { destinations, inbox_url, remind_after })
    }

    /// Sends what is due. A destination that fails holds up no other, and the last such failure is given.
    pub(crate) fn announce(&self, data: &Data, announced: &mut Announced) -> Result<(), Error> {
        if self.destinations.is_empty() {
            return Ok(());
        }
        let pending = data.requests(Selection::PENDING)?;
        let ids: BTreeSet<&String> = pending.iter().map(|request| &request.id).collect();
        announced.0.retain(|known| ids.contains(&known.request));
        let mut outcome = Ok(());
        for request in &pending {
            for &stage in self.stages_due(request) {
                let announcement = Announcement { request: request.id.clone(), stage };
                let is_ours = !announced.0.contains(&announcement) && data.announce(&request.id, stage.name())?;
                if is_ours && let Err(error) = self.post(&self.message(request, stage)) {
                    outcome = Err(error);
                }
                announced.0.insert(announcement);
            }
        }
        outcome
    }

    fn stages_due(&self, request: &Request) -> &'static [Stage] {
        let is_late = now() - request.created_at.as_second() >= self.remind_after;
        if is_late { &[Stage::New, Stage::Reminder] } else { &[Stage::New] }
    }

    fn post(&self, json: &str) -> Result<(), Error> {
        let mut outcome = Ok(());
        for destination in &self.destinations {
            if let Err(error) = destination.post(json) {
                outcome = Err(error);
            }
        }
        outcome
    }

    /// The call itself is left out, since it is not masked.
    fn message(&self, request: &Request, stage: Stage) -> String {
        let runner = request.runner.as_deref().unwrap_or("this machine");
        let headline = format!("{}: request {}", stage.headline(), request.id);
        let wish = format!("{} on {} wants {}", plain(&request.agent), plain(runner), plain(&request.tool));
        let why = format!("[{}] {}", plain(&request.rule), plain(&request.reason));
        let text = format!("{headline}\n```{wish}\n{why}```\n<{}|Open the inbox>", self.inbox_url);
        json!({"text": text, "unfurl_links": false, "unfurl_media": false}).to_string()
    }
}
