//! Records with the same fields, as a table or as data.

use clap::ValueEnum;
use comfy_table::{CellAlignment, Table, presets};
use serde_json::Value;

use crate::cli::print;
use crate::{Error, Result};

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    Text,
    Markdown,
    Csv,
    Json,
}

/// Rounds to so many decimals, which every format then shows.
pub(super) fn rounded(value: f64, decimals: i32) -> f64 {
    (value * 10f64.powi(decimals)).round() / 10f64.powi(decimals)
}

fn cell(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(truth) => if *truth { "yes" } else { "no" }.to_owned(),
        other => other.to_string(),
    }
}

/// `records` are objects. Their texts are names and words of ours, which need no escaping.
pub(super) fn show(records: &[Value], format: Format) -> Result<()> {
    let objects = Vec::from_iter(records.iter().filter_map(Value::as_object));
    let header = Vec::from_iter(
        objects
            .iter()
            .take(1)
            .flat_map(|first| first.keys().cloned()),
    );
    let rows = objects
        .iter()
        .map(|object| Vec::from_iter(object.values().map(cell)));
    let style = match format {
        Format::Json => return print(&format!("{:#}\n", Value::from(records))),
        Format::Csv => {
            let mut writer = csv::Writer::from_writer(Vec::new());
            let written = [header]
                .into_iter()
                .chain(rows)
                .try_for_each(|row| writer.write_record(row));
            written.map_err(|cause| Error::Refused(cause.to_string()))?;
            return print(&String::from_utf8_lossy(
                &writer.into_inner().unwrap_or_default(),
            ));
        }
        Format::Text => presets::NOTHING,
        Format::Markdown => presets::ASCII_MARKDOWN,
    };
    let mut table = Table::new();
    table.load_style(style).set_header(header).add_rows(rows);
    let first = objects.iter().take(1).flat_map(|first| first.values());
    for (column, _) in table
        .column_iter_mut()
        .zip(first)
        .filter(|(_, value)| value.is_number())
    {
        column.set_cell_alignment(CellAlignment::Right);
    }
    print(&(table.trim_fmt() + "\n"))
}
