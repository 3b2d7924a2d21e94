//! Takes a tool call through the gate, and forwards or refuses it.

use std::time::{Duration, Instant};
use std::{mem, thread};

use callgate_core::gate::{Admission, Caller, Prompted, Question, Said};
use callgate_core::{Cause, Decision, Error, Verdict, text};

use crate::elicitation::{self, Elicitation};
use crate::held::{Hold, MOST_HELD};
use crate::link::{Awaited, Forward, Link, Watch};
use crate::message::{OWN_PREFIX, value_of};
use crate::progress::Ticker;
use crate::reply::{Code, Reply};
use crate::session::Session;
use crate::tasks;
use crate::tickets::OPEN_FOR;
use crate::tool_call::{Era, ToolCall};

/// How often a call that waits for an answer looks whether it is still wanted.
const POLL: Duration = Duration::from_millis(50);

/// Returns once the decision is recorded. Before it waits for a person, it calls [`Link::hand_over`].
pub(crate) fn admit(session: &Session, request: ToolCall, link: &mut dyn Link) {
    let arrived = Instant::now();
    let _counted = session.unrecorded.count_one();
    let setup = &session.setup;
    let mut call = request.for_gate(setup);
    call.inner.read_only = session.is_read_only(&request.name);
    call.starts = starts(session, &request);
    let mut client = Client { session, link, request, arrived, hold: None, was_asked: false, has_response: false };
    let admission = setup.gate.admit(&call, &setup.door(), &mut client);
    if let Some(why) = admission.decision.unrecorded {
        setup.note(&format!("the decision is not in the ledger: {}", text::printable(&why)));
    }
}

/// A modern client gives its roots within the call for which the server has asked for them.
fn starts(session: &Session, request: &ToolCall) -> Vec<String> {
    let mut folders = session.folders();
    let responses = value_of(request.round.input_responses.as_deref());
    for response in responses.as_object().into_iter().flat_map(|responses| responses.values()) {
        folders.learn_roots(&response["roots"]);
    }
    folders.starts(request.arguments)
}

/// The client, while it waits for one call.
struct Client<'a> {
    session: &'a Session,
    link: &'a mut dyn Link,
    request: ToolCall<'a>,
    arrived: Instant,
    /// Present once the call is an ask. It lasts until the decision is recorded, so the proxy does not end before.
    hold: Option<Hold<'a>>,
    /// An earlier round has put the question, so it is not put again.
    was_asked: bool,
    /// The request has been answered, with a question or an error.
    has_response: bool,
}

impl Caller for Client<'_> {
    fn begin_ask(&mut self) -> Result<Option<Said>, Error> {
        // The hold comes first, so that the next message can cancel the call.
        self.hold = self.session.held.hold(self.request.id, self.arrived);
        if self.hold.is_none() {
            return Err(self.fail(format!("{MOST_HELD} calls already wait for a person")));
        }
        if self.link.hand_over().is_err() {
            self.hold = None;
            return Err(self.fail("the call could not be held".into()));
        }
        self.answer_brought()
    }

    fn can_prompt(&self) -> bool {
        let has_forms = match self.request.era {
            Era::Legacy => self.session.can_elicit(),
            Era::Modern { has_forms } => has_forms,
        };
        has_forms && !self.was_asked
    }

    fn prompt(&mut self, question: &Question) -> Prompted {
        let Some(elicitation) = Elicitation::new(question, &self.session.setup.server) else {
            return self.unanswered();
        };
        match self.request.era {
            Era::Legacy => self.ask_and_wait(&elicitation),
            Era::Modern { .. } => self.ask_in_result(&elicitation),
        }
    }

    fn keeps_waiting(&mut self) -> bool {
        if !self.is_wanted() {
            return false;
        }
        if let Some(progress) = self.request.ticker.as_mut().and_then(Ticker::tick) {
            self.link.to_client(progress);
        }
        true
    }

    /// The call goes on from here, so that the server need not wait for the ledger.
    fn before_recording(&mut self, admission: &Admission) {
        if self.is_wanted() && !self.has_response {
            match admission.decision.verdict {
                Verdict::Allow | Verdict::Pass => self.forward(&admission.decision),
                Verdict::Ask => self.refuse("held", admission),
                Verdict::Deny => self.refuse("blocked", admission),
            }
        } else if self.session.is_shared() && !self.has_response {
            // The cancellation may have been another client's, so this one must not be left waiting.
            self.respond_with_refusal("callgate did not run this call, since a client cancelled a call with its id.");
        }
        self.session.setup.gate.start_sync();
    }
}

