//! Reads a row of either store into a struct. A column that is missing, or of another type, is an error.

use std::fmt::Display;

use callgate_core::Error;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::unavailable;

pub(super) enum Row<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a tokio_postgres::Row),
}

/// A column's name, or its position.
pub(super) trait Index: rusqlite::RowIndex + tokio_postgres::row::RowIndex + Display {}

impl Index for &str {}
impl Index for usize {}

/// What one column can be read as.
pub(super) trait Column: Sized {
    fn read(row: &Row, index: impl Index) -> Result<Self, Error>;
}

pub(super) trait FromRow: Sized {
    fn from_row(row: &Row) -> Result<Self, Error>;
}

/// For a statement that gives one column.
impl<T: Column> FromRow for T {
    fn from_row(row: &Row) -> Result<Self, Error> {
        T::read(row, 0)
    }
}

/// Reads each of a struct's fields from the column of the same name.
macro_rules! from_row {
    ($name:ty { $($field:ident),+ $(,)? }) => {
        impl $crate::data::row::FromRow for $name {
            fn from_row(row: &$crate::data::row::Row) -> Result<Self, callgate_core::Error> {
                Ok(Self { $($field: $crate::data::row::Column::read(row, stringify!($field))?),+ })
            }
        }
    };
}
pub(super) use from_row;

/// The types that both drivers read by themselves.
macro_rules! native_columns {
    ($($name:ty),+) => {$(
        impl Column for $name {
            fn read(row: &Row, index: impl Index) -> Result<Self, Error> {
                match row {
                    Row::Sqlite(row) => row.get(index).map_err(unavailable),
                    Row::Postgres(row) => row.try_get(index).map_err(unavailable),
                }
            }
        }
    )+};
}
native_columns!(i64, f64, String, Option<i64>);

impl Column for u64 {
    fn read(row: &Row, index: impl Index) -> Result<Self, Error> {
        i64::read(row, index)?.try_into().map_err(unavailable)
    }
}

impl Column for bool {
    fn read(row: &Row, index: impl Index) -> Result<Self, Error> {
        Ok(i64::read(row, index)? != 0)
    }
}

/// A count that is stored as a float, so that no sum overflows.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Whole(pub(crate) u64);

impl Column for Whole {
    fn read(row: &Row, index: impl Index) -> Result<Self, Error> {
        Ok(Self(f64::read(row, index)? as u64))
    }
}

/// A text that holds JSON.
#[derive(Clone, Serialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Json<T>(pub(crate) T);

impl<T: DeserializeOwned> Column for Json<T> {
    fn read(row: &Row, index: impl Index) -> Result<Self, Error> {
        serde_json::from_str(&String::read(row, index)?).map(Self).map_err(unavailable)
    }
}
