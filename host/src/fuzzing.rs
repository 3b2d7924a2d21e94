//! The host's parsers and the bare component, for host/fuzz. Each function panics where a law is broken.

#![allow(clippy::unwrap_used, missing_docs, reason = "a failure here is a finding")]

use std::fs;
use std::path::Path;

use clap::ValueEnum;
use serde_json::{Value, json};

use crate::agents::{Agent, Payload};
use crate::install::{Entry, Kind, hooks_in, settings, value_of};
use crate::mcp::message::{self, Message};
use crate::runtime::{Instance, Loaded, Runtime};
use crate::store::{Places, Store};
use crate::{Decision, Error, Gate};

/// The engine in its sandbox, on a machine with no files. Records cross as JSON.
pub struct Component(Runtime, Instance, Loaded);

impl Component {
    pub fn new(gate: &Gate, source: Value, machine: Value) -> Self {
        let engine = gate.engine().unwrap();
        let mut instance = engine.instance().unwrap();
        instance.recall(Some(&Vec::new()));
        let compiled = instance.compile(&[serde_json::from_value(source).unwrap()]).unwrap();
        let policy = instance.load(&compiled, &serde_json::from_value(machine).unwrap()).unwrap();
        Self(engine, instance, policy)
    }

    /// A trap, which is a limit that the engine's own did not come before, is a finding too.
    pub fn judge(&mut self, call: Value) -> Value {
        let (Self(_, instance, policy), call) = (self, serde_json::from_value(call).unwrap());
        json!([
            instance.decide(*policy, &call).unwrap(),
            instance.actions(*policy, &call).unwrap(),
            instance.redact(&call).unwrap()
        ])
    }

    pub fn fold(&self, bytes: &[u8], options: Value) -> Value {
        let mut instance = self.0.instance().unwrap();
        let handle = instance.open_reducer(&serde_json::from_value(options).unwrap(), None).unwrap();
        instance.reduce(|reducer, store| reducer.call_feed(store, handle, bytes, 0)).unwrap();
        let reading = instance.reduce(|reducer, store| reducer.call_flush(store, handle, 0)).unwrap();
        json!([reading, instance.reduce(|reducer, store| reducer.call_summary(store, handle)).unwrap()])
    }
}

pub fn payload(bytes: &[u8]) {
    let Ok(payload) = Payload::parse(bytes, "the payload") else { return };
    let agent = Agent::of(&payload, None);
    let refusal =
        agent.dialect(&payload).reply(&Decision::failed(&Error::Input(String::from_utf8_lossy(bytes).into())));
    assert!(refusal.to_string().contains("\"deny\""), "a failure would not block: {refusal}");
    if let Ok(Some(call)) = agent.call(&payload) {
        assert!(
            !call.inner.tool.is_empty()
                && serde_json::from_str::<&serde_json::value::RawValue>(&call.inner.args).is_ok()
        );
    }
    let copilots = agent.transcript(&payload, "/home/dev").filter(|_| !payload.has("transcript_path"));
    assert!(copilots.is_none_or(|path| !path.to_string_lossy().contains("..")), "a session's id leads elsewhere");
}

/// Whatever a ledger holds, a new entry can be read back, and does not break a sound chain.
pub fn ledger(folder: &Path, bytes: &[u8]) {
    let _ = fs::remove_dir_all(folder.join("ledger"));
    fs::create_dir(folder.join("ledger")).and_then(|()| fs::write(folder.join("ledger/ledger.jsonl"), bytes)).unwrap();
    let store = Store::open(Places::with(Some(folder.into()), None));
    let before = store.verify_ledger().unwrap();
    store.past_calls(None, |_| Ok(())).unwrap();
    if store.append("probe", &json!({})).is_ok() {
        let after = store.verify_ledger().unwrap();
        assert!(!before.ok || after.ok && after.entries == before.entries + 1, "the append broke the chain");
        assert!(store.entries_after(0, usize::MAX).unwrap().last().is_some_and(|entry| entry["kind"] == "probe"));
    }
}

/// What the proxy forwards is one line, and means to the server what it meant to the gate.
pub fn framing(bytes: &[u8]) {
    let Some(read) = Message::parse(bytes).ok().filter(|_| message::check_unambiguous(bytes).is_ok()) else { return };
    let line = message::one_line(bytes);
    let forwarded: Value = serde_json::from_slice(&line).unwrap();
    assert!(!line.contains(&b'\n') && !line.contains(&b'\r'));
    assert_eq!(forwarded, serde_json::from_slice::<Value>(bytes).unwrap());
    assert_eq!((forwarded["method"].as_str(), &forwarded["id"]), (read.method.as_deref(), &read.id));
}

/// Installing adds the hook once and keeps the rest, and uninstalling takes it out.
pub fn settings(bytes: &[u8]) {
    let agent = Agent::value_variants()[bytes.len() % 5];
    let entry = Entry { agent, kind: Kind::Project, file: "settings.json".into(), workspace: None };
    let install = |bytes: &[u8]| settings::with(bytes, &entry, "callgate hook --entry project", false);
    let remove = |bytes: &[u8]| settings::without(bytes, Kind::Project, Path::new("/state"), None);
    let Ok(clean) = remove(bytes) else { return };
    let Ok(installed) = install(&clean) else { return };
    let [before, after, undone] =
        [&clean, &installed, &remove(&installed).unwrap()].map(|bytes| value_of(bytes, true).unwrap());
    assert!(!hooks_in(&after).is_empty() && hooks_in(&undone).is_empty(), "{after} {undone}");
    for (key, value) in
        before.as_object().into_iter().flatten().filter(|(key, _)| !["hooks", "version"].contains(&key.as_str()))
    {
        assert_eq!([&after[key], &undone[key]], [value; 2]);
    }
}
