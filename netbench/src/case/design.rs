//! A case is one way to shake hands on one link, and a design is all the cases of an experiment.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::order::distinct;
use super::{Calibration, Goal, Handshake, LinkSpec};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Case {
    pub link: LinkSpec,
    pub handshake: Handshake,
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}", self.handshake, self.link)
    }
}

/// An experiment with its lists swept and its defaults filled in. Every handshake runs on every link.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Design {
    /// The preset or file.
    pub name: String,
    pub samples: u64,
    pub timeout_ns: u64,
    /// Of loss and jitter, if the experiment gives one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// What its finding and figures compare, if the experiment says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metric: Option<Goal>,
    /// What stands for `--baseline` where that is not given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub baseline: Vec<String>,
    pub links: Vec<LinkSpec>,
    pub handshakes: Vec<Handshake>,
    /// The text of each parameter file, by its scheme's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub schemes: BTreeMap<String, String>,
    /// Those of its algorithms, or of their parts, whose time depends on the secret key.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub variable_time: BTreeSet<String>,
    /// The times that a replayed run measured at its start, by algorithm.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub recordings: BTreeMap<String, suites::Model>,
    /// What each calibration file held of its algorithms, by the file's digest.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub calibrations: BTreeMap<String, Calibration>,
    /// Where its commands run, if it has any: the experiment file's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commands_folder: Option<String>,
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

    pub fn has_commands(&self) -> bool {
        self.handshakes.iter().any(|it| it.foreign.has_commands())
    }

    /// Whether no handshake needs a core for its key exchange or authentication.
    pub fn only_waits(&self) -> bool {
        self.handshakes.iter().all(Handshake::only_waits)
    }

    /// Takes the numbering of a stored run of the same cases. One of format 1 or 2 holds a case
    /// twice where its file wrote out a default.
    pub fn number_as(&mut self, stored: &Self) {
        if distinct(stored.links.iter().cloned()) == self.links {
            // Only ours hold what their recordings do.
            let ours = BTreeSet::from_iter(std::mem::take(&mut self.links));
            self.links
                .extend(stored.links.iter().filter_map(|it| ours.get(it).cloned()));
        }
        let as_written = |handshake: &Handshake| {
            let mut handshake = handshake.clone();
            handshake.compute.replayed = false;
            handshake
        };
        let handshakes = stored.handshakes.iter().map(as_written);
        if distinct(handshakes.clone()) == self.handshakes {
            self.handshakes = handshakes.collect();
        }
    }

    /// What first differs from `other`, if anything does. The file's name, its spelling, its
    /// number of samples, its metric, its baseline and its replayed times do not count.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        let same_times = self.calibrations.keys().eq(other.calibrations.keys());
        let mut links = std::iter::zip(&self.links, &other.links);
        let same_lines = links.all(|(a, b)| a.files() != b.files() || a.digests() == b.digests());
        let parts = [
            (same_lines, "links' recordings"),
            (self.links == other.links, "links"),
            (same_times, "calibration files"),
            (self.handshakes == other.handshakes, "handshakes"),
            (self.schemes == other.schemes, "parameter files"),
            (self.seed == other.seed, "seed"),
            (self.timeout_ns == other.timeout_ns, "timeout"),
        ];
        parts.into_iter().find(|(same, _)| !same).map(|part| part.1)
    }
}
