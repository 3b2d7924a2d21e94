//! What the proxy does with each message of the client, whatever the transport.

use crate::link::{Awaited, Forward, Link, Watch};
use crate::message::{self, Message, OWN_PREFIX};
use crate::reply::{Code, Reply};
use crate::session::Session;
use crate::tasks::Query;
use crate::tool_call::{ToolCall, has_forms};
use crate::{admission, ambiguity};

pub(crate) fn take(session: &Session, bytes: &[u8], link: &mut dyn Link) {
    let bytes = message::trimmed(bytes);
    let message = match Message::parse(bytes) {
        Ok(message) => message,
        Err(why) => return link.to_client(Reply::malformed(&why)),
    };
    if let Err(why) = ambiguity::check(bytes) {
        return link.to_client(Reply::error(&message.id, Code::InvalidRequest, &why.to_string()));
    }
    let line = message::one_line(bytes);
    let mut watch = Watch::Nothing;
    match message.method.as_deref() {
        None => return take_response(session, &message, line, link),
        Some("tools/call") => return take_call(session, &message, line, link),
        Some("tools/list") => watch = Watch::Tools,
        Some("initialize") if !session.is_shared() => {
            session.set_can_elicit(has_forms(&message.params().value("capabilities")));
        }
        Some("notifications/cancelled") => {
            let id = message.params().value("requestId");
            session.held.cancel(&id, link.order());
            link.withdraw(&id);
        }
        Some("tasks/get") => return take_query(session, &message, Query::Get, line, link),
        Some("tasks/result") => return take_query(session, &message, Query::Result, line, link),
        Some("tasks/cancel") => return take_query(session, &message, Query::Cancel, line, link),
        // One client must not learn of another's tasks.
        Some("tasks/list") if !session.is_shared() && message.params().value("cursor").is_null() => {
            watch = Watch::Tasks;
        }
        Some(_) => {}
    }
    link.to_server(Forward { line, awaited: Awaited { id: message.id, watch } });
}

fn take_call(session: &Session, message: &Message, line: Vec<u8>, link: &mut dyn Link) {
    let Some(call) = ToolCall::of(message, line) else {
        let why = "a tool call needs an id, a name, and arguments that are an object";
        return link.to_client(Reply::error(&message.id, Code::InvalidParams, why));
    };
    admission::admit(session, call, link);
}

/// The client asks about a task of the proxy's, or one of the server's.
fn take_query(session: &Session, message: &Message, query: Query, line: Vec<u8>, link: &dyn Link) {
    let own_answer = session.tasks().answer(&message.id, query, &message.params().value("taskId"));
    match own_answer {
        Some(answer) => link.to_client(answer),
        None => link.to_server(Forward { line, awaited: Awaited { id: message.id.clone(), watch: Watch::Nothing } }),
    }
}

/// The client answers a question of the proxy's, or one of the server's.
fn take_response(session: &Session, message: &Message, line: Vec<u8>, link: &dyn Link) {
    match message.id.as_str() {
        Some(id) if id.starts_with(OWN_PREFIX) => session.answer_question(id, message.members.value("result")),
        _ => {
            session.folders().learn_roots(&message.members.object("result").value("roots"));
            link.to_server(Forward { line, awaited: Awaited::default() });
        }
    }
}
