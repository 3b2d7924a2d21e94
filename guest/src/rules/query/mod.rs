//! What the statements that a call sends to a database would destroy.

mod statements;
mod tokens;

use serde::{Deserialize, Serialize};

use super::reading::suggest;
use crate::invocation::Invocation;
use crate::json::{self, Object};
use crate::wild::{self, Fit, WildStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub(super) enum Loss {
    /// A database, schema, table or collection.
    Drop,
    /// A column, a partition or a user, or whatever `CASCADE` reaches.
    DropPart,
    /// Every row, document or key.
    DeleteAll,
    /// A value in every row or document.
    UpdateAll,
}

const LOSSES: [(&str, Loss); 4] = [
    ("drop", Loss::Drop),
    ("drop-part", Loss::DropPart),
    ("delete-all", Loss::DeleteAll),
    ("update-all", Loss::UpdateAll),
];

/// The options whose value the clients run.
const OPTIONS: &[&str] = &["-c", "-e", "-Q", "-cmd", "--command", "--execute", "--eval", "--query", "--sql"];

/// An MCP tool's argument holds statements if its name holds one of these.
const ARGUMENTS: &[&str] =
    &["sql", "query", "queries", "statement", "stmt", "command", "script", "cypher", "cql", "ddl"];

/// How deep such an argument is looked for.
const DEPTH: usize = 4;

impl Loss {
    pub(super) fn read(text: &str) -> Result<Vec<Self>, String> {
        match LOSSES.iter().find(|(name, _)| *name == text) {
            Some(&(_, loss)) => Ok(vec![loss]),
            None => Err(format!("it is no kind of statement. {}", suggest(text, &LOSSES.map(|(name, _)| name)))),
        }
    }
}

/// Any word of a client may be a statement. An unknown one is taken for an address or a name, unless it stands
/// where statements go.
pub(super) fn run_fit(wanted: &[Loss], run: &Invocation) -> Fit {
    let words = run.words().iter().enumerate().skip(1).map(|(at, word)| {
        let (option, value) = split_option(word);
        let fit = statements::fit(wanted, word).max(value.map_or(Fit::No, |value| statements::fit(wanted, value)));
        let is_statement = OPTIONS.contains(&option) || takes_statement(run, at) || word.contains(' ');
        if fit == Fit::Maybe && !is_statement { Fit::No } else { fit }
    });
    Fit::any(words.chain(run.input.iter().map(|text| statements::fit(wanted, text))))
}

/// The option that a word starts with, and the value attached to it.
fn split_option(word: &WildStr) -> (&str, Option<&WildStr>) {
    let parts = match word.as_bytes() {
        [b'-', b'-', ..] => word.split_once('='),
        [b'-', letter, _, ..] if letter.is_ascii_alphabetic() => Some(word.split_at(end_of_letters(word))),
        _ => None,
    };
    parts.map_or(("", None), |(option, value)| (option.as_str(), Some(value)))
}

/// Where the value starts in `-uroot`, or in `-tAc…`, whose last letter takes a statement.
fn end_of_letters(word: &str) -> usize {
    let mut letters = word[1..].bytes().take_while(u8::is_ascii_alphabetic);
    letters.position(|letter| b"ceQ".contains(&letter)).map_or(2, |at| at + 2)
}

fn takes_statement(run: &Invocation, at: usize) -> bool {
    let place = || run.operands.iter().filter(|operand| !operand.doubtful).position(|operand| operand.at == at);
    match run.name().as_str() {
        _ if OPTIONS.contains(&run.words()[at - 1].as_str()) => true,
        "sqlite3" | "duckdb" => run.operands.iter().skip(1).any(|operand| operand.at == at),
        "redis-cli" | "valkey-cli" => place() == Some(0),
        _ => false,
    }
}

pub(super) fn arguments_fit(wanted: &[Loss], args: &Object) -> Fit {
    members_fit(wanted, args, 0)
}

fn members_fit(wanted: &[Loss], object: &Object, depth: usize) -> Fit {
    Fit::any(object.0.iter().map(|(name, value)| value_fit(wanted, name, value.get(), depth)))
}

fn value_fit(wanted: &[Loss], name: &str, raw: &str, depth: usize) -> Fit {
    match raw.as_bytes().first() {
        Some(b'"') if holds_statements(name) => {
            json::string(raw).map_or(Fit::No, |text| statements::fit(wanted, &wild::literal(&text)))
        }
        Some(b'[') if depth < DEPTH => {
            let items = json::items(raw).unwrap_or_default();
            Fit::any(items.iter().map(|item| value_fit(wanted, name, item.get(), depth + 1)))
        }
        Some(b'{') if depth < DEPTH => {
            Object::parse(raw).map_or(Fit::No, |object| members_fit(wanted, &object, depth + 1))
        }
        _ => Fit::No,
    }
}

fn holds_statements(name: &str) -> bool {
    let name = wild::fold_case(name);
    !name.contains("description") && ARGUMENTS.iter().any(|part| name.contains(part))
}
