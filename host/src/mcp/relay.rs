//! What the proxy does with each message, whatever the transport.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;

use serde_json::{Value, json};

use super::asking::{Held, Tickets};
use super::message::{self, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, Members, Message, members, value};
use crate::gate::Judged;
use crate::store::runs::Pointer;
use crate::{Call, Gate, Verdict, approvals, text};

/// The most calls that wait for a person at once, each on a thread.
const HELD: usize = 64;
/// Starts the ids and states that the proxy makes up.
pub(super) const OWN: &str = "callgate-";

#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) gate: Gate,
    pub(crate) server: String,
    pub(crate) workspace: Option<String>,
    pub(crate) run: Option<Pointer>,
    /// Tells the user what the client cannot be told.
    pub(crate) note: fn(&str),
}

/// What to look for in the response to a request.
#[derive(Clone)]
pub(super) enum Watch {
    Nothing,
    Tools,
    /// A call that a person approved, by its digest. The server may need further rounds to finish it.
    Approved(String),
}

/// Where the results of one client message go.
pub(super) trait Link: Send + Sync + 'static {
    fn to_client(&self, message: Vec<u8>);
    /// `id` is null unless the message is a request.
    fn to_server(&self, message: Vec<u8>, id: &Value, watch: Watch);
    fn is_open(&self) -> bool;
}

#[derive(Default)]
pub(super) struct State {
    read_only: BTreeSet<String>,
    pub(super) can_elicit: bool,
    /// The held calls by id, each with whether it has been cancelled.
    held: Vec<(Value, Arc<AtomicBool>)>,
    /// The questions put to the client, by id.
    pub(super) questions: BTreeMap<String, mpsc::Sender<Value>>,
    pub(super) tickets: Tickets,
}

/// One client's session.
pub(super) struct Relay {
    pub(super) setup: Setup,
    /// Several clients share it, so ids do not tell their calls apart.
    is_shared: bool,
    state: Mutex<State>,
}

/// Whether capabilities include elicitation by a form, which an empty declaration means too.
pub(super) fn has_forms(capabilities: &Value) -> bool {
    capabilities["elicitation"].as_object().is_some_and(|modes| modes.is_empty() || modes.contains_key("form"))
}

