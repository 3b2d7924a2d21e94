//! Columns of text for a terminal.

use std::io::{self, Write};

use callgate_core::text::printable;
use console::{Alignment, measure_text_width, pad_str};

use super::output::Paint;

/// A count with its digits in threes.
pub(super) fn number(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// A bar whose length is this share of `width`, in eighths of a character.
pub(super) fn bar(share: f64, width: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * width as f64 * 8.0).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// One row, safe to print.
pub(super) fn cells<const COUNT: usize>(texts: [&str; COUNT]) -> Vec<String> {
    texts.iter().map(|text| printable(text).into()).collect()
}

/// The first row is the heading. The columns in `numbers` are set to the right.
pub(super) fn write(out: &mut impl Write, rows: &[Vec<String>], numbers: std::ops::Range<usize>) -> io::Result<()> {
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| measure_text_width(cell)).max();
    let (widths, paint): (Vec<usize>, _) = ((0..).map_while(width).collect(), Paint::for_stdout());
    for (at, row) in rows.iter().enumerate() {
        let side = |column| if numbers.contains(&column) { Alignment::Right } else { Alignment::Left };
        let cells: Vec<_> =
            row.iter().enumerate().map(|(column, cell)| pad_str(cell, widths[column], side(column), None)).collect();
        let line = cells.join("  ");
        writeln!(out, "{}", if at == 0 { paint.faint(line.trim_end()) } else { line.trim_end().into() })?;
    }
    Ok(())
}
