//! Writes rows as they end.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use strum::VariantArray;

use super::cell::guard;
use super::{Row, Series, Setting, Status, column_names};
use crate::{Error, Result};

/// A `samples.csv` that is open for more rows.
pub(crate) struct Writer {
    file: File,
    path: PathBuf,
}

impl Writer {
    /// Creates the file, which must not exist, and writes its header.
    pub fn create(path: &Path) -> Result<Self> {
        let file = File::create_new(path).map_err(Error::file("create", path))?;
        let mut writer = Self {
            file,
            path: path.to_owned(),
        };
        writer.write_line(column_names())?;
        Ok(writer)
    }

    /// Returns once the row is on the disk.
    pub fn append(&mut self, row: &Row) -> Result<()> {
        let settings = Setting::VARIANTS.iter().map(|&c| setting(&row.series, c));
        let metrics = row.measurements.0.iter().map(|&value| number(value));
        let status = Status::VARIANTS.iter().map(|&c| status(row, c));
        self.write_line(settings.chain(metrics).chain(status))
    }

    fn write_line(&mut self, cells: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<()> {
        let write = || -> io::Result<()> {
            // One system call per row: a kill then leaves whole rows behind.
            let mut line = csv::Writer::from_writer(Vec::new());
            line.write_record(cells)?;
            line.flush()?;
            self.file.write_all(line.get_ref())?;
            self.file.sync_data()
        };
        write().map_err(Error::file("write to", &self.path))
    }
}

fn number(value: Option<u64>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn setting(series: &Series, column: Setting) -> String {
    let (handshake, link) = (&series.case.handshake, &series.case.link);
    match column {
        Setting::Run => guard(&series.run),
        Setting::Case => series.number.to_string(),
        Setting::Protocol => handshake.protocol.to_string(),
        Setting::Kex => guard(&handshake.kex),
        Setting::Auth => guard(&handshake.auth),
        Setting::Ca => guard(&handshake.ca),
        Setting::Keys => handshake.keys.to_string(),
        Setting::Schedule => handshake.schedule.to_string(),
        Setting::Chain => handshake.chain.to_string(),
        Setting::Mutual => handshake.mutual.to_string(),
        Setting::Cached => handshake.cached.to_string(),
        Setting::Link => guard(&link.name),
        Setting::RttNs => number(link.rtt_ns),
        Setting::RateBps => number(link.rate_bps),
        Setting::LossPpm => number(link.loss_ppm),
        Setting::JitterNs => number(link.jitter_ns),
        Setting::Mtu => number(link.mtu),
        Setting::Initcwnd => number(link.initcwnd),
        Setting::Congestion => guard(link.congestion.as_deref().unwrap_or_default()),
        Setting::Network => guard(&series.network),
        Setting::Backend => guard(&series.backend),
    }
}

fn status(row: &Row, column: Status) -> String {
    match (column, &row.failure) {
        (Status::Sample, _) => row.sample.to_string(),
        (Status::EndedUnixS, _) => row.ended_unix_s.to_string(),
        (Status::Cause, Some(failure)) => guard(&failure.cause),
        (Status::Detail, Some(failure)) => guard(&failure.detail),
        (Status::Cause | Status::Detail, None) => String::new(),
        (Status::Outcome, _) => row.outcome().to_string(),
    }
}
