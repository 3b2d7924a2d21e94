//! What the proxy remembers of one client.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};

use serde_json::Value;

use crate::folders::Folders;
use crate::link::Watch;
use crate::lock::locked;
use crate::message::Message;
use crate::setup::Setup;
use crate::tickets::Tickets;

/// The most calls that wait for a person at once, each on a thread.
pub(crate) const MOST_HELD: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Clients {
    One,
    /// Ids do not tell their calls apart, and what one declares does not hold for the others.
    Several,
}

pub(crate) struct Session {
    pub(crate) setup: Setup,
    clients: Clients,
    can_elicit: AtomicBool,
    folders: Mutex<Folders>,
    read_only_tools: Mutex<BTreeSet<String>>,
    held: Mutex<Vec<Arc<HeldCall>>>,
    /// Who waits for the answer to each question that was put to the client, by its id.
    questions: Mutex<BTreeMap<String, mpsc::Sender<Value>>>,
    tickets: Mutex<Tickets>,
}

struct HeldCall {
    id: Value,
    is_cancelled: AtomicBool,
}

/// A call counts as held until this is dropped.
pub(crate) struct Hold<'a> {
    session: &'a Session,
    call: Arc<HeldCall>,
}

impl Hold<'_> {
    pub(crate) fn is_cancelled(&self) -> bool {
        self.call.is_cancelled.load(Ordering::Relaxed)
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        locked(&self.session.held).retain(|other| !Arc::ptr_eq(other, &self.call));
    }
}

impl Session {
    pub(crate) fn new(setup: Setup, clients: Clients) -> Arc<Self> {
        Arc::new(Self {
            folders: Mutex::new(setup.folders.clone()),
            setup,
            clients,
            can_elicit: AtomicBool::new(false),
            read_only_tools: Mutex::default(),
            held: Mutex::default(),
            questions: Mutex::default(),
            tickets: Mutex::default(),
        })
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.clients == Clients::Several
    }

    pub(crate) fn can_elicit(&self) -> bool {
        self.can_elicit.load(Ordering::Relaxed)
    }

    pub(crate) fn set_can_elicit(&self, can_elicit: bool) {
        self.can_elicit.store(can_elicit, Ordering::Relaxed);
    }

    pub(crate) fn is_read_only(&self, tool: &str) -> bool {
        locked(&self.read_only_tools).contains(tool)
    }

    pub(crate) fn folders(&self) -> MutexGuard<'_, Folders> {
        locked(&self.folders)
    }

    pub(crate) fn tickets(&self) -> MutexGuard<'_, Tickets> {
        locked(&self.tickets)
    }

    /// `None` if too many calls are held already.
    pub(crate) fn hold(&self, id: &Value) -> Option<Hold<'_>> {
        let mut held = locked(&self.held);
        if held.len() >= MOST_HELD {
            return None;
        }
        let call = Arc::new(HeldCall { id: id.clone(), is_cancelled: AtomicBool::new(false) });
        held.push(call.clone());
        Some(Hold { session: self, call })
    }

    pub(crate) fn held_ids(&self) -> Vec<Value> {
        locked(&self.held).iter().map(|call| call.id.clone()).collect()
    }

    pub(crate) fn cancel(&self, id: &Value) {
        for call in locked(&self.held).iter().filter(|call| call.id == *id) {
            call.is_cancelled.store(true, Ordering::Relaxed);
        }
    }

    /// Gives where the answer to the question with this id will arrive.
    pub(crate) fn open_question(&self, id: &str) -> mpsc::Receiver<Value> {
        let (sender, receiver) = mpsc::channel();
        locked(&self.questions).insert(id.into(), sender);
        receiver
    }

    pub(crate) fn answer_question(&self, id: &str, answer: Value) {
        if let Some(asker) = locked(&self.questions).remove(id) {
            let _ = asker.send(answer);
        }
    }

    pub(crate) fn close_question(&self, id: &str) {
        locked(&self.questions).remove(id);
    }

    /// Learns from a message of the server, before the client sees it.
    pub(crate) fn observe(&self, message: &Message, watch: &Watch) {
        match (message.method.as_deref(), watch) {
            (Some("notifications/tools/list_changed"), _) => locked(&self.read_only_tools).clear(),
            (None, Watch::Tools) => self.learn_tools(&message.members.object("result").value("tools")),
            (None, Watch::Approved { digest }) => {
                let result = message.members.object("result");
                if result.value("resultType") == "input_required" {
                    self.tickets().issue_continuation(digest, &result.value("requestState"));
                }
            }
            _ => {}
        }
    }

    fn learn_tools(&self, tools: &Value) {
        let Some(tools) = tools.as_array() else { return };
        let mut read_only = locked(&self.read_only_tools);
        for tool in tools {
            let Some(name) = tool["name"].as_str() else { continue };
            if tool["annotations"]["readOnlyHint"] == true {
                read_only.insert(name.into());
            } else {
                read_only.remove(name);
            }
        }
    }
}
