//! Joins the crates into one gate.

use std::sync::Arc;

use callgate_core::gate::{Options, TeamClient};
use callgate_core::{Error, Gate, State};

/// A gate that guards the agents' settings, and reaches a team server if this build can.
pub(crate) fn gate(state: &State, options: Options) -> Result<Gate, Error> {
    let guarded = callgate_agents::guarded(&state.places().home);
    Gate::open(state, Options { guarded, ..options }, team_client(state))
}

#[cfg(feature = "fleet")]
fn team_client(state: &State) -> Option<Arc<dyn TeamClient>> {
    Some(Arc::new(callgate_fleet::Client::new(state)))
}

#[cfg(not(feature = "fleet"))]
fn team_client(_: &State) -> Option<Arc<dyn TeamClient>> {
    None
}
