//! CSV for a spreadsheet, in which text from users and agents stays text.

use std::io::{self, Write};

use callgate_core::text::printable;

/// Without it, Excel does not read the file as UTF-8.
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// Each starts a formula, as does its wide form in some locales.
const FORMULA_SIGNS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// A spreadsheet shows a cell that starts with it as text.
const TEXT_MARK: char = '\'';

pub enum Cell {
    /// It may come from anyone.
    Text(String),
    /// A number or a time that callgate has written.
    Value(String),
}

fn is_formula(text: &str) -> bool {
    text.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(FORMULA_SIGNS)
}

/// Such as `007`, `12e4` and `1-2`, which a spreadsheet would rewrite as a number or a date.
fn looks_like_a_value(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_digit() || "eE.,:/-+%$ ".contains(c))
}

/// In many locales a spreadsheet splits cells at each `;`, whatever the quotes say. So each part is made safe.
fn inert(text: &str) -> String {
    let mark = |part: &str| if is_formula(part) { format!("{TEXT_MARK}{part}") } else { part.into() };
    let safe = printable(text).split(';').map(mark).collect::<Vec<_>>().join(";");
    if looks_like_a_value(&safe) { format!("{TEXT_MARK}{safe}") } else { safe }
}

pub fn write_heading(out: &mut impl Write, names: &[&str]) -> io::Result<()> {
    out.write_all(BYTE_ORDER_MARK.as_bytes())?;
    write_row(out, names.iter().map(|&name| Cell::Text(name.into())))
}

pub fn write_row(out: &mut impl Write, cells: impl IntoIterator<Item = Cell>) -> io::Result<()> {
    let mut row = csv::Writer::from_writer(Vec::new());
    row.write_record(cells.into_iter().map(|cell| match cell {
        Cell::Text(text) => inert(&text),
        Cell::Value(value) => value,
    }))?;
    out.write_all(&row.into_inner().map_err(csv::IntoInnerError::into_error)?)
}
