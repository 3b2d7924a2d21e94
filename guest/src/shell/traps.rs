//! Traps. A failure or a signal can set one off anywhere, so it is read in each state that its shell passes through.

use std::mem;

use super::Reader;
use super::state::State;
use crate::action::Step;
use crate::invocation::Invocation;
use crate::listed::is_in;
use crate::wild::{WildStr, WildString};

/// The signals that are sent to stop a script. After a trap on one, it goes on unless the trap exits.
const INTERRUPTS: &str = "HUP 1 INT 2 QUIT 3 ABRT 6 PIPE 13 TERM 15";

/// The most states that a trap is read in one by one. The rest are merged.
const READINGS: usize = 64;

const CHANGES_SHELL: &str = "a trap changes the shell between commands";

/// What sets a trap off. Each can do more to the rest of a script than those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Trigger {
    Exit,
    Interrupt,
    /// Such as `DEBUG` or `ERR`, which subshells can inherit.
    Other,
}

impl Trigger {
    fn named(signal: &WildStr) -> Self {
        let name = signal.as_str().to_ascii_uppercase();
        match name.trim_start_matches("SIG") {
            // `KILL` cannot be caught.
            "EXIT" | "0" | "KILL" | "9" => Self::Exit,
            name if is_in(INTERRUPTS, name) => Self::Interrupt,
            _ => Self::Other,
        }
    }
}

pub(super) struct Trap {
    text: WildString,
    trigger: Trigger,
    /// The last state that it has been read for.
    seen: State,
    /// All the states that have come after [`READINGS`] others.
    merged: Option<State>,
    readings: usize,
    /// These are held back until the shell ends, so that they count for none of its other commands.
    steps: Vec<Step>,
}

impl Reader<'_> {
    /// The `trap` builtin.
    pub(super) fn set_trap(&mut self, run: &Invocation) {
        let mut operands = run.own_operands();
        let Some(text) = operands.next().filter(|text| *text != "-") else { return };
        let trigger = operands.map(Trigger::named).max().unwrap_or(Trigger::Exit);
        let mut trap =
            Trap { text: text.into(), trigger, seen: self.state.clone(), merged: None, readings: 0, steps: Vec::new() };
        self.fire(&mut trap);
        self.traps.push(trap);
    }

    /// Reads each trap again if the shell has changed since it was last read.
    pub(super) fn fire_traps(&mut self) {
        if self.traps.is_empty() || self.state.exited {
            return;
        }
        let mut traps = mem::take(&mut self.traps);
        for trap in &mut traps {
            if self.state.is_same(&trap.seen) || !self.spend(self.state.size()) {
                continue;
            }
            if trap.readings >= READINGS {
                self.fire_in_merged_state(trap);
            } else if !self.state.means_the_same(&trap.seen) {
                self.fire(trap);
            }
            trap.seen = self.state.clone();
        }
        self.traps = traps;
    }

    /// Reads all that one shell runs, and then the traps that it has set.
    pub(super) fn with_own_traps(&mut self, read: impl FnOnce(&mut Self)) {
        let outer = mem::take(&mut self.traps);
        read(self);
        for mut trap in mem::take(&mut self.traps) {
            // The disk may have changed, even if the shell has not.
            self.read_trap(&mut trap, self.state.clone());
            self.steps.append(&mut trap.steps);
        }
        self.traps = outer;
    }

    fn fire(&mut self, trap: &mut Trap) {
        let changed = self.read_trap(trap, self.state.clone());
        match trap.trigger {
            Trigger::Interrupt => self.merge(changed),
            Trigger::Other if changed.is_some() => self.unknown(CHANGES_SHELL),
            _ => {}
        }
    }

    fn fire_in_merged_state(&mut self, trap: &mut Trap) {
        let mut merged = trap.merged.clone().unwrap_or_else(|| self.state.clone());
        merged.merge(&self.state);
        if trap.merged.as_ref().is_some_and(|earlier| merged.means_the_same(earlier)) {
            return;
        }
        trap.merged = Some(merged.clone());
        if self.read_trap(trap, merged).is_some() && trap.trigger != Trigger::Exit {
            self.unknown(CHANGES_SHELL);
        }
    }

    /// Gives the state that the trap ends in, if it changes the shell and does not exit.
    fn read_trap(&mut self, trap: &mut Trap, start: State) -> Option<State> {
        let start = State { exited: false, ..start };
        let first = self.steps.len();
        let output = self.output.clone();
        let mut end = None;
        self.aside(|reader| {
            reader.state = start.clone();
            reader.code(&trap.text);
            end = Some(reader.state.clone());
        });
        self.output = output;
        trap.steps.extend(self.steps.drain(first..));
        trap.readings += 1;
        end.filter(|end| !end.exited && !end.means_the_same(&start))
    }
}
