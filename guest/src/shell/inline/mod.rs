//! Reads the code of `python -c`, `node -e` and their like for plain paths and commands.
//!
//! It follows strings through variables and the usual ways to join paths, and nothing else. What it finds is a guess,
//! which can bring an ask and never an allow.

mod calls;
mod tokens;

use std::collections::BTreeMap;

use self::calls::Effect;
pub(super) use self::tokens::Language;
use self::tokens::Token;
use super::Reader;
use super::secret_names::is_secret;
use crate::action::Weight;
use crate::limits;
use crate::path::join;
use crate::wild::{self, HERE, UNKNOWN, WildStr, WildString, plain};
use crate::wit::{Access, Reach};

#[derive(Clone)]
enum Value {
    Unknown,
    Text(WildString),
    List(Vec<WildString>),
    /// `os.environ` or `process.env`.
    Environment,
    /// The value of the secret variable with this name.
    Secret(WildString),
}

impl Value {
    fn text(&self) -> &WildStr {
        if let Self::Text(text) = self { text } else { UNKNOWN }
    }

    fn size(&self) -> usize {
        match self {
            Self::Text(text) | Self::Secret(text) => text.len(),
            Self::List(items) => items.iter().map(|item| item.len() + 8).sum(),
            Self::Unknown | Self::Environment => 0,
        }
    }
}

impl Reader<'_> {
    pub(super) fn inline_code(&mut self, code: &WildStr, language: Language) {
        if self.spend(code.len()) {
            let tokens = tokens::tokens(code, language);
            self.guess(|reader| Code { reader, rest: &tokens, variables: BTreeMap::new(), depth: 0 }.read());
        }
    }
}

struct Code<'r, 'c, 't> {
    reader: &'r mut Reader<'c>,
    rest: &'t [Token<'t>],
    variables: BTreeMap<&'t str, Value>,
    depth: usize,
}

impl<'t> Code<'_, '_, 't> {
    fn read(&mut self) {
        while !self.rest.is_empty() && !self.reader.stopped {
            self.assignment();
        }
    }

