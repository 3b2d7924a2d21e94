//! Conditions on a tool call's arguments.

use std::cell::OnceCell;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use super::model::Side;
use super::reading::{self, File, Read, Value, items, suggest};
use crate::json::{self, Object};
use crate::limits;
use crate::wild::globs::Subject;
use crate::wild::{self, Fit, WildString, globs};

const OPERATORS: &[&str] = &["equals", "one_of", "glob", "regex", "min", "max", "exists"];

/// Operators of other tools. Read as field names, they would silently never match.
const FOREIGN: &[&str] = &[
    "eq",
    "ne",
    "gt",
    "gte",
    "lt",
    "lte",
    "in",
    "not",
    "not_in",
    "contains",
    "matches",
    "starts_with",
    "ends_with",
    "minimum",
    "maximum",
];

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct ArgTest {
    /// Field names joined by dots.
    pub(super) field: String,
    test: Test,
}

#[derive(Clone, Deserialize, Serialize)]
enum Test {
    /// Values as JSON.
    OneOf(Vec<String>),
    Glob(Vec<WildString>),
    Regex(String, #[serde(skip)] OnceCell<Option<Regex>>),
    Between(f64, f64),
    Exists(bool),
}

pub(super) fn read(file: &File, value: &Value) -> Read<Vec<ArgTest>> {
    let mut tests = Vec::new();
    for (key, value) in file.table("args", value)? {
        field(file, key.get_ref(), value, &mut tests)?;
    }
    Ok(tests)
}

fn one_of(file: &File, value: &Value) -> Read<Test> {
    let values: Vec<_> = items(Some(value)).iter().map(reading::json).collect();
    if values.is_empty() || values.iter().any(|value| value.is_array() || value.is_object() || value.is_null()) {
        return Err(
            file.problem(value, "an argument is compared with a string, a number, true or false, or a list of those")
        );
    }
    Ok(Test::OneOf(values.iter().map(ToString::to_string).collect()))
}

fn field(file: &File, name: &str, value: &Value, tests: &mut Vec<ArgTest>) -> Read<()> {
    let mut add = |test| tests.push(ArgTest { field: name.into(), test });
    let Some(table) = value.get_ref().as_table().filter(|table| !table.is_empty()) else {
        return one_of(file, value).map(add);
    };
    if !OPERATORS.iter().any(|operator| table.contains_key(*operator)) {
        for (key, value) in table {
            let word = key.get_ref().as_ref();
            let near = |operator: &&str| operator.len() > 3 && strsim::damerau_levenshtein(word, operator) == 1;
            if FOREIGN.contains(&word) || word.len() < 16 && OPERATORS.iter().any(near) {
                let hint = suggest(word, OPERATORS);
                return Err(file.problem(
                    key,
                    format!("unknown test `{word}`. {hint} For a field of that name, write \"{name}.{word}\""),
                ));
            }
            field(file, &format!("{name}.{word}"), value, tests)?;
        }
        return Ok(());
    }
    file.check_keys(table, OPERATORS)?;
    for value in ["equals", "one_of"].iter().filter_map(|key| table.get(*key)) {
        add(one_of(file, value)?);
    }
    if table.contains_key("glob") {
        add(Test::Glob(file.each(table, "glob", |glob| globs::expand(glob, Subject::Word))?));
    }
    if let Some(value) = table.get("regex") {
        let text = file.text("regex", value)?;
        Regex::new(text).map_err(|error| file.problem(value, format!("bad regex: {error}")))?;
        add(Test::Regex(text.into(), OnceCell::new()));
    }
    let bound = |key| {
        table
            .get(key)
            .map(|value| {
                reading::json(value).as_f64().ok_or_else(|| file.problem(value, format!("`{key}` must be a number")))
            })
            .transpose()
    };
    match (bound("min")?, bound("max")?) {
        (None, None) => {}
        (Some(min), Some(max)) if min > max => return Err(file.problem(value, "`min` is above `max`")),
        (min, max) => add(Test::Between(min.unwrap_or(f64::NEG_INFINITY), max.unwrap_or(f64::INFINITY))),
    }
    if let Some(exists) = file.switch(table, "exists")? {
        add(Test::Exists(exists));
    }
    Ok(())
}

/// What a call has at a dotted path.
enum Found<'a> {
    Missing,
    Value(&'a str),
    /// A value within a string of JSON. Some servers parse such a string where they expect a list or an object.
    Encoded(String),
}

/// Collects the values at a dotted path, through lists.
fn collect<'a>(raw: &'a str, path: &str, depth: usize, found: &mut Vec<Found<'a>>) {
    if depth < limits::NESTING {
        collect_encoded(raw, path, depth, found);
    }
    match json::items(raw).filter(|_| depth < limits::NESTING) {
        Some(items) if !items.is_empty() => items.iter().for_each(|item| collect(item.get(), path, depth + 1, found)),
        _ if path.is_empty() => found.push(Found::Value(raw)),
        _ => match Object::parse(raw) {
            Ok(object) => member(&object, path, depth + 1, found),
            Err(_) => found.push(Found::Missing),
        },
    }
}

