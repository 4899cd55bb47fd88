//! Runs an experiment on emulated links, and writes each attempt to its run folder.

mod affinity;
mod cores;
mod links;
mod order;
mod pair;
mod setup;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use linkemu::Backend;

pub(crate) use self::cores::Cores;
use self::links::Links;
use self::pair::Pair;
use self::setup::{Ends, Workshop};
use crate::cli::tell;
use crate::folder::RunFolder;
use crate::manifest::Manifest;
use crate::progress::{Estimate, Progress};
use crate::samples::{Row, Series};
use crate::{Experiment, Result};

/// Where and how an experiment runs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// The run folder, which must not hold a run. The default is a new one under `runs/`.
    pub out: Option<PathBuf>,
    /// The link's back end. The default is the first that works here.
    pub network: Option<Backend>,
    /// The cores that client and server share. The default is all that this process may use.
    pub cores: Option<NonZeroUsize>,
    /// Shows progress and failures on standard error.
    pub progress: bool,
}

impl Experiment {
    /// Makes every attempt, and returns the run folder, for [`Results::load`](crate::Results::load).
    ///
    /// A handshake that fails is a row, not an error. This blocks, so call it outside any runtime.
    pub fn run(&self, options: &RunOptions) -> Result<PathBuf> {
        let design = &self.design;
        options
            .out
            .as_deref()
            .map(RunFolder::check_free)
            .transpose()?;
        let network = options.network.map_or_else(Backend::auto, Ok)?;
        // First, because opening a link forks, which slows the next write to every page.
        let mut links = Links::new(network, &design.links)?;
        let pair = Pair::new(Cores::new(options.cores))?;
        if options.progress {
            tell("making certificates");
        }
        let mut workshop = Workshop::new(&self.registry);
        let ends = design.handshakes.iter().map(|h| workshop.ends(h, &pair));
        let ends: Vec<Ends> = ends.collect::<Result<_>>()?;

        let backends = ends
            .iter()
            .filter_map(|ends| ends.client.backend.as_deref());
        let manifest = Manifest::new(design.clone(), pair.cores.0, backends, network.name());
        let mut folder = RunFolder::create(options.out.as_deref(), &manifest)?;
        let (series, guesses): (Vec<_>, Vec<_>) = cases(&manifest, &ends).into_iter().unzip();
        let estimate = Estimate::new(guesses.into_iter().map(|guess| (guess, design.samples)));
        let mut progress = Progress::new(estimate, options.progress);
        progress.say(&format!("writing to {}", folder.path().display()));

        let limit = Duration::from_nanos(design.timeout_ns);
        for slot in order::slots(design) {
            let series = &series[slot.case];
            let report = progress.step(slot.case, &series.case.to_string(), || {
                pair.attempt(&ends[slot.handshake], links.get(slot.link)?, limit)
            })?;
            let row = Row::now(series, slot.sample, report.measurements, report.failure);
            folder.append(&row)?;
            progress.report_failure(&row);
            if !report.link_is_clean {
                links.discard(slot.link);
            }
        }
        Ok(folder.path().to_owned())
    }
}

/// Every case in the order of its number, with a guess at how long one attempt takes.
fn cases(manifest: &Manifest, ends: &[Ends]) -> Vec<(Arc<Series>, Duration)> {
    // Connect, handshake, request and close.
    const ROUND_TRIPS: u32 = 5;
    let mut cases = Vec::new();
    for (link, spec) in manifest.experiment.links.iter().enumerate() {
        for (handshake, ends) in ends.iter().enumerate() {
            let series = manifest.series(link, handshake, ends.client.backend.as_deref());
            cases.push((Arc::new(series), ROUND_TRIPS * spec.rtt() + ends.computing));
        }
    }
    cases
}
