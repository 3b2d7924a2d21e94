//! What a session and its day have spent, for budgets.

mod catch_up;
mod reported;

use std::io;
use std::path::Path;

use jiff::Timestamp;

pub use self::reported::Reported;
use crate::call::Call;
use crate::error::Error;
use crate::progress::{Reducers, Usage, day_of, layout, transcripts};
use crate::spend::{Account, Accounts, Amounts};
use crate::stage::{Stage, Stages};
use crate::state::State;
use crate::wit::{Activity, Needs, Spend};

pub struct Meter {
    accounts: Accounts,
    reducers: Reducers,
    stages: Stages,
}

/// A call that names no session counts for its transcript, or else for the embedding process.
fn account_name(call: &Call, today: &str) -> String {
    // OpenCode's sub-agents call under ids of their own, and spend from their session's budget.
    let root = call.transcript.as_deref().and_then(transcripts::root_session);
    if let Some(session) = root.or_else(|| call.session.clone()) {
        return session;
    }
    let owner: Option<String> = match &call.transcript {
        Some(path) => Some(path.to_string_lossy().into()),
        None if call.spends_tokens => None,
        None => Some(std::process::id().to_string()),
    };
    format!("{} {owner:?} {today}", call.inner.agent)
}

fn spend(amounts: Amounts, calls: u64) -> Spend {
    Spend { usd: amounts.usd, tokens: amounts.tokens, calls, unpriced: amounts.unpriced }
}

impl Meter {
    pub(crate) fn new(state: &State, reducers: Reducers, stages: Stages) -> Self {
        Self { accounts: Accounts::new(state), reducers, stages }
    }

    /// Counts a call, and gives the facts for deciding it.
    pub fn activity(&self, call: &Call, needs: Needs) -> Result<Option<Activity>, Error> {
        if needs == Needs::Nothing {
            return Ok(None);
        }
        let now = Timestamp::now();
        let today = day_of(now);
        self.stages.enter(Stage::CountingSpend);
        let mut account = self.accounts.open(&account_name(call, &today), now)?;
        let mut prices = None;
        let mut unmeasured = None;
        if needs == Needs::Everything {
            let prices = prices.insert(self.reducers.prices_key()?);
            unmeasured = match &call.transcript {
                Some(path) => self.measure(&mut account, path, prices, now)?,
                None => call.spends_tokens.then(|| "the agent names no transcript".into()),
            };
        }
        let new_calls = u64::from(!call.is_repeat && !call.is_resumed);
        let own_calls = new_calls + u64::from(call.is_resumed);
        account.session.calls = account.session.calls.saturating_add(new_calls);
        self.stages.enter(Stage::CountingSpend);
        let day = account.save(&today, new_calls, prices.as_deref())?;
        let session = account.session;
        Ok(Some(Activity {
            session: spend(session.spent, session.calls.saturating_sub(own_calls)),
            day: spend(day.spent, day.calls.saturating_sub(own_calls)),
            open_todos: if unmeasured.is_none() { session.open_todos } else { None },
            unmeasured: unmeasured.or(session.unmeasured),
        }))
    }

    /// Adds a model request to its session and to the day, and gives what it came to.
    ///
    /// It is counted under any policy, since a project's may have a budget. But a state folder that cannot be written
    /// stops only a policy that needs the count, as it does at a call.
    pub fn add(&self, reported: &Reported, needs: Needs) -> Result<Usage, Error> {
        let session = reported.session()?;
        let usage = reported.priced(&self.reducers)?;
        match self.add_usage(session, &usage) {
            Err(error) if needs == Needs::Everything => Err(error),
            _ => Ok(usage),
        }
    }

    fn add_usage(&self, session: &str, usage: &Usage) -> Result<(), Error> {
        let prices = self.reducers.prices_key()?;
        let now = Timestamp::now();
        let today = day_of(now);
        let mut account = self.accounts.open(session, now)?;
        account.add(&today, usage.cost_usd.unwrap_or(0.0), usage.total, &usage.unpriced);
        account.save(&today, 0, Some(&prices)).map(drop)
    }

    /// Counts what a session's transcript has gained, and no call. What cannot be read is left for its next call to say.
    pub fn count_transcript(&self, session: &str, transcript: &Path) -> Result<(), Error> {
        let mut call = Call::new("", "{}").session(session).transcript(transcript);
        call.is_repeat = true;
        self.activity(&call, Needs::Everything).map(drop)
    }

    /// Takes what a transcript has gained into the account, or says why it cannot be read.
    fn measure(
        &self,
        account: &mut Account,
        transcript: &Path,
        prices: &str,
        now: Timestamp,
    ) -> Result<Option<String>, Error> {
        self.stages.enter(Stage::ReadingTranscript);
        let is_new = catch_up::is_new(account, now);
        let is_its_own = |path: &Path| {
            let is_beside = || layout::companions(transcript).iter().any(|companion| path.starts_with(companion));
            path == transcript || layout::in_database(path).is_some() || is_beside()
        };
        match catch_up::catch_up(&self.reducers, account, transcript, prices, now) {
            Ok(()) => Ok(None),
            Err(Error::File { cause, .. }) if is_new && cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(Error::File { path, cause }) if is_its_own(&path) => Ok(Some(catch_up::unreadable(&path, cause))),
            Err(error) => Err(error),
        }
    }
}
