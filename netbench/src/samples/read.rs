//! Reads rows one at a time, also from a file that went through a spreadsheet.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;
use foldhash::{HashMap, HashMapExt};
use strum::{EnumCount, VariantArray};

use super::{Failure, Measurements, Metric, Row, Series, Setting, Status, cell, column_names};
use crate::case::{Case, Handshake, LinkSpec, Outcome};
use crate::text::{self, same_name};
use crate::{Error, Result};

/// About ten million rows.
const MAX_FILE_BYTES: u64 = 4 << 30;
/// The longest row, and how far down the header may stand.
const MAX_ROW_BYTES: u64 = 1 << 20;
/// Each case of each run counts once.
pub(crate) const MAX_SERIES: usize = 100_000;
/// The longest name of a link, an algorithm or a cause, in characters.
const MAX_NAME: usize = 256;

/// Hands each row to `visit`, whose refusal is reported with the row's line.
///
/// Returns the line of a last row that was cut short, as a full disk leaves it. That row is skipped.
pub(crate) fn read(
    path: &Path,
    mut visit: impl FnMut(Row) -> Result<(), String>,
) -> Result<Option<u64>> {
    let damaged = |line, cause: String| Error::damaged(path, line, cause);
    let (mut input, start) = open(path).map_err(Error::file("read", path))?;
    let header = Header::find(&start).ok_or_else(|| {
        let cause = match start.trim_ascii() {
            [] => "the file is empty",
            _ => "found no header row with the columns `protocol`, `sample` and `outcome`",
        };
        damaged(None, cause.to_owned())
    })?;
    let mut parser = Parser::new(&header.cells).map_err(|e| damaged(Some(header.line), e))?;

    let rest = Cursor::new(&start[header.end..]).chain(&mut input);
    let mut records = reader(header.delimiter, LineEnds::new(rest).take(0));
    let mut record = ByteRecord::new();
    loop {
        records.get_mut().set_limit(MAX_ROW_BYTES);
        let more = records
            .read_byte_record(&mut record)
            .map_err(|error| Error::file("read", path)(error.into()))?;
        // The reader has counted the row's own line end, if it had one.
        let complete = !records.get_ref().get_ref().ended;
        let line = header.line + records.position().line() - 1 - u64::from(complete);
        if records.get_ref().limit() == 0 {
            let cause = "a row is longer than the limit of 1 MiB; look for an unclosed quote";
            return Err(damaged(Some(line), cause.to_owned()));
        }
        if !more {
            return Ok(None);
        }
        if parser.has_swallowed_rows(&record) {
            let cause = "a cell that ends here spans lines; look above for an unclosed quote";
            return Err(damaged(Some(line), cause.to_owned()));
        }
        if parser.is_filler(&record) {
            continue;
        }
        if !complete && parser.is_cut_short(&record) {
            return Ok(Some(line));
        }
        parser
            .row(&record)
            .and_then(&mut visit)
            .map_err(|cause| damaged(Some(line), cause))?;
    }
}

/// The file's text from where its start, also returned, leaves off.
fn open(path: &Path) -> io::Result<(impl Read, Vec<u8>)> {
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than the limit of 4 GiB"));
    }
    let mut input = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file);
    let mut start = Vec::new();
    (&mut input).take(MAX_ROW_BYTES).read_to_end(&mut start)?;
    Ok((input, start))
}

fn reader<R: Read>(delimiter: u8, input: R) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(64 << 10)
        .from_reader(input)
}

/// Turns every kind of line end into `\n`, so that lines are counted alike, and notes the input's end.
struct LineEnds<R> {
    input: R,
    after_return: bool,
    ended: bool,
}

impl<R> LineEnds<R> {
    fn new(input: R) -> Self {
        Self {
            input,
            after_return: false,
            ended: false,
        }
    }
}

