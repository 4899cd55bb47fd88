//! Writes rows as they end, and goes on where an earlier writer stopped.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;
use strum::VariantArray;

use super::cell::guard;
use super::{Row, Series, Setting, Status, column_names};
use crate::{Error, Result};

/// A child that a killed run had just forked holds the lock for a moment longer.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

/// A `samples.csv` that is open for more rows. The kernel locks out other writers until it is closed.
pub(crate) struct Writer {
    file: File,
    path: PathBuf,
}

impl Writer {
    /// Starts the file, which must hold no rows.
    pub fn create(path: &Path) -> Result<Self> {
        let mut writer = Self::lock(path, true)?;
        if !is_blank(path) {
            return Err(Error::damaged(path, None, "the file already holds rows"));
        }
        writer.mend(false)?;
        Ok(writer)
    }

    /// Opens an existing file, and changes nothing. Call [`mend`](Self::mend) before any `append`.
    pub fn reopen(path: &Path) -> Result<Self> {
        Self::lock(path, false)
    }

    fn lock(path: &Path, create: bool) -> Result<Self> {
        let mut options = File::options();
        let file = options.read(true).append(true).create(create).open(path);
        let file = file.map_err(Error::file("open", path))?;
        let start = Instant::now();
        while let Err(errno) = flock(&file, FlockOperation::NonBlockingLockExclusive) {
            if errno != Errno::WOULDBLOCK {
                return Err(Error::file("lock", path)(errno.into()));
            }
            if start.elapsed() > LOCK_PATIENCE {
                return Err(Error::Refused(format!(
                    "another run is writing to {}; wait for it, or choose another folder with --out",
                    path.display()
                )));
            }
            std::thread::sleep(LOCK_PATIENCE / 50);
        }
        Ok(Self {
            file,
            path: path.to_owned(),
        })
    }

    /// Makes the file end in a whole line. `torn` says that its last row is cut short, and must go.
    pub fn mend(&mut self, torn: bool) -> Result<()> {
        let failed = || Error::file("write to", &self.path);
        if is_blank(&self.path) {
            self.file.set_len(0).map_err(failed())?;
            return self.write(header().as_bytes());
        }
        let start = start(&self.path).map_err(Error::file("read", &self.path))?;
        if !start.starts_with(header().as_bytes()) {
            let cause = "another program has rewritten the file, so no rows can be added to it; \
                         resume from the original";
            return Err(Error::damaged(&self.path, None, cause));
        }
        let length = self.file.metadata().map_err(failed())?.len();
        match self.last_line_end(length).map_err(failed())? {
            end if end == length => Ok(()),
            end if torn => self.file.set_len(end).map_err(failed()),
            _ => self.write(b"\n"),
        }
    }

    fn last_line_end(&self, length: u64) -> io::Result<u64> {
        let mut byte = [0];
        for end in (1..=length).rev() {
            self.file.read_exact_at(&mut byte, end - 1)?;
            if byte == *b"\n" {
                return Ok(end);
            }
        }
        Ok(0)
    }

    /// Returns once the row is on the disk.
    pub fn append(&mut self, row: &Row) -> Result<()> {
        let settings = Setting::VARIANTS.iter().map(|&c| setting(&row.series, c));
        let metrics = row.measurements.0.iter().map(|&value| number(value));
        let status = Status::VARIANTS.iter().map(|&c| status(row, c));
        let mut line = csv::Writer::from_writer(Vec::new());
        (line.write_record(settings.chain(metrics).chain(status)))
            .map_err(io::Error::from)
            .and_then(|()| line.flush())
            .map_err(Error::file("write to", &self.path))?;
        self.write(line.get_ref())
    }

    /// One system call per row: a kill then leaves whole rows behind, though a full disk may not.
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        (self.file.write_all(bytes))
            .and_then(|()| self.file.sync_data())
            .map_err(Error::file("write to", &self.path))
    }
}

/// Whether the file is absent or holds no more than the header, as when a run is killed at its start.
pub(crate) fn is_blank(path: &Path) -> bool {
    match start(path) {
        Ok(start) => header().as_bytes().starts_with(&start),
        Err(_) => !path.exists(),
    }
}

fn header() -> String {
    column_names().join(",") + "\n"
}

/// The file up to one byte past where the header should end.
fn start(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let length = header().len() as u64 + 1;
    File::open(path)?.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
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
