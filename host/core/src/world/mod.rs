//! All that an engine can learn of this machine, and the record of what it has learned.

mod branch;
mod facts;
mod paths;

pub(crate) use self::facts::AddedFolders;
pub use self::facts::{Fact, VARIABLES};
pub(crate) use self::paths::resolve;
pub use self::paths::{PathAnswer, real_path};
use crate::wit::{Location, inquiry};

/// The most answers about paths that are kept for one ledger entry.
const KEPT_PATHS: usize = 1_000;

pub(crate) const CONFINEMENT: &str = "callgate:policy/confinement@0.1.0";
pub(crate) const APPROVERS: &str = "callgate:policy/approvers@0.1.0";

/// What an engine was told during one call.
#[derive(Clone, Debug, Default)]
pub struct Observations {
    pub paths: Vec<PathAnswer>,
    pub facts: Vec<Fact>,
}

fn confinement_applies() -> inquiry::Question {
    inquiry::Question::Applies(CONFINEMENT.into())
}

impl Observations {
    /// Whether the engine has wanted to know if the call can be confined.
    pub(crate) fn asks_for_confinement(&self) -> bool {
        self.facts.iter().any(|fact| fact.answers(&confinement_applies()))
    }

    fn answer(&self, question: &inquiry::Question) -> Option<inquiry::Answer> {
        self.facts.iter().find(|fact| fact.answers(question)).map(Fact::answer)
    }
}

/// Where an engine's answers come from.
#[derive(Clone, Default)]
pub enum View {
    /// This machine.
    #[default]
    Live,
    /// This machine, with each answer kept for the ledger.
    Noting(Observations),
    /// What was answered at the time. Any other path is no link and no folder, and any other fact is unknown.
    Recorded(Observations),
}

impl View {
    pub(crate) fn noting() -> Self {
        Self::Noting(Observations::default())
    }

    /// Like [`Self::noting`], for a call that will be run as the engine rewrites it.
    pub(crate) fn confining() -> Self {
        let facts = Vec::from_iter(Fact::new(&confinement_applies(), &inquiry::Answer::Yes));
        Self::Noting(Observations { facts, ..Observations::default() })
    }

    /// For a call on another machine, or one that was made up.
    pub fn blind() -> Self {
        Self::Recorded(Observations::default())
    }

    /// What has been kept. Only a view that is noting keeps anything.
    pub(crate) fn into_notes(self) -> Observations {
        match self {
            Self::Noting(notes) => notes,
            Self::Live | Self::Recorded(_) => Observations::default(),
        }
    }

    pub(crate) fn locate(&mut self, path: String) -> Location {
        match self {
            Self::Live => resolve(&path),
            Self::Noting(notes) => {
                let location = resolve(&path);
                if notes.paths.len() < KEPT_PATHS && notes.paths.iter().all(|known| known.path != path) {
                    notes.paths.push(PathAnswer { path, real: location.real.clone(), folder: location.folder });
                }
                location
            }
            Self::Recorded(notes) => match notes.paths.iter().find(|known| known.path == path) {
                Some(known) => Location { real: known.real.clone(), folder: known.folder },
                None => Location { real: None, folder: false },
            },
        }
    }

    pub(crate) fn answer(&mut self, question: &inquiry::Question, added: Option<&AddedFolders>) -> inquiry::Answer {
        // Every door enforces it, so it holds for a call of any machine and any time, and needs no note.
        if matches!(question, inquiry::Question::Applies(interface) if interface == APPROVERS) {
            return inquiry::Answer::Yes;
        }
        match self {
            Self::Live => facts::answer(question, added),
            Self::Noting(notes) => notes.answer(question).unwrap_or_else(|| {
                let answer = facts::answer(question, added);
                notes.facts.extend(Fact::new(question, &answer));
                answer
            }),
            Self::Recorded(notes) => notes.answer(question).unwrap_or(inquiry::Answer::Unknown),
        }
    }
}