impl<R: Read> Read for LineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.input.read(buffer)?;
            self.ended = length == 0;
            if self.ended || !(self.after_return || buffer[..length].contains(&b'\r')) {
                return Ok(length);
            }
            let mut kept = 0;
            for index in 0..length {
                let byte = buffer[index];
                if !(byte == b'\n' && self.after_return) {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
                self.after_return = byte == b'\r';
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}

/// The header row, which may stand below a title.
struct Header {
    cells: ByteRecord,
    delimiter: u8,
    line: u64,
    /// The offset of its line end.
    end: usize,
}

impl Header {
    fn find(start: &[u8]) -> Option<Self> {
        const MAX_TITLE_LINES: usize = 200;
        let (mut offset, mut line) = (0, 1);
        let lines = start.split(|&byte| byte == b'\n' || byte == b'\r');
        for text in lines.take(MAX_TITLE_LINES) {
            let end = offset + text.len();
            for delimiter in *b",;\t|" {
                let mut cells = ByteRecord::new();
                reader(delimiter, text).read_byte_record(&mut cells).ok()?;
                let has = |name| cells.iter().any(|c| same_name(&text::decode(c), name));
                // Two suffice, so that the loss of the third is reported by its name.
                let landmarks = ["protocol", "sample", "outcome"];
                if landmarks.into_iter().filter(|name| has(name)).count() >= 2 {
                    return Some(Self {
                        cells,
                        delimiter,
                        line,
                        end,
                    });
                }
            }
            line += u64::from(!start[end..].starts_with(b"\r\n"));
            offset = end + 1;
        }
        None
    }
}

struct Parser {
    names: Vec<&'static str>,
    /// Where each of `names` stands in this file.
    positions: Vec<usize>,
    width: usize,
    /// Settings are parsed once per spelling, not once per row.
    series: HashMap<Vec<u8>, Arc<Series>>,
}

impl Parser {
    fn new(header: &ByteRecord) -> Result<Self, String> {
        let names = column_names();
        let header: Vec<_> = header.iter().map(text::decode).collect();
        let position = |name: &&str| {
            let mut found = (0..header.len()).filter(|&index| same_name(&header[index], name));
            match (found.next(), found.next()) {
                (Some(index), None) => Ok(index),
                (None, _) => Err(format!("the column `{name}` is missing")),
                _ => Err(format!("the column `{name}` appears twice")),
            }
        };
        Ok(Self {
            positions: names.iter().map(position).collect::<Result<_, _>>()?,
            names,
            width: header.len(),
            series: HashMap::new(),
        })
    }

    fn cells<'a>(&'a self, record: &'a ByteRecord) -> Cells<'a> {
        Cells {
            parser: self,
            record,
        }
    }

    /// Our own cells never hold a line end, though a user's column of notes may.
    fn has_swallowed_rows(&self, record: &ByteRecord) -> bool {
        let mut ours = self.positions.iter().filter_map(|&index| record.get(index));
        record.as_slice().contains(&b'\n') && ours.any(|cell| cell.contains(&b'\n'))
    }

    /// A blank row, a comment, or the header again where files were joined.
    fn is_filler(&self, record: &ByteRecord) -> bool {
        record.iter().all(|cell| cell.trim_ascii().is_empty())
            || (record[0].starts_with(b"#") && record.len() < self.width)
            || same_name(&self.cells(record).text(Status::Sample), "sample")
    }

    fn is_cut_short(&self, record: &ByteRecord) -> bool {
        let outcome = self.cells(record).text(Status::Outcome);
        let begins = |whole: &Outcome| {
            let whole: &str = whole.into();
            whole != outcome && whole.starts_with(&*outcome)
        };
        Outcome::VARIANTS.iter().any(begins)
    }

    fn row(&mut self, record: &ByteRecord) -> Result<Row, String> {
        let mut surplus = record.iter().skip(self.width);
        let outcome = self.positions[Status::Outcome.index()];
        if record.len() <= outcome || surplus.any(|cell| !cell.trim_ascii().is_empty()) {
            return Err(format!(
                "the row has {} cells where the header has {}",
                record.len(),
                self.width
            ));
        }
        let empty = |column| self.cells(record).text(column).is_empty();
        if empty(Setting::Protocol) && empty(Setting::Kex) {
            return Err(
                "the row names no handshake; if it holds totals or notes, delete it".to_owned(),
            );
        }
        let series = self.series(record)?;
        let cells = self.cells(record);
        let mut measurements = Measurements::default();
        for &metric in Metric::VARIANTS {
            measurements[metric] = cells.number(metric)?;
        }
        let failure = match cells.variant(Status::Outcome)? {
            Outcome::Ok => {
                cells.required_number(Metric::SfinRecvNs)?;
                cells.required_number(Metric::CfinSentNs)?;
                None
            }
            outcome => Some(Failure {
                timed_out: outcome == Outcome::Timeout,
                cause: (cells.name(Status::Cause)?).unwrap_or_else(|| outcome.to_string()),
                detail: cells.label(Status::Detail),
            }),
        };
        Ok(Row {
            series,
            sample: cells.required_number(Status::Sample)?,
            ended_unix_s: cells.required_number(Status::EndedUnixS)?,
            measurements,
            failure,
        })
    }

    fn series(&mut self, record: &ByteRecord) -> Result<Arc<Series>, String> {
        let mut spelling = Vec::with_capacity(256);
        for &position in &self.positions[..Setting::COUNT] {
            spelling.extend(record.get(position).unwrap_or_default());
            spelling.push(0);
        }
        if let Some(series) = self.series.get(&spelling) {
            return Ok(Arc::clone(series));
        }
        if self.series.len() == MAX_SERIES {
            return Err(format!("more than the limit of {MAX_SERIES} cases"));
        }
        let series = Arc::new(self.cells(record).series()?);
        self.series.insert(spelling, Arc::clone(&series));
        Ok(series)
    }
}

trait Column: Copy {
    /// The column's place in [`column_names`].
    fn index(self) -> usize;
}

impl Column for Setting {
    fn index(self) -> usize {
        self as usize
    }
}

impl Column for Metric {
    fn index(self) -> usize {
        Setting::COUNT + self as usize
    }
}

impl Column for Status {
    fn index(self) -> usize {
        Setting::COUNT + Metric::COUNT + self as usize
    }
}

/// One record, read by column.
struct Cells<'a> {
    parser: &'a Parser,
    record: &'a ByteRecord,
}

