//! This crate's parsers, for host/fuzz. Each function panics where a law is broken.

#![allow(clippy::unwrap_used, reason = "a failure here is a finding")]

use std::path::Path;

use callgate_core::{Decision, Error};
use jiff::Timestamp;
use serde_json::json;
use serde_json::value::RawValue;

use crate::agent::Agent;
use crate::found::hooks_in;
use crate::install::json::Obstacles;
use crate::install::managed::merge;
use crate::install::{Entry, Kind, settings};
use crate::payload::Payload;
use crate::sender::Sender;
use crate::witness::{Mark, Seen, Sought};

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

/// Any text can be searched for an answer at an agent's prompt, and no call is given another's.
pub fn answers(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let time: Timestamp = "2026-06-01T00:00:00Z".parse().unwrap();
    for witness in Agent::all().filter_map(|agent| agent.profile().transcripts.prompts) {
        let find = |mark| (witness.find)(&text, &Sought { mark, time, was_asked: true });
        for mark in [Mark::of_args(&json!({"command": "ls"})), Mark::of_command("ls"), Mark::Patch] {
            find(mark);
        }
        if let Seen::Ended(ending) = find(Mark::Id("t1".into())) {
            assert_eq!(ending.call_id.as_deref(), Some("t1"));
        }
    }
}

/// Installing adds the hook once and keeps the rest, and uninstalling takes it out.
pub fn settings(bytes: &[u8]) {
    Agent::all().for_each(|agent| settings_of(agent, bytes));
    Agent::all().filter_map(|agent| Entry::managed(agent).ok()).for_each(|entry| managed_settings(&entry, bytes));
}

/// The same for an admin's file, whose switch is on once the hook is in.
fn managed_settings(entry: &Entry, bytes: &[u8]) {
    let value = |bytes: &[u8]| entry.form.with_comments().value(bytes);
    let Ok(before) = value(bytes) else { return };
    let Ok(installed) = merge::install(bytes, entry, "callgate hook --entry admin") else { return };
    let after = value(&installed).unwrap();
    let switch = entry.agent.profile().managed.as_ref().unwrap().switch;
    assert!(switch.is_none_or(|switch| switch.value_in(&after) == Some(&switch.on.into())), "{after}");
    assert!(hooks_in(&after).len() > hooks_in(&before).len(), "{after}");
    let rest = merge::uninstall(&installed, entry, Some(&before)).unwrap().unwrap_or_default();
    let undone = value(&rest).unwrap();
    assert!(hooks_in(&undone).len() <= hooks_in(&before).len(), "{undone}");
    for (key, kept) in before.as_object().unwrap().iter().filter(|(key, _)| *key != "hooks") {
        assert_eq!(&undone[key], kept);
    }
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
