//! What every kind of figure is given, and what it gives back.

use std::iter::repeat;

use serde_json::{Value, json};

use super::crowd::{self, Models};
use crate::analyse::criterion::{Chosen, Criterion};
use crate::analyse::panel::Panel;
use crate::analyse::stats::{Bound, Estimate};
use crate::analyse::summary::{Role, Summary};
use crate::analyse::warnings::is_marked;
use crate::case::order::distinct;
use crate::case::{Handshake, Metric};
use crate::present::draw::canvas::{Canvas, Point};
use crate::present::draw::font::Font;
use crate::present::draw::style::Style;
use crate::present::grid::Grid;
use crate::present::table::notes;

/// Every figure's CSV starts with this.
pub(super) const DATA_START: &str = "handshake,link,";

pub(super) struct Sheet<'a> {
    pub grid: &'a Grid<'a>,
    pub panels: &'a [Panel<'a>],
    pub chosen: Chosen,
    pub models: Models,
    pub width: f64,
}

pub(super) struct Drawing {
    pub canvas: Canvas,
    /// One record for each thing drawn.
    pub data: Vec<Value>,
    /// The time that it compares, if it is one. Only such a figure can stand beside the finding.
    pub criterion: Option<Criterion>,
}

/// A case in a figure.
#[derive(Clone)]
pub(super) struct Series<'a> {
    pub name: String,
    /// The name as it is drawn.
    pub label: String,
    pub summary: &'a Summary,
}

impl<'a> Sheet<'a> {
    pub fn start(&self, title: &str, subject: &str, criterion: Option<Criterion>) -> Drawing {
        Drawing {
            canvas: Canvas::new(self.width, title, subject),
            data: Vec::new(),
            criterion,
        }
    }

    /// Named after `handshake`, which leaves out what the figure says otherwise.
    pub fn series(&self, handshake: &Handshake, summary: &'a Summary) -> Series<'a> {
        let name = self
            .grid
            .name(handshake, summary.case.handshake.is_modelled());
        let label = self.models.label(&name);
        Series {
            name,
            label,
            summary,
        }
    }

    /// A panel's cases. A crowd is in the order of `value`.
    pub fn members(
        &self,
        panel: &Panel<'a>,
        value: impl Fn(&Summary) -> Option<Estimate>,
    ) -> Vec<Series<'a>> {
        let mut all = Vec::from_iter(panel.cases.iter().map(|(rest, it)| self.series(rest, it)));
        crowd::sort(&mut all, |it| value(it.summary));
        all
    }

    /// Each panel's cases, in parts of at most `most`.
    pub fn parts(&self, most: usize) -> impl Iterator<Item = (&Panel<'a>, Vec<Series<'a>>)> {
        self.panels.iter().flat_map(move |panel| {
            let all = self.members(panel, |it| self.chosen.main().of(it));
            repeat(panel).zip(evenly(&all, most))
        })
    }

    /// The look of a case in a labelled row. In a crowd, colours would repeat without meaning, so
    /// each protocol has one.
    pub fn row_style(&self, summary: &Summary, is_crowd: bool) -> Style {
        if !is_crowd {
            return style(summary);
        }
        let own = summary.case.handshake.protocol;
        let protocols = distinct(self.grid.entries.iter().map(|it| it.handshake.protocol));
        let place = protocols.iter().position(|&it| it == own);
        Style::new(place.unwrap_or(0), summary.role != Role::Subject)
    }
}

impl Drawing {
    /// Adds a record: the case, and then `fields`. Those may call it `doubtful` for another case's sake.
    pub fn record(&mut self, name: &str, summary: &Summary, fields: Value) {
        let mut record = json!({ "handshake": name, "link": summary.case.link.name });
        for (field, value) in fields.as_object().into_iter().flatten() {
            record[field] = value.clone();
        }
        let theirs = record
            .as_object_mut()
            .and_then(|it| it.shift_remove("doubtful"));
        record["n"] = json!(summary.succeeded);
        record["failed"] = json!(summary.failed());
        record["doubtful"] = json!(is_marked(summary) || theirs == Some(json!(true)));
        record["network"] = json!(summary.network);
        self.data.push(record);
    }
}