impl Relay {
    pub(super) fn new(setup: Setup, is_shared: bool) -> Arc<Self> {
        Arc::new(Self { setup, is_shared, state: Mutex::default() })
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn held(&self) -> Vec<Value> {
        self.state().held.iter().map(|(id, _)| id.clone()).collect()
    }

    /// Handles a message of the client. It never waits for a person.
    pub(super) fn take(self: &Arc<Self>, bytes: &[u8], link: &Arc<dyn Link>) {
        let bytes = text::without_bom(bytes).trim_ascii();
        let message = match Message::parse(bytes) {
            Ok(message) => message,
            Err((code, why)) => return link.to_client(message::error(&Value::Null, code, &why)),
        };
        if let Err(why) = message::check_unambiguous(bytes) {
            return link.to_client(message::error(&message.id, INVALID_REQUEST, &why));
        }
        let line = || message::one_line(bytes);
        let (id, params) = (&message.id, message.part("params"));
        match message.method.as_deref() {
            Some("tools/call") => return self.call(&message, &params, line(), link),
            Some("tools/list") => return link.to_server(line(), id, Watch::Tools),
            Some("initialize") if !self.is_shared => {
                self.state().can_elicit = has_forms(&value(&params, "capabilities"))
            }
            Some("notifications/cancelled") if !self.is_shared => {
                let cancelled = value(&params, "requestId");
                self.state()
                    .held
                    .iter()
                    .filter(|(id, _)| *id == cancelled)
                    .for_each(|(_, flag)| flag.store(true, Ordering::Relaxed));
            }
            Some(_) => {}
            None => {
                return match id.as_str().filter(|id| id.starts_with(OWN)) {
                    Some(id) => drop(
                        self.state().questions.remove(id).map(|asker| asker.send(value(&message.members, "result"))),
                    ),
                    None => link.to_server(line(), &Value::Null, Watch::Nothing),
                };
            }
        }
        link.to_server(line(), id, Watch::Nothing);
    }

    fn call(self: &Arc<Self>, message: &Message, params: &Members, line: Vec<u8>, link: &Arc<dyn Link>) {
        let (id, name) = (&message.id, value(params, "name"));
        let args = params.get("arguments").map(|raw| raw.get()).filter(|args| *args != "null").unwrap_or("{}");
        let Some(name) = name.as_str().filter(|name| !id.is_null() && !name.is_empty() && args.starts_with('{')) else {
            return link.to_client(message::error(
                id,
                INVALID_PARAMS,
                "a tool call needs an id, a name, and arguments that are an object",
            ));
        };
        let Setup { gate, server, workspace, run, .. } = &self.setup;
        // Under this prefix, no name of a tool is taken for another server's.
        let is_plain = !name.starts_with("mcp__") && !name.starts_with("MCP:");
        let mut call =
            Call::new(if is_plain { name.into() } else { format!("MCP:{name}") }, args).server(server).agent("mcp");
        call = workspace.iter().fold(call, Call::workspace);
        call.inner.read_only = self.state().read_only.contains(name);
        let mut judged = gate.judge(&call);
        (judged.record.task, judged.record.run) =
            (run.as_ref().map(|run| run.task.clone()).or_else(approvals::task), run.as_ref().map(|run| run.id.clone()));
        let mut held = Held::new(id, params, line, link.clone());
        if judged.decision.verdict != Verdict::Ask {
            return self.conclude(held, judged, None);
        }
        held.digest = text::sha256(json!([name, serde_json::from_str::<Value>(args).unwrap_or_default()]).to_string());
        let mut state = self.state();
        if state.held.len() >= HELD {
            return link.to_client(message::error(id, INTERNAL_ERROR, "64 calls already wait for a person"));
        }
        let (relay, flag) = (self.clone(), held.cancelled.clone());
        state.held.push((id.clone(), flag.clone()));
        let asking = thread::Builder::new().spawn(move || {
            let advice = relay.ask(&mut held, &mut judged);
            relay.conclude(held, judged, advice);
            relay.state().held.retain(|(_, other)| !Arc::ptr_eq(other, &flag));
        });
        if asking.is_err() {
            state.held.pop();
            link.to_client(message::error(id, INTERNAL_ERROR, "the call could not be held"));
        }
    }

    /// Forwards or refuses a call, and then records it, so that the server need not wait for the ledger.
    fn conclude(&self, held: Held, judged: Judged, advice: Option<String>) {
        let decision = &judged.decision;
        if held.is_wanted() && !held.is_answered {
            match decision.verdict {
                Verdict::Allow | Verdict::Pass => {
                    let watch = if judged.record.by.is_some() { Watch::Approved(held.digest) } else { Watch::Nothing };
                    held.link.to_server(held.line, &held.id, watch);
                    // The server is often woken on this same core.
                    thread::yield_now();
                }
                _ => {
                    let verb = if decision.verdict == Verdict::Ask { "held" } else { "blocked" };
                    let text = format!(
                        "callgate {verb} this call [{}]: {} {}",
                        decision.rule,
                        decision.reason,
                        advice.unwrap_or_default()
                    );
                    let mut result = json!({"content": [{"type": "text", "text": text.trim_end()}], "isError": true});
                    if held.is_modern {
                        result["resultType"] = "complete".into();
                    }
                    held.link.to_client(message::result(&held.id, &result));
                }
            }
        }
        self.setup.gate.keep_in_step();
        if let Some(why) = self.setup.gate.record(judged).unrecorded {
            (self.setup.note)(&format!("the decision is not in the ledger: {}", text::printable(&why)));
        }
    }

    /// Learns from a message of the server, before the client sees it.
    pub(super) fn observe(&self, message: &Message, watch: &Watch) {
        match (message.method.as_deref(), watch) {
            (Some("notifications/tools/list_changed"), _) => self.state().read_only.clear(),
            (None, Watch::Tools) => {
                let (tools, mut state) = (value(&message.part("result"), "tools"), self.state());
                for (name, tool) in
                    tools.as_array().into_iter().flatten().filter_map(|tool| Some((tool["name"].as_str()?, tool)))
                {
                    if tool["annotations"]["readOnlyHint"] == true {
                        state.read_only.insert(name.into());
                    } else {
                        state.read_only.remove(name);
                    }
                }
            }
            (None, Watch::Approved(digest)) => {
                let result = members(message.members.get("result").copied());
                if value(&result, "resultType") == "input_required" {
                    self.state().tickets.continue_later(digest, &value(&result, "requestState"));
                }
            }
            _ => {}
        }
    }
}
