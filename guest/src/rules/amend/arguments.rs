//! The arguments that a rule on a tool must fix, because they say what the call does.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Refusal;
use super::text::Texts;
use crate::json::Object;
use crate::rules::model::Rule;
use crate::rules::spelling;
use crate::template::quote;

/// Arguments that hold code, a command or a statement.
const CODE: &[&str] = &[
    "cmd",
    "code",
    "command",
    "cql",
    "cypher",
    "ddl",
    "expression",
    "function",
    "queries",
    "query",
    "script",
    "sql",
    "statement",
    "stmt",
];

/// Keys and values for `args`: the code, and whatever the rules in the way look at.
pub(super) fn fixed(
    tool: &str,
    args: &Object,
    in_the_way: &[&Rule],
    texts: &Texts,
) -> Result<Vec<(String, String)>, Refusal> {
    let filters = || {
        in_the_way.iter().flat_map(|rule| rule.except.iter().map(|exception| &exception.filter).chain([&rule.filter]))
    };
    let reads_statements = filters().any(|filter| !filter.query.is_empty());
    let searches = tool.to_ascii_lowercase().contains("search");
    let is_code = |name: &&str| {
        let name = name.to_ascii_lowercase();
        CODE.contains(&name.as_str()) && !(searches && name.starts_with("quer"))
    };
    let given = args.0.iter().map(|(name, _)| name.as_ref());
    let mut fields: BTreeSet<&str> = given.filter(|name| reads_statements || is_code(name)).collect();
    fields.extend(filters().flat_map(|filter| &filter.args).map(|test| test.field.as_str()));
    let member = |field| Ok((format!("args.{}", spelling::key(field)), test_of(field, args, texts)?));
    fields.into_iter().map(member).collect()
}

fn test_of(field: &str, args: &Object, texts: &Texts) -> Result<String, Refusal> {
    let Some(raw) = args.nested(field) else { return Ok("{ exists = false }".into()) };
    let scalar = |value: &Value| match value {
        Value::String(text) => texts.check(text).map(|()| spelling::string(text)),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(format!("its argument `{}` says what it does, and is no plain value", quote(field))),
    };
    match serde_json::from_str(raw.get()).unwrap_or_default() {
        Value::Array(items) => Ok(format!("[{}]", items.iter().map(scalar).collect::<Result<Vec<_>, _>>()?.join(", "))),
        value => scalar(&value),
    }
}
