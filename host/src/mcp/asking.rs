//! Puts an ask to a person: by elicitation where the client can, and otherwise through the queue.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::message::{self, Members, value};
use super::relay::{Link, OWN, Relay, has_forms};
use crate::approvals::{self, Door, Outcome, PROXY_DOOR};
use crate::gate::Judged;
use crate::store::runs::Pointer;
use crate::{Verdict, text};

/// How long a question, or an unfinished call, stays open.
const OPEN: Duration = Duration::from_secs(600);
const TICKETS: usize = 256;
const SHOWN_BYTES: usize = 8_000;
/// The members that a retry carries for the server's own questions.
const ROUND: [&str; 2] = ["requestState", "inputResponses"];
const QUESTION: &str = "callgate";
const PERSON: &str = "the MCP client's user";

/// A tool call that has not been forwarded yet.
pub(super) struct Held {
    pub(super) id: Value,
    pub(super) line: Vec<u8>,
    pub(super) link: Arc<dyn Link>,
    pub(super) cancelled: Arc<AtomicBool>,
    /// Of its name and arguments.
    pub(super) digest: String,
    /// It is of the protocol from 2026-07-28 on.
    pub(super) is_modern: bool,
    /// The client has been sent a question as the result.
    pub(super) is_answered: bool,
    has_forms: bool,
    round: [Option<Box<RawValue>>; 2],
}

impl Held {
    pub(super) fn new(id: &Value, params: &Members, line: Vec<u8>, link: Arc<dyn Link>) -> Self {
        let meta = value(params, "_meta");
        Self {
            id: id.clone(),
            line,
            link,
            cancelled: Arc::default(),
            digest: String::new(),
            is_modern: meta["io.modelcontextprotocol/protocolVersion"]
                .as_str()
                .is_some_and(|version| version >= "2026-07-28"),
            is_answered: false,
            has_forms: has_forms(&meta["io.modelcontextprotocol/clientCapabilities"]),
            round: ROUND.map(|key| params.get(key).map(|&raw| raw.to_owned())),
        }
    }

    pub(super) fn is_wanted(&self) -> bool {
        !self.cancelled.load(Ordering::Relaxed) && self.link.is_open()
    }

    fn part(&self, at: usize) -> Value {
        self.round[at].as_ref().and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    /// Puts the server's own state back in place of the proxy's.
    fn restore(&mut self, round: [Option<Box<RawValue>>; 2]) -> serde_json::Result<()> {
        let mut outer: Members = serde_json::from_slice(&self.line)?;
        let mut params = message::members(outer.get("params").copied());
        for (key, raw) in ROUND.iter().zip(&round) {
            params.remove(*key);
            params.extend(raw.as_deref().map(|raw| ((*key).to_owned(), raw)));
        }
        let params = to_raw_value(&params)?;
        outer.insert("params".into(), &params);
        (self.line, self.round) = (serde_json::to_vec(&outer)?, round.clone());
        Ok(())
    }
}

struct Ticket {
    digest: String,
    made: Instant,
    round: [Option<Box<RawValue>>; 2],
}

/// What the client's retries can redeem, each once. The client holds only a random name for it, so
/// there is nothing to tamper with.
#[derive(Default)]
pub(super) struct Tickets(BTreeMap<String, Ticket>);

impl Tickets {
    fn issue(&mut self, name: String, digest: &str, round: [Option<Box<RawValue>>; 2]) {
        self.0.retain(|_, ticket| ticket.made.elapsed() < OPEN);
        if self.0.len() < TICKETS {
            self.0.insert(name, Ticket { digest: digest.into(), made: Instant::now(), round });
        }
    }

    fn redeem(&mut self, name: &str, digest: &str) -> Option<Ticket> {
        self.0.get(name).filter(|ticket| ticket.digest == digest && ticket.made.elapsed() < OPEN)?;
        self.0.remove(name)
    }

    fn continuation(digest: &str, state: &Value) -> String {
        format!("{digest} {}", text::sha256(state.to_string()))
    }

