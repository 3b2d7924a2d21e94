//! What one confined command may do. `callgate-confine` applies it.

use super::Generation;
use crate::error::Error;
use crate::sandbox::{Instance, LoadedPlan};
use crate::wit::Call;
use crate::wit::confinement::{Answer, FileUse};
use crate::world::View;

/// It has an instance of its own, and does not follow later changes to the policy. After an error it must be dropped.
pub struct Plan {
    instance: Instance,
    loaded: LoadedPlan,
}

impl Generation {
    /// Those of these variables that a confined command does not get.
    pub fn withheld(&self, names: &[String]) -> Result<Vec<String>, Error> {
        self.with_instance(View::Live, |instance, policy| instance.withheld(policy, names))
    }

    /// For the shell command of a call in this workspace.
    pub fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let mut call = call.clone();
        self.workspace.place(&mut call);
        let (mut instance, policy) = self.take_instance()?;
        let (loaded, _) = instance.observing(View::Live, |instance| instance.derive_plan(policy, &call))?;
        Ok(Plan { instance, loaded })
    }
}

impl Plan {
    pub fn judge(&mut self, file: &FileUse) -> Result<Answer, Error> {
        let loaded = self.loaded;
        Ok(self.instance.observing(View::Live, |instance| instance.judge_file(loaded, file))?.0)
    }
}
