//! The engine's `amendments` interface, which `wit/amendments.wit` documents.

use super::approval::LoadedPolicy;
use super::instance::Instance;
use super::limits::{CALL_FUEL, POLICY_FUEL};
use crate::error::Error;
use crate::wit::{Amendment, Call};

const LACKING: &str = "the engine that is in force cannot work out rules. Update or remove that module";

impl Instance {
    /// The inner error says what stands in the way.
    pub(crate) fn allowing(
        &mut self,
        policy: LoadedPolicy,
        call: &Call,
    ) -> Result<Result<Vec<Amendment>, String>, Error> {
        let answer = self.in_amendments(CALL_FUEL, |guest, store| guest.call_allowing(store, policy.0, call))?;
        Ok(answer.unwrap_or_else(|| Err(LACKING.into())))
    }

    pub(crate) fn suggested(
        &mut self,
        policy: LoadedPolicy,
        approved: &[Call],
        refused: &[Call],
        times: u32,
    ) -> Result<Vec<Amendment>, Error> {
        self.in_amendments(POLICY_FUEL, |guest, store| guest.call_suggested(store, policy.0, approved, refused, times))?
            .ok_or_else(|| Error::Input(LACKING.into()))
    }
}
