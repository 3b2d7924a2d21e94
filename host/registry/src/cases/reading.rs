//! The TOML of a cases file, which docs/modules.md describes.

use callgate_core::wit::{Activity, Spend};
use callgate_core::{Call, text};
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::{Answer, Case};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    case: Vec<Spanned<Written>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: Option<String>,
    command: Option<String>,
    tool: Option<String>,
    args: Option<toml::Value>,
    server: Option<String>,
    #[serde(default)]
    agent: String,
    cwd: Option<String>,
    workspace: Option<String>,
    #[serde(default)]
    read_only: bool,
    activity: Option<Spent>,
    expect: Answer,
    reason: Option<String>,
}

/// It has the words of a rule's `when`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Spent {
    session_usd: f64,
    session_tokens: u64,
    session_calls: u64,
    day_usd: f64,
    day_tokens: u64,
    day_calls: u64,
    open_todos: Option<u32>,
}

/// Gives at least one case. An error names the line.
pub fn parse(bytes: &[u8]) -> Result<Vec<Case>, String> {
    // Otherwise a string of several lines would depend on how the file was saved.
    let text = text::utf8(bytes)?.replace("\r\n", "\n");
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_at = |offset: usize| line_ends.partition_point(|&end| end < offset) + 1;
    let document: Document = toml::from_str(&text).map_err(|error| {
        let line = line_at(error.span().unwrap_or_default().start);
        format!("line {line}: {}", text::start(error.message(), 500))
    })?;
    if document.case.is_empty() {
        return Err("it has no cases. Begin each with [[case]]".into());
    }
    let mut cases = Vec::new();
    for written in document.case {
        let line = line_at(written.span().start);
        cases.push(written.into_inner().into_case(line).map_err(|why| format!("line {line}: {why}"))?);
    }
    Ok(cases)
}

impl Written {
    fn into_case(self, line: usize) -> Result<Case, &'static str> {
        if self.expect == Answer::Nothing && self.reason.is_some() {
            return Err("a case that expects nothing cannot have a `reason`");
        }
        let call = self.call()?;
        let name = self.name.or(self.command).or(self.tool).unwrap_or_default();
        Ok(Case { line, name, call, expected: self.expect, expected_reason: self.reason })
    }

    fn call(&self) -> Result<Call, &'static str> {
        let mut call = match (&self.command, &self.tool, &self.args) {
            (Some(command), None, None) => Call::shell(command),
            (None, Some(tool), None) => Call::new(tool, "{}"),
            (None, Some(tool), Some(args)) if args.is_table() || args.is_str() => Call::new(tool, json(args)?),
            (None, Some(_), Some(_)) => return Err("`args` must be a table or a string"),
            _ => return Err("a case has either `command`, or `tool` with its `args`"),
        };
        // A relative one would depend on where the cases are run.
        if self.cwd.iter().chain(&self.workspace).any(|folder| !folder.starts_with('/')) {
            return Err("`cwd` and `workspace` must be absolute");
        }
        call.inner.cwd = self.cwd.clone().unwrap_or_default();
        call.inner.workspace.extend(self.workspace.clone());
        call.inner.server.clone_from(&self.server);
        call.inner.agent.clone_from(&self.agent);
        call.inner.read_only = self.read_only;
        call.inner.activity = self.activity.as_ref().map(Spent::activity);
        Ok(call)
    }
}

impl Spent {
    fn activity(&self) -> Activity {
        let spend = |usd, tokens, calls| Spend { usd, tokens, calls, unpriced: Vec::new() };
        Activity {
            session: spend(self.session_usd, self.session_tokens, self.session_calls),
            day: spend(self.day_usd, self.day_tokens, self.day_calls),
            open_todos: self.open_todos,
            unmeasured: None,
        }
    }
}

fn json(value: &toml::Value) -> Result<Value, &'static str> {
    Ok(match value {
        toml::Value::String(text) => text.as_str().into(),
        toml::Value::Integer(number) => (*number).into(),
        toml::Value::Float(number) if number.is_finite() => (*number).into(),
        toml::Value::Float(_) => return Err("`args` has a number that JSON cannot hold"),
        toml::Value::Boolean(switch) => (*switch).into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.iter().map(json).collect::<Result<_, _>>()?,
        toml::Value::Table(table) => {
            table.iter().map(|(key, value)| Ok((key.as_str(), json(value)?))).collect::<Result<_, &str>>()?
        }
    })
}
