//! The columns, and a row's way into its cells and back.

use std::fmt::Write;
use std::sync::Arc;

use csv::StringRecord;
use foldhash::{HashMap, HashMapExt};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::cell::{self, guard};
use crate::case::text::{self, MAX_NAME_CHARS, same_name};
use crate::case::{
    Case, Failure, Handshake, Kind, LinkSpec, Measurements, Metric, Outcome, Row, Series, Settings,
    Value,
};
use crate::store::{FORMAT, check_format, file};

/// Each case of each run counts once.
pub(crate) const MAX_SERIES: usize = 100_000;
const EMPTY: &str = "the cell is empty";

/// The columns that are neither settings nor metrics.
#[derive(Clone, Copy, PartialEq, EnumMessage, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Own {
    /// With `case` and `sample`, it identifies the attempt. Each shard has its own.
    Run,
    /// The case's number, from 1
    Case,
    /// The link's back end
    Network,
    /// The field arithmetic's back end
    Backend,
    /// As in the manifest; absent in format 1
    FormatVersion,
    /// Whether any algorithm, time or slowdown is modelled. It follows from the settings.
    Modelled,
    /// The attempt's number in its case, from 1, across all shards
    Sample,
    /// When the attempt ended
    EndedUnixS,
    /// A failure's stable name, such as `bad_key_share`
    Cause,
    /// Its message
    Detail,
    /// `ok`, `failed` or `timeout`. It is last, so that a row cut short never reads as whole.
    Outcome,
}

const OWN: usize = Own::Outcome as usize + 1;

#[derive(Clone, Copy, PartialEq)]
enum Column {
    Own(Own),
    /// By their places among the settings.
    Handshake(usize),
    Link(usize),
    Metric(Metric),
}

impl Column {
    /// In the order of writing. `outcome` is last, so that a row cut short never reads as whole.
    fn all() -> impl Iterator<Item = Self> {
        use Own::*;
        let own = |columns: &'static [Own]| columns.iter().copied().map(Self::Own);
        own(&[Run, Case])
            .chain((0..Handshake::all().len()).map(Self::Handshake))
            .chain(own(&[Modelled]))
            .chain((0..LinkSpec::all().len()).map(Self::Link))
            .chain(own(&[Network, Backend]))
            .chain(stored_metrics().map(Self::Metric))
            .chain(own(&[
                FormatVersion,
                Sample,
                EndedUnixS,
                Cause,
                Detail,
                Outcome,
            ]))
    }

    /// Its name, and the first format that has it.
    fn about(self) -> (&'static str, u64) {
        match self {
            Self::Own(own @ (Own::FormatVersion | Own::Modelled)) => (own.into(), 2),
            Self::Own(own) => (own.into(), 1),
            Self::Handshake(at) => (Handshake::all()[at].column(), Handshake::all()[at].since),
            Self::Link(at) => (LinkSpec::all()[at].column(), LinkSpec::all()[at].since),
            Self::Metric(metric) => (metric.into(), metric.since()),
        }
    }

    /// Whether rows of this format would be misread without it.
    fn is_needed_in(self, format: u64) -> bool {
        let (name, since) = self.about();
        match self {
            Self::Metric(metric) => NEEDED.contains(&metric),
            Self::Own(_) => since == 1,
            // Without it, a row is named by its settings, which is still true.
            Self::Handshake(_) if name == "label" => false,
            Self::Handshake(_) | Self::Link(_) => since <= format,
        }
    }

    fn is_numeric_setting(self) -> bool {
        match self {
            Self::Handshake(at) => Handshake::all()[at].key.kind.is_number(),
            Self::Link(at) => LinkSpec::all()[at].key.kind.is_number(),
            Self::Own(_) | Self::Metric(_) => false,
        }
    }

    /// A place of its own in a table of all columns.
    fn slot(self) -> usize {
        match self {
            Self::Own(own) => own as usize,
            Self::Handshake(at) => OWN + at,
            Self::Link(at) => OWN + Handshake::all().len() + at,
            Self::Metric(at) => OWN + Handshake::all().len() + LinkSpec::all().len() + at as usize,
        }
    }

