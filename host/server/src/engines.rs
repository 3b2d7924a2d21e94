//! The engines that this replica has read streams with.
//!
//! A snapshot is of use only to the engine that made it, and the bytes behind it are not kept. So a stream stays with
//! its engine when another is swapped in.

use std::sync::{Mutex, PoisonError};

use callgate_core::progress::{Options, Reducer};
use callgate_core::sandbox::Engine;
use callgate_core::{Error, Gate};

const KEPT: usize = 8;

/// The latest comes first.
#[derive(Default)]
pub(crate) struct Engines(Mutex<Vec<Engine>>);

impl Engines {
    /// Absent if the snapshot's engine is gone.
    pub(crate) fn resume(&self, gate: &Gate, options: &Options, snapshot: &[u8]) -> Result<Option<Reducer>, Error> {
        let mut known = self.with(gate.policies().engine()?);
        known.push(gate.policies().sandbox().built_in()?);
        let Some(engine) = known.into_iter().find(|engine| snapshot.starts_with(engine.digest.as_bytes())) else {
            return Ok(None);
        };
        Ok(gate.reducers().on(engine).resume(options, snapshot).ok())
    }

    /// Notes the one that is in force, and gives them all.
    fn with(&self, current: Engine) -> Vec<Engine> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        known.retain(|engine| engine.digest != current.digest);
        known.insert(0, current);
        known.truncate(KEPT);
        known.clone()
    }
}
