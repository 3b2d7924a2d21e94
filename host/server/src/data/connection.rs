//! One way to speak to SQLite and to PostgreSQL. Parameters are `$1`, `$2`… and values are JSON.

use callgate_core::{Error, ServerFailure};
use rusqlite::types::{Value as Cell, ValueRef};
use serde_json::{Map, Value};
use tokio_postgres::types::{ToSql, Type};

use super::postgres;

pub(super) fn unavailable(error: impl std::error::Error) -> Error {
    let mut detail = format!("the database: {error}");
    if let Some(cause) = error.source() {
        detail += &format!(": {cause}");
    }
    Error::server(ServerFailure::Unavailable, None, detail)
}

pub(super) enum Connection {
    Sqlite(rusqlite::Connection),
    Postgres(Box<postgres::Client>),
}

impl Connection {
    pub(super) fn is_postgres(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub(super) fn script(&mut self, sql: &str) -> Result<(), Error> {
        match self {
            Self::Sqlite(connection) => connection.execute_batch(sql).map_err(unavailable),
            Self::Postgres(client) => client.script(sql),
        }
    }

    pub(super) fn begin(&mut self) -> Result<(), Error> {
        match self {
            Self::Sqlite(_) => self.script("BEGIN IMMEDIATE"),
            Self::Postgres(client) => client.begin(),
        }
    }

    /// `sql` commits, or rolls back.
    pub(super) fn end(&mut self, sql: &str) -> Result<(), Error> {
        match self {
            Self::Sqlite(_) => self.script(sql),
            Self::Postgres(client) => client.end(sql),
        }
    }

    /// Each row as an object. A parameter is an integer, a float, or text; anything else goes as its JSON.
    pub(super) fn rows(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Value>, Error> {
        match self {
            Self::Sqlite(connection) => sqlite_rows(connection, sql, parameters).map_err(unavailable),
            Self::Postgres(client) => postgres_rows(client, sql, parameters),
        }
    }

    pub(super) fn row(&mut self, sql: &str, parameters: &[Value]) -> Result<Option<Value>, Error> {
        Ok(self.rows(sql, parameters)?.pop())
    }
}

/// PostgreSQL's text cannot hold a zero.
fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.replace('\0', "\u{fffd}"),
        _ => value.to_string(),
    }
}

fn sqlite_parameter(value: &Value) -> Cell {
    if let Some(number) = value.as_i64() {
        Cell::Integer(number)
    } else if let Some(number) = value.as_f64() {
        Cell::Real(number)
    } else {
        Cell::Text(as_text(value))
    }
}

fn sqlite_row(names: &[String], row: &rusqlite::Row) -> rusqlite::Result<Value> {
    let mut object = Map::new();
    for (at, name) in names.iter().enumerate() {
        let cell = match row.get_ref(at)? {
            ValueRef::Integer(number) => number.into(),
            ValueRef::Real(number) => number.into(),
            other => other.as_str().ok().into(),
        };
        object.insert(name.clone(), cell);
    }
    Ok(object.into())
}

fn sqlite_rows(connection: &rusqlite::Connection, sql: &str, parameters: &[Value]) -> rusqlite::Result<Vec<Value>> {
    let mut statement = connection.prepare_cached(&sql.replace('$', "?"))?;
    let names: Vec<String> = statement.column_names().map(Into::into).collect();
    let parameters = rusqlite::params_from_iter(parameters.iter().map(sqlite_parameter));
    statement.query_map(parameters, |row| sqlite_row(&names, row))?.collect()
}

fn postgres_parameter(value: &Value) -> (Box<dyn ToSql + Sync>, Type) {
    if let Some(number) = value.as_i64() {
        (Box::new(number), Type::INT8)
    } else if let Some(number) = value.as_f64() {
        (Box::new(number), Type::FLOAT8)
    } else {
        (Box::new(as_text(value)), Type::TEXT)
    }
}

fn postgres_row(row: tokio_postgres::Row) -> Value {
    let mut object = Map::new();
    for (at, column) in row.columns().iter().enumerate() {
        let cell = match *column.type_() {
            Type::INT8 => row.try_get::<_, i64>(at).ok().into(),
            Type::FLOAT8 => row.try_get::<_, f64>(at).ok().into(),
            _ => row.try_get::<_, &str>(at).ok().into(),
        };
        object.insert(column.name().into(), cell);
    }
    object.into()
}

fn postgres_rows(client: &postgres::Client, sql: &str, parameters: &[Value]) -> Result<Vec<Value>, Error> {
    let owned: Vec<_> = parameters.iter().map(postgres_parameter).collect();
    let borrowed: Vec<_> = owned.iter().map(|(value, kind)| (&**value, kind.clone())).collect();
    Ok(client.rows(sql, &borrowed)?.into_iter().map(postgres_row).collect())
}
