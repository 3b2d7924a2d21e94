//! Judges the fleet's calls by a version that is not in force, and by what is, and compares the two.
//!
//! Both sides are judged here, under this replica's own user layer. A verdict that a developer's own rules gave is
//! therefore not taken for a change.

use callgate_core::entry::Decided;
use callgate_core::past::{Past, Ruled};
use callgate_core::policy::Policies;
use callgate_core::{Error, subject, text};
use callgate_fleet::wire::{Changed, Fields, Outcome, Stored};
use jiff::Timestamp;
use serde::Deserialize;

use crate::app::App;
use crate::data::{Order, Recipient, Search};

/// An outcome lists so many of the latest changes.
const LISTED: usize = 200;
const PAGE: u64 = 500;
const SUBJECT_BYTES: usize = 300;

pub(crate) struct Rehearsal {
    present: Policies,
    draft: Policies,
}

fn decisions() -> Search {
    Search { fields: Fields { kind: "decision".into(), ..Fields::default() }, limit: PAGE, ..Search::default() }
}

impl Rehearsal {
    pub(crate) fn of(app: &App, version: u64) -> Result<Self, Error> {
        app.publisher.follow_handout()?;
        let draft = app.publisher.trying(&app.data.content(version)?)?;
        // A fault in the draft is reported even if there is no call to try it on.
        draft.current(&[])?;
        Ok(Self { present: app.gate.policies().clone(), draft })
    }

    /// The outcome for up to `limit` of the latest decisions.
    pub(crate) fn replay(&self, app: &App, since: Option<Timestamp>, limit: u64) -> Result<Outcome, Error> {
        let mut outcome = Outcome::default();
        let mut search = Search { since, ..decisions() };
        let mut left = limit;
        while left > 0 {
            search.limit = left.min(PAGE);
            let page = app.data.search(&search)?;
            self.add(&page, &mut outcome)?;
            let Some(last) = page.last().filter(|_| page.len() as u64 == search.limit) else { break };
            search.before = Some(last.id);
            left -= search.limit;
        }
        Ok(outcome)
    }

    fn add(&self, page: &[Stored], outcome: &mut Outcome) -> Result<(), Error> {
        for stored in page {
            let Ok(decided) = Decided::deserialize(&stored.entry) else { continue };
            let (person, repository) = (decided.person.clone(), decided.repository.clone());
            let Some(past) = Past::decided(decided) else { continue };
            let before = Ruled::from(past.replay_remote(&self.present)?);
            let after = Ruled::from(past.replay_remote(&self.draft)?);
            outcome.calls += 1;
            outcome.masked += u64::from(past.is_masked);
            outcome.before.add(before.verdict);
            outcome.after.add(after.verdict);
            if before.verdict == after.verdict {
                continue;
            }
            outcome.changed += 1;
            outcome.changes.push(Changed {
                entry: stored.id,
                time: text::start(stored.entry["time"].as_str().unwrap_or_default(), SUBJECT_BYTES).into(),
                runner: stored.runner.clone(),
                session: past.call.session.clone(),
                person,
                repository,
                tool: text::start(&past.call.inner.tool, SUBJECT_BYTES).into(),
                subject: text::start(&subject::target(&stored.entry["call"]["args"]), SUBJECT_BYTES).into(),
                masked: past.is_masked,
                before,
                after,
            });
        }
        outcome.changes.sort_by_key(|change| std::cmp::Reverse(change.entry));
        outcome.changes.truncate(LISTED);
        Ok(())
    }
}

/// Keeps the outcome of a trial in observe mode up with the ledger.
#[derive(Default)]
pub(crate) struct Observer {
    /// It is made again when the version or the handout's revision changes.
    loaded: Option<(u64, String, Rehearsal)>,
}

impl Observer {
    pub(crate) fn catch_up(&mut self, app: &App) -> Result<(), Error> {
        while let Some(running) = app.data.trial()?
            && let Some(mut outcome) = running.trial.outcome.clone()
            && !app.is_stopping()
        {
            let page = app.data.search(&Search { after: running.judged, order: Order::OldestFirst, ..decisions() })?;
            let Some(last) = page.last() else { return Ok(()) };
            self.rehearsal(app, running.trial.version)?.add(&page, &mut outcome)?;
            app.data.advance_trial(&running, last.id, &outcome)?;
            if (page.len() as u64) < PAGE {
                return Ok(());
            }
        }
        self.loaded = None;
        Ok(())
    }

    fn rehearsal(&mut self, app: &App, version: u64) -> Result<&Rehearsal, Error> {
        let revision = app.data.shelf()?.revision(Recipient::Everyone);
        let rehearsal = match self.loaded.take() {
            Some((known, of, rehearsal)) if known == version && of == revision => rehearsal,
            _ => Rehearsal::of(app, version)?,
        };
        let (_, _, rehearsal) = self.loaded.insert((version, revision, rehearsal));
        Ok(rehearsal)
    }
}
