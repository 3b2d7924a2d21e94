//! A value that is bound to a statement, in the three types that both stores have.

use std::borrow::Cow;

use rusqlite::types::Assign;
use serde::Serialize;
use tokio_postgres::types::Type;

pub(super) enum Parameter<'a> {
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
}

/// The values of `$1`, `$2` and so on.
macro_rules! parameters {
    ($($value:expr),* $(,)?) => {
        [$($crate::data::parameter::Parameter::from($value)),*]
    };
}
pub(super) use parameters;

/// `$first`, and the places that follow it, as a list of `count`.
pub(super) fn places(first: usize, count: usize) -> String {
    let places: Vec<String> = (first..first + count).map(|place| format!("${place}")).collect();
    places.join(", ")
}

impl Parameter<'_> {
    /// For a column that [`super::row::Json`] reads.
    pub(super) fn json(value: &impl Serialize) -> Self {
        serde_json::to_string(value).unwrap_or_default().into()
    }

    pub(super) fn for_postgres(&self) -> (&(dyn tokio_postgres::types::ToSql + Sync), Type) {
        match self {
            Self::Integer(number) => (number, Type::INT8),
            Self::Real(number) => (number, Type::FLOAT8),
            Self::Text(text) => (text, Type::TEXT),
        }
    }
}

impl rusqlite::ToSql for Parameter<'_> {
    fn to_sql(&self, place: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Integer(number) => number.to_sql(place),
            Self::Real(number) => number.to_sql(place),
            Self::Text(text) => text.to_sql(place),
        }
    }
}

impl From<i64> for Parameter<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<u64> for Parameter<'_> {
    fn from(number: u64) -> Self {
        Self::Integer(number.try_into().unwrap_or(i64::MAX))
    }
}

impl From<bool> for Parameter<'_> {
    fn from(is_true: bool) -> Self {
        Self::Integer(is_true.into())
    }
}

impl From<f64> for Parameter<'_> {
    fn from(number: f64) -> Self {
        Self::Real(number)
    }
}

impl<'a> From<Cow<'a, str>> for Parameter<'a> {
    /// PostgreSQL's text cannot hold a zero.
    fn from(text: Cow<'a, str>) -> Self {
        Self::Text(if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text })
    }
}

impl<'a> From<&'a str> for Parameter<'a> {
    fn from(text: &'a str) -> Self {
        Cow::Borrowed(text).into()
    }
}

impl<'a> From<&'a String> for Parameter<'a> {
    fn from(text: &'a String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Parameter<'_> {
    fn from(text: String) -> Self {
        Cow::<str>::Owned(text).into()
    }
}
