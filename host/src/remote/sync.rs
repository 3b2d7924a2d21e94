//! Keeps a runner in step with its server: ships the ledger, sends heartbeats, and fetches the policy.
//!
//! One process does this for a state folder. A hook starts it when none is running, and it ends when all is quiet.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use base64::Engine;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::fleet::{Handout, POLICY_FILE};
use super::shipping::Shipper;
use super::{FOLDER, Remote, Settings};
use crate::policy::Served;
use crate::store::{Store, files};
use crate::{Error, Gate, ServerFailure, text};

const TICK: Duration = Duration::from_millis(500);
const HEARTBEAT: Duration = Duration::from_secs(5);
const LINGER: Duration = Duration::from_secs(120);
/// With the server away, entries wait in the ledger for the next hook after this long.
const GIVE_UP: Duration = Duration::from_secs(3_600);
const REVISION_FILE: &str = "revision";
const PROBLEM_FILE: &str = "problem";

#[derive(Deserialize)]
struct Pulse {
    role: String,
    revision: String,
    /// How many of this runner's requests wait for a person.
    pending: u64,
}

fn read(store: &Store, name: &str) -> Option<String> {
    String::from_utf8(store.within(FOLDER, |folder| files::read_private(folder, name)).ok()?).ok()
}

/// Why the last attempt to keep in step failed.
fn problem(store: &Store) -> Option<String> {
    read(store, PROBLEM_FILE).filter(|problem| !problem.is_empty())
}

fn presence(store: &Store) -> Option<File> {
    store.within(FOLDER, |folder| files::lock(folder, "sync.lock", Duration::ZERO)).ok()
}

impl Gate {
    /// On a machine that was connected when this gate opened, starts `callgate sync --watch` unless it is running.
    pub(crate) fn keep_in_step(&self) {
        let (sources, store) = (&self.0.sources, &self.0.store);
        let is_connected = matches!(sources.served, Served::Connected(true));
        let Some(program) = sources.program.as_ref().filter(|_| is_connected && presence(store).is_some()) else {
            return;
        };
        let mut command = Command::new(program);
        command
            .args(["sync", "--watch", "--while-active", "--state"])
            .arg(store.places.state.clone().unwrap_or_default());
        command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        // After a failure, the next call tries again.
        let _ = command.spawn().map(|mut child| thread::Builder::new().spawn(move || child.wait()));
    }
}

/// One exchange of a heartbeat for the server's policy. Gives how many requests are pending.
pub(crate) fn heartbeat(gate: &Gate, remote: &Remote) -> Result<u64, Error> {
    let store = &gate.0.store;
    let _lock = store.within(FOLDER, |folder| files::lock(folder, "policy.lock", Duration::from_secs(60)))?;
    let beat = |problem: Option<String>| {
        let digest = read(store, POLICY_FILE).map(text::sha256);
        remote.post::<Pulse>(
            &["heartbeat"],
            &json!({"version": env!("CARGO_PKG_VERSION"), "policy": digest, "problem": problem}),
        )
    };
    let pulse = beat(problem(store))?;
    if pulse.role != "runner" {
        return Err(Error::Input(format!(
            "the token is an {}'s. Agents can read it, so it must be a runner's",
            text::start(&pulse.role, 20)
        )));
    }
    if read(store, REVISION_FILE) != Some(pulse.revision) || read(store, POLICY_FILE).is_none() {
        let handout: Handout = remote.call(Method::GET, &["policy"], &[], None)?;
        let fetch = |name: &str| {
            let module: Value = remote.call(Method::GET, &["modules", name], &[], None)?;
            let wasm =
                module["wasm"].as_str().and_then(|wasm| base64::engine::general_purpose::STANDARD.decode(wasm).ok());
            wasm.ok_or_else(|| Error::Server {
                failure: ServerFailure::BadResponse,
                status: None,
                detail: "its module is not base64".into(),
            })
        };
        let adopted = gate
            .adopt(FOLDER, &handout, &fetch)
            .map_err(|error| format!("the server's policy was not taken on: {error}"));
        let (name, content) =
            adopted.as_ref().map_or_else(|why| (PROBLEM_FILE, why.as_str()), |()| (REVISION_FILE, &handout.revision));
        store.within(FOLDER, |folder| {
            files::replace(folder, PROBLEM_FILE, b"").and_then(|()| files::replace(folder, name, content.as_bytes()))
        })?;
        beat(adopted.clone().err())?;
        adopted.map_err(Error::Input)?;
    }
    Ok(pulse.pending)
}

fn ship(gate: &Gate, shipper: &mut Shipper, remote: &Remote, is_final: bool) -> Result<usize, Error> {
    #[derive(Deserialize)]
    struct Receipt {
        received: usize,
    }
    let _lock = gate.0.store.within(FOLDER, |folder| files::lock(folder, "ship.lock", Duration::from_secs(60)))?;
    shipper.reload();
    shipper.ship(is_final, &|entries| match remote.post::<Receipt>(&["ledger"], &json!({"entries": entries}))?.received
        == entries.len()
    {
        true => Ok(()),
        false => Err(Error::Server {
            failure: ServerFailure::BadResponse,
            status: None,
            detail: "it did not take every entry".into(),
        }),
    })
}

pub(crate) fn connect(gate: &Gate, settings: Settings) -> Result<Remote, Error> {
    Remote::new(settings, Some(gate.0.store.runner_id()?))
}

/// Ships everything now, and gives how many entries that was.
pub(crate) fn flush(gate: &Gate, remote: &Remote) -> Result<usize, Error> {
    ship(gate, &mut Shipper::new(gate, FOLDER), remote, true)
}

/// Goes on until the machine is disconnected, or with `while_active`, until nothing has happened for a while.
pub(crate) fn watch(gate: &Gate, while_active: bool, report: fn(&Error)) -> Result<(), Error> {
    // A hook holds the lock for a moment when it looks.
    let Ok(_presence) = gate.0.store.within(FOLDER, |folder| files::lock(folder, "sync.lock", TICK)) else {
        return Ok(());
    };
    let (mut shipper, store) = (Shipper::new(gate, FOLDER), &gate.0.store);
    let (mut active, mut ledger, mut is_behind) = (Instant::now(), None, true);
    while let Some(settings) = store.server()?.filter(|_| store.path(FOLDER).join("sync.lock").exists()) {
        let (start, remote) = (Instant::now(), connect(gate, settings));
        let pending = remote
            .as_ref()
            .map_err(report)
            .ok()
            .and_then(|remote| heartbeat(gate, remote).map_err(|error| report(&error)).ok());
        let mut is_due = true;
        while start.elapsed() < HEARTBEAT || is_due {
            let now = store.ledger_mark();
            if std::mem::replace(&mut ledger, now) != now || pending.is_some_and(|pending| pending > 0) && is_due {
                (active, is_due) = (Instant::now(), true);
            }
            if let Some(remote) = remote.as_ref().ok().filter(|_| is_due) {
                is_behind = ship(gate, &mut shipper, remote, false).map_err(|error| report(&error)).is_err();
            }
            is_due = false;
            thread::sleep(TICK);
        }
        if while_active && active.elapsed() > if is_behind { GIVE_UP } else { LINGER } && ledger == store.ledger_mark()
        {
            break;
        }
    }
    Ok(())
}
