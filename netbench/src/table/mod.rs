//! Tables of results. The same rows always give the same bytes.

mod json;
mod layout;
mod text;

use crate::Results;

/// How a table is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Format {
    /// Aligned columns, one table per link.
    #[default]
    Text,
    /// A list with one object per case and link.
    Json,
}

impl Results {
    /// The comparison table.
    pub fn table(&self, format: Format) -> String {
        match format {
            Format::Text => text::render(&layout::Layout::new(self)),
            Format::Json => json::render(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::results::tests::load;
    use crate::samples::tests::{row, timed_out};

    #[test]
    fn json_has_the_promised_fields() {
        let results = load(&[row(1, 91_000_000), timed_out(2), row(3, 94_000_000)]).unwrap();
        let table: Value = serde_json::from_str(&results.table(Format::Json)).unwrap();
        let expected = json!({
            "protocol": "kemtls", "kex": "mlkem512", "auth": "mlkem512", "keys": "ephemeral",
            "schedule": "serial", "link": "=Zürich \"lab\"", "rtt_ms": 30.0, "n": 2, "failed": 1,
            "failures": { "timeout": 1 }, "kex_bytes": 1568, "wire_bytes": null,
            "sfin_recv_ms": 92.5, "cfin_sent_ms": 61.0,
        });
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(table[0].get(field), Some(value), "{field}");
        }
    }

    #[test]
    fn the_order_of_rows_does_not_matter() {
        let mut rows: Vec<_> = (1..9)
            .map(|n| row(n, 90_000_000 + n * n * 77_777))
            .collect();
        let forward = load(&rows).unwrap();
        rows.reverse();
        for format in [Format::Text, Format::Json] {
            assert_eq!(load(&rows).unwrap().table(format), forward.table(format));
        }
    }

    #[test]
    fn a_case_without_a_success_shows_no_numbers() {
        let text = load(&[timed_out(1)]).unwrap().table(Format::Text);
        let line = text.lines().find(|line| line.contains("kemtls")).unwrap();
        let cells: Vec<_> = line.split_whitespace().skip(5).collect();
        assert_eq!(cells, ["mutual", "0", "1", "-", "-"]);
    }
}
