//! What must hold of every profile.

use std::path::Path;

use callgate_core::gate::Options;
use callgate_core::policy::{Choice, Guarded};
use callgate_core::{Call, Decision, Error, Gate, Places, State, Verdict};
use serde_json::json;

use crate::agent::Agent;
use crate::loading::Loading;
use crate::payload::Payload;
use crate::profile::{Guard, Profile, Protocol, Settings};
use crate::profiles::{ALL, FALLBACK};
use crate::sender::Sender;
use crate::transcripts::Transcripts;

const HOME: &str = "/home/dev";
const WORKSPACE: &str = "/home/dev/app";

/// An agent that the engine has never heard of.
fn newcomer() -> Profile {
    let like = FALLBACK;
    Profile {
        name: "newcomer",
        folder: ".newcomer",
        protocol: Protocol { ..like.protocol },
        settings: Settings {
            in_project: Some(".newcomer/hooks.json"),
            also_in_project: &[],
            trust: None,
            ..like.settings
        },
        managed: None,
        loading: Loading { ..like.loading },
        transcripts: Transcripts { ..like.transcripts },
        guard: Guard {
            in_folder: &["settings.json"],
            in_project: &[".newcomer/hooks.json"],
            beside_folder: &[],
            file_variables: &[],
            is_known_to_engine: false,
        },
        ..*like
    }
}

#[test]
fn a_profile_is_all_that_it_takes_to_guard_an_agent() {
    let newcomer = newcomer();
    let profiles = [ALL, &[&newcomer]].concat();
    let mut guarded = Guarded::default();
    profiles.iter().for_each(|profile| crate::guarded::add(profile, HOME, &mut guarded));
    let folder = tempfile::tempdir().unwrap();
    let state = State::new(Places::with(Some(folder.path().into()), Some(HOME.into())));
    let allows_all = Choice::Text { name: "open".into(), text: "version = 1\ndefault = \"allow\"".into() };
    let gate = Gate::open(&state, Options { policies: vec![allows_all], guarded, ..Options::default() }, None).unwrap();
    let write = |file: &Path| gate.check(&Call::new("Write", json!({"file_path": file})).workspace(WORKSPACE)).verdict;

    for profile in profiles {
        let own_folder = Path::new(HOME).join(profile.folder);
        let in_folder = [profile.guard.in_folder, &[profile.settings.for_user]].concat();
        let in_project = [profile.guard.in_project, &profile.project_files()].concat();
        for name in in_folder {
            assert_eq!(write(&own_folder.join(name)), Verdict::Deny, "{}: {name}", profile.name);
        }
        for name in in_project {
            assert_eq!(write(&Path::new(WORKSPACE).join(name)), Verdict::Deny, "{}: {name}", profile.name);
        }
        if let Some(file) = profile.managed_file() {
            assert_eq!(write(&file), Verdict::Deny, "{}", profile.name);
        }
        assert_eq!(write(&own_folder.join("notes.md")), Verdict::Allow, "{}", profile.name);
    }
}

#[test]
fn each_agent_is_recognised_by_its_samples_and_can_be_told_no() {
    for agent in Agent::all() {
        let listeners = (agent.profile().settings.hooks)("callgate hook");
        let sample = |event| (agent.profile().sample)(event, json!({"command": "ls"}));
        let samples: Vec<_> = listeners.iter().filter_map(|listener| sample(listener.event)).collect();
        assert!(!samples.is_empty(), "{}", agent.name());
        for sample in samples {
            let bytes = sample.to_string();
            let payload = Payload::parse(bytes.as_bytes()).unwrap();
            let sender = Sender::of(&payload, None);
            assert_eq!(sender.name, agent.name());
            assert_eq!(sender.calls(&payload, HOME).unwrap()[0].inner.args, r#"{"command":"ls"}"#);

            let dialect = sender.dialect(&payload);
            assert!(dialect.blocks(&dialect.reply(&Decision::failed(&Error::Input("any words".into())))));
            assert!(!dialect.blocks(&(dialect.write)(Verdict::Allow, "\"deny\" callgate blocked")));
            assert!(!dialect.blocks(&json!({})));
        }
    }
}
