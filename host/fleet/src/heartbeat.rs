//! Tells the server that this runner is alive, and takes on its policy if that has changed.

use callgate_core::{Error, text};

use crate::adopt::Adopter;
use crate::api::{Api, bad_response};
use crate::store::RunnerStore;
use crate::wire::{Handout, Heartbeat, HeartbeatReply, ModuleFile, Role};

pub(crate) fn exchange(api: &Api, store: &RunnerStore, adopter: &Adopter) -> Result<HeartbeatReply, Error> {
    let reply = send(api, store)?;
    if reply.role != Role::Runner.name() {
        let role = text::start(&reply.role, 20);
        return Err(Error::Input(format!("the token is an {role}'s. Agents can read it, so it must be a runner's")));
    }
    if !store.has_adopted(&reply.revision) {
        let _lock = store.lock_policy(api.deadline())?;
        // The process that held the lock may have fetched it.
        if !store.has_adopted(&reply.revision) {
            update(api, store, adopter)?;
        }
    }
    Ok(reply)
}

pub(crate) fn send(api: &Api, store: &RunnerStore) -> Result<HeartbeatReply, Error> {
    let version = env!("CARGO_PKG_VERSION").into();
    api.post(&["heartbeat"], &Heartbeat { version, policy: store.policy_digest(), problem: store.problem() })
}

/// The server hears how it went at once, or else with the next heartbeat.
fn update(api: &Api, store: &RunnerStore, adopter: &Adopter) -> Result<(), Error> {
    let handout: Handout = api.get(&["policy"], &[])?;
    if let Err(error) = adopter.adopt(&handout, |name| fetch_module(api, name)) {
        let problem = format!("the server's policy was not taken on: {error}");
        store.set_problem(&problem)?;
        let _ = send(api, store);
        return Err(Error::Input(problem));
    }
    store.set_adopted(&handout.revision)?;
    let _ = send(api, store);
    Ok(())
}

fn fetch_module(api: &Api, name: &str) -> Result<Vec<u8>, Error> {
    let file: ModuleFile = api.get(&["modules", name], &[])?;
    file.bytes().ok_or_else(|| bad_response("its module is not base64"))
}
