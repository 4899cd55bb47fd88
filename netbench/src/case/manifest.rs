//! What a run was asked for, and on what it ran.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Case, Design, Series, Shard};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format_version: u64,
    /// The identifier in this run's rows.
    pub run: String,
    /// RFC 3339, in UTC.
    pub started: String,
    pub version: String,
    /// With `-dirty` if tracked files differed; absent if the sources were not under Git.
    pub commit: Option<String>,
    pub debug_build: bool,
    pub cpu: String,
    pub kernel: String,
    /// The cores that one client and server pair had.
    pub cores: usize,
    /// Those that its CSIDH and MIKE schemes really used. Each row names its own.
    pub field_backends: BTreeSet<String>,
    pub network_backend: String,
    pub experiment: Design,
    /// The part of the experiment that this folder holds. Each shard has its own `run`.
    #[serde(default)]
    pub shard: Shard,
    /// The most pairs that ever ran side by side.
    #[serde(default = "one")]
    pub jobs: usize,
    /// Of loss and jitter: the experiment's, or one drawn at the start. Format 1 recorded none.
    #[serde(default)]
    pub seed: Option<u64>,
    /// The number of samples that the run began with, if it was extended since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_samples: Option<u64>,
    /// The format that the run began in, if it was resumed in a later one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_format: Option<u64>,
    /// Idle cores were kept spinning.
    #[serde(default)]
    pub kept_awake: bool,
    /// `netbench client` made it, inside `netbench link`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_client_on_link: bool,
    /// Each `--resume` that found work left. The CPU, cores and back ends were those above.
    #[serde(default)]
    pub resumed: Vec<Resumption>,
}

fn one() -> usize {
    1
}

/// What may differ when a run goes on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Resumption {
    pub started: String,
    pub version: String,
    pub commit: Option<String>,
    pub kernel: String,
}

impl Manifest {
    /// Notes that the run goes on as `now` describes.
    pub fn resume(&mut self, now: Self) {
        if self.format_version != now.format_version {
            self.first_format.get_or_insert(self.format_version);
        }
        self.format_version = now.format_version;
        (self.seed, self.first_samples) = (now.seed, now.first_samples);
        self.experiment.samples = now.experiment.samples;
        self.experiment.metric = now.experiment.metric;
        self.experiment.baseline = now.experiment.baseline;
        self.jobs = self.jobs.max(now.jobs);
        self.resumed.push(Resumption {
            started: now.started,
            version: now.version,
            commit: now.commit,
            kernel: now.kernel,
        });
    }

    /// The number of samples by which attempts were dealt out to shards.
    pub fn deal(&self) -> u64 {
        self.first_samples.unwrap_or(self.experiment.samples)
    }

    /// The rows that this folder holds once it is complete.
    pub fn attempts(&self) -> u64 {
        self.attempts_with(self.experiment.samples)
    }

    /// Those that it would hold with so many samples.
    pub fn attempts_with(&self, samples: u64) -> u64 {
        let share = |case| self.shard.share(case, samples, self.deal());
        (0..self.experiment.cases())
            .map(share)
            .fold(0, u64::saturating_add)
    }

    /// What the rows of one of its cases have in common.
    pub fn series(&self, link: usize, handshake: usize, field_backend: Option<&str>) -> Series {
        let design = &self.experiment;
        Series {
            run: self.run.clone(),
            number: design.case_index(link, handshake) as u64 + 1,
            case: Case {
                link: design.links[link].clone(),
                handshake: design.handshakes[handshake].clone(),
            },
            network: self.network_backend.clone(),
            backend: field_backend.unwrap_or_default().to_owned(),
        }
    }
}
