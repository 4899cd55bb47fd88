//! What a run has left to do, and with what: its options settled against what is stored.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::Path;

use linkemu::Backend;

use super::RunOptions;
use super::links::Links;
use super::order::{self, Slot};
use super::seeds::Seeds;
use super::stored::Stored;
use crate::case::{Design, LinkSpec, Manifest};
use crate::measure::cores::Cores;
use crate::store::folder::{MANIFEST, RunFolder};
use crate::{Error, Result, Shard};

/// No end has more than four jobs at a time, so more workers could only help a real computation.
const MOST_WAITING_CORES: usize = 8;
/// So many rows stay within the size of file that tables read.
const MAX_ATTEMPTS: u64 = 5_000_000;

pub(crate) struct Plan<'a> {
    pub design: &'a Design,
    pub shard: Shard,
    pub network: Backend,
    pub cores: Cores,
    /// The pairs that run side by side.
    pub jobs: usize,
    /// The attempts left of each case.
    pub left: Vec<u64>,
    deal: u64,
    pub(super) seeds: Seeds,
    pub(super) stored: Option<Stored>,
}

impl<'a> Plan<'a> {
    /// The plan that a run would follow now. Nothing is written or locked.
    pub fn preview(design: &'a Design, options: &RunOptions) -> Result<Self> {
        Self::new(design, options, options.run_to_resume()?)
    }

    /// Refuses all that can be refused without computing. `resumed` holds the run that goes on.
    pub(super) fn new(
        design: &'a Design,
        options: &RunOptions,
        resumed: Option<&Path>,
    ) -> Result<Self> {
        if let (None, Some(out)) = (resumed, &options.out) {
            RunFolder::check_free(out)?;
        }
        let stored = resumed.map(|path| Stored::read(path, design, options.shard));
        let stored = stored.transpose()?;
        let manifest = stored.as_ref().map(|stored| &stored.manifest);

        let shard = (options.shard.or(manifest.map(|m| m.shard))).unwrap_or_default();
        let deal = manifest.map_or(design.samples, Manifest::deal);
        let seed = design.seed.or(manifest.and_then(|m| m.seed));
        let share = |case| shard.share(case, design.samples, deal);
        let mut left = Vec::from_iter((0..design.cases()).map(share));
        let attempts: u64 = left.iter().sum();
        if attempts > MAX_ATTEMPTS {
            return Err(Error::Usage(format!(
                "{attempts} attempts are past the limit of {MAX_ATTEMPTS} in one folder; \
                 split the run with --shard"
            )));
        }
        for &(case, _) in stored.iter().flat_map(|stored| &stored.done) {
            left[case] -= 1;
        }

        let network = Self::network(design, options)?;
        super::permission::check_possible(design, network)?;
        let (available, is_simulated) = (Cores::new(None).0, network == Backend::Sim);
        let jobs =
            (options.jobs).map_or(if is_simulated { available } else { 1 }, NonZeroUsize::get);
        let earlier_cores = (manifest.map(|m| m.cores)).filter(|&n| is_simulated || n <= available);
        let cores = (options.cores.map(NonZeroUsize::get)).or(earlier_cores);
        let share = match design.only_waits() {
            _ if is_simulated => Cores::SIMULATED.0,
            true => available.min(MOST_WAITING_CORES),
            false => available / jobs,
        };
        let plan = Self {
            design,
            shard,
            network,
            cores: Cores(cores.unwrap_or(share).max(1)),
            jobs: jobs.min(left.iter().sum::<u64>().max(1) as usize),
            left,
            deal,
            seeds: Seeds {
                // So small that JSON and TOML hold it exactly.
                of_run: seed.unwrap_or_else(|| fastrand::u64(..1 << 53)),
                are_per_case: stored.as_ref().is_some_and(|it| it.first_format() < 3),
            },
            stored,
        };
        if !plan.is_complete() {
            if let Some(stored) = &plan.stored {
                stored.check_machine(&plan.manifest([]))?;
            }
            Links::check(plan.network, &design.links)?;
        }
        Ok(plan)
    }

    /// As asked, or as the stored run's, or else the best for its links.
    pub(super) fn network(design: &Design, options: &RunOptions) -> Result<Backend> {
        if let Some(network) = options.network {
            return Ok(network);
        }
        let stored = (options.run_to_resume()?).map(|it| Manifest::read(&it.join(MANIFEST)));
        let earlier = (stored.transpose()?).and_then(|it| it.network_backend.parse().ok());
        let auto = || Backend::auto_for(&Vec::from_iter(design.links.iter().map(LinkSpec::model)));
        Ok(earlier.map_or_else(auto, Ok)?)
    }

    /// The threads that may want a core at once while a real clock runs.
    pub(super) fn busy_threads(&self) -> usize {
        match self.network {
            Backend::Sim => 0,
            _ => self.jobs * self.cores.busy_threads(),
        }
    }

    /// Whether those are more than the cores.
    pub(super) fn shares_cores(&self) -> bool {
        self.busy_threads() > Cores::new(None).0
    }

    /// Whether the folder already holds every attempt.
    pub(super) fn is_complete(&self) -> bool {
        self.stored.is_some() && self.left.iter().all(|&left| left == 0)
    }

    /// How many attempts the folder holds already.
    pub fn attempts_stored(&self) -> u64 {
        let stored = self.stored.as_ref();
        stored.map_or(0, |stored| stored.done.len() as u64)
    }

    /// What the user should know before the run begins.
    pub fn warnings(&self) -> Vec<String> {
        let (busy, available) = (self.busy_threads(), Cores::new(None).0);
        let overload = (self.shares_cores() && !self.design.only_waits()).then(|| {
            format!(
                "warning: {busy} busy threads exceed the cores available ({available}), which \
                 inflates latencies; each of --jobs needs 2 cores, or --cores if that is more, \
                 unless you add --replay-compute"
            )
        });
        let has_draws = self
            .design
            .links
            .iter()
            .any(|link| link.model().has_draws());
        let unseeded = (has_draws && self.network == Backend::Netem).then(|| {
            "warning: netem takes no seed, so each handshake has its own luck; for losses and \
             jitter that are shared and repeatable, use --network packet"
                .to_owned()
        });
        let has_spares = self.cores.server_workers() > 1 && !self.design.only_waits();
        let unhelped = (has_spares && self.network == Backend::Sim).then(|| {
            "warning: on sim a spare worker takes other jobs, but does not help with a CSIDH \
             operation as on packet"
                .to_owned()
        });
        [overload, unseeded, unhelped]
            .into_iter()
            .flatten()
            .collect()
    }

    /// Describes a run that starts now.
    pub(super) fn manifest<'b>(&self, backends: impl IntoIterator<Item = &'b str>) -> Manifest {
        let design = self.design.clone();
        Manifest {
            shard: self.shard,
            jobs: self.jobs,
            seed: Some(self.seeds.of_run),
            first_samples: Some(self.deal).filter(|&deal| deal != design.samples),
            ..Manifest::new(design, self.cores.0, backends, self.network.name())
        }
    }

    /// The attempts left, in their order.
    pub(super) fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        let (shard, deal) = (self.shard, self.deal);
        let done = (self.stored.as_ref()).map_or_else(HashSet::new, |stored| stored.done.clone());
        order::slots(self.design.clone()).filter(move |&Slot { case, sample, .. }| {
            shard.holds(case, sample, deal) && !done.contains(&(case, sample))
        })
    }
}
