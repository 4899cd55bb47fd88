//! What a folder holds of a run that is to go on, and whether it may.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::case::{Design, Manifest, REAL_NETWORK, Row, SIMULATED, STREAM};
use crate::store::folder::{MANIFEST, samples_in};
use crate::store::samples;
use crate::{Error, Result, Shard};

pub(super) struct Stored {
    folder: PathBuf,
    pub manifest: Manifest,
    /// The case index and sample of every row, failures included.
    pub done: HashSet<(usize, u64)>,
    /// The last row is cut short.
    pub torn: bool,
}

impl Stored {
    /// Reads a run, which must be one of this design and, if one is given, this shard.
    pub fn read(folder: &Path, design: &Design, shard: Option<Shard>) -> Result<Self> {
        let manifest = Manifest::read(&folder.join(MANIFEST))?;
        if manifest.network_backend == REAL_NETWORK || manifest.by_client_on_link {
            return Err(refusal(folder, "it was measured by `netbench client`"));
        }
        if let Some(part) = manifest.experiment.difference(design) {
            let cause = format!("the experiment has changed in its {part}");
            return Err(refusal(folder, &cause));
        }
        if design.samples < manifest.experiment.samples {
            let (before, now) = (manifest.experiment.samples, design.samples);
            let cause = format!("its number of samples can only grow, and was {before}, not {now}");
            return Err(refusal(folder, &cause));
        }
        if let Some(shard) = shard.filter(|&shard| shard != manifest.shard) {
            let cause = format!("it holds shard {}, not {shard}", manifest.shard);
            return Err(refusal(folder, &cause));
        }
        let (path, mut done) = (samples_in(folder), HashSet::new());
        let note = |row: Row| {
            let case = case_index(&manifest, &row)
                .ok_or("the row is not of the run that manifest.json describes")?;
            done.insert((case, row.sample));
            Ok(())
        };
        let torn = !samples::is_blank(&path) && samples::read(&path, note)?.torn.is_some();
        Ok(Self {
            folder: folder.to_owned(),
            manifest,
            done,
            torn,
        })
    }

    /// Refuses to add rows that the manifest would describe wrongly.
    pub fn check_machine(&self, now: &Manifest) -> Result<()> {
        if self.manifest.network_backend == STREAM {
            return Err(Error::Refused(format!(
                "cannot resume {}: it ran on the stream back end, which is gone, as it had no TCP; \
                 run its experiment in another folder, with --network sim",
                self.folder.display()
            )));
        }
        let build = |m: &Manifest| if m.debug_build { "debug" } else { "release" }.to_owned();
        // Nothing of a calibrated simulation depends on the machine that runs it.
        let mut handshakes = now.experiment.handshakes.iter();
        if now.network_backend != SIMULATED || !handshakes.all(|it| it.compute.is_calibrated()) {
            self.require("the CPU", now, |m| m.cpu.clone())?;
            self.require("the build", now, build)?;
        }
        self.require("--network", now, |m| m.network_backend.clone())?;
        self.require("--cores", now, |m| m.cores.to_string())
    }

    /// The format in which the run began.
    pub fn first_format(&self) -> u64 {
        (self.manifest.first_format).unwrap_or(self.manifest.format_version)
    }

    /// How this run's rows name a handshake's field back ends. One begun in format 1 names the first.
    pub fn backend_name<'a>(&self, backends: &'a str) -> Option<&'a str> {
        match self.first_format() {
            1 => backends.split('+').next(),
            _ => Some(backends),
        }
    }

    /// The rest of that check, for once the arithmetic is chosen and the cores are awake.
    pub fn check_choices(&self, now: &Manifest) -> Result<()> {
        let list = |m: &Manifest| Vec::from_iter(m.field_backends.clone()).join(" and ");
        self.require("--awake", now, |m| m.kept_awake.to_string())?;
        self.require("--backend", now, list)
    }

    fn require(&self, what: &str, now: &Manifest, get: impl Fn(&Manifest) -> String) -> Result<()> {
        let (before, now) = (get(&self.manifest), get(now));
        if before != now {
            let cause = format!("{what} was {before}, and now is {now}");
            return Err(refusal(&self.folder, &cause));
        }
        Ok(())
    }
}

/// `None` if the run makes no such attempt.
fn case_index(manifest: &Manifest, row: &Row) -> Option<usize> {
    let design = &manifest.experiment;
    let case = usize::try_from(row.series.number).ok()?.checked_sub(1)?;
    let belongs = row.series.run == manifest.run
        && case < design.cases()
        && (1..=design.samples).contains(&row.sample)
        && manifest.shard.holds(case, row.sample, manifest.deal());
    belongs.then_some(case)
}

fn refusal(folder: &Path, cause: &str) -> Error {
    Error::Refused(format!(
        "cannot resume {}: {cause}; restore that, or start anew in another folder",
        folder.display()
    ))
}
