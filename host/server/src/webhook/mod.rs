//! Announces each request in Slack's format, and reminds once.

mod courier;

use std::collections::BTreeSet;
use std::sync::Arc;

use callgate_core::queue::Request;
use callgate_core::{Error, text};
use reqwest::Url;
use serde_json::json;

use self::courier::{Courier, Destination};
use crate::data::{Data, NewMessage, Selection, now};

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

pub(crate) struct Webhooks {
    /// The admin's list. Nothing in a request can name another.
    destinations: Vec<Arc<Destination>>,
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
        let destinations = urls.into_iter().map(|url| Destination::new(url).map(Arc::new)).collect::<Result<_, _>>()?;
        Ok(Self { destinations, inbox_url, remind_after })
    }

    /// One for each destination, so that one that fails holds up no other.
    pub(crate) fn couriers(&self) -> impl Iterator<Item = Courier> {
        self.destinations.iter().cloned().map(Courier::new)
    }

    /// Puts what is due into the store, for the couriers.
    pub(crate) fn announce(&self, data: &Data, announced: &mut Announced) -> Result<(), Error> {
        if self.destinations.is_empty() {
            return Ok(());
        }
        let pending = data.requests(Selection::PENDING)?;
        let ids: BTreeSet<&String> = pending.iter().map(|request| &request.id).collect();
        announced.0.retain(|known| ids.contains(&known.request));
        let destinations: Vec<&str> = self.destinations.iter().map(|known| known.digest.as_str()).collect();
        for request in &pending {
            for &stage in self.stages_due(request) {
                let announcement = Announcement { request: request.id.clone(), stage };
                if !announced.0.contains(&announcement) {
                    let body = &self.message(request, stage);
                    data.announce(&NewMessage { request: &request.id, stage: stage.name(), body }, &destinations)?;
                    announced.0.insert(announcement);
                }
            }
        }
        Ok(())
    }

    fn stages_due(&self, request: &Request) -> &'static [Stage] {
        let is_late = now() - request.created_at.as_second() >= self.remind_after;
        if is_late { &[Stage::New, Stage::Reminder] } else { &[Stage::New] }
    }

    /// The call itself is left out, since it is not masked.
    fn message(&self, request: &Request, stage: Stage) -> String {
        let runner = request.runner.as_deref().unwrap_or("this machine");
        let headline = format!("{}: request {}", stage.headline(), request.id);
        let wish = format!("{} on {} wants {}", plain(&request.agent), plain(runner), plain(&request.tool));
        let why = format!("[{}] {}", plain(&request.rule), plain(&request.reason));
        let link = format!("{}#request/{}", self.inbox_url, request.id);
        let text = format!("{headline}\n```{wish}\n{why}```\n<{link}|Open the request>");
        json!({"text": text, "unfurl_links": false, "unfurl_media": false}).to_string()
    }
}
