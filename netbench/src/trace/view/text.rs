//! The trace for a terminal.

use comfy_table::{CellAlignment, Table, presets};
use strum::VariantArray;

use super::rows::{Kind, Row, key_legend, rows};
use super::{comparison, details, letter};
use crate::text::printable;
use crate::trace::model::{CriticalPath, Part, Side, Trace};

/// The width of each side of the ladder.
const COLUMN: usize = 42;

/// Blocks of lines, with an empty line between blocks. Every line is made printable at the end.
pub(super) type Blocks = Vec<Vec<String>>;

pub(super) fn render(traces: &[Trace], verbose: bool) -> String {
    let mut blocks = Blocks::new();
    let prefix = |index| match traces {
        [_] => String::new(),
        _ => format!("{}: ", letter(index)),
    };
    if let [trace] = traces {
        blocks.extend([
            vec![trace.title(), trace.setting()],
            ladder(trace),
            legend(traces),
            trace.verdict(),
        ]);
        let paths = trace.distinct_paths();
        blocks.push(breakdown(
            paths.map(|path| (path.to.words().to_owned(), path)),
        ));
        blocks.extend(trace.critical_paths.first().map(steps));
    } else {
        blocks.extend(comparison::blocks(traces));
    }
    for (index, trace) in traces.iter().enumerate() {
        if verbose {
            blocks.extend(details::messages(trace, &prefix(index)));
        }
        if verbose || trace.holds_secrets() {
            blocks.extend(details::key_schedule(trace, &prefix(index)));
        }
    }
    let notes = traces.iter().enumerate().flat_map(|(index, trace)| {
        let prefix = prefix(index);
        trace
            .notes()
            .into_iter()
            .map(move |note| format!("{prefix}{note}"))
    });
    blocks.push(notes.collect());

    let show = |block: &Vec<String>| {
        block
            .iter()
            .map(|line| printable(line.trim_end()) + "\n")
            .collect()
    };
    let shown: Vec<String> = blocks
        .iter()
        .filter(|block| !block.is_empty())
        .map(show)
        .collect();
    shown.join("\n")
}

fn ladder(trace: &Trace) -> Vec<String> {
    let line = |row: &Row| {
        let (cell, star) = (cell(row), star(row));
        let arrival = row
            .until
            .map_or("never arrives".to_owned(), |at| format!("arrives at {at}"));
        let (left, middle, right) = match (row.side, row.crosses()) {
            (Side::Client, true) => (format!("{:-<COLUMN$}", cell + " "), "--> ", arrival),
            (Side::Server, true) => (format!("{arrival:>COLUMN$}"), " <- ", cell),
            (Side::Client, false) => (cell, " |  ", String::new()),
            (Side::Server, false) => (String::new(), " |  ", cell),
        };
        format!("{:>10} {star} {left:<COLUMN$}{middle}{right}", row.at)
    };
    let heading = format!("{:>10}   {:<COLUMN$} |  server", "ms", "client");
    [heading]
        .into_iter()
        .chain(rows(trace).iter().map(line))
        .collect()
}

pub(super) fn star(row: &Row) -> char {
    if row.critical { '*' } else { ' ' }
}

pub(super) fn cell(row: &Row) -> String {
    let Row { label, detail, .. } = row;
    match row.kind {
        Kind::Message(_) | Kind::Data => format!("{label} {detail}"),
        Kind::Alert => label.clone(),
        Kind::Job => format!("({label}, {detail})"),
        Kind::Implicit => format!("~~ {label}"),
        Kind::Explicit => format!("== {label}"),
        Kind::Failure => format!("!! {label}"),
        Kind::Connected | Kind::FinishedVerified | Kind::Complete => format!(".. {label}"),
    }
}

pub(super) fn legend(traces: &[Trace]) -> Vec<String> {
    let keys = key_legend(Vec::from_iter(traces.iter().flat_map(rows)).iter());
    vec![format!(
        "* on the critical path   (job)   {}",
        keys.join("   ")
    )]
}

/// One column for each path.
pub(super) fn breakdown<'a>(
    paths: impl Iterator<Item = (String, &'a CriticalPath)>,
) -> Vec<String> {
    let mut lines = vec![vec!["Critical path to".to_owned()]];
    lines.extend(
        Part::VARIANTS
            .iter()
            .map(|part| vec![part.words().to_owned()]),
    );
    lines.push(vec!["total".to_owned()]);
    for (heading, path) in paths {
        let times = path.shown_parts().into_iter().chain([path.total_ms]);
        let cells =
            times.map(|time| format!("{time} ms {:>6}", path.share(time.min(path.total_ms))));
        for (line, cell) in lines.iter_mut().zip([heading].into_iter().chain(cells)) {
            line.push(cell);
        }
    }
    match lines[0].len() {
        1 => Vec::new(),
        _ => grid(lines, |column| column > 0),
    }
}

fn steps(path: &CriticalPath) -> Vec<String> {
    let (major, minor, rest) = path.major_steps();
    let heading = [
        "from ms",
        "takes ms",
        "part",
        &format!("step to the {}", path.to.words()),
    ];
    let mut lines = vec![heading.map(str::to_owned).to_vec()];
    for step in major {
        lines.push(vec![
            step.start_ms.to_string(),
            step.duration().to_string(),
            step.part.to_string(),
            step.what.clone(),
        ]);
    }
    if minor > 0 {
        lines.push(vec![
            String::new(),
            rest.to_string(),
            String::new(),
            format!("shorter steps: {minor}"),
        ]);
    }
    grid(lines, |column| column < 2)
}

pub(super) fn grid(lines: Vec<Vec<String>>, is_numeric: impl Fn(usize) -> bool) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    for line in lines {
        table.add_row(line.iter().map(|cell| printable(cell)));
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 3));
        if is_numeric(index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.lines().collect()
}