impl Series<'_> {
    pub fn marked_name(&self) -> String {
        self.label.clone() + notes::mark(is_marked(self.summary))
    }
}

/// The same in every figure.
pub(super) fn style(summary: &Summary) -> Style {
    Style::new(summary.rank, summary.role != Role::Subject)
}

/// The fields that name a milestone: as `--metric` does, and as its column does.
pub(super) fn metric_fields(goal: Metric) -> Value {
    json!({ "metric": goal.shown().map(|it| it.choice), "milestone": goal.stem() })
}

/// The fields of a time in a figure's data. Where timeouts hide it, it has only a bound.
pub(super) fn time_fields(criterion: Criterion, time: Option<Estimate>) -> Value {
    let mut fields = metric_fields(criterion.goal);
    fields["statistic"] = json!(criterion.statistic().to_lowercase());
    fields["time_ms"] = json!(time.and_then(Estimate::exact));
    fields["time_ms_ci95"] = json!(time.and_then(|it| it.interval));
    fields["time_over_ms"] = json!(
        time.filter(|it| it.bound == Bound::Above)
            .map(|it| it.value)
    );
    fields
}

/// A time on an upright axis: its marker, its whisker, and an arrow if it is only a bound.
pub(super) fn upright(
    canvas: &mut Canvas,
    style: Style,
    time: Estimate,
    place: impl Fn(f64) -> Point,
) {
    let (x, y) = place(time.value);
    style.whisker(canvas, time.ends(), place);
    style.marker(canvas, (x, y));
    if time.bound == Bound::Above {
        canvas.text(
            (x - 7.0, y),
            "↑",
            Font::SMALL.centred().coloured(style.colour),
        );
        canvas.note("↑ The time lies among the timeouts, above its marker.");
    }
}

/// The fewest parts of at most `most` items, of nearly equal size.
pub(super) fn evenly<T: Clone>(items: &[T], most: usize) -> Vec<Vec<T>> {
    let size = items.len().div_ceil(items.len().div_ceil(most).max(1));
    items.chunks(size.max(1)).map(<[T]>::to_vec).collect()
}

/// What a whisker is, and how many samples it needs.
pub(super) fn whisker_note(criterion: Criterion) -> &'static str {
    match criterion.percent {
        50 => "Whiskers: 95% confidence interval of the median, from 6 samples on.",
        95 => "p95 is shown from 20 samples on, and its 95% confidence interval from 72 on.",
        _ => "p99 is shown from 100 samples on, and its 95% confidence interval from 368 on.",
    }
}

/// "n = 20 for each case.", how many attempts failed, and what the marks mean.
pub(super) fn sample_note<'a>(cases: impl Iterator<Item = &'a Summary> + Clone) -> String {
    let counts = cases.clone().map(|summary| summary.succeeded);
    let (fewest, most) = (counts.clone().min().unwrap_or(0), counts.max().unwrap_or(0));
    let range = if fewest == most {
        String::new()
    } else {
        format!(" to {most}")
    };
    let timeouts: u64 = cases.clone().map(|it| it.timed_out).sum();
    let others = cases.clone().map(Summary::failed).sum::<u64>() - timeouts;
    let kinds = [
        (timeouts, "Timeouts, which rank above every success"),
        (others, "Failed attempts, which are left out"),
    ];
    let kinds = kinds.into_iter().filter(|(count, _)| *count > 0);
    let failures = String::from_iter(kinds.map(|(count, what)| format!(" {what}: {count}.")));
    let remarks = notes::doubts(cases.clone())
        .into_iter()
        .chain(notes::needless_resends(cases));
    let remarks = String::from_iter(remarks.map(|remark| format!(" {remark}")));
    format!("n = {fewest}{range} for each case.{failures}{remarks}")
}
