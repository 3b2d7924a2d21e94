//! All that an engine can learn of this machine, and the record of what it has learned.

mod branch;
mod facts;
mod paths;

pub(crate) use self::facts::AddedFolders;
pub use self::facts::Fact;
pub use self::paths::{PathAnswer, resolve};
use crate::wit::{Location, inquiry};

/// The most answers about paths that are kept for one ledger entry.
const KEPT_PATHS: usize = 1_000;

/// What an engine was told during one call.
#[derive(Clone, Debug, Default)]
pub struct Observations {
    pub paths: Vec<PathAnswer>,
    pub facts: Vec<Fact>,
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
        match self {
            Self::Live => facts::answer(question, added),
            Self::Noting(notes) => {
                let answer = facts::answer(question, added);
                notes.facts.extend(Fact::new(question, &answer));
                answer
            }
            Self::Recorded(notes) => {
                let known = notes.facts.iter().find(|fact| fact.answers(question));
                known.map_or(inquiry::Answer::Unknown, Fact::answer)
            }
        }
    }
}