    /// An approved call has come back with the server's own question, and is not to be asked about again.
    pub(super) fn continue_later(&mut self, digest: &str, state: &Value) {
        self.issue(Self::continuation(digest, state), digest, [None, None]);
    }
}

/// Applies a person's answer to a question. Says whether there was one.
fn apply(answer: &Value, judged: &mut Judged) -> bool {
    (judged.decision.verdict, judged.decision.reason) = match answer["action"].as_str() {
        Some("accept") => (Verdict::Allow, format!("Approved by {PERSON}.")),
        Some("decline") => (Verdict::Deny, format!("Denied by {PERSON}. Do not retry it or work around it.")),
        _ => return false,
    };
    judged.record.by = Some(PERSON.into());
    true
}

impl Relay {
    /// Settles an ask, and gives the advice for the model if it is still one.
    pub(super) fn ask(&self, held: &mut Held, judged: &mut Judged) -> Option<String> {
        let mut prompts = if held.is_modern { held.has_forms } else { self.state().can_elicit };
        let state = held.part(0);
        if let Some(name) = state.as_str().filter(|name| name.starts_with(OWN)) {
            let (ticket, answer) = (self.state().tickets.redeem(name, &held.digest), held.part(1)[QUESTION].clone());
            let is_redeemed = ticket.is_some();
            held.restore(ticket.map(|ticket| ticket.round).unwrap_or_default()).ok()?;
            if is_redeemed && apply(&answer, judged) {
                return None;
            }
            prompts &= !is_redeemed;
        } else if self.state().tickets.redeem(&Tickets::continuation(&held.digest, &state), &held.digest).is_some() {
            apply(&json!({"action": "accept"}), judged);
            return None;
        }
        if let Outcome::Blocked(advice) = self.consult(held, judged, prompts) {
            return Some(advice);
        }
        if judged.decision.verdict != Verdict::Ask || self.elicit(held, judged) || !held.is_wanted() {
            return None;
        }
        // The question was dismissed, as a client with nobody at it does.
        if let Outcome::Blocked(advice) = self.consult(held, judged, false) { Some(advice) } else { None }
    }

    fn consult(&self, held: &Held, judged: &mut Judged, prompts: bool) -> Outcome {
        let (setup, task) = (&self.setup, judged.record.task.clone());
        let door = Door {
            name: PROXY_DOOR.into(),
            prompts,
            only_grants: false,
            mode: setup.run.as_ref().and_then(Pointer::mode),
            unattended: setup.run.as_ref().is_some_and(|run| run.unattended),
            // A client that starts the proxy again must find its approval.
            scope: approvals::scope(
                task.as_deref(),
                &format!("mcp {} {}", setup.server, setup.workspace.as_deref().unwrap_or_default()),
            ),
            transcript: None,
            hold_until: None,
            is_wanted: &|| held.is_wanted(),
            is_afar: false,
        };
        setup.gate.settle(judged, &door)
    }

    /// Asks the client's user. Says whether that has dealt with the call.
    fn elicit(&self, held: &mut Held, judged: &mut Judged) -> bool {
        let preview = self.setup.gate.preview(&judged.call, None).ok().filter(|preview| preview.len() <= SHOWN_BYTES);
        // What is too long to show in a dialog goes to the queue.
        let Some((preview, name)) = preview.zip(text::random_id(16).ok().map(|id| format!("{OWN}{id}"))) else {
            return false;
        };
        let lines: Vec<_> = preview.lines().map(text::printable).collect();
        let (tool, server) = (text::printable(&judged.call.tool), text::printable(&self.setup.server));
        let text = format!(
            "Allow {server}/{tool}? [{}] {}\n\n{}",
            judged.decision.rule,
            judged.decision.reason,
            lines.join("\n")
        );
        let mut params = json!({"message": text, "requestedSchema": {"type": "object", "properties": {}}});
        if held.is_modern {
            params["mode"] = "form".into();
            self.state().tickets.issue(name.clone(), &held.digest, held.round.clone());
            let questions = json!({QUESTION: {"method": "elicitation/create", "params": params}});
            held.link.to_client(message::result(
                &held.id,
                &json!({"resultType": "input_required", "inputRequests": questions, "requestState": name}),
            ));
            held.is_answered = true;
            return true;
        }
        let (sender, answers) = mpsc::channel();
        self.state().questions.insert(name.clone(), sender);
        held.link.to_client(
            json!({"jsonrpc": "2.0", "id": name, "method": "elicitation/create", "params": params}).to_string().into(),
        );
        let asked = Instant::now();
        while held.is_wanted() && asked.elapsed() < OPEN {
            if let Ok(answer) = answers.recv_timeout(Duration::from_millis(50)) {
                return apply(&answer, judged);
            }
        }
        self.state().questions.remove(&name);
        held.link.to_client(
            json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": name}})
                .to_string()
                .into(),
        );
        false
    }
}
