//! The table for a terminal.

use comfy_table::{CellAlignment, Table, presets};

use super::layout::{Layout, Section};
use crate::text::printable;

pub(super) fn render(layout: &Layout) -> String {
    if layout.sections.is_empty() {
        return "No attempts were recorded.\n".to_owned();
    }
    let mut text = String::new();
    for section in &layout.sections {
        text += &format!(
            "{}\n\n{}\n\n",
            printable(&section.title),
            grid(layout, section)
        );
    }
    for note in &layout.notes {
        text += &(printable(note) + "\n");
    }
    text
}

fn grid(layout: &Layout, section: &Section) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(layout.columns.iter().map(|c| c.heading.join("\n")));
    for row in &section.rows {
        table.add_row(row.iter().map(|c| printable(c.as_deref().unwrap_or("-"))));
    }
    for (shown, column) in table.column_iter_mut().zip(&layout.columns) {
        shown.set_padding((0, 2));
        if column.numeric {
            shown.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}
