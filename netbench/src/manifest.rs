//! `manifest.json`: what was asked for, and on what it ran.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::case::{Case, Handshake, LinkSpec};
use crate::samples::Series;
use crate::{Error, Result, Shard, text};

/// The version of the run folder, `samples.csv` included.
const FORMAT: u64 = 1;
const MAX_BYTES: u64 = 16 << 20;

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
    /// Those that its CSIDH schemes really used. Each row names its own.
    pub field_backends: BTreeSet<String>,
    pub network_backend: String,
    pub experiment: Design,
    /// The part of the experiment that this folder holds. Each shard has its own `run`.
    #[serde(default)]
    pub shard: Shard,
    /// The most pairs that ever ran side by side.
    #[serde(default = "one")]
    pub jobs: usize,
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

/// An experiment with its lists swept and its defaults filled in. Every handshake runs on every link.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Design {
    /// The preset or file.
    pub name: String,
    pub samples: u64,
    pub timeout_ns: u64,
    pub links: Vec<LinkSpec>,
    pub handshakes: Vec<Handshake>,
    /// The text of each parameter file, by its scheme's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub schemes: BTreeMap<String, String>,
    /// Those of its algorithms, or of their parts, whose time depends on the secret key.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub variable_time: BTreeSet<String>,
}

impl Design {
    pub fn of_one_case(name: &str, case: &Case, samples: u64, timeout: Duration) -> Self {
        Self {
            name: name.to_owned(),
            samples,
            timeout_ns: timeout.as_nanos() as u64,
            links: vec![case.link.clone()],
            handshakes: vec![case.handshake.clone()],
            ..Self::default()
        }
    }

    /// Cases are numbered link by link.
    pub fn case_index(&self, link: usize, handshake: usize) -> usize {
        link * self.handshakes.len() + handshake
    }

    pub fn cases(&self) -> usize {
        self.links.len() * self.handshakes.len()
    }

    /// What first differs from `other`, if anything does. The file's name and spelling do not count.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        let parts = [
            (self.links == other.links, "links"),
            (self.handshakes == other.handshakes, "handshakes"),
            (self.schemes == other.schemes, "parameter files"),
            (self.samples == other.samples, "number of samples"),
            (self.timeout_ns == other.timeout_ns, "timeout"),
        ];
        parts.into_iter().find(|(same, _)| !same).map(|part| part.1)
    }
}

impl Manifest {
    /// Describes a run that starts now, on this machine.
    pub fn new<'a>(
        experiment: Design,
        cores: usize,
        field_backends: impl IntoIterator<Item = &'a str>,
        network: &str,
    ) -> Self {
        Self {
            format_version: FORMAT,
            // The letter keeps spreadsheets from reading it as a number.
            run: format!("r{:012x}", fastrand::u64(..1 << 48)),
            started: format!("{:.0}", jiff::Timestamp::now()),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            commit: option_env!("NETBENCH_COMMIT").map(str::to_owned),
            debug_build: cfg!(debug_assertions),
            cpu: cpu(),
            kernel: kernel(),
            cores,
            field_backends: field_backends.into_iter().map(str::to_owned).collect(),
            network_backend: network.to_owned(),
            experiment,
            shard: Shard::default(),
            jobs: 1,
            resumed: Vec::new(),
        }
    }

    /// Notes that the run goes on as `now` describes.
    pub fn resume(&mut self, now: Self) {
        self.jobs = self.jobs.max(now.jobs);
        self.resumed.push(Resumption {
            started: now.started,
            version: now.version,
            commit: now.commit,
            kernel: now.kernel,
        });
    }

    /// The rows that this folder holds once it is complete.
    pub fn attempts(&self) -> u64 {
        let share = |case| self.shard.share(case, self.experiment.samples);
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

    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u64,
        }

        let json = text::read(path, MAX_BYTES)?;
        let damaged = |error| Error::damaged(path, None, error);
        let Version { format_version } = serde_json::from_str(&json).map_err(damaged)?;
        if format_version > FORMAT {
            let cause = format!("format {format_version} needs a newer netbench than this one");
            return Err(Error::damaged(path, None, cause));
        }
        serde_json::from_str(&json).map_err(damaged)
    }
}

/// This machine's CPU model, or else its architecture.
pub(crate) fn cpu() -> String {
    cpu_in(&std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default())
}

fn cpu_in(cpuinfo: &str) -> String {
    let field = |wanted: &str| {
        let mut fields = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        fields.find_map(|(name, value)| (name.trim() == wanted).then_some(value.trim()))
    };
    let name = field("model name").unwrap_or(std::env::consts::ARCH);
    // Hypervisors give several generations one name.
    match (field("cpu family"), field("model")) {
        (Some(family), Some(model)) => format!("{name} (family {family}, model {model})"),
        _ => name.to_owned(),
    }
}

pub(crate) fn kernel() -> String {
    let system = rustix::system::uname();
    let parts = [system.sysname(), system.release(), system.machine()];
    parts.map(|part| part.to_string_lossy()).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generations_that_share_a_name_are_told_apart() {
        let zen3 = "cpu family\t: 25\nmodel\t\t: 1\nmodel name\t: AMD EPYC\n";
        assert_eq!(cpu_in(zen3), "AMD EPYC (family 25, model 1)");
        assert_eq!(cpu_in("model name\t: ARMv8\n"), "ARMv8");
        assert_eq!(cpu_in(""), std::env::consts::ARCH);
    }
}