    /// The cell that all rows of a series have, in the columns before the metrics. `used` is its
    /// case, with its defaults.
    fn cell(self, series: &Series, used: &Case) -> Option<String> {
        Some(guard(&match self {
            Self::Own(Own::Run) => series.run.clone(),
            Self::Own(Own::Case) => series.number.to_string(),
            Self::Own(Own::Network) => series.network.clone(),
            Self::Own(Own::Backend) => series.backend.clone(),
            Self::Own(Own::Modelled) => series.case.handshake.is_modelled().to_string(),
            Self::Handshake(at) => (Handshake::all()[at].get)(&used.handshake).to_string(),
            Self::Link(at) => (LinkSpec::all()[at].get)(&used.link).to_string(),
            Self::Own(_) | Self::Metric(_) => return None,
        }))
    }
}

fn stored_metrics() -> impl Iterator<Item = Metric> {
    Metric::VARIANTS
        .iter()
        .copied()
        .filter(|metric| metric.is_stored())
}

/// Each column's name and meaning.
pub(crate) fn columns() -> impl Iterator<Item = (&'static str, &'static str)> {
    Column::all().map(|column| {
        let help = match column {
            Column::Own(own) => own.get_documentation(),
            Column::Handshake(at) => Some(Handshake::all()[at].help),
            Column::Link(at) => Some(LinkSpec::all()[at].help),
            Column::Metric(metric) => metric.get_documentation(),
        };
        (column.about().0, help.unwrap_or_default())
    })
}

/// As this format writes it, with its line end.
pub(super) fn header(format: u64) -> String {
    let columns = Column::all().map(Column::about);
    let names = columns.filter_map(|(name, since)| (since <= format).then_some(name));
    Vec::from_iter(names).join(",") + "\n"
}

/// Writes rows as lines. It keeps the start of each case's line, which is most of the work.
#[derive(Default)]
pub(super) struct Printer(HashMap<u64, (Arc<Series>, String)>);

impl Printer {
    pub fn print(&mut self, row: &Row, lines: &mut String) {
        let series = &row.series;
        let anew = || (Arc::clone(series), start_of_line(series));
        let known = self.0.entry(series.number).or_insert_with(anew);
        if !Arc::ptr_eq(&known.0, series) {
            *known = anew();
        }
        *lines += &known.1;
        for metric in stored_metrics() {
            lines.push(',');
            if let Some(value) = row.measurements[metric] {
                let _ = write!(lines, "{value}");
            }
        }
        let _ = write!(lines, ",{FORMAT},{},{},", row.sample, row.ended_unix_s);
        let outcome = Outcome::of(row.failure.as_ref());
        match &row.failure {
            None => lines.extend([",,", outcome.into(), "\n"]),
            Some(it) => {
                *lines += &file::csv([[guard(&it.cause), guard(&it.detail), outcome.to_string()]]);
            }
        }
    }
}

fn start_of_line(series: &Series) -> String {
    let has_packets = series.network.parse::<linkemu::Backend>().is_ok();
    let used = series.case.in_use(has_packets);
    let mut line = file::csv([Column::all().map_while(|column| column.cell(series, &used))]);
    line.pop();
    line
}

/// Reads the rows under one header.
pub(super) struct Parser {
    /// Where each column stands in this file, by its slot.
    positions: Vec<Option<usize>>,
    pub width: usize,
    /// The positions of the cells that make a series.
    identity: Vec<usize>,
    /// Settings are parsed once per spelling, not once per row.
    series: HashMap<String, Arc<Series>>,
}

impl Parser {
    /// Two landmarks suffice, so that the loss of the third is reported by its name.
    pub fn is_header(record: &StringRecord) -> bool {
        let has = |name: &&str| record.iter().any(|cell| same_name(cell, name));
        ["protocol", "sample", "outcome"]
            .into_iter()
            .filter(has)
            .count()
            >= 2
    }

    /// A metric may be missing. A setting that the run had may not: its rows would be mislabelled.
    pub fn new(header: &StringRecord) -> Result<Self, String> {
        let (mut positions, mut identity) = (
            vec![None; Column::Metric(Metric::VARIANTS[0]).slot() + Metric::VARIANTS.len()],
            Vec::new(),
        );
        // It came with the settings of format 2. Later formats show in each row's own cell.
        let has_modelled = (header.iter()).any(|cell| cell == <&str>::from(Own::Modelled));
        for column in Column::all() {
            let (name, _) = column.about();
            let is_needed = column.is_needed_in(1 + u64::from(has_modelled));
            let mut found = (0..header.len()).filter(|&index| same_name(&header[index], name));
            positions[column.slot()] = match (found.next(), found.next()) {
                (None, _) if is_needed => return Err(missing(column)),
                (position, None) => position,
                _ => return Err(format!("the column `{name}` appears twice")),
            };
            identity.extend(positions[column.slot()].filter(|_| match column {
                Column::Own(own) => own as usize <= Own::FormatVersion as usize,
                Column::Handshake(_) | Column::Link(_) => true,
                Column::Metric(_) => false,
            }));
        }
        let (width, series) = (header.len(), HashMap::new());
        Ok(Self {
            positions,
            width,
            identity,
            series,
        })
    }