impl Client<'_> {
    fn is_wanted(&self) -> bool {
        let is_cancelled = self.hold.as_ref().is_some_and(Hold::is_cancelled);
        !is_cancelled && self.link.is_open()
    }

    fn respond(&mut self, reply: Reply) {
        self.link.to_client(reply);
        self.has_response = true;
    }

    /// Tells the client of a failure of the proxy's own, and gives the same for the gate.
    fn fail(&mut self, why: String) -> Error {
        self.respond(Reply::error(self.request.id, Code::InternalError, &why));
        Error::Input(why)
    }

    /// What a person said in an earlier round of this call.
    fn answer_brought(&mut self) -> Result<Option<Said>, Error> {
        let digest = self.request.digest();
        let state = value_of(self.request.round.request_state.as_deref());
        let Some(ticket) = state.as_str().filter(|name| name.starts_with(OWN_PREFIX)) else {
            let is_approved = self.session.tickets().redeem_continuation(&digest, &state);
            return Ok(if is_approved { Some(elicitation::continuation()) } else { None });
        };
        let said = elicitation::said_in_retry(&self.request.round);
        let servers_round = self.session.tickets().redeem(ticket, &digest);
        self.was_asked = servers_round.is_some();
        self.request.restore(servers_round.unwrap_or_default()).map_err(|error| Error::Input(error.to_string()))?;
        // Without its ticket, an answer is only the client's claim.
        Ok(if self.was_asked { said } else { None })
    }

    fn ask_in_result(&mut self, elicitation: &Elicitation) -> Prompted {
        let digest = self.request.digest();
        self.session.tickets().issue(elicitation.id.clone(), &digest, self.request.round.clone());
        self.respond(elicitation.result_of(self.request.id));
        Prompted::Open
    }

    fn ask_and_wait(&mut self, elicitation: &Elicitation) -> Prompted {
        let answers = self.session.open_question(&elicitation.id);
        self.link.to_client(elicitation.request());
        let asked = Instant::now();
        while self.keeps_waiting() && asked.elapsed() < OPEN_FOR {
            let Ok(answer) = answers.recv_timeout(POLL) else { continue };
            return match elicitation::said_in(&answer) {
                Some(said) => Prompted::Answered(said),
                None => self.unanswered(),
            };
        }
        self.session.close_question(&elicitation.id);
        self.link.to_client(elicitation.cancellation());
        self.unanswered()
    }

    /// The ask goes to the queue, unless nobody wants the call any more.
    fn unanswered(&self) -> Prompted {
        if self.is_wanted() { Prompted::Dismissed } else { Prompted::Open }
    }

    fn forward(&mut self, decision: &Decision) {
        let watch = match decision.cause {
            Cause::Approved => Watch::Approved { digest: self.request.digest() },
            _ => Watch::Nothing,
        };
        if let Some(ticker) = self.request.ticker.take() {
            self.session.reported().remember(ticker);
        }
        let awaited = Awaited { id: self.request.id.clone(), watch };
        self.link.to_server(Forward { line: mem::take(&mut self.request.line), awaited });
        // The server is often woken on this same core.
        thread::yield_now();
    }

    fn refuse(&mut self, verb: &str, admission: &Admission) {
        let Decision { rule, reason, .. } = &admission.decision;
        let advice = admission.held.as_deref().unwrap_or_default();
        let text = format!("callgate {verb} this call [{rule}]: {reason} {advice}");
        self.respond_with_refusal(text.trim_end());
    }

    fn respond_with_refusal(&mut self, text: &str) {
        let mut result = tasks::refused(text);
        if self.request.era != Era::Legacy {
            result["resultType"] = "complete".into();
        }
        if self.request.wants_task {
            result = self.session.tasks().create(text).unwrap_or(result);
        }
        self.respond(Reply::result(self.request.id, &result));
    }
}
