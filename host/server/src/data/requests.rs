//! Reads requests for approval, from the state folder or from PostgreSQL.

use callgate_core::answer::{Extent, Status};
use callgate_core::queue::{Queue, Request};
use callgate_core::{Error, text};
use jiff::Timestamp;

use super::Data;
use super::parameter::{Parameter, parameters};
use super::row::Json;
use crate::who::Who;

const LISTED: usize = 1_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Pending,
    /// Approved for more than one call.
    Leased,
    Any,
}

impl Stage {
    fn includes(self, request: &Request) -> bool {
        match self {
            Self::Pending => request.status == Status::Pending,
            Self::Leased => request.status == Status::Approved && request.extent != Some(Extent::Once),
            Self::Any => true,
        }
    }
}

/// Which of the live requests are wanted.
#[derive(Clone, Copy)]
pub(crate) struct Selection<'a> {
    /// Only those of this runner's token.
    pub(crate) asker: Option<&'a Who>,
    /// Only those that a call in this scope can use.
    pub(crate) scope: Option<&'a str>,
    pub(crate) stage: Stage,
}

impl Selection<'_> {
    pub(crate) const PENDING: Self = Self { asker: None, scope: None, stage: Stage::Pending };

    fn includes(&self, request: &Request) -> bool {
        let is_of_asker = self.asker.is_none_or(|who| who.is(request.owner.as_deref()));
        let is_in_scope = self.scope.is_none_or(|scope| request.scope == scope);
        // A proxy may use a grant that a hook on its machine has just claimed, in any scope.
        let crosses_scopes = request.is_claimed() && self.asker.is_some_and(|who| is_from(request, who));
        is_of_asker && (is_in_scope || crosses_scopes) && self.stage.includes(request)
    }

    /// A statement that gives at least what is included.
    fn sql(&self) -> String {
        let filter = match (self.asker, self.scope) {
            (Some(_), Some(_)) => "owner = $2 AND (scope = $3 OR runner = $4 AND status = 'approved')",
            (Some(_), None) => "owner = $2",
            (None, Some(_)) => "scope = $3",
            (None, None) => "TRUE",
        };
        let status = match self.stage {
            Stage::Pending => "AND status = 'pending'",
            Stage::Leased => "AND status = 'approved'",
            Stage::Any => "",
        };
        // Cutting these short could drop a person's denial, or hide a lease.
        let is_whole = self.scope.is_some() || self.stage == Stage::Leased;
        let limit = if is_whole { "ALL".into() } else { LISTED.to_string() };
        format!("SELECT body FROM requests WHERE expires > $1 AND {filter} {status} ORDER BY created LIMIT {limit}")
    }

    fn parameters(&self, now: Timestamp) -> [Parameter<'_>; 4] {
        let owner = self.asker.map(|who| who.name.as_str()).unwrap_or_default();
        let runner = self.asker.map(|who| who.runner.as_str()).unwrap_or_default();
        let scope = text::sha256(self.scope.unwrap_or_default());
        parameters![now.as_second(), owner, scope, runner]
    }
}

pub(super) fn is_from(request: &Request, who: &Who) -> bool {
    request.runner.as_ref() == Some(&who.runner)
}

impl Data {
    /// Oldest first.
    pub(crate) fn requests(&self, selection: Selection) -> Result<Vec<Request>, Error> {
        let now = Timestamp::now();
        let mut requests = match &self.local_queue {
            Some(queue) if selection.scope.is_some() => queue.usable(now)?,
            Some(queue) => queue.requests(now, None)?,
            None => {
                let rows: Vec<Json<Request>> = self.database.rows(&selection.sql(), &selection.parameters(now))?;
                rows.into_iter().map(|row| row.0).collect()
            }
        };
        requests.retain(|request| request.expires_at > now && selection.includes(request));
        Ok(requests)
    }

    /// A request, even one that has just expired.
    pub(crate) fn request(&self, id: &str) -> Result<Option<Request>, Error> {
        if let Some(queue) = &self.local_queue {
            return queue.request(id);
        }
        let row = self.database.row::<Json<Request>>("SELECT body FROM requests WHERE id = $1", &parameters![id])?;
        Ok(row.map(|row| row.0))
    }
}
