//! A rule module by itself. No policy and no file of this machine has a part in what it is shown.

use crate::call::Call;
use crate::decision::Decision;
use crate::error::Error;
use crate::modules::ModuleSet;
use crate::sandbox::{Instance, LoadedPolicy};
use crate::wit::{Action, Layer, Machine, Source};
use crate::world::View;

const HOME: &str = "/home/dev";
const WORKSPACE: &str = "/home/dev/project";

pub struct Isolated {
    modules: ModuleSet,
    engine: Instance,
    empty_policy: LoadedPolicy,
}

/// What a module made of one call.
pub struct Judged {
    /// What it was shown beside the call.
    pub actions: Vec<Action>,
    /// An error if it trapped, met a limit or gave a bad reason.
    pub objection: Result<Option<Decision>, Error>,
}

impl Isolated {
    pub(super) fn new(modules: ModuleSet) -> Result<Self, Error> {
        let mut engine = modules.engine.instance()?;
        let empty = Source { layer: Layer::User, name: String::new(), text: Some(String::new()), supplement: false };
        let compiled = engine.compile(&[empty])?;
        let machine = Machine { home: HOME.into(), temp: vec!["/tmp".into()], gate: Vec::new() };
        let empty_policy = engine.load(&compiled, &machine, View::blind())?.policy;
        Ok(Self { modules, engine, empty_policy })
    }

    /// A call with no workspace is made in `/home/dev/project`. An error is the engine's, and ends its use.
    pub fn judge(&mut self, call: &Call) -> Result<Judged, Error> {
        let mut call = call.inner.clone();
        if call.workspace.is_empty() {
            call.workspace.push(WORKSPACE.into());
        }
        if call.cwd.is_empty() {
            call.cwd.clone_from(&call.workspace[0]);
        }
        let (actions, _) = self.engine.observing(View::blind(), |engine| engine.actions(self.empty_policy, &call))?;
        let objection = self.modules.judge(&call, &actions);
        Ok(Judged { actions, objection })
    }
}
