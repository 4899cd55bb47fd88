//! What a table for people shows, before any markup. Every string here is plain, unescaped text.

use std::collections::BTreeSet;

use serde::Serialize;

use super::block::{Block, Group, Row, Span};
use super::choice::{self, Choice};
use super::columns::{Column, Statistic};
use super::{Notes, View, notes, thresholds};
use crate::Results;
use crate::analyse::change::Quantity;
use crate::analyse::compare::Reference;
use crate::analyse::summary::{Summary, with_baselines};
use crate::analyse::warnings::is_marked;
use crate::case::Metric;
use crate::case::order::distinct;
use crate::present::grid::{DAGGER_NOTE, Grid, Link};

/// Links stand side by side while their columns are no more than this.
const LINK_COLUMNS: usize = 10;

const OVER_OURS: &str = "Over ours: their figure over ours, so above 1 ours is smaller. Failures count as shares of the attempts.";

#[derive(Serialize)]
pub(crate) struct Layout {
    pub blocks: Vec<Block>,
    pub notes: Vec<String>,
}

/// Columns of one side: ours, or the reference's.
struct Part {
    columns: Vec<Column>,
    theirs: bool,
}

struct Builder<'a> {
    results: &'a Results,
    view: &'a View,
    grid: Grid<'a>,
    blocks: Vec<Block>,
    shown: Vec<Column>,
}

impl Layout {
    /// `default` stands for a view that chooses no columns. To save width, `compact` moves an `n`
    /// that every case shares to the notes.
    pub fn new(results: &Results, view: &View, default: &[Choice], compact: bool) -> Self {
        let mut builder = Builder {
            results,
            view,
            grid: Grid::new(&results.cases),
            blocks: Vec::new(),
            shown: Vec::new(),
        };
        let counts = distinct(results.cases.iter().map(|summary| summary.succeeded));
        let common_n = (compact && counts.len() == 1).then(|| counts[0]);
        for mut table in tables(results, view, default) {
            if common_n.is_some() && table.choice.is_some() {
                table.columns.retain(|&it| it != Column::Succeeded);
            }
            builder.table(table);
        }
        let main = results.chosen.main();
        let mut notes = builder.notes(common_n);
        if view.columns.is_empty() {
            for (blocks, note) in thresholds::blocks(&builder.grid, main) {
                builder.blocks.extend(blocks);
                notes.insert(0, note);
            }
        }
        match view.notes {
            Notes::All => {}
            Notes::Few => notes = notes::few(results),
            Notes::None => {
                let theirs = view.compare.as_ref().and_then(Reference::simulated);
                notes = Vec::from_iter(notes::simulated(results).into_iter().chain(theirs));
            }
        }
        Self {
            notes,
            blocks: builder.blocks,
        }
    }
}

/// One of the tables that a view asks for.
pub(super) struct Table {
    /// That of a ready-made one.
    choice: Option<Choice>,
    pub columns: Vec<Column>,
    /// Whether any reference stands beside it.
    is_compared: bool,
}

/// `default` stands for a view that chooses no columns.
pub(super) fn tables(results: &Results, view: &View, default: &[Choice]) -> Vec<Table> {
    let choices = if view.columns.is_empty() {
        default
    } else {
        &view.columns
    };
    let has_workload = (results.cases.iter()).any(|it| it.case.handshake.has_workload());
    let has_baseline = results.cases.iter().any(|it| it.baseline.is_some());
    let main = results.chosen.main();
    let table = |choices: &[Choice]| {
        let choice = choices[0].title().map(|_| choices[0]);
        let mut columns = match (choice, has_baseline) {
            (Some(table), _) => choice::resolve(&table.members(main, has_baseline), main),
            (None, true) => choice::resolve(&choice::with_ratios(choices, main), main),
            (None, false) => choice::resolve(choices, main),
        };
        let is_compared = choice == Some(Choice::Latency) || !view.columns.is_empty();
        let reference = view.compare.as_ref().filter(|_| is_compared);
        let is_idle = |goal| goal == Metric::LastByteNs && goal != main.goal && !has_workload;
        columns.retain(|&column| match column {
            _ if choice.is_none() => true,
            Column::Time(goal, _) if is_idle(goal) => false,
            Column::Relative(of) | Column::RelativeInterval(of) => !is_idle(of.goal),
            Column::Failed => results.failed() > 0,
            _ if column.criterion() == Some(main) && choice == Some(Choice::Latency) => true,
            _ => results.cases.iter().any(|summary| {
                let theirs = reference.and_then(|it| it.measured(&summary.case));
                (theirs.into_iter().chain([summary])).any(|it| column.cell(it, view.unit).is_some())
            }),
        });
        Table {
            choice,
            columns,
            is_compared,
        }
    };
    let chunks = choices.chunk_by(|a, b| a.title().or(b.title()).is_none());
    chunks.map(table).collect()
}

