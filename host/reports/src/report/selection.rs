//! Which sessions and days a report covers.

use callgate_core::progress::{self, Session};

pub struct Selection {
    /// A session's id, or the start of one.
    pub session: Option<String>,
    /// The first day, as rows give it.
    pub since: Option<String>,
    /// The last day, which is included.
    pub until: Option<String>,
}

impl Selection {
    pub(super) fn apply(&self, mut sessions: Vec<Session>) -> Vec<Session> {
        if let Some(id) = &self.session {
            let is_whole_id = sessions.iter().any(|session| session.id == *id);
            sessions.retain(|session| if is_whole_id { session.id == *id } else { session.id.starts_with(id) });
        }
        if self.since.is_some() || self.until.is_some() {
            for session in &mut sessions {
                session.rows.retain(|row| self.covers(&row.day));
                session.usage = progress::sum(session.rows.iter().map(|row| &row.usage));
            }
            sessions.retain(|session| !session.rows.is_empty());
        }
        sessions
    }

    fn covers(&self, day: &str) -> bool {
        self.since.as_deref().is_none_or(|since| day >= since) && self.until.as_deref().is_none_or(|until| day <= until)
    }
}
