//! What a table for people shows, before any markup. Every string here is plain, unescaped text.

use std::collections::BTreeSet;

use crate::Results;
use crate::case::LinkSpec;
use crate::results::Summary;
use crate::samples::{Metric, REAL_NETWORK};

pub(super) struct Layout {
    pub columns: Vec<&'static Column>,
    pub sections: Vec<Section>,
    pub notes: Vec<String>,
}

/// The cases on one link.
pub(super) struct Section {
    pub title: String,
    pub rows: Vec<Vec<Option<String>>>,
}

pub(super) struct Column {
    pub heading: [&'static str; 2],
    pub numeric: bool,
    /// Shown even if no case has a value for it.
    always: bool,
    cell: fn(&Summary) -> Option<String>,
    /// Explains the column, below the table.
    note: Option<&'static str>,
}

impl Column {
    const fn words(heading: &'static str, cell: fn(&Summary) -> Option<String>) -> Self {
        Self {
            numeric: false,
            ..Self::number(heading, "", cell)
        }
    }

    const fn number(
        heading: &'static str,
        unit: &'static str,
        cell: fn(&Summary) -> Option<String>,
    ) -> Self {
        Self {
            heading: [heading, unit],
            numeric: true,
            always: false,
            cell,
            note: None,
        }
    }

    const fn always(mut self) -> Self {
        self.always = true;
        self
    }

    const fn note(mut self, note: &'static str) -> Self {
        self.note = Some(note);
        self
    }
}

static COLUMNS: [Column; 16] = [
    Column::words("Protocol", |s| Some(s.case.handshake.protocol.to_string())),
    Column::words("KEX", |s| Some(s.case.handshake.kex.clone())),
    Column::words("Auth", |s| Some(s.case.handshake.auth.clone())),
    Column::words("Keys", |s| Some(s.case.handshake.keys.to_string())),
    Column::words("Schedule", |s| Some(s.case.handshake.schedule.to_string())),
    Column::words("Options", |s| {
        Some(s.case.handshake.options().join(" ")).filter(|words| !words.is_empty())
    }),
    Column::number("n", "", |s| Some(s.succeeded.to_string())),
    Column::number("Failed", "", |s| {
        (s.failed() > 0).then(|| s.failed().to_string())
    }),
    Column::number("KEX", "bytes", |s| count(s, Metric::KexBytes)),
    Column::number("Auth", "bytes", |s| count(s, Metric::AuthBytes)),
    Column::number("Wire", "bytes", |s| count(s, Metric::WireBytes)),
    Column::number("SFIN", "recv ms", |s| time(s, &[Metric::SfinRecvNs]))
        .always()
        .note("SFIN recv: median time from connect until the server's Finished is verified."),
    Column::number("SFIN", "95% CI", |s| {
        let (low, high) = s.get(Metric::SfinRecvNs)?.median_interval()?;
        Some(format!("{}..{}", ms(low as f64), ms(high as f64)))
    }),
    Column::number("CFIN", "sent ms", |s| time(s, &[Metric::CfinSentNs]))
        .always()
        .note("CFIN sent: median time until the client's Finished is written and it may send."),
    Column::number("CPU ms", "client/server", |s| {
        time(s, &[Metric::ClientCpuNs, Metric::ServerCpuNs])
    }),
    Column::number("Pregen ms", "client/server", |s| {
        time(s, &[Metric::ClientPregenNs, Metric::ServerPregenNs])
    })
    .note("Pregen: mean CPU time per handshake spent on keys before the clock started."),
];

fn ms(ns: f64) -> String {
    format!("{:.1}", ns / 1e6)
}

fn count(summary: &Summary, metric: Metric) -> Option<String> {
    Some(summary.get(metric)?.lower_median().to_string())
}

/// One time, or several with slashes between them.
fn time(summary: &Summary, metrics: &[Metric]) -> Option<String> {
    let times: Vec<_> = metrics.iter().map(|&m| summary.typical(m)).collect();
    times.iter().any(Option::is_some).then(|| {
        let shown = times.iter().map(|time| time.map_or("-".to_owned(), ms));
        shown.collect::<Vec<_>>().join("/")
    })
}

impl Layout {
    pub fn new(results: &Results) -> Self {
        let cases = &results.cases;
        let columns: Vec<_> = COLUMNS
            .iter()
            .filter(|column| column.always || cases.iter().any(|s| (column.cell)(s).is_some()))
            .collect();
        let mut by_link: Vec<(&LinkSpec, Vec<&Summary>)> = Vec::new();
        for summary in cases {
            let link = &summary.case.link;
            match by_link.iter_mut().rfind(|(known, _)| *known == link) {
                Some((_, group)) => group.push(summary),
                None => by_link.push((link, vec![summary])),
            }
        }
        let cells = |summary: &&Summary| columns.iter().map(|c| (c.cell)(summary)).collect();
        let sections = by_link
            .iter()
            .map(|(link, group)| Section {
                title: title(link, group),
                rows: group.iter().map(cells).collect(),
            })
            .collect();
        let explanations = columns.iter().filter_map(|c| c.note.map(str::to_owned));
        Self {
            notes: explanations.chain(machines(results)).collect(),
            columns,
            sections,
        }
    }
}

fn title(link: &LinkSpec, cases: &[&Summary]) -> String {
    let networks: BTreeSet<&String> = cases.iter().flat_map(|case| &case.networks).collect();
    let describe = |network: &String| match network.as_str() {
        REAL_NETWORK => "a real network".to_owned(),
        "stream" => "emulated by `stream` (delay and rate only; TCP is not modelled)".to_owned(),
        other => format!("emulated by `{other}`"),
    };
    let networks: Vec<_> = networks.into_iter().map(describe).collect();
    format!("Link: {link}, {}", networks.join(" and "))
}

fn machines(results: &Results) -> BTreeSet<String> {
    let backends: BTreeSet<&str> = (results.cases.iter())
        .flat_map(|case| case.backends.iter().map(String::as_str))
        .collect();
    let arithmetic = match Vec::from_iter(backends).join(", ") {
        none if none.is_empty() => none,
        names => format!("; field arithmetic: {names}"),
    };
    let manifests = results.manifests.iter();
    manifests
        .map(|run| format!("Measured on {}, {} cores{arithmetic}.", run.cpu, run.cores))
        .collect()
}