impl Builder<'_> {
    fn cell(&self, column: Column, theirs: bool, summary: &Summary) -> Option<String> {
        let (cell, marked) = if theirs {
            let counterpart = self.view.compare.as_ref()?.find(&summary.case)?;
            let involves_ours = !matches!(column, Column::Time(..)) && is_marked(summary);
            (
                column.their_cell(&counterpart, summary, self.view.unit)?,
                involves_ours || counterpart.measured().is_some_and(is_marked),
            )
        } else {
            let baseline = summary.baseline.as_deref().filter(|_| column.is_relative());
            let is_marked = is_marked(summary) || baseline.is_some_and(is_marked);
            (column.cell(summary, self.view.unit)?, is_marked)
        };
        Some(cell + notes::mark(marked && column.is_timed()))
    }

    fn is_filled_by_them(&self, column: Column) -> bool {
        (self.results.cases.iter()).any(|it| self.cell(column, true, it).is_some())
    }

    /// The paper gives means, so ours follow the medians that it has a figure for.
    fn add_means(&self, ours: &mut Vec<Column>) {
        for metric in distinct(ours.iter().filter_map(|it| it.milestone())) {
            let mean = Column::Time(metric, Statistic::Mean);
            if !ours.contains(&mean) && self.is_filled_by_them(mean) {
                ours.push(mean);
            }
        }
    }

    /// Their figure over ours, and its interval. The sizes of keys need none.
    fn comparison(&self, quantity: Quantity) -> Vec<Column> {
        let ratio = match self.view.compare {
            Some(Reference::Run { .. }) if quantity.is_time() => Column::SpeedUp(quantity),
            _ => Column::OverOurs(quantity),
        };
        let interval = (!ratio.is_shared()).then_some(Column::ComparedInterval(quantity));
        [ratio].into_iter().chain(interval).collect()
    }

    /// The reference's counterparts of our columns, as far as it has them. To stay narrow, a `brief`
    /// table has ratios only for its first time and the last byte.
    fn their_columns(&self, ours: &[Column], brief: bool) -> Vec<Column> {
        let cases = &self.results.cases;
        let has_failures = |summary: &Summary| {
            self.cell(Column::Failed, true, summary)
                .is_some_and(|n| n != "0")
        };
        let mut columns = vec![Column::Succeeded];
        columns.extend(cases.iter().any(has_failures).then_some(Column::Failed));
        let filled = ours.iter().filter(|&&it| self.is_filled_by_them(it));
        let quantities = Vec::from_iter(filled.filter_map(|it| it.quantity()));
        if brief {
            let shown = quantities.iter().filter(|&&it| it != Quantity::Failures);
            columns.extend(shown.map(|&it| Column::showing(it)));
            let mut times = quantities.into_iter().filter(|it| it.is_time());
            let (first, last_byte) = (
                times.next(),
                times.find(|it| it.metric() == Some(Metric::LastByteNs)),
            );
            columns.extend((first.into_iter().chain(last_byte)).flat_map(|it| self.comparison(it)));
        } else {
            for quantity in quantities {
                columns.retain(|&it| it != Column::showing(quantity));
                columns.push(Column::showing(quantity));
                columns.extend(self.comparison(quantity));
            }
        }
        columns.retain(|&column| self.is_filled_by_them(column));
        // Bytes that agree throughout would only repeat ours.
        let differ = |&column: &Column| {
            let differs = |summary: &Summary| {
                let theirs = self.cell(column, true, summary);
                theirs.is_some() && theirs != self.cell(column, false, summary)
            };
            column.is_shared() && cases.iter().any(differs)
        };
        if brief && !columns.iter().any(differ) {
            columns.retain(|column| !column.is_shared());
        }
        columns
    }

    fn has_quic(&self) -> bool {
        self.results.cases.iter().any(Summary::is_quic)
    }

    fn table(&mut self, table: Table) {
        let (choice, mut ours) = (table.choice, table.columns);
        let title = choice.and_then(Choice::title).unwrap_or("Handshakes");
        ours.retain(|&column| column != Column::of(Metric::PaddingBytes) || self.has_quic());
        if ours.is_empty() {
            return;
        }
        if matches!(self.view.compare, Some(Reference::Paper)) {
            self.add_means(&mut ours);
        }
        let theirs = if table.is_compared {
            self.their_columns(&ours, choice == Some(Choice::Latency))
        } else {
            Vec::new()
        };
        let (mut shared, mut per_link) = (Vec::new(), Vec::new());
        for (columns, theirs) in [(ours, false), (theirs, true)] {
            self.shown.extend(&columns);
            let (once, each): (Vec<_>, _) = columns.into_iter().partition(|c| c.is_shared());
            for (parts, columns) in [(&mut shared, once), (&mut per_link, each)] {
                parts.extend((!columns.is_empty()).then_some(Part { columns, theirs }));
            }
        }
        let width: usize = per_link.iter().map(|part| part.columns.len()).sum();
        let side_by_side = LINK_COLUMNS.checked_div(width).unwrap_or(usize::MAX).max(1);
        let blocks = |count| {
            let links = self.grid.links.chunks(count);
            Vec::from_iter(links.map(|links| self.block(title, &shared, &per_link, links)))
        };
        let fits =
            |block: &Block| (self.view.width_pt).is_none_or(|it| block.latex_width_pt() <= it);
        let counts = (2..=side_by_side.min(self.grid.links.len())).rev();
        let fitting = counts.map(blocks).find(|blocks| blocks.iter().all(fits));
        self.blocks.extend(fitting.unwrap_or_else(|| blocks(1)));
    }

    fn block(
        &self,
        title: &'static str,
        shared: &[Part],
        per_link: &[Part],
        links: &[Link],
    ) -> Block {
        let span = |part: &Part, ours: [String; 2]| Span {
            heading: match &self.view.compare {
                Some(reference) if part.theirs && part.columns[0].is_shared() => {
                    [reference.name().to_owned(), "bytes".to_owned()]
                }
                Some(reference) if part.theirs => reference.heading(self.results),
                _ => ours,
            },
            columns: part.columns.iter().map(|column| column.heading()).collect(),
        };
        let bytes = ["", "Bytes"].map(str::to_owned);
        let mut spans = Vec::from_iter(shared.iter().map(|part| span(part, bytes.clone())));
        for link in links {
            spans.extend(per_link.iter().map(|part| span(part, link.heading())));
        }

        let mut groups: Vec<Group> = Vec::new();
        for place in BTreeSet::from_iter(links.iter().flat_map(|link| link.cases.keys())) {
            let cell =
                |link: &Link, (column, theirs)| self.cell(column, theirs, link.cases.get(place)?);
            let once = flat(shared).map(|column| links.iter().find_map(|link| cell(link, column)));
            let each =
                (links.iter()).flat_map(|link| flat(per_link).map(|column| cell(link, column)));
            let entry = &self.grid.entries[*place];
            let row = Row {
                label: entry.algorithms.clone(),
                cells: once.chain(each).collect(),
            };
            match groups.last_mut() {
                Some(group) if group.label == entry.group => group.rows.push(row),
                _ => groups.push(Group {
                    label: entry.group.clone(),
                    rows: vec![row],
                }),
            }
        }
        let is_of_ratios =
            flat(per_link).all(|(column, _)| column.is_relative()) && shared.is_empty();
        Block {
            title,
            unit: match is_of_ratios {
                true => "over the baseline".to_owned(),
                false => format!("times in {}", self.view.unit.name()),
            },
            spans,
            groups,
        }
    }

    fn notes(&self, common_n: Option<u64>) -> Vec<String> {
        let has_quic = self.has_quic();
        let explain = |column: &Column| {
            let note = column.note(has_quic)?;
            Some(match *column {
                Column::Time(metric, _)
                    if !self
                        .shown
                        .contains(&Column::Time(metric, Statistic::Median)) =>
                {
                    note.replace("median time", "time")
                }
                _ => note.to_owned(),
            })
        };
        let mut notes = distinct(self.shown.iter().filter_map(explain));
        if self.shown.iter().any(|column| column.is_relative()) {
            notes.push(notes::baseline(&self.grid, &self.results.cases));
        }
        notes.extend(common_n.map(|n| format!("n = {n} for each case.")));
        notes.extend(notes::labels(&self.results.cases));
        notes.extend(self.grid.schedule_note());
        if with_baselines(&self.results.cases).any(|it| !it.variable_time.is_empty()) {
            notes.push(DAGGER_NOTE.to_owned());
        }
        notes.extend(notes::doubts(with_baselines(&self.results.cases)));
        notes.extend(notes::needless_resends(&self.results.cases));
        notes.push(notes::defaults(self.results));
        notes.extend(notes::circumstances(self.results));
        if let Some(reference) = &self.view.compare {
            let meaning = reference.ratio_note(self.results);
            notes.extend(distinct(self.shown.iter().filter_map(|column| {
                match (column, reference) {
                    (Column::SpeedUp(_), _) => Some(format!("Speed-up: {meaning}")),
                    (Column::OverOurs(_), Reference::Paper) => {
                        Some(format!("Over ours: {meaning}"))
                    }
                    (Column::OverOurs(_), _) => Some(OVER_OURS.to_owned()),
                    _ => None,
                }
            })));
            notes.push(reference.source());
        }
        notes
    }
}

fn flat(parts: &[Part]) -> impl Iterator<Item = (Column, bool)> {
    (parts.iter()).flat_map(|part| part.columns.iter().map(|&column| (column, part.theirs)))
}
