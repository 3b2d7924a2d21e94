//! Typed access to TOML values, with errors that name the line.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::template;
use crate::wit::{Problem, Verdict};

pub(super) type Value<'a> = Spanned<DeValue<'a>>;
pub(super) type Read<T> = Result<T, Problem>;

/// A policy file that is being read.
pub(super) struct File<'a> {
    pub(super) name: &'a str,
    line_ends: Vec<usize>,
}

/// "Did you mean…", for the nearest of the known words.
pub(super) fn suggest(word: &str, known: &[&str]) -> String {
    let word = &template::start_of(word, 64).to_lowercase();
    let nearest = known.iter().map(|known| (strsim::damerau_levenshtein(word, known), known)).min();
    match nearest {
        Some((distance, known)) if distance <= 2.max(word.len() / 2) => format!("Did you mean `{known}`?"),
        _ if known.len() > 24 || known.is_empty() => String::new(),
        _ => format!("Expected one of: {}.", known.join(", ")),
    }
}

impl<'a> File<'a> {
    pub(super) fn new(name: &'a str, text: &str) -> Self {
        Self { name, line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect() }
    }

    pub(super) fn line_at(&self, offset: usize) -> u32 {
        u32::try_from(self.line_ends.partition_point(|&end| end < offset) + 1).unwrap_or(0)
    }

    pub(super) fn line<T>(&self, at: &Spanned<T>) -> u32 {
        self.line_at(at.span().start)
    }

    pub(super) fn problem<T>(&self, at: &Spanned<T>, message: impl Into<String>) -> Problem {
        Problem { source: self.name.into(), line: self.line(at), message: message.into().trim_end().into() }
    }

    fn mistyped(&self, key: &str, value: &Value, expected: &str) -> Problem {
        self.problem(
            value,
            format!("`{}` must be {expected}, but is of type {}", template::quote(key), value.get_ref().type_str()),
        )
    }

    pub(super) fn check_keys(&self, table: &DeTable, known: &[&str]) -> Read<()> {
        let unknown =
            table.keys().filter(|key| !known.contains(&key.get_ref().as_ref())).min_by_key(|key| key.span().start);
        unknown.map_or(Ok(()), |key| {
            Err(self.problem(
                key,
                format!("unknown key `{}`. {}", template::quote(key.get_ref()), suggest(key.get_ref(), known)),
            ))
        })
    }

    pub(super) fn table<'v>(&self, key: &str, value: &'v Value<'v>) -> Read<&'v DeTable<'v>> {
        value.get_ref().as_table().ok_or_else(|| self.mistyped(key, value, "a table"))
    }

    pub(super) fn text<'v>(&self, key: &str, value: &'v Value) -> Read<&'v str> {
        value.get_ref().as_str().ok_or_else(|| self.mistyped(key, value, "a string"))
    }

    pub(super) fn switch(&self, table: &DeTable, key: &str) -> Read<Option<bool>> {
        table
            .get(key)
            .map(|value| value.get_ref().as_bool().ok_or_else(|| self.mistyped(key, value, "true or false")))
            .transpose()
    }

    pub(super) fn verdict(&self, table: &DeTable, key: &str) -> Read<Option<Verdict>> {
        let Some(value) = table.get(key) else { return Ok(None) };
        Ok(Some(match self.text(key, value)? {
            "allow" => Verdict::Allow,
            "pass" => Verdict::Pass,
            "ask" => Verdict::Ask,
            "deny" => Verdict::Deny,
            other => {
                let hint = suggest(other, &["allow", "pass", "ask", "deny"]);
                return Err(self.problem(value, format!("unknown verdict `{}`. {hint}", template::quote(other))));
            }
        }))
    }

    /// Reads a string, or each string of a list. `read` explains what it refuses.
    pub(super) fn each<T>(
        &self,
        table: &DeTable,
        key: &str,
        read: impl Fn(&str) -> Result<Vec<T>, String>,
    ) -> Read<Vec<T>> {
        let mut all = Vec::new();
        for value in items(table.get(key)) {
            let text = self.text(key, value)?;
            let found = if text.trim().is_empty() { Err("it is empty".into()) } else { read(text) };
            all.extend(
                found.map_err(|why| {
                    self.problem(value, format!("bad `{key}` value `{}`: {why}", template::quote(text)))
                })?,
            );
        }
        Ok(all)
    }
}

/// The items of a list, or a lone value.
pub(super) fn items<'v>(value: Option<&'v Value<'v>>) -> &'v [Value<'v>] {
    match value {
        Some(value) => value.get_ref().as_array().map_or(std::slice::from_ref(value), |list| list),
        None => &[],
    }
}

/// A TOML value as JSON.
pub(super) fn json(value: &Value) -> serde_json::Value {
    match value.get_ref() {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix()).ok().into(),
        DeValue::Float(number) => number.as_str().parse::<f64>().ok().into(),
        DeValue::Boolean(switch) => (*switch).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(list) => list.iter().map(json).collect(),
        DeValue::Table(table) => table.iter().map(|(key, value)| (key.get_ref().to_string(), json(value))).collect(),
    }
}