impl<'a> Cells<'a> {
    fn bytes(&self, column: impl Column) -> &'a [u8] {
        let cell = self.record.get(self.parser.positions[column.index()]);
        cell.unwrap_or_default()
    }

    fn text(&self, column: impl Column) -> Cow<'a, str> {
        text::decode(self.bytes(column).trim_ascii())
    }

    fn parse<T>(
        &self,
        column: impl Column,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<T, String> {
        parse(self.text(column).trim()).map_err(|cause| self.fault(column, &cause))
    }

    fn fault(&self, column: impl Column, cause: &str) -> String {
        format!("column `{}`: {cause}", self.parser.names[column.index()])
    }

    fn label(&self, column: impl Column) -> String {
        text::printable(cell::unguard(self.text(column).trim()))
    }

    /// A label that tables show, and so a short one.
    fn name(&self, column: impl Column) -> Result<Option<String>, String> {
        let name = self.label(column);
        if name.chars().nth(MAX_NAME).is_some() {
            let cause = format!("longer than the limit of {MAX_NAME} characters");
            return Err(self.fault(column, &cause));
        }
        Ok(Some(name).filter(|name| !name.is_empty()))
    }

    fn required_name(&self, column: Setting) -> Result<String, String> {
        self.name(column)?.ok_or_else(|| self.fault(column, EMPTY))
    }

    fn number(&self, column: impl Column) -> Result<Option<u64>, String> {
        let append = |value: u64, byte: &u8| {
            (byte.is_ascii_digit()).then(|| value * 10 + u64::from(byte - b'0'))
        };
        match self.bytes(column) {
            [] => return Ok(None),
            // Nearly every cell is as we wrote it, and 19 digits cannot overflow.
            digits if digits.len() <= 19 => {
                if let Some(value) = digits.iter().try_fold(0, append) {
                    return Ok(Some(value));
                }
            }
            _ => {}
        }
        self.parse(column, cell::number)
    }

    fn required_number(&self, column: impl Column) -> Result<u64, String> {
        self.number(column)?
            .ok_or_else(|| self.fault(column, EMPTY))
    }

    fn variant<T>(&self, column: impl Column) -> Result<T, String>
    where
        T: VariantArray + Copy + Into<&'static str>,
    {
        self.parse(column, |cell| match cell {
            "" => Err(EMPTY.to_owned()),
            _ => text::variant("value", cell),
        })
    }

    fn series(&self) -> Result<Series, String> {
        let handshake = Handshake {
            protocol: self.variant(Setting::Protocol)?,
            kex: self.required_name(Setting::Kex)?,
            auth: self.required_name(Setting::Auth)?,
            ca: self.required_name(Setting::Ca)?,
            keys: self.variant(Setting::Keys)?,
            schedule: self.variant(Setting::Schedule)?,
            chain: self.parse(Setting::Chain, text::truth)?,
            mutual: self.parse(Setting::Mutual, text::truth)?,
            cached: self.parse(Setting::Cached, text::truth)?,
        };
        let link = LinkSpec {
            name: self.required_name(Setting::Link)?,
            rtt_ns: self.number(Setting::RttNs)?,
            rate_bps: self.number(Setting::RateBps)?,
            loss_ppm: self.number(Setting::LossPpm)?,
            jitter_ns: self.number(Setting::JitterNs)?,
            mtu: self.number(Setting::Mtu)?,
            initcwnd: self.number(Setting::Initcwnd)?,
            congestion: self.name(Setting::Congestion)?,
        };
        Ok(Series {
            run: self.required_name(Setting::Run)?,
            number: self.required_number(Setting::Case)?,
            case: Case { link, handshake },
            network: self.required_name(Setting::Network)?,
            backend: self.name(Setting::Backend)?.unwrap_or_default(),
        })
    }
}

const EMPTY: &str = "the cell is empty";
