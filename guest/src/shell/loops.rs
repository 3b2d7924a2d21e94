//! Loops and functions, whose bodies can run any number of times and be left early.

use std::rc::Rc;

use rable::ast::Node;

use super::walk::redirects_of;
use super::{Reader, Stream};
use crate::wild::Wildcard::Split;
use crate::wild::{DIGITS, SPLIT, UNKNOWN, WildString, plain};

/// Rounds of a loop after which the folder is given up, so that the rounds come to an end.
const ROUNDS: usize = 3;

impl Reader<'_> {
    /// One round of a loop. `break` and `return` can leave outer ones too, so those see them as well.
    fn round(&mut self, read: &mut impl FnMut(&mut Self)) {
        let can_break = std::mem::replace(&mut self.can_break, true);
        self.loops += 1;
        read(self);
        self.loops -= 1;
        self.can_break = can_break;
        self.merge(self.escaped.clone());
    }

    /// Ends a loop or a call, which may have been left early.
    pub(super) fn leave(&mut self) {
        let escaped = if self.loops + self.calls == 0 { self.escaped.take() } else { self.escaped.clone() };
        self.merge(escaped);
    }

    /// A loop that runs any number of times: read until another round changes nothing.
    pub(super) fn repeat(&mut self, mut read: impl FnMut(&mut Self)) {
        for round in 0.. {
            let before = self.state.clone();
            self.round(&mut read);
            let after = std::mem::replace(&mut self.state, before.clone());
            self.merge(Some(after));
            if self.state == before || !self.spend(before.size()) {
                break;
            }
            if round == ROUNDS {
                self.state.lose_folder();
            }
        }
    }

    /// The values of a `for` or a `select`.
    fn values(&mut self, words: Option<&[Node]>) -> Vec<WildString> {
        match words {
            Some(words) => self.words(words),
            None => self.expand_fields(plain("\"$@\"")),
        }
    }

    fn for_any_value(&mut self, name: &str, body: &Node) {
        self.assign("REPLY", vec![UNKNOWN.into()]);
        self.repeat(|reader| {
            reader.assign(name, vec![UNKNOWN.into()]);
            reader.statement(body);
        });
    }

    pub(super) fn select(&mut self, name: &str, words: Option<&[Node]>, body: &Node) {
        // The input chooses among them, but expanding them can run commands.
        self.values(words);
        self.for_any_value(name, body);
    }

    pub(super) fn for_each(&mut self, name: &str, words: Option<&[Node]>, body: &Node) {
        let values = self.values(words);
        if values.is_empty() {
            return self.for_any_value(name, body);
        }
        // Past this many rounds, one that covers them all is read instead.
        let values = match values.len() > 64 && values.iter().all(|value| super::state::is_number(value)) {
            true => vec![DIGITS.into()],
            false => values,
        };
        for value in values {
            let is_one = value.is_exact();
            let value = if value.has(Split) { UNKNOWN.into() } else { value };
            let mut round = |reader: &mut Self| {
                reader.assign(name, vec![value.clone()]);
                reader.statement(body);
            };
            if is_one { self.round(&mut round) } else { self.repeat(round) }
        }
    }

    pub(super) fn define(&mut self, name: &str, body: &Node) {
        let is_plain =
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-:./+@".contains(&byte));
        if !is_plain || redirects_of(&body.kind).is_none() {
            self.unknown("a syntax error in a function's definition");
        }
        self.spend(8 * body.span.end.saturating_sub(body.span.start) + self.state.size());
        let body = Rc::new(body.clone());
        self.uncalled.push(body.clone());
        self.state.edit().functions.insert(name.into(), vec![Some(body)]);
    }

    pub(super) fn call(&mut self, body: &Rc<Node>, arguments: &[WildString]) {
        self.uncalled.retain(|other| !Rc::ptr_eq(other, body));
        let outer = self.state.variable("@").cloned();
        let locals = self.locals.len();
        self.assign_arguments(arguments);
        let can_break = std::mem::take(&mut self.can_break);
        self.calls += 1;
        self.nested(|reader| reader.statement(body));
        self.calls -= 1;
        self.can_break = can_break;
        self.leave();
        self.restore("@", outer);
        for name in self.locals.split_off(locals) {
            self.forget(&name);
        }
        self.output = Stream::Unknown;
    }

    pub(super) fn uncalled_functions(&mut self) {
        while let Some(body) = self.uncalled.pop().filter(|_| !self.stopped) {
            self.subshell(|reader| reader.call(&body, &[SPLIT.into()]));
        }
    }
}
