//! What the proxy remembers of one client.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, mpsc};

use serde_json::Value;

use crate::folders::Folders;
use crate::held::Held;
use crate::link::Watch;
use crate::lock::locked;
use crate::message::Message;
use crate::progress::{self, Reported};
use crate::setup::Setup;
use crate::tasks::Tasks;
use crate::tickets::Tickets;
use crate::unrecorded::Unrecorded;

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
    pub(crate) held: Held,
    pub(crate) unrecorded: Unrecorded,
    /// Who waits for the answer to each question that was put to the client, by its id.
    questions: Mutex<BTreeMap<String, mpsc::Sender<Value>>>,
    tickets: Mutex<Tickets>,
    tasks: Mutex<Tasks>,
    reported: Mutex<Reported>,
}

/// What the client gets of a message of the server.
pub(crate) enum Passed {
    Unchanged,
    Changed(Vec<u8>),
    Nothing,
}

impl Session {
    pub(crate) fn new(setup: Setup, clients: Clients) -> Arc<Self> {
        Arc::new(Self {
            folders: Mutex::new(setup.folders.clone()),
            setup,
            clients,
            can_elicit: AtomicBool::new(false),
            read_only_tools: Mutex::default(),
            held: Held::default(),
            unrecorded: Unrecorded::default(),
            questions: Mutex::default(),
            tickets: Mutex::default(),
            tasks: Mutex::default(),
            reported: Mutex::default(),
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

    pub(crate) fn tasks(&self) -> MutexGuard<'_, Tasks> {
        locked(&self.tasks)
    }

    pub(crate) fn reported(&self) -> MutexGuard<'_, Reported> {
        locked(&self.reported)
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
    pub(crate) fn observe(&self, message: &Message, watch: &Watch) -> Passed {
        match (message.method.as_deref(), watch) {
            (Some("notifications/tools/list_changed"), _) => locked(&self.read_only_tools).clear(),
            (Some(progress::METHOD), _) if !self.reported().is_exceeded_by(&message.members.value("params")) => {
                return Passed::Nothing;
            }
            (None, Watch::Tasks) => {
                return self.tasks().add_to(&message.members).map_or(Passed::Unchanged, Passed::Changed);
            }
            (None, Watch::Tools) => self.learn_tools(&message.members.object("result").value("tools")),
            (None, Watch::Approved { digest }) => {
                let result = message.members.object("result");
                if result.value("resultType") == "input_required" {
                    self.tickets().issue_continuation(digest, &result.value("requestState"));
                }
            }
            _ => {}
        }
        Passed::Unchanged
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