    fn skip(&mut self, mark: char) -> bool {
        let is_next = matches!(self.rest, [Token::Mark(next), ..] if *next == mark);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    /// Reads an expression, and the name that it is given. It takes at least one token.
    fn assignment(&mut self) -> Value {
        let [Token::Name(name), Token::Mark('='), rest @ ..] = self.rest else { return self.expression() };
        self.rest = rest;
        let value = self.expression();
        self.variables.insert(name, value.clone());
        value
    }

    fn expression(&mut self) -> Value {
        let mut value = self.chain();
        loop {
            let is_path = self.skip('/');
            if !is_path && !self.skip('+') || !self.reader.spend(value.size()) {
                return value;
            }
            value = match (value, self.chain()) {
                (Value::Secret(name), _) | (_, Value::Secret(name)) => Value::Secret(name),
                (Value::List(start), Value::List(end)) => Value::List([start, end].concat()),
                (start, end) if is_path => Value::Text(join(start.text(), end.text())),
                (start, end) => Value::Text(WildString::concat([start.text(), end.text()])),
            };
        }
    }

    /// A value, with the members, calls and indexes that follow it.
    fn chain(&mut self) -> Value {
        let Some((first, rest)) = self.rest.split_first() else { return Value::Unknown };
        self.rest = rest;
        let mut value = match first {
            Token::Text(text) => Value::Text(text.clone()),
            Token::Name(name) => self.member(&Value::Unknown, name),
            Token::Mark('[') => Value::List(self.items().iter().map(|item| item.text().into()).collect()),
            Token::Mark('(' | '{') => match self.items().as_slice() {
                [only] => only.clone(),
                items => Value::List(items.iter().map(|item| item.text().into()).collect()),
            },
            Token::Mark(_) => return Value::Unknown,
        };
        loop {
            if let [Token::Mark('.'), Token::Name(name), rest @ ..] = self.rest {
                self.rest = rest;
                value = self.member(&value, name);
            } else if self.skip('[') {
                let index = self.items();
                value = match (&value, index.first()) {
                    (Value::Environment, Some(name)) => self.variable(name.text()),
                    _ => Value::Unknown,
                };
            } else {
                return value;
            }
        }
    }

    /// The first value of each item, up to the bracket that closes them.
    fn items(&mut self) -> Vec<Value> {
        let mut items = Vec::new();
        if self.depth == limits::NESTING {
            return items;
        }
        self.depth += 1;
        let mut starts_item = true;
        while !(self.rest.is_empty() || self.reader.stopped || self.skip(')') || self.skip(']') || self.skip('}')) {
            if self.skip(',') {
                starts_item = true;
            } else if !self.skip('\n') {
                let value = self.assignment();
                if std::mem::take(&mut starts_item) {
                    items.push(value);
                } else {
                    // `secret is None` and `secret ? a : b` show no value.
                    items.pop_if(|first| matches!(first, Value::Secret(_)));
                }
            }
        }
        self.depth -= 1;
        items
    }

    fn member(&mut self, owner: &Value, name: &str) -> Value {
        let arguments = self.skip('(').then(|| self.items());
        match (owner, arguments) {
            (Value::Environment, Some(arguments)) => {
                arguments.first().map_or(Value::Unknown, |name| self.variable(name.text()))
            }
            (Value::Environment, None) => self.variable(&wild::literal(name)),
            (_, Some(arguments)) => self.call(name, owner, &arguments),
            (_, None) => match self.variables.get(name) {
                Some(value) if self.reader.spend(value.size()) => value.clone(),
                _ if matches!(name, "environ" | "env" | "ENV") => Value::Environment,
                _ => Value::Unknown,
            },
        }
    }

    fn variable(&self, name: &WildStr) -> Value {
        match name.as_str() {
            "HOME" => Value::Text(self.reader.context.home().into()),
            _ if is_secret(name) => Value::Secret(name.into()),
            _ => Value::Unknown,
        }
    }

    fn call(&mut self, function: &str, owner: &Value, arguments: &[Value]) -> Value {
        let Some(effect) = calls::effect(function) else { return Value::Unknown };
        // A method of a path takes that path first.
        let owner = Some(owner).filter(|owner| matches!(owner, Value::Text(_)));
        let values: Vec<&Value> = owner.into_iter().chain(arguments).collect();
        let text = |index: usize| values.get(index).map_or(UNKNOWN, |value| value.text());
        match effect {
            Effect::Uses(access, reach) => self.path(access, text(0), reach),
            Effect::Opens => {
                let is_mode = |mode: &WildStr| mode.len() < 4 && mode.contains(['w', 'a', 'x', '+']);
                let writes = values.iter().skip(1).any(|value| is_mode(value.text()));
                self.path(if writes { Access::Write } else { Access::Read }, text(0), Reach::One);
            }
            Effect::Transfers(access, reach) => {
                self.path(access, text(0), reach);
                self.path(Access::Write, text(1), Reach::One);
            }
            Effect::Runs => self.run(&values),
            Effect::RunsSecond => self.run(values.get(1..).unwrap_or_default()),
            Effect::Prints => {
                for value in values {
                    if let Value::Secret(name) = value {
                        self.reader.print_variable(name);
                    }
                }
            }
            Effect::Joins => {
                return Value::Text(values.iter().fold(HERE.into(), |path, part| join(&path, part.text())));
            }
            Effect::ExpandsHome => {
                let path = text(0).strip_prefix("./").unwrap_or(text(0));
                let in_home = path.strip_prefix("~").map(|rest| WildString::concat([self.reader.context.home(), rest]));
                return Value::Text(in_home.unwrap_or_else(|| path.into()));
            }
            Effect::Formats => return Value::Text(text(0).replace(plain("{}"), UNKNOWN)),
            Effect::GivesHome => return Value::Text(self.reader.context.home().into()),
            Effect::GivesCwd => return Value::Text(HERE.into()),
            Effect::GivesVariable => return self.variable(text(0)),
            Effect::Splits => return Value::List(text(0).split(' ').map(Into::into).collect()),
        }
        Value::Unknown
    }

    fn path(&mut self, access: Access, path: &WildStr, reach: Reach) {
        if path != UNKNOWN && path.len() <= limits::PATH_BYTES {
            self.reader.path(access, path, reach);
        }
    }

    fn run(&mut self, values: &[&Value]) {
        match values {
            [Value::List(words), ..] => self.reader.wrapped(words.clone(), Weight::Named),
            [Value::Text(program), Value::List(arguments), ..] => {
                self.reader.wrapped([program].into_iter().chain(arguments).cloned().collect(), Weight::Named);
            }
            [Value::Text(line), ..] => self.reader.handed_to_shell(line),
            _ => {}
        }
    }
}
