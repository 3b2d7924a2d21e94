//! This crate's parsers, for host/fuzz. Each function panics where a law is broken.

#![allow(clippy::unwrap_used, reason = "a failure here is a finding")]

use std::path::Path;

use callgate_core::{Decision, Error};
use serde_json::value::RawValue;

use crate::agent::Agent;
use crate::found::hooks_in;
use crate::install::settings::{self, Obstacles, Removal};
use crate::install::{Entry, Kind};
use crate::jsonc::{self, Syntax};
use crate::payload::Payload;
use crate::sender::Sender;

const HOME: &str = "/home/dev";

/// A failure blocks in the sender's dialect, a call is whole, and a session's id names no other folder.
pub fn payload(bytes: &[u8]) {
    let Ok(payload) = Payload::parse(bytes) else { return };
    let sender = Sender::of(&payload, None);
    let failure = Decision::failed(&Error::Input(String::from_utf8_lossy(bytes).into()));
    let refusal = sender.dialect(&payload).reply(&failure);
    assert!(refusal.to_string().contains("\"deny\""), "a failure would not block: {refusal}");
    for call in sender.calls(&payload, HOME).unwrap_or_default() {
        assert!(!call.inner.tool.is_empty());
        assert!(serde_json::from_str::<&RawValue>(&call.inner.args).is_ok());
        if !payload.has("transcript_path") {
            let transcript = call.transcript.unwrap_or_default();
            assert!(!transcript.to_string_lossy().contains(".."), "a session's id leads elsewhere");
        }
    }
}

/// Installing adds the hook once and keeps the rest, and uninstalling takes it out.
pub fn settings(bytes: &[u8]) {
    let agent = Agent::all().nth(bytes.len() % Agent::all().count()).unwrap();
    let entry = Entry { agent, kind: Kind::Project, file: "settings.json".into(), workspace: None };
    let removal = Removal { kind: Kind::Project, state: Path::new("/state"), before: None };
    let Ok(clean) = removal.from(bytes) else { return };
    let Ok(installed) = settings::with_hook(&clean, &entry, "callgate hook --entry project", Obstacles::Refuse) else {
        return;
    };
    let value = |bytes: &[u8]| jsonc::value_of(bytes, Syntax::JsonWithComments).unwrap();
    let after = value(&installed);
    let undone = value(&removal.from(&installed).unwrap());
    assert!(!hooks_in(&after).is_empty(), "{after}");
    assert!(hooks_in(&undone).is_empty(), "{undone}");
    for (key, before) in value(&clean).as_object().into_iter().flatten() {
        if key != "hooks" && key != "version" {
            assert_eq!(&after[key], before);
            assert_eq!(&undone[key], before);
        }
    }
}
