//! Walks the syntax tree: lists, pipelines and branches.

use std::mem;
use std::rc::Rc;

use rable::ast::{CasePattern, ListItem, ListOperator, Node, NodeKind};

use super::guard::Fault;
use super::outputs::is_plain_name;
use super::state::State;
use super::{Reader, Stream, guard, parse, parsed};
use crate::wild::{STAR, WildStr};

/// The state if a command fails, where that differs from the state if it succeeds.
pub(super) type Failure = Option<State>;

impl Reader<'_> {
    /// Reads shell text in the current shell.
    pub(super) fn script(&mut self, text: &WildStr) {
        if !self.spend(text.len() + 64) {
            return;
        }
        match guard::check(text) {
            Ok(()) => {}
            Err(Fault::Limit(limit)) => return self.unknown(limit.message()),
            // It is still read, for its denials.
            Err(Fault::Misread(why)) => self.unknown(why),
        }
        let outer = mem::replace(&mut self.script, Rc::new(text.into()));
        match parse(text) {
            Ok(nodes) => {
                for line in &nodes {
                    self.catching_aborts(|reader| reader.statement(line));
                }
                if nodes.len() != 1 {
                    self.output = Stream::Unknown;
                }
            }
            Err(error) => {
                self.unknown(&format!("a syntax error: {}", error.message()));
                self.lines_before(text, error.line());
            }
        }
        self.script = outer;
    }

    /// Bash runs the lines before a syntax error, so their denials count.
    fn lines_before(&mut self, text: &WildStr, line: usize) {
        let ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).take(line.saturating_sub(1)).collect();
        let nodes = ends.iter().rev().take(4).find_map(|&end| self.spend(end).then(|| parse(&text[..end]).ok())?);
        for line in nodes.iter().flatten() {
            self.catching_aborts(|reader| reader.statement(line));
        }
        self.output = Stream::Unknown;
    }

    /// Reads a command whose status does not matter.
    pub(super) fn statement(&mut self, node: &Node) {
        let failure = self.node(node);
        self.merge(failure);
    }

    pub(super) fn merge(&mut self, other: Failure) {
        if let Some(other) = other {
            if !self.state.is_same(&other) {
                self.spend(other.size());
            }
            self.state.merge(&other);
        }
    }

    /// Reads a command, and always gives the state if it fails.
    fn branch(&mut self, node: &Node) -> State {
        self.node(node).unwrap_or_else(|| self.state.clone())
    }

    pub(super) fn node(&mut self, node: &Node) -> Failure {
        self.commands += 1;
        if !self.spend(0) {
            return None;
        }
        self.fire_traps();
        let failure = match &node.kind {
            NodeKind::Command { assignments, words, redirects } => return self.simple(assignments, words, redirects),
            NodeKind::Pipeline { commands, .. } => return self.pipeline(commands),
            NodeKind::Time { pipeline, .. } => return self.node(pipeline),
            NodeKind::List { items } => return self.list(items),
            NodeKind::Negation { pipeline } => {
                let failure = self.node(pipeline);
                failure.map(|failure| mem::replace(&mut self.state, failure))
            }
            NodeKind::Function { name, body } => {
                self.define(name, body);
                None
            }
            NodeKind::Empty | NodeKind::Comment { .. } => None,
            kind => self.nested(|reader| reader.compound(kind)),
        };
        self.output = Stream::Unknown;
        failure
    }

    fn compound(&mut self, kind: &NodeKind) -> Failure {
        let Some(redirects) = redirects_of(kind) else {
            self.unknown("the command uses syntax that callgate does not read");
            return None;
        };
        let has_document = redirects.iter().any(|redirect| matches!(redirect.kind, NodeKind::HereDoc { .. }));
        let is_test = matches!(
            kind,
            NodeKind::ConditionalExpr { .. } | NodeKind::ArithmeticCommand { .. } | NodeKind::ForArith { .. }
        );
        if has_document && is_test {
            self.unknown("a here-document is given to a test");
        }
        let input = self.input.clone();
        let skipped = self.redirects(redirects).then(|| self.state.clone());
        let detached = self.may_detach(redirects).then(|| self.state.clone());
        let mut failure = None;
        match kind {
            NodeKind::Subshell { body, .. } => self.subshell(|reader| reader.statement(body)),
            NodeKind::BraceGroup { body, .. } => failure = self.node(body),
            NodeKind::If { condition, then_body, else_body, .. } => {
                self.choice(condition, then_body, else_body.as_deref())
            }
            NodeKind::While { condition, body, .. } | NodeKind::Until { condition, body, .. } => {
                self.repeat(|reader| {
                    let is_while = matches!(kind, NodeKind::While { .. });
                    let outer = mem::replace(&mut reader.is_loop_condition, is_while);
                    reader.statement(condition);
                    reader.is_loop_condition = outer;
                    let left = reader.state.clone();
                    reader.statement(body);
                    reader.merge(Some(left));
                })
            }
            NodeKind::For { var, words, body, .. } => self.for_each(var, words.as_deref(), body),
            NodeKind::Select { var, words, body, .. } => self.select(var, words.as_deref(), body),
            NodeKind::ForArith { init, cond, incr, body, .. } => {
                self.arithmetic(parsed(init));
                self.repeat(|reader| {
                    reader.arithmetic(parsed(cond));
                    reader.statement(body);
                    reader.arithmetic(parsed(incr));
                });
            }
            NodeKind::Case { word, patterns, .. } => self.case(word, patterns),
            NodeKind::ConditionalExpr { body, .. } => self.condition(body),
            NodeKind::ArithmeticCommand { raw_content, .. } => {
                self.arithmetic_as_command(parsed(raw_content));
                self.arithmetic(parsed(raw_content));
            }
            _ => {}
        }
        if self.loops + self.calls == 0 {
            self.leave();
        }
        self.input = input;
        self.merge(detached);
        self.or_skipped(failure, skipped)
    }

    /// A command whose redirect fails does not run at all.
    pub(super) fn or_skipped(&self, failure: Failure, skipped: Option<State>) -> Failure {
        let Some(skipped) = skipped.filter(|skipped| self.state.exited || !skipped.is_same(&self.state)) else {
            return failure;
        };
        let mut failure = failure.unwrap_or_else(|| self.state.clone());
        failure.merge(&skipped);
        Some(failure)
    }

    fn list(&mut self, items: &[ListItem]) -> Failure {
        // The parser nests lists as deep as they are long, and not by bash's precedence.
        let mut flat = Vec::new();
        let mut stack: Vec<_> = items.iter().rev().map(|item| (&item.command, item.operator)).collect();
        while let Some((node, operator)) = stack.pop() {
            match &node.kind {
                NodeKind::List { items } => {
                    let inner = items.iter().rev().enumerate();
                    stack.extend(
                        inner.map(|(back, item)| (&item.command, item.operator.or(operator.filter(|_| back == 0)))),
                    );
                }
                _ => flat.push((node, operator)),
            }
        }
        let mut failure = None;
        let continues = |operator| matches!(operator, Some(ListOperator::And | ListOperator::Or));
        if flat.last().is_some_and(|(_, operator)| continues(*operator)) {
            self.unknown("a syntax error: the command ends in an operator");
        }
        for chain in flat.split_inclusive(|(_, operator)| !continues(*operator)) {
            self.merge(failure.take());
            if chain.last().is_some_and(|(_, operator)| *operator == Some(ListOperator::Background)) {
                let was_in_background = mem::replace(&mut self.is_in_background, true);
                self.aside(|reader| drop(reader.chain(chain)));
                self.is_in_background = was_in_background;
                // The parser joins a line that ends in `&` to the next.
                self.merge(self.aborted.clone());
            } else {
                failure = self.chain(chain);
            }
        }
        if !flat.iter().rev().skip(1).all(|(_, operator)| *operator == Some(ListOperator::Or)) {
            self.output = Stream::Unknown;
        }
        failure
    }

    /// Commands joined by `&&` and `||`.
    fn chain(&mut self, chain: &[(&Node, Option<ListOperator>)]) -> Failure {
        let mut failure = None;
        let mut joiner = None;
        let mut prints_names = true;
        for (node, operator) in chain {
            if is_empty(node) {
                self.unknown("a syntax error: an operator lacks its command");
            }
            failure = match joiner {
                None => self.node(node),
                Some(ListOperator::And) => {
                    let earlier = failure.unwrap_or_else(|| self.state.clone());
                    let mut failed = self.branch(node);
                    failed.merge(&earlier);
                    Some(failed)
                }
                Some(_) => {
                    let start = failure.unwrap_or_else(|| self.state.clone());
                    let succeeded = mem::replace(&mut self.state, start);
                    let failed = self.branch(node);
                    let rescued = mem::replace(&mut self.state, succeeded);
                    self.merge(Some(rescued));
                    Some(failed)
                }
            };
            joiner = *operator;
            prints_names &= is_plain_name(&self.output);
        }
        // As in `git describe || echo HEAD`.
        self.output = if prints_names { Stream::Word(STAR.into()) } else { Stream::Unknown };
        failure
    }

    fn pipeline(&mut self, commands: &[Node]) -> Failure {
        let start = self.state.clone();
        let input = self.input.clone();
        let first_step = self.steps.len();
        let ends_simply = commands.last().is_some_and(|command| matches!(command.kind, NodeKind::Command { .. }));
        let can_break = mem::take(&mut self.can_break);
        let mut last = None;
        self.piped_secret = None;
        // `|&` appears as a redirect among the commands.
        let mut commands =
            commands.iter().filter(|command| !matches!(command.kind, NodeKind::Redirect { .. })).peekable();
        while let Some(command) = commands.next() {
            if last.is_some() {
                self.input = mem::replace(&mut self.output, Stream::Unknown);
            }
            self.capturing(commands.peek().is_some(), |reader| {
                reader.with_own_traps(|reader| reader.statement(command));
            });
            last = Some(mem::replace(&mut self.state, start.clone()));
        }
        if ends_simply {
            self.check_emptied(first_step);
        }
        self.input = input;
        self.can_break = can_break;
        self.piped_secret = None;
        // zsh runs the last command in the shell itself.
        self.merge(last);
        None
    }

    fn choice(&mut self, condition: &Node, then: &Node, otherwise: Option<&Node>) {
        let mut branch = Some((condition, then, otherwise));
        let mut ends = Vec::new();
        while let Some((condition, then, otherwise)) = branch.take() {
            let failed = self.branch(condition);
            self.statement(then);
            ends.push(mem::replace(&mut self.state, failed));
            match otherwise.map(|node| (node, &node.kind)) {
                Some((_, NodeKind::If { condition, then_body, else_body, redirects })) if redirects.is_empty() => {
                    branch = Some((condition, then_body, else_body.as_deref()));
                }
                Some((node, _)) => self.statement(node),
                None => {}
            }
        }
        for end in ends {
            self.merge(Some(end));
        }
    }

    fn case(&mut self, word: &Node, patterns: &[CasePattern]) {
        self.one_word(word);
        let start = self.state.clone();
        let mut falls_through = false;
        for CasePattern { patterns, body, terminator } in patterns {
            let ended = self.state.clone();
            if !falls_through {
                self.state = start.clone();
            }
            for pattern in patterns {
                self.one_word(pattern);
            }
            if let Some(body) = body {
                self.statement(body);
            }
            falls_through |= terminator.contains('&');
            let this = mem::replace(&mut self.state, ended);
            self.merge(Some(this));
        }
    }
}

/// The redirects of a compound command, or `None` for any other node.
pub(super) fn redirects_of(kind: &NodeKind) -> Option<&[Node]> {
    match kind {
        NodeKind::If { redirects, .. }
        | NodeKind::While { redirects, .. }
        | NodeKind::Until { redirects, .. }
        | NodeKind::For { redirects, .. }
        | NodeKind::ForArith { redirects, .. }
        | NodeKind::Select { redirects, .. }
        | NodeKind::Case { redirects, .. }
        | NodeKind::Subshell { redirects, .. }
        | NodeKind::BraceGroup { redirects, .. }
        | NodeKind::ArithmeticCommand { redirects, .. }
        | NodeKind::ConditionalExpr { redirects, .. } => Some(redirects),
        _ => None,
    }
}

fn is_empty(node: &Node) -> bool {
    match &node.kind {
        NodeKind::Command { assignments, words, redirects } => assignments.len() + words.len() + redirects.len() == 0,
        NodeKind::Negation { pipeline } | NodeKind::Time { pipeline, .. } => is_empty(pipeline),
        kind => matches!(kind, NodeKind::Empty),
    }
}
