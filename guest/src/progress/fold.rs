//! Applies one event.

use super::calls::{Calls, Extent};
use super::seen::hash;
use super::todos::Todos;
use super::usage::{Spent, day_of};
use super::{LATEST, Reducer, Session, State};
use crate::stream::{Actor, Agent, Counts, Event, Request, Service, Start};

impl State {
    /// The index of the session with this id, which is made if it is new.
    fn enter(&mut self, id: &str, time: u64) -> usize {
        if let Some(&known) = self.by_id.get(id) {
            return known;
        }
        self.sessions.push(Session {
            id: id.into(),
            agent: self.source.agent.unwrap_or(Agent::Cursor),
            project: String::new(),
            started: time,
            updated: time,
            is_copy: false,
            spent: Spent::default(),
            todos: Todos::default(),
            calls: Calls::default(),
        });
        self.by_id.insert(id.into(), self.sessions.len() - 1);
        self.sessions.len() - 1
    }

    /// The index of the session that the source is in. With none stated, it is named for the source.
    pub(super) fn current(&mut self, time: u64) -> usize {
        let at = self
            .source
            .session
            .filter(|&at| at < self.sessions.len())
            .unwrap_or_else(|| self.enter(&self.name.clone(), time));
        self.source.session = Some(at);
        let session = &mut self.sessions[at];
        session.started = session.started.min(time);
        session.updated = session.updated.max(time);
        if session.project.is_empty() {
            session.project.clone_from(&self.source.folder);
        }
        // Claude Code's plainest lines look like Cursor's.
        if session.agent == Agent::Cursor {
            session.agent = self.source.agent.unwrap_or(Agent::Cursor);
        }
        at
    }

    fn session(&mut self, time: u64) -> &mut Session {
        let at = self.current(time);
        &mut self.sessions[at]
    }
}

impl Reducer {
    pub(super) fn apply(&mut self, event: Event, now: u64) {
        let state = &mut self.state;
        let keeps_calls = self.options.calls;
        let time = state.source.time.unwrap_or(now).min(LATEST);
        match event {
            Event::Line { agent, time } => {
                state.source.agent = Some(agent);
                state.source.time = time.or(state.source.time);
            }
            Event::Session(id) => {
                let earlier = state.source.session.and_then(|at| state.sessions.get(at));
                if earlier.is_none_or(|session| session.id != id) {
                    state.source.folder.clear();
                    state.source.shows_requests = false;
                    state.source.sum = Counts::default();
                    state.source.session = Some(state.enter(&id, time));
                }
            }
            Event::WasSession(id) => {
                let at = state.current(time);
                if state.sessions[at].id == state.name {
                    state.by_id.remove(&state.name);
                    state.sessions[at].is_copy = *state.by_id.entry(id.clone()).or_insert(at) != at;
                    state.sessions[at].id = id;
                }
            }
            Event::Folder(folder) => {
                state.source.folder = folder;
                if state.source.session.is_some() {
                    state.current(time);
                }
            }
            Event::Model(model) => state.source.model = model,
            Event::Service(service) => state.source.service = service,
            Event::Request(request) => {
                state.source.shows_requests = true;
                self.request(request, time);
            }
            Event::Running { sum, last } => self.running(sum, last, time),
            Event::Total(mut total) => {
                self.name_model(&mut total.model);
                self.state.session(time).spent.report(total, day_of(time, self.options.utc_offset));
            }
            Event::Started(start) => self.start(start, time),
            Event::Arguments { actor, id, chunk } => state.session(time).calls.add_arguments(&actor, id, &chunk),
            Event::Output { actor, id, chunk } => state.session(time).calls.add_output(&actor, &id, &chunk),
            Event::Ended(end) => {
                let session = state.session(time);
                if let Some(change) = session.calls.end(end, time, keeps_calls) {
                    session.todos.apply(change, time);
                }
            }
            Event::Todos(change) => state.session(time).todos.apply(change, time),
            Event::Text(passage) => state.session(time).calls.add_text(passage, Extent::Piece),
            Event::Message(passage) => state.session(time).calls.add_text(passage, Extent::Whole),
        }
    }

    fn name_model(&self, model: &mut String) {
        let known = Some(&self.state.source.model).filter(|model| !model.is_empty()).or(self.options.model.as_ref());
        if let Some(known) = known.filter(|_| model.is_empty()) {
            model.clone_from(known);
        }
    }

    fn request(&mut self, mut request: Request, time: u64) {
        self.name_model(&mut request.model);
        let at = self.state.current(time);
        let options = &self.options;
        let State { sessions, seen, source, .. } = &mut self.state;
        if request.service == Service::Standard {
            request.service = source.service;
        }
        let spent = &mut sessions[at].spent;
        let key = hash(at as u64, request.id.as_bytes());
        if !request.id.is_empty() {
            if let Some(charge) = seen.recent(key) {
                return spent.raise(charge, request, &self.pricer);
            }
            // A session that is forked copies its lines under a new id, and keeps their times.
            let is_new = seen.insert(key, options.bounded);
            let timed = source.time.filter(|_| !options.bounded).map(|time| hash(!time, request.id.as_bytes()));
            if !(timed.is_none_or(|key| seen.insert_unbounded(key)) && is_new) {
                return;
            }
        }
        let charge =
            spent.charge(&request, day_of(time, options.utc_offset), options.turns.then_some(time), &self.pricer);
        if !request.id.is_empty() {
            seen.remember(key, charge);
        }
    }

    fn running(&mut self, sum: Counts, last: Counts, time: u64) {
        let source = &mut self.state.source;
        let counts = match sum.total() {
            0 => last,
            // The sum has started again.
            total if total < source.sum.total() => {
                if last.total() > 0 {
                    last
                } else {
                    sum
                }
            }
            _ => sum.with(source.sum, u64::saturating_sub),
        };
        let id = if sum.total() > 0 { format!("{} {}", sum.prompt, sum.output) } else { String::new() };
        source.sum = if sum.total() > 0 { sum } else { source.sum.with(last, u64::saturating_add) };
        if !source.shows_requests && counts.total() > 0 {
            self.request(Request { id, counts, ..Request::default() }, time);
        }
    }

    fn start(&mut self, start: Start, time: u64) {
        let at = self.state.current(time);
        let State { sessions, seen, source, .. } = &mut self.state;
        let calls = &mut sessions[at].calls;
        let owner = match start.actor {
            Actor::Namespace { .. } => calls.owner(&start.actor).unwrap_or_default(),
            _ => String::new(),
        };
        let key = hash(hash(at as u64, owner.as_bytes()), start.id.as_bytes());
        if start.id.is_empty() || seen.insert(key, self.options.bounded) {
            let message = self.gating.message(&start);
            calls.start(start, message, &source.folder, time, self.options.calls);
        } else {
            calls.restart(start);
        }
    }
}
