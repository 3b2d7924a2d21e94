//! The types of a query's parameters.

use std::borrow::Cow;
use std::fmt::Display;
use std::str::FromStr;

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// A number is read as a float, which is exact up to this.
pub(crate) const LARGEST_NUMBER: u64 = 9_000_000_000_000_000;

/// A parameter that may be missing, or empty as a form sends it.
pub(crate) struct Given<T>(pub(crate) Option<T>);

impl<T> Default for Given<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Given<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let given = (!text.is_empty()).then(|| text.parse());
        given.transpose().map(Self).map_err(D::Error::custom)
    }
}

impl<T: JsonSchema> JsonSchema for Given<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

fn number_up_to(text: &str, most: u64) -> Result<f64, String> {
    match text.parse() {
        Ok(number) if (0.0..=most as f64).contains(&number) => Ok(number),
        _ => Err(format!("it must be a number from 0 to {most}")),
    }
}

#[derive(JsonSchema)]
pub(crate) struct Count<const MOST: u64 = LARGEST_NUMBER>(#[schemars(range(max = MOST))] u64);

impl<const MOST: u64> FromStr for Count<MOST> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        number_up_to(text, MOST).map(|number| Self(number as u64))
    }
}

impl<const MOST: u64> Given<Count<MOST>> {
    pub(crate) fn count(&self) -> Option<u64> {
        self.0.as_ref().map(|count| count.0)
    }
}

/// The most items on a page.
pub(crate) type Limit = Given<Count<1_000>>;

impl Limit {
    pub(crate) fn or_default(&self) -> u64 {
        self.count().unwrap_or(50)
    }
}

/// A number that may have a fraction.
#[derive(JsonSchema)]
pub(crate) struct Fraction<const MOST: u64>(#[schemars(range(min = 0, max = MOST))] pub(crate) f64);

impl<const MOST: u64> FromStr for Fraction<MOST> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        number_up_to(text, MOST).map(Self)
    }
}

/// The start of a date in UTC.
#[derive(JsonSchema)]
pub(crate) struct Day(#[schemars(with = "String")] pub(crate) Timestamp);

impl FromStr for Day {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        format!("{text}T00:00:00Z").parse().map(Self).map_err(|_| "it must be a date, such as 2026-12-25")
    }
}

/// A time in RFC 3339, a date in UTC, or seconds since 1970.
#[derive(JsonSchema)]
pub(crate) struct Moment(#[schemars(with = "String")] pub(crate) Timestamp);

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let as_date = || text.parse().ok().map(|Day(start)| start);
        let as_seconds = || Timestamp::from_second(text.parse().ok()?).ok();
        let time = text.parse().ok().or_else(as_date).or_else(as_seconds);
        time.map(Self).ok_or("it must be a time such as 2026-12-25T10:00:00Z, a date, or seconds since 1970")
    }
}
