//! A report as `report --json` gives it. Lists are made an item at a time, since there can be very many sessions.

use callgate_core::progress::{self, Session};
use serde::ser::{Serialize, SerializeMap, SerializeSeq, Serializer};
use serde_json::{Value, json};

use super::totals::{Grouping, Report};

/// The todos of all these sessions, in one list.
struct Todos<'a>(&'a [Session]);

struct Sessions<'a>(&'a Report);

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("usage", &self.total())?;
        map.serialize_entry("todos", &Todos(&self.sessions))?;
        map.serialize_entry("sessions", &Sessions(self))?;
        map.serialize_entry("days", &groups(self, Grouping::Day, "day"))?;
        map.serialize_entry("models", &groups(self, Grouping::Model, "model"))?;
        map.serialize_entry("projects", &groups(self, Grouping::Project, "project"))?;
        if let Some(decisions) = &self.decisions {
            map.serialize_entry("decisions", decisions)?;
        }
        map.serialize_entry("problems", &self.problems)?;
        map.serialize_entry("prices", &self.prices)?;
        map.end()
    }
}

/// Each group has its name under `key`.
fn groups(report: &Report, grouping: Grouping, key: &str) -> Value {
    report.groups(grouping).iter().map(|group| json!({key: group.name, "usage": group.usage})).collect()
}

impl Serialize for Todos<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for session in self.0 {
            for todo in session.todos.iter().flatten() {
                let mut item = progress::json::todo(todo);
                item["session"] = session.id.as_str().into();
                list.serialize_element(&item)?;
            }
        }
        list.end()
    }
}

impl Serialize for Sessions<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for session in &self.0.sessions {
            let mut item = progress::json::session(session);
            if let Some(decisions) = &self.0.decisions {
                item["decisions"] = json!(decisions);
            }
            list.serialize_element(&item)?;
        }
        list.end()
    }
}
