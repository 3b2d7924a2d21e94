//! Runners, and the policy and modules that they are handed.

use std::sync::PoisonError;

use serde_json::{Value, json};

use super::{App, Asked, Refusal, Reply};
use crate::modules::{Candidate, Signature};
use crate::policy::{Choice, read_policy};
use crate::server::data::{FOLDER, now};
use crate::store::files;
use crate::{Error, text};

impl App {
    /// Has this replica's own gate take on what is handed out, if that has changed.
    pub(in crate::server) fn follow_handout(&self) -> Result<(), Error> {
        let mut adopted = self.adopted.lock().unwrap_or_else(PoisonError::into_inner);
        if *adopted != self.data.handout(false)?.revision {
            let handout = self.data.handout(true)?;
            self.gate.adopt(FOLDER, &handout, &|name| self.data.module_bytes(name))?;
            *adopted = handout.revision;
        }
        Ok(())
    }

    /// The text of the policy that `--policy` names.
    pub(in crate::server) fn policy_file(&self) -> Result<Option<String>, Error> {
        let read = |choice| match choice {
            Choice::File(path) => Ok(read_policy(&path, files::open_ambient(&path).map_err(Error::file(&path))?.0)?.0),
            Choice::Preset(name) | Choice::Text { name, .. } => Ok(format!("extends = [{}]\n", json!(name))),
        };
        self.options.policy.clone().map(Choice::named).map(read).transpose()
    }

    /// Hands out a policy, if it compiles and its examples pass.
    pub(in crate::server) fn publish(&self, policy: &str) -> Result<(), Error> {
        // This replica may not have the latest modules yet, and the policy may require them.
        let _ = self.follow_handout();
        let report =
            self.gate.serving(policy).generation(&[])?.with_instance(|instance, policy| instance.test(policy))?;
        report.failures.into_iter().next().map_or(Ok(()), |failure| Err(Error::problem(failure)))?;
        self.data.set_policy(policy)
    }

    /// Records an admin's change, and gives what is now handed out.
    fn changed(&self, asked: &Asked, kind: &str, status: &str) -> Reply {
        let (time, handout) = (jiff::Timestamp::now(), self.data.handout(true)?);
        let entry = json!({"id": format!("{kind} {time}"), "kind": kind, "time": format!("{time:.3}"), "name": asked.name, "status": status, "by": asked.who.name, "revision": handout.revision});
        self.data.append(&asked.who, &[entry])?;
        self.follow_handout()?;
        Ok((200, json!(handout)))
    }
}

pub(super) fn policy(app: &App, _: &Asked) -> Reply {
    Ok((200, json!(app.data.handout(true)?)))
}

pub(super) fn set_policy(app: &App, asked: &Asked) -> Reply {
    app.publish(
        text::utf8(&asked.body).map_err(|why| Refusal::new(400, format!("the policy cannot be read: {why}")))?,
    )?;
    app.changed(asked, "policy", "replaced")
}

fn no_module() -> Refusal {
    Refusal::new(404, "there is no such module")
}

pub(super) fn module(app: &App, asked: &Asked) -> Reply {
    Ok((200, app.data.module(&asked.name)?.ok_or_else(no_module)?))
}

pub(super) fn set_module(app: &App, asked: &Asked) -> Reply {
    let signature = asked.headers.get("x-callgate-signature").map(|json| Signature::parse(json.as_bytes())).transpose();
    let signature = signature.map_err(|why| Refusal::new(400, why))?;
    let _ = app.follow_handout();
    app.gate.add(Candidate {
        name: &asked.name,
        wasm: &asked.body,
        signature: signature.clone(),
        is_dry_run: true,
        ..Candidate::default()
    })?;
    app.data.set_module(&asked.name, &asked.body, signature.as_ref())?;
    app.changed(asked, "module", "added")
}

pub(super) fn remove_module(app: &App, asked: &Asked) -> Reply {
    let handout = Some(app.data.handout(true)?)
        .filter(|handout| handout.modules.contains_key(&asked.name))
        .ok_or_else(no_module)?;
    let source = crate::runtime::wit::Source {
        layer: crate::runtime::wit::Layer::Admin,
        name: "policy".into(),
        text: Some(handout.policy),
        supplement: false,
    };
    let demands = app.gate.0.sandbox.built_in(&app.gate.0.store)?.instance()?.demands(&[source])?;
    if demands.iter().any(|demand| demand.required.contains(&asked.name)) {
        return Err(Refusal::new(409, "the policy requires that module"));
    }
    app.data.remove_module(&asked.name)?;
    app.changed(asked, "module", "removed")
}

pub(super) fn heartbeat(app: &App, asked: &Asked) -> Reply {
    let (body, who): (Value, _) = (asked.json()?, &asked.who);
    app.data.note_heartbeat(
        who,
        ["version", "policy", "problem"].map(|key| text::start(body[key].as_str().unwrap_or_default(), 1_000)),
    )?;
    Ok((
        200,
        json!({"role": who.role, "revision": app.data.handout(false)?.revision, "pending": app.data.pending(who)?}),
    ))
}

pub(super) fn runners(app: &App, _: &Asked) -> Reply {
    let (mut runners, current) = (app.data.runners()?, text::sha256(app.data.handout(true)?.policy));
    for runner in &mut runners {
        runner["alive"] = json!(runner["seen"].as_i64() >= Some(now() - app.options.dead_after));
        runner["current"] = json!(runner["policy"] == current && runner["problem"] == "");
    }
    Ok((200, runners.into()))
}

pub(super) fn me(_: &App, asked: &Asked) -> Reply {
    Ok((200, json!({"name": asked.who.name, "role": asked.who.role})))
}

pub(super) fn metrics(app: &App, asked: &Asked) -> Reply {
    // With the store away, the counts of failed requests matter all the more.
    let alive = runners(app, asked)
        .ok()
        .map(|(_, runners)| runners.as_array().into_iter().flatten().filter(|runner| runner["alive"] == true).count());
    let pending = app.data.requests(None, None, true).ok().map(|requests| requests.len());
    let gauges = [
        ("store_up", "Whether the store answers.", Some(usize::from(alive.is_some()))),
        ("pending_requests", "Requests that wait for a person, up to 1,000.", pending),
        ("runners_alive", "Runners with a recent heartbeat.", alive),
    ];
    Ok((
        200,
        app.metrics
            .render(
                &gauges.into_iter().filter_map(|(name, help, value)| Some((name, help, value?))).collect::<Vec<_>>(),
            )
            .into(),
    ))
}
