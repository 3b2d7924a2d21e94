//! An entry of the ledger, for people.

use callgate_core::entry::{Answerer, Decided, Described, Entry, Event, PromptEnded};
use callgate_core::text::printable;
use callgate_core::{Confinement, Verdict};
use callgate_fleet::wire::Stored;
use callgate_reports::subject;
use serde_json::value::RawValue;

use crate::cli::output::{self, Paint};

/// Stands for what an entry lacks.
const ABSENT: &str = "-";

/// `stored` is the same entry as a server has it, if it is from one.
pub(super) fn of(entry: &Entry, stored: Option<&Stored>, paint: Paint) -> String {
    let time = match entry.time {
        Some(time) => time.to_string(),
        None => ABSENT.into(),
    };
    let start = paint.faint(&format!("{:>4} {}Z", entry.seq, output::to_the_second(&time)));
    let mut row = format!("{start} {}", event(&entry.event, paint));
    if let Some(stored) = stored {
        row += &format!("\n     {}", paint.faint(&printable(&origin(&entry.event, stored))));
    }
    row
}

/// On a server, entries come from many people and places.
fn origin(event: &Event, stored: &Stored) -> String {
    let mut parts: Vec<String> = [event.person(), event.repository()].into_iter().flatten().map(Into::into).collect();
    if let Some(version) = stored.entry["version"].as_u64() {
        parts.push(format!("version {version}"));
    }
    parts.push(format!("from {}", stored.runner));
    if let Some(answer) = &stored.answer {
        parts.push(format!("{} by {}", answer.status.name(), or_absent(&answer.by)));
    }
    parts.join(", ")
}

fn event(event: &Event, paint: Paint) -> String {
    let sentence = match event {
        Event::Decision(decided) => return decision(decided, paint),
        Event::Usage(spent) => format!("{} tokens of {}", spent.usage.total, spent.model),
        Event::Todos(list) => format!("the todos of {} changed", list.session),
        Event::Approval(answered) => {
            let by = or_absent(&answered.by);
            let subject = answered.subject.as_ref().map(|subject| format!(": {subject}")).unwrap_or_default();
            format!("request {} was {} by {by}{subject}", answered.request, answered.status.name())
        }
        Event::Prompt(ended) => prompt(ended),
        Event::Module(swapped) => format!("module {} was {} by {}", swapped.name, swapped.status.name(), swapped.by),
        Event::Other(other) => {
            let subject = format!("{} {}", other.kind, or_absent(&other.name));
            format!("{} was {} by {}", subject.trim_end(), or_absent(&other.status), or_absent(&other.by))
        }
    };
    printable(&sentence).into()
}

fn prompt(ended: &PromptEnded) -> String {
    let entry = ended.decisions.first().map(|seq| format!(" in entry {seq}")).unwrap_or_default();
    let by = match ended.by {
        Some(Answerer::Person) => " by a person".into(),
        Some(Answerer::Agent) => " by the agent itself".into(),
        Some(Answerer::Policy) => format!(" by the policy [{}]", ended.rule),
        None => ", and it does not say by whom".into(),
    };
    format!("{}'s prompt for {}{entry} was {}{by}", ended.agent, ended.tool, ended.status.name())
}

fn or_absent(field: &Option<String>) -> &str {
    field.as_deref().unwrap_or(ABSENT)
}

fn decision(decided: &Decided, paint: Paint) -> String {
    let verdict = paint.verdict(decided.verdict, &format!("{:5}", decided.verdict));
    let mut row = format!("{verdict} {:7} {}", printable(&decided.agent), call(decided.call.as_ref()));
    if let Some(confinement) = decided.confined {
        row += &paint.faint(if confinement == Confinement::Offline { " (confined offline)" } else { " (confined)" });
    }
    if decided.verdict >= Verdict::Ask {
        row += &format!("\n     [{}] {}", printable(&decided.rule), printable(&decided.reason));
    }
    if let Some(observed) = &decided.observed {
        let rule = printable(&observed.rule);
        row += &format!("\n     Observed only: {} [{rule}] {}", observed.verdict, printable(&observed.reason));
    }
    row
}

fn call(call: Option<&Described>) -> String {
    let Some(call) = call else { return subject::of_json(None, ABSENT, "null") };
    let args = call.args.as_deref().map_or("null", RawValue::get);
    subject::of_json(call.server.as_deref(), &call.tool, args)
}
