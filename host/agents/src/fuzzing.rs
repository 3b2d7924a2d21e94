//! This crate's parsers, for host/fuzz. Each function panics where a law is broken.

#![allow(clippy::unwrap_used, reason = "a failure here is a finding")]

use std::path::Path;

use callgate_core::{Decision, Error};
use serde_json::value::RawValue;

use crate::agent::Agent;
use crate::found::hooks_in;
use crate::install::json::Obstacles;
use crate::install::{Entry, Kind, settings};
use crate::payload::Payload;
use crate::sender::Sender;

const HOME: &str = "/home/dev";

/// A failure blocks in the sender's dialect, a call is whole, and a session's id names no other folder.
pub fn payload(bytes: &[u8]) {
    let Ok(payload) = Payload::parse(bytes) else { return };
    let sender = Sender::of(&payload, None);
    let failure = Decision::failed(&Error::Input(String::from_utf8_lossy(bytes).into()));
    let refusal = sender.dialect(&payload).reply(&failure);
    let blocks = refusal.to_string().contains("\"deny\"") || refusal["cancel"] == true;
    assert!(blocks, "a failure would not block: {refusal}");
    for call in sender.calls(&payload, HOME).unwrap_or_default() {
        assert!(!call.inner.tool.is_empty());
        assert!(serde_json::from_str::<&RawValue>(&call.inner.args).is_ok());
        if !payload.has("transcript_path") && !payload.has("ctx") {
            let transcript = call.transcript.unwrap_or_default();
            assert!(!transcript.to_string_lossy().contains(".."), "a session's id leads elsewhere");
        }
    }
}

/// Installing adds the hook once and keeps the rest, and uninstalling takes it out.
pub fn settings(bytes: &[u8]) {
    Agent::all().for_each(|agent| settings_of(agent, bytes));
}

fn settings_of(agent: Agent, bytes: &[u8]) {
    let usual = &agent.profile().settings;
    let entry = Entry { agent, kind: Kind::User, file: usual.for_user.into(), form: usual.form, workspace: None };
    let remove = |bytes: &[u8]| {
        settings::without_hook(&entry.file, bytes, entry.kind, Path::new("/state"), None).map(Option::unwrap_or_default)
    };
    let Ok(clean) = remove(bytes) else { return };
    let Ok(installed) = settings::with_hook(&clean, &entry, "callgate hook --entry user", Obstacles::Refuse) else {
        return;
    };
    let value = |bytes: &[u8]| entry.form.with_comments().value(bytes);
    let after = value(&installed).unwrap();
    let undone = value(&remove(&installed).unwrap()).unwrap();
    assert!(!hooks_in(&after).is_empty(), "{after}");
    assert!(hooks_in(&undone).is_empty(), "{undone}");
    // A plug-in that was changed has no value, and is written anew.
    for (key, before) in value(&clean).unwrap_or_default().as_object().into_iter().flatten() {
        if key != "hooks" && key != "version" {
            assert_eq!(&after[key], before);
            assert_eq!(&undone[key], before);
        }
    }
}
