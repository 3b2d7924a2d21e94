//! Announces each request in Slack's format, and reminds once.

use std::collections::BTreeSet;

use reqwest::Url;
use serde_json::json;

use super::data::{Data, now};
use crate::approvals::Request;
use crate::remote::client::Http;
use crate::{Error, text};

pub(crate) struct Webhooks {
    /// The admin's list. Nothing in a request can name another.
    destinations: Vec<(Url, Http)>,
    inbox: String,
    remind_after: i64,
}

/// Text in which Slack finds no mention, link or markup.
fn plain(text: &str) -> String {
    text::printable(text::start(text, 500))
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('`', "'")
}

impl Webhooks {
    pub(crate) fn new(urls: Vec<Url>, inbox: String, remind_after: i64) -> Result<Self, Error> {
        let prepare = |url: Url| match url.scheme() {
            "http" | "https" => Http::new(&url, None).map(|http| (url, http)),
            _ => Err(Error::Input("a webhook's URL must start with https:// or http://".into())),
        };
        Ok(Self { destinations: urls.into_iter().map(prepare).collect::<Result<_, _>>()?, inbox, remind_after })
    }

    /// The call itself is left out, since it is not masked.
    fn message(&self, request: &Request, stage: &str) -> String {
        let start = if stage == "new" { "Approval needed" } else { "Still waiting for approval" };
        let [agent, tool, runner, rule, reason] = [
            &request.agent,
            &request.tool,
            request.runner.as_deref().unwrap_or("this machine"),
            &request.rule,
            &request.reason,
        ]
        .map(plain);
        let text = format!(
            "{start}: request {}\n```{agent} on {runner} wants {tool}\n[{rule}] {reason}```\n<{}|Open the inbox>",
            request.id, self.inbox
        );
        json!({"text": text, "unfurl_links": false, "unfurl_media": false}).to_string()
    }

    /// Sends what is due. `sent` spares asking the store again about the same requests.
    pub(super) fn announce(&self, data: &Data, sent: &mut BTreeSet<(String, &'static str)>) -> Result<(), Error> {
        if self.destinations.is_empty() {
            return Ok(());
        }
        let (pending, mut outcome) = (data.requests(None, None, true)?, Ok(()));
        let ids: BTreeSet<&String> = pending.iter().map(|request| &request.id).collect();
        sent.retain(|(id, _)| ids.contains(id));
        for request in &pending {
            let is_late = now() - request.created_at.as_second() >= self.remind_after;
            for stage in ["new"].into_iter().chain(is_late.then_some("reminder")) {
                if !sent.contains(&(request.id.clone(), stage)) && data.announce(&request.id, stage)? {
                    for (url, http) in &self.destinations {
                        let post = http.send(None, |client| {
                            Ok(client
                                .post(url.clone())
                                .header("content-type", "application/json")
                                .body(self.message(request, stage)))
                        });
                        if let Err(Error::Server { detail, .. }) = post {
                            outcome = Err(Error::Input(format!(
                                "the webhook at {} failed: {detail}",
                                url.host_str().unwrap_or_default()
                            )));
                        }
                    }
                }
                sent.insert((request.id.clone(), stage));
            }
        }
        outcome
    }
}
