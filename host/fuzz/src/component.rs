//! The engine in its sandbox, on a machine with no files. Its records and the native engine's meet as JSON.

use std::time::SystemTime;

use callgate_core::gate::Options;
use callgate_core::progress;
use callgate_core::sandbox::{Instance, LoadedPolicy};
use callgate_core::world::View;
use callgate_core::{Gate, State};
use serde_json::{Value, from_value, json};

pub(crate) struct Component {
    gate: Gate,
    instance: Instance,
    policy: LoadedPolicy,
}

impl Component {
    pub(crate) fn new(state: &State, source: Value, machine: Value) -> Self {
        let gate = Gate::open(state, Options::default(), None).unwrap();
        let mut instance = gate.policies().engine().unwrap().instance().unwrap();
        let compiled = instance.compile(&[from_value(source).unwrap()]).unwrap();
        let machine = from_value(machine).unwrap();
        let policy = instance.load(&compiled, &machine, View::blind()).unwrap().policy;
        Self { gate, instance, policy }
    }

    /// A trap, which is a limit that the engine's own did not come before, is a finding too.
    pub(crate) fn judge(&mut self, call: Value) -> Value {
        let call = from_value(call).unwrap();
        let policy = self.policy;
        let judged = self.instance.observing(View::blind(), |instance| {
            Ok(json!([instance.decide(policy, &call)?, instance.actions(policy, &call)?, instance.redact(&call)?]))
        });
        judged.unwrap().0
    }

    pub(crate) fn fold(&self, bytes: &[u8], options: Value) -> Value {
        let options: progress::Options = from_value(options).unwrap();
        let mut reducer = self.gate.reducers().start(&options).unwrap();
        reducer.set_clock(SystemTime::UNIX_EPOCH);
        reducer.feed(bytes).unwrap();
        json!([reducer.flush().unwrap(), reducer.summary().unwrap()])
    }
}