    /// The metrics that every release has written, and this file lacks.
    pub fn removed(&self) -> impl Iterator<Item = Metric> {
        let lacks = |&metric: &Metric| self.positions[Column::Metric(metric).slot()].is_none();
        stored_metrics()
            .filter(|metric| metric.since() == 1)
            .filter(lacks)
    }

    /// Our own cells never hold a line end, though a user's column of notes may.
    pub fn has_swallowed_rows(&self, record: &StringRecord) -> bool {
        let mut ours = self
            .positions
            .iter()
            .filter_map(|&index| record.get(index?));
        record.as_slice().contains('\n') && ours.any(|cell| cell.contains('\n'))
    }

    /// Whether this is a header again, where files were joined.
    pub fn starts_anew(&self, record: &StringRecord) -> bool {
        let sample = Cells(self, record).text(Column::Own(Own::Sample));
        (record.len() != self.width || same_name(sample, "sample")) && Self::is_header(record)
    }

    pub fn is_cut_short(&self, record: &StringRecord) -> bool {
        let outcome = Cells(self, record).text(Column::Own(Own::Outcome));
        let mut names = text::names::<Outcome>().into_iter();
        names.any(|whole| whole != outcome && whole.starts_with(outcome))
    }

    pub fn row(&mut self, record: &StringRecord) -> Result<Row, String> {
        let mut surplus = record.iter().skip(self.width);
        let outcome = self.positions[Own::Outcome as usize];
        if Some(record.len()) <= outcome || surplus.any(|cell| !cell.trim().is_empty()) {
            let (cells, width) = (record.len(), self.width);
            return Err(format!(
                "the row has {cells} cells where the header has {width}"
            ));
        }
        let series = self.series(record)?;
        let cells = Cells(self, record);
        let mut measurements = Measurements::default();
        for metric in stored_metrics() {
            measurements[metric] = cells.parse(Column::Metric(metric), cell::number)?;
        }
        let outcome = |cell: &str| {
            cell.parse()
                .or_else(|_| text::variant("value", present(cell)?))
        };
        let failure = match cells.parse(Column::Own(Own::Outcome), outcome)? {
            Outcome::Ok => {
                let by_packets = series.case.handshake.foreign.is_timed_by_packets();
                for &metric in &NEEDED[usize::from(by_packets)..] {
                    cells.parse(Column::Metric(metric), number)?;
                }
                None
            }
            outcome => Some(Failure {
                timed_out: outcome == Outcome::Timeout,
                cause: (cells.optional_name(Own::Cause)?).unwrap_or_else(|| outcome.to_string()),
                detail: match Column::Own(Own::Detail) {
                    detail if cells.is_blank(detail) => String::new(),
                    detail => text::printable(cell::unguard(cells.text(detail))),
                },
            }),
        };
        Ok(Row {
            series,
            sample: cells.own(Own::Sample, number)?,
            ended_unix_s: cells.own(Own::EndedUnixS, number)?,
            measurements,
            failure,
        })
    }

    fn series(&mut self, record: &StringRecord) -> Result<Arc<Series>, String> {
        let mut spelling = String::with_capacity(256);
        for &position in &self.identity {
            spelling.extend([record.get(position).unwrap_or_default(), "\0"]);
        }
        if let Some(series) = self.series.get(&spelling) {
            return Ok(Arc::clone(series));
        }
        if self.series.len() == MAX_SERIES {
            return Err(format!("more than the limit of {MAX_SERIES} cases"));
        }
        let series = Arc::new(Cells(self, record).series()?);
        self.series.insert(spelling, Arc::clone(&series));
        Ok(series)
    }
}

/// What every successful row has. Packets do not tell the first.
const NEEDED: [Metric; 2] = [Metric::SfinRecvNs, Metric::CfinSentNs];

/// One record, read by column.
struct Cells<'a>(&'a Parser, &'a StringRecord);

