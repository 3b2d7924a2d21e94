//! The entries for what some bytes of a fed stream have added.

use std::collections::BTreeMap;

use callgate_core::entry::MaskedTodo;
use callgate_core::progress::{self, Reducers, Summary, Todo, Usage};
use callgate_core::{Error, text};
use serde::Serialize;

use super::carried;
use crate::data::{Counted, Record, Session};

/// A part of a session's stream.
pub(super) struct Stretch<'a> {
    pub(super) session: &'a Session,
    /// The offset that the stream has reached.
    pub(super) end: u64,
    pub(super) before: &'a Summary,
    pub(super) after: &'a Summary,
    pub(super) carried: Counted,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Gain {
    Usage {
        #[serde(skip_serializing_if = "String::is_empty")]
        model: String,
        usage: Usage,
    },
    Todos {
        todos: Vec<MaskedTodo>,
    },
}

#[derive(Serialize)]
struct GainEntry<'a> {
    id: String,
    kind: &'a str,
    time: String,
    session: &'a str,
    agent: Option<&'a str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    person: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    repository: &'a str,
    #[serde(flatten)]
    gain: Gain,
}

impl Stretch<'_> {
    pub(super) fn records(&self, reducers: &Reducers) -> Result<Vec<Record>, Error> {
        let mut gains = Vec::from_iter(self.usage().into_iter().map(|(model, usage)| Gain::Usage { model, usage }));
        if todos(self.after) != todos(self.before) {
            gains.push(Gain::Todos { todos: reducers.mask(todos(self.after))? });
        }
        gains.into_iter().map(|gain| self.record(gain)).collect()
    }

    /// For each model. Where the models' parts do not add up to the whole, it is all under an empty name.
    fn usage(&self) -> BTreeMap<String, Usage> {
        let mut whole = between(&self.before.usage, &self.after.usage);
        if self.carried.tokens > 0 {
            whole = carried::leave_out(whole, self.before, self.after, self.carried);
        }
        let earlier = by_model(self.before);
        let mut parts = by_model(self.after);
        for (model, usage) in &mut parts {
            if let Some(earlier) = earlier.get(model) {
                *usage = between(earlier, usage);
            }
        }
        if parts.values().map(|part| part.total).fold(0, u64::saturating_add) != whole.total {
            parts = BTreeMap::from([(String::new(), whole)]);
        }
        parts.retain(|_, usage| usage.total > 0);
        parts
    }

    fn record(&self, gain: Gain) -> Result<Record, Error> {
        let (kind, model) = match &gain {
            Gain::Usage { model, .. } => ("usage", model.as_str()),
            Gain::Todos { .. } => ("todos", ""),
        };
        let Session { id: session, person, repository, .. } = self.session;
        let id = format!("{session} {} {kind} {model}", self.end).trim_end().into();
        let agent = self.after.sessions.last().map(|session| session.agent.as_str());
        Record::of(&GainEntry { id, kind, time: text::now(), session, agent, person, repository, gain })
    }
}

fn todos(summary: &Summary) -> &[Todo] {
    summary.sessions.last().and_then(|session| session.todos.as_deref()).unwrap_or_default()
}

fn by_model(summary: &Summary) -> BTreeMap<String, Usage> {
    let mut models = BTreeMap::<String, Usage>::new();
    for row in summary.sessions.iter().flat_map(|session| &session.rows) {
        models
            .entry(row.model.clone())
            .and_modify(|sum| *sum = progress::sum([&*sum, &row.usage]))
            .or_insert_with(|| row.usage.clone());
    }
    models
}

fn between(before: &Usage, after: &Usage) -> Usage {
    Usage {
        input: after.input.saturating_sub(before.input),
        cache_read: after.cache_read.saturating_sub(before.cache_read),
        cache_write: after.cache_write.saturating_sub(before.cache_write),
        output: after.output.saturating_sub(before.output),
        total: after.total.saturating_sub(before.total),
        turns: after.turns.saturating_sub(before.turns),
        cost_usd: after.cost_usd.map(|usd| usd - before.cost_usd.unwrap_or(0.0)),
        ..after.clone()
    }
}