fn collect_encoded(raw: &str, path: &str, depth: usize, found: &mut Vec<Found>) {
    let Some(text) = json::string(raw) else { return };
    let text = text.trim();
    if json::items(text).is_none() && (path.is_empty() || !text.starts_with('{')) {
        return;
    }
    let mut inner = Vec::new();
    collect(text, path, depth + 1, &mut inner);
    found.extend(inner.into_iter().filter_map(|value| match value {
        Found::Missing => None,
        Found::Value(raw) => Some(Found::Encoded(raw.into())),
        Found::Encoded(raw) => Some(Found::Encoded(raw)),
    }));
}

fn member<'a>(object: &Object<'a>, path: &str, depth: usize, found: &mut Vec<Found<'a>>) {
    let before = found.len();
    for (key, rest) in std::iter::once((path, "")).chain(path.split_once('.')) {
        if let Some(value) = object.get(key) {
            collect(value.get(), rest, depth, found);
        }
    }
    if found.len() == before {
        found.push(Found::Missing);
    }
}

impl ArgTest {
    /// In a list, one item is enough for a strict match, and a lenient one needs them all.
    pub(super) fn fit(&self, args: &Object, side: Side) -> Fit {
        let mut found = Vec::new();
        member(args, &self.field, 0, &mut found);
        let fits = found.into_iter().filter_map(|value| match (&self.test, value) {
            // The string may be mere text, so only a sure match counts, and only against the call.
            (test, Found::Encoded(raw)) => {
                Some(test.fit(&raw, side)).filter(|fit| side == Side::Strict && *fit == Fit::Yes)
            }
            (Test::Exists(wanted), value) => Some((*wanted == matches!(value, Found::Value(_))).into()),
            (test, Found::Value(raw)) => Some(test.fit(raw, side)),
            (_, Found::Missing) => Some(Fit::No),
        });
        if side == Side::Strict { fits.max() } else { fits.min() }.unwrap_or(Fit::No)
    }
}

impl Test {
    fn fit(&self, raw: &str, side: Side) -> Fit {
        let string = json::string(raw);
        let text = string.as_deref().unwrap_or(raw);
        // Servers coerce and normalise, so a value of the wrong shape may still mean the same.
        let is_mistyped = string.is_none() && raw.starts_with(['{', '[', '"']) && raw != "[]";
        let number = text.trim().parse::<f64>().ok().filter(|number| !number.is_nan());
        match self {
            _ if is_mistyped => Fit::Maybe,
            Self::OneOf(values) => Fit::any(values.iter().map(|value| {
                let wanted = json::string(value);
                let wanted_text = wanted.as_deref().unwrap_or(value);
                let is_small = |number: f64| number.abs() < 9e15;
                let same_number = wanted.is_none()
                    && number.is_some_and(|number| is_small(number) && wanted_text.parse() == Ok(number));
                match wanted_text == text || same_number {
                    true if wanted.is_some() == string.is_some() || side == Side::Strict => Fit::Yes,
                    same => Fit::maybe(same || side == Side::Strict && wanted_text.eq_ignore_ascii_case(text.trim())),
                }
            })),
            Self::Glob(_) if text.split(['/', '\\']).any(|segment| segment == "..") => {
                Fit::Maybe.max(Fit::from(side == Side::Strict && self.globs(text)))
            }
            Self::Glob(_) => self.globs(text).into(),
            Self::Regex(pattern, compiled) => compiled
                .get_or_init(|| Regex::new(pattern).ok())
                .as_ref()
                .map_or(Fit::Maybe, |regex| regex.is_match(text).into()),
            Self::Between(min, max) => number.map_or(Fit::Maybe, |number| (*min..=*max).contains(&number).into()),
            Self::Exists(wanted) => (*wanted).into(),
        }
    }

    fn globs(&self, text: &str) -> bool {
        matches!(self, Self::Glob(globs) if globs.iter().any(|glob| wild::covers(glob, &wild::literal(text))))
    }
}