impl<'a> Cells<'a> {
    fn text(&self, column: Column) -> &'a str {
        let cell = self.0.positions[column.slot()].and_then(|index| self.1.get(index));
        cell.unwrap_or_default().trim()
    }

    /// R writes `NA` for an empty cell, but that may also be a name. It stands for nothing in a
    /// row that has it for a number too, and every row leaves some setting's number out.
    fn is_blank(&self, column: Column) -> bool {
        let text = self.text(column);
        let has_it_too = |other: Column| other.is_numeric_setting() && self.text(other) == text;
        text.is_empty() || cell::is_missing(text) && Column::all().any(has_it_too)
    }

    fn optional_name(&self, column: Own) -> Result<Option<String>, String> {
        match self.is_blank(Column::Own(column)) {
            true => Ok(None),
            false => self.own(column, name),
        }
    }

    fn parse<T>(
        &self,
        column: Column,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, String> {
        parse(self.text(column)).map_err(|cause| format!("column `{}`: {cause}", column.about().0))
    }

    fn own<T>(&self, column: Own, parse: fn(&str) -> Result<T, String>) -> Result<T, String> {
        self.parse(Column::Own(column), parse)
    }

    fn series(&self) -> Result<Series, String> {
        // A column of this name that holds no number is a user's own.
        let format = self.own(Own::FormatVersion, cell::number);
        let format = format.ok().flatten().unwrap_or(1);
        check_format(format, FORMAT)?;
        let is_absent = |column: &Column| self.0.positions[column.slot()].is_none();
        if let Some(column) = Column::all().find(|it| it.is_needed_in(format) && is_absent(it)) {
            return Err(missing(column));
        }
        if (0..2).all(|at| self.text(Column::Handshake(at)).is_empty()) {
            let cause = "the row names no handshake; if it holds totals or notes, delete it";
            return Err(cause.to_owned());
        }
        let required = |cell: &str| name(cell)?.ok_or_else(|| EMPTY.to_owned());
        let handshake = self.settings::<Handshake>(Column::Handshake)?.plain();
        let is_marked = text::truth(self.text(Column::Own(Own::Modelled))) == Ok(true);
        if is_marked && !handshake.is_modelled() {
            return Err("the row is `modelled`, but the cell that says how is empty".to_owned());
        }
        Ok(Series {
            case: Case {
                handshake,
                link: self.settings::<LinkSpec>(Column::Link)?.plain(),
            },
            run: self.own(Own::Run, required)?,
            number: self.own(Own::Case, number)?,
            network: self.own(Own::Network, required)?,
            backend: self.optional_name(Own::Backend)?.unwrap_or_default(),
        })
    }

    fn settings<T: Settings>(&self, column: fn(usize) -> Column) -> Result<T, String> {
        let mut settings = T::default();
        for (at, setting) in T::all().iter().enumerate() {
            if self.is_blank(column(at))
                && (setting.since > 1 || (setting.set)(&mut settings, Value::Absent).is_some())
            {
                continue;
            }
            self.parse(column(at), |cell| {
                let value = match setting.key.kind {
                    Kind::Own(read) => read(cell::unguard(cell))?,
                    Kind::Truth | Kind::Choice(..) => setting.key.parse(present(cell)?)?,
                    Kind::Algorithm
                    | Kind::Algorithms
                    | Kind::Name
                    | Kind::File
                    | Kind::Label(_) => name(cell)?.map_or(Value::Absent, Value::Word),
                    Kind::Factor => cell::thousandths(cell)?.map_or(Value::Absent, Value::Number),
                    _ => cell::number(cell)?.map_or(Value::Absent, Value::Number),
                };
                (setting.set)(&mut settings, value).ok_or_else(|| EMPTY.to_owned())
            })?;
        }
        Ok(settings)
    }
}

fn missing(column: Column) -> String {
    format!("the column `{}` is missing", column.about().0)
}

fn present(cell: &str) -> Result<&str, &'static str> {
    Some(cell).filter(|cell| !cell.is_empty()).ok_or(EMPTY)
}

fn number(cell: &str) -> Result<u64, String> {
    cell::number(cell)?.ok_or_else(|| EMPTY.to_owned())
}

/// A label that tables show, and so a short one.
fn name(cell: &str) -> Result<Option<String>, String> {
    let name = text::printable(cell::unguard(cell));
    if name.chars().nth(MAX_NAME_CHARS).is_some() {
        return Err(format!(
            "longer than the limit of {MAX_NAME_CHARS} characters"
        ));
    }
    Ok(Some(name).filter(|name| !name.is_empty()))
}
