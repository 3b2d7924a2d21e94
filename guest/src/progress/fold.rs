//! Applies one event.

use super::calls::{Calls, Extent};
use super::forks::{Copies, Fork};
use super::seen::hash;
use super::todos::Todos;
use super::usage::Spent;
use super::{LATEST, Reducer, Session, State};
use crate::stream::{self, Actor, Agent, Counts, Event, Request, Start, Thread, todos};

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
            copies: None,
            inherits: None,
            spent: Spent::default(),
            todos: Todos::default(),
            calls: Calls::default(),
        });
        self.by_id.insert(id.into(), self.sessions.len() - 1);
        self.sessions.len() - 1
    }

    /// The index of the session that the source is in. With none stated, it is named for the source.
    pub(super) fn current(&mut self, time: u64) -> usize {
        let at = self.source.session.filter(|&at| at < self.sessions.len()).unwrap_or_else(|| {
            let id = stream::session_of(self.source.agent, &self.name).to_owned();
            self.enter(&id, time)
        });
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

    fn switch_session(&mut self, id: &str, time: u64) {
        let earlier = self.source.session.and_then(|at| self.sessions.get(at));
        if earlier.is_none_or(|session| session.id != id) {
            self.source.folder.clear();
            self.source.shows_requests = false;
            self.source.sum = Counts::default();
            self.source.fork = None;
            self.source.follows = None;
            self.source.session = Some(self.enter(id, time));
        }
    }

    fn switch_folder(&mut self, folder: String, time: u64) {
        self.source.folder = folder;
        self.note_activity(time);
    }

    fn note_activity(&mut self, time: u64) {
        if self.source.session.is_some() {
            self.current(time);
        }
    }

    fn switch_thread(&mut self, thread: Thread, time: u64) {
        if self.source.fork.as_mut().is_some_and(|fork| fork.holds(&thread)) {
            return;
        }
        if !thread.session.is_empty() {
            self.switch_session(&thread.session, time);
        }
        self.source.fork = Fork::of(&thread, self.source.time);
        if !thread.folder.is_empty() {
            self.switch_folder(thread.folder, time);
        }
    }

    /// The session that the present line is copied from, if the lines before say so.
    fn origin(&self) -> Option<&str> {
        let by_time = || self.sessions.get(self.source.session?)?.copies.as_ref()?.origin_at(self.source.time?);
        self.source.fork.as_ref().map_or_else(by_time, Fork::origin)
    }

    fn begin_turn(&mut self, began: Option<u64>) {
        self.source.follows = None;
        if let Some(fork) = &mut self.source.fork {
            fork.begin_turn(began);
        }
    }
}

/// The most sessions that one source is remembered to hold copies from.
const ORIGINS: usize = 16;

impl Reducer {
    pub(super) fn apply(&mut self, event: Event, now: u64) {
        let state = &mut self.state;
        let keeps_calls = self.options.calls;
        let time = state.source.time.unwrap_or(now).min(LATEST);
        match event {
            Event::Line { agent, time } => {
                state.source.agent = Some(agent);
                state.source.time = time.or(state.source.time);
                if let Some((fork, time)) = state.source.fork.as_mut().zip(time) {
                    fork.pass_time(time);
                }
            }
            Event::Session(id) => state.switch_session(&id, time),
            Event::WasSession(id) => {
                let at = state.current(time);
                if state.sessions[at].id == state.name {
                    state.by_id.remove(&state.name);
                    state.sessions[at].is_copy = *state.by_id.entry(id.clone()).or_insert(at) != at;
                    state.sessions[at].id = id;
                }
            }
            Event::Folder(folder) => state.switch_folder(folder, time),
            Event::SameFolder => state.note_activity(time),
            Event::Model(model) => state.source.model = model,
            Event::Tier(tier) => state.source.tier = tier,
            Event::Thread(thread) => state.switch_thread(*thread, time),
            Event::Turn { began } => state.begin_turn(began),
            Event::Forked { origin } => {
                let copies = state.source.time.map(|before| Copies { origin, before });
                state.session(time).copies = copies;
            }
            Event::Follows(id) => state.source.follows = Some(id),
            Event::Compacted => {
                if let Some(id) = state.source.follows.take() {
                    state.session(time).inherits = Some(id);
                }
            }
            // It is noted with its line.
            Event::Unread => {}
            Event::SameRequest => {}
            Event::Request(request) => {
                state.source.shows_requests = true;
                self.request(request, time);
            }
            Event::Running { sum, last } => self.running(sum, last, time),
            Event::Total(mut total) => {
                self.name_model(&mut total.model);
                self.state.session(time).spent.report(total, self.zone.day_of(time));
            }
            Event::SoFar(total) => state.session(time).spent.reach(total, self.zone.day_of(time)),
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
        let origin = request.origin.take().or_else(|| self.state.origin().map(String::from));
        let options = &self.options;
        let State { sessions, seen, source, .. } = &mut self.state;
        if request.tier.is_standard() {
            request.tier.clone_from(&source.tier);
        }
        let spent = &mut sessions[at].spent;
        let key = hash(at as u64, request.id.as_bytes());
        if let Some(origin) = origin {
            if source.origins.len() < ORIGINS && !origin.is_empty() {
                source.origins.insert(origin);
            }
            return;
        }
        if !request.id.is_empty() {
            if let Some(charge) = seen.recent(key) {
                return spent.raise(charge, request, &self.pricer);
            }
            // Some forks do not mark the lines that they copy, but those keep their times.
            let is_new = seen.insert(key, options.bounded);
            let timed = source.time.filter(|_| !options.bounded).map(|time| hash(!time, request.id.as_bytes()));
            if !(timed.is_none_or(|key| seen.insert_unbounded(key)) && is_new) {
                return;
            }
        }
        let charge = spent.charge(&request, self.zone.day_of(time), options.turns.then_some(time), &self.pricer);
        if !request.id.is_empty() {
            seen.remember(key, charge);
        }
    }

    fn running(&mut self, sum: Counts, last: Counts, time: u64) {
        let source = &mut self.state.source;
        let has_restarted = sum.total() < source.sum.total() || sum == last && sum != source.sum;
        // A fork's sum goes on from its parent's.
        let is_inherited = source.fork.is_some() && source.sum.total() == 0;
        let counts = if sum.total() == 0 || (has_restarted || is_inherited) && last.total() > 0 {
            last
        } else if has_restarted {
            sum
        } else {
            sum.with(source.sum, u64::saturating_sub)
        };
        let id = if sum.total() > 0 { format!("{} {}", sum.prompt, sum.output) } else { String::new() };
        source.sum = if sum.total() > 0 { sum } else { source.sum.with(last, u64::saturating_add) };
        if !source.shows_requests && counts.total() > 0 {
            self.request(Request { id, counts, ..Request::default() }, time);
        }
    }

    fn start(&mut self, start: Start, time: u64) {
        let at = self.state.current(time);
        // A copied call was another session's, but the todos live on in the fork.
        if self.state.origin().is_some() && !todos::is_tool(&start.name) {
            return;
        }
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
