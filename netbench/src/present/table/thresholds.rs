//! The blocks that say up to where the subject wins: at which rates, and with how slow a declared NIKE.

use indexmap::IndexMap;

use super::block::{Block, Group, Row, Span};
use super::notes;
use crate::analyse::break_even::{self, BreakEven};
use crate::analyse::criterion::Criterion;
use crate::analyse::crossover::Basis;
use crate::analyse::subject;
use crate::analyse::verdict::UNDECIDED;
use crate::case::order::distinct;
use crate::present::crossover::subject_words;
use crate::present::draw::axis::milliseconds;
use crate::present::grid::{Grid, Link};

const SIDE_BY_SIDE: usize = 6;
/// In one column. Many variants on both sides would square.
const MAX_CROSSOVERS: usize = 1000;

const BREAK_EVEN: &str = "if a derivation takes less. It is interpolated between the swept times; \
     > and < give the last time with a clear result, where the sweep does not reach the crossing.";
const CROSSOVER: &str = "“Below” and “above” are interpolated between the swept rates; “at” and \
     “not at” give those with a clear result, where no crossing was found.";

/// A heading, and its cells, each with the names of the subject and its rival.
type Column = (Span, Vec<[String; 3]>);

/// The blocks of each kind that the cases support, and their note.
pub(super) fn blocks(grid: &Grid, by: Criterion) -> impl Iterator<Item = (Vec<Block>, String)> {
    let span = |heading, column: [&str; 2]| Span {
        heading,
        columns: vec![column.map(str::to_owned)],
    };
    let [subject, heading_word] = subject_words(&subject::protocols(grid.cases));
    let break_evens = Vec::from_iter(
        grid.links
            .iter()
            .map(|it| break_even::of(&it.summaries(), by)),
    );
    let [swept_subject, _] = subject_words(&distinct(
        break_evens.iter().flatten().map(|it| it.subject.protocol),
    ));
    let break_even = |(link, found): (&Link, &Vec<BreakEven>)| {
        let cells = found.iter().map(|it| {
            let limit = (it.limit).map_or(UNDECIDED.to_owned(), |ms| ms.show(milliseconds));
            let [subject, rival] = [&it.subject, it.rival].map(|it| grid.entry(it).name());
            [subject, rival, limit + notes::mark(it.is_marked)]
        });
        (span(link.heading(), ["Derive", "under"]), cells.collect())
    };
    let crossover = |basis: Basis| {
        let cells = basis.crossovers(by).take(MAX_CROSSOVERS).map(|it| {
            let [subject, rival] = it.names(grid);
            [subject, rival, it.words()]
        });
        let heading = [format!("By {}", basis.sweep.axis.name()), basis.subject()];
        (span(heading, [&heading_word, "wins"]), cells.collect())
    };
    let swept = Basis::all(&grid.ordered())
        .into_iter()
        .filter(|it| !it.is_prediction);
    let kinds = [
        (
            arrange(
                "Break-even",
                "times in ms",
                grid.links.iter().zip(&break_evens).map(break_even),
            ),
            format!(
                "Break-even: {swept_subject} is first to {}, {BREAK_EVEN}",
                by.target()
            ),
        ),
        (
            arrange("Crossover", "rates in bit/s", swept.map(crossover)),
            format!(
                "Crossover: the rates at which {subject} is first to {}. {CROSSOVER}",
                by.target()
            ),
        ),
    ];
    kinds.into_iter().filter(|(blocks, _)| !blocks.is_empty())
}

fn arrange(title: &'static str, unit: &str, columns: impl Iterator<Item = Column>) -> Vec<Block> {
    let (mut columns, mut blocks) = (columns.peekable(), Vec::new());
    while columns.peek().is_some() {
        let (spans, cells): (Vec<_>, Vec<_>) = columns.by_ref().take(SIDE_BY_SIDE).unzip();
        let mut by_subject = IndexMap::<String, IndexMap<String, _>>::new();
        for (column, cells) in cells.into_iter().enumerate() {
            for [subject, rival, cell] in cells {
                let row = by_subject.entry(subject).or_default().entry(rival);
                row.or_insert_with(|| vec![None; spans.len()])[column] = Some(cell);
            }
        }
        let groups = Vec::from_iter(by_subject.into_iter().map(|(subject, rows)| Group {
            label: format!("{subject} against"),
            rows: Vec::from_iter(rows.into_iter().map(|(label, cells)| Row { label, cells })),
        }));
        blocks.extend((!groups.is_empty()).then(|| Block {
            title,
            unit: unit.to_owned(),
            spans,
            groups,
        }));
    }
    blocks
}
