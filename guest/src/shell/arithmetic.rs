//! Arithmetic and `[[ ]]`. Bash evaluates a variable's text as an expression there, and a subscript
//! in that text can run a command, so only numbers may flow in.

use rable::ast::{Node, NodeKind};

use super::expand::Place;
use super::state::is_number;
use super::{Reader, variables};
use crate::wild::Wildcard::Digits;
use crate::wild::{DIGITS, EMPTY, WildStr, WildString};

const UNSAFE: &str = "arithmetic on text that is not a number can run commands";

/// A leading zero makes a number octal.
fn is_decimal(text: &str) -> bool {
    text == "0" || text.starts_with(|c| matches!(c, '1'..='9')) && text.bytes().all(|byte| byte.is_ascii_digit())
}

impl Reader<'_> {
    pub(super) fn arithmetic(&mut self, raw: &WildStr) {
        let text = self.expand_one(&self.without_outside_variables(raw), Place::Quoted);
        self.expression(&text);
    }

    /// The same within a word, where an error ends the line.
    pub(super) fn arithmetic_in_word(&mut self, raw: &WildStr) {
        let text = self.expand_one(&self.without_outside_variables(raw), Place::Quoted);
        let may_fail = self.may_fail(&text);
        if may_fail {
            self.may_abort_line();
        }
        self.expression(&text);
        // It can set variables before it fails.
        if may_fail {
            self.may_abort_line();
        }
    }

    /// Only sums and products of known numbers are sure to succeed. An unknown number can be `0`, `08` or missing.
    fn may_fail(&self, text: &str) -> bool {
        !text.split(',').all(|part| {
            let assigned = part.split_once('=').filter(|(name, _)| variables::is_name(name.trim()));
            let sum = assigned.map_or(part, |(_, value)| value);
            sum.split(['+', '-', '*']).all(|term| self.is_known_number(term.trim()))
        })
    }

    fn is_known_number(&self, term: &str) -> bool {
        is_decimal(term) || variables::is_name(term) && is_decimal(&self.scalar(term))
    }

    /// The user's own environment is trusted to hold numbers, so `$COLUMNS` is read like `COLUMNS`.
    fn without_outside_variables(&self, raw: &WildStr) -> WildString {
        let mut pieces = raw.split('$');
        let mut out = pieces.next().unwrap_or(EMPTY).to_owned();
        for piece in pieces {
            let name = piece.split_where(|c| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or(EMPTY);
            let is_outside = variables::is_name(name) && self.holds_number(name) && self.state.variable(name).is_none();
            if is_outside && !raw.contains(['(', '`', '{']) {
                out.push('0');
                out.push_text(&piece[name.len()..]);
            } else {
                out.push('$');
                out.push_text(piece);
            }
        }
        out
    }

    pub(super) fn holds_number(&self, name: &str) -> bool {
        match self.state.variable(name) {
            Some(variable) => variable.items.iter().all(|item| is_number(item)),
            None => {
                !matches!(name, "_" | "REPLY" | "OPTARG" | "MAPFILE" | "PWD" | "OLDPWD" | "DIRSTACK" | "FUNCNAME")
                    && !name.starts_with("BASH_")
            }
        }
    }

    /// Checks an expression that has been expanded, and notes the variables that it sets.
    pub(super) fn expression(&mut self, text: &WildStr) {
        if text.contains(['$', '`']) || !text.is_exact_but_for(&[Digits]) {
            return self.unknown(UNSAFE);
        }
        let in_name = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '#') || Digits.is(c);
        let may_skip_assignment = text.contains(['?', '&', '|']) || self.may_fail(text);
        let mut rest = text.as_str();
        while let Some(start) = rest.find(in_name) {
            let (before, token) = rest.split_at(start);
            let (name, after) = token.split_at(token.find(|c| !in_name(c)).unwrap_or(token.len()));
            rest = after;
            if name.starts_with(|c: char| c.is_ascii_digit() || Digits.is(c)) {
                continue;
            }
            let next = after.trim_start();
            let replaces = next.starts_with('=') && !next.starts_with("==");
            if !variables::is_name(name) || !replaces && !self.holds_number(name) {
                return self.unknown(UNSAFE);
            }
            let compounds =
                next.trim_start_matches(['+', '-', '*', '/', '%', '&', '|', '^', '<', '>']).starts_with('=');
            let steps = ["++", "--"].iter().any(|step| next.starts_with(step) || before.trim_end().ends_with(step));
            let compares = ["==", "<=", ">="].iter().any(|comparison| next.starts_with(comparison));
            if next.starts_with('[') && text.contains('=') {
                self.forget(name);
                self.note_array(name);
            } else if replaces && may_skip_assignment && !self.holds_number(name) {
                self.forget(name);
            } else if steps || compounds && !compares {
                self.assign(name, vec![DIGITS.into()]);
            }
        }
    }

    pub(super) fn condition(&mut self, root: &Node) {
        // To test a variable is not to use its value.
        let secret = self.secret.clone();
        self.terms(root);
        self.secret = secret;
    }

    fn terms(&mut self, root: &Node) {
        let mut todo = vec![root];
        let before = self.state.clone();
        while let Some(node) = todo.pop() {
            match &node.kind {
                NodeKind::CondAnd { left, right } | NodeKind::CondOr { left, right } => todo.extend([&**right, left]),
                NodeKind::CondNot { operand: inner } | NodeKind::CondParen { inner } => todo.push(inner),
                NodeKind::UnaryTest { op, operand } => {
                    let value = self.term(operand, Place::Word);
                    if matches!(op.as_str(), "-v" | "-R") && !variables::is_name(&value) {
                        self.unknown(UNSAFE);
                    }
                }
                NodeKind::BinaryTest { op, left, right }
                    if matches!(op.as_str(), "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge") =>
                {
                    for side in [left, right] {
                        let raw = self.raw(side);
                        let value = self.expand_one(&self.without_outside_variables(raw), Place::Word);
                        self.expression(&value);
                    }
                }
                NodeKind::BinaryTest { op, left, right } => {
                    self.term(left, Place::Word);
                    let right = self.term(right, if op == "=~" { Place::Loose } else { Place::Word });
                    self.comparison_as_redirect(op, &right);
                }
                _ => drop(self.term(node, Place::Word)),
            }
        }
        self.merge(Some(before));
    }

    fn term(&mut self, node: &Node, place: Place) -> WildString {
        let raw = self.raw(node);
        if matches!(raw.as_str(), "]]" | ";" | "&" | "&&" | "||") {
            self.unknown("a syntax error in a test");
        }
        self.expand_one(raw, place)
    }
}
