//! Every attempt at one case.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::iter::repeat;
use std::sync::{Arc, LazyLock, OnceLock};

use csidh::Parameters;
use strum::EnumCount;

use crate::analyse::stats::Distribution;
use crate::case::text::same_name;
use crate::case::{Address, Case, Handshake, Manifest, Metric, Nature, SIMULATED};

/// A case's part in findings, crossovers and break-evens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Role {
    Subject,
    Rival,
    #[default]
    Bystander,
}

#[derive(Clone, Debug)]
pub(crate) struct Summary {
    pub case: Case,
    /// The swept values that tell it from other cases. See [`Swept::words`](crate::case::Swept::words).
    pub variant: String,
    /// Its handshake's rank among all of the runs, whatever is filtered out. A sweep of a number or
    /// of the transport has one.
    pub rank: usize,
    /// The case by whose times its own are divided.
    pub baseline: Option<Arc<Summary>>,
    pub role: Role,
    pub runs: BTreeSet<String>,
    /// The most pairs that any of them ran side by side.
    pub jobs: usize,
    pub network: String,
    pub backends: BTreeSet<String>,
    pub variable_time: Vec<String>,
    pub succeeded: u64,
    pub timed_out: u64,
    /// The attempts that fell back, and so are in another summary.
    pub fell_back: u64,
    /// How many attempts failed of each cause, timeouts included.
    pub failures: BTreeMap<String, u64>,
    pub(super) distributions: [Option<Distribution>; Metric::COUNT],
}

impl Summary {
    /// A metric over the successful attempts, and for a milestone, the timeouts too.
    pub fn get(&self, metric: Metric) -> Option<&Distribution> {
        self.distributions[metric as usize].as_ref()
    }

    /// The figure that stands for a time: its median, or for keys made ahead their mean cost
    /// over the handshakes that each can serve. A median among the timeouts is unknown.
    pub fn typical(&self, metric: Metric) -> Option<f64> {
        let values = self.get(metric)?;
        if metric.nature() != Nature::Amortised {
            return values.median().exact();
        }
        // Each job, shard and start makes a key anew, and need not use it up.
        Some(self.paid(metric)?.mean()? / self.case.handshake.keys.uses() as f64)
    }

    /// Work done ahead, in the attempts before which there was any.
    pub(super) fn paid(&self, metric: Metric) -> Option<Distribution> {
        Distribution::new(self.get(metric)?.values().filter(|&ns| ns > 0).collect())
    }

    /// Its handshake in words.
    pub fn name(&self) -> String {
        let handshake = &self.case.handshake;
        let variant = self.variant.clone() + &handshake.apart.words();
        match &handshake.label {
            Some(label) if handshake.is_modelled() => format!("{label}{variant} (modelled)"),
            Some(label) => format!("{label}{variant}"),
            None => format!("{handshake}{variant}"),
        }
    }

    pub fn is_baseline(&self) -> bool {
        (self.baseline.as_ref()).is_some_and(|baseline| baseline.case == self.case)
    }

    /// Its attempts are not what the case asked for, so they win nothing for it.
    pub fn is_fallback(&self) -> bool {
        self.case.handshake.apart.fallback.is_some()
    }

    pub fn failed(&self) -> u64 {
        self.failures.values().sum()
    }

    pub fn is_simulated(&self) -> bool {
        self.network == SIMULATED
    }

    pub fn is_quic(&self) -> bool {
        self.case.handshake.carriage.is_quic()
    }

    /// Whether its packets crossed a link of ours, emulated or simulated.
    pub fn has_emulated_link(&self) -> bool {
        self.network.parse::<linkemu::Backend>().is_ok()
    }

    /// Whether its transport typically resent packets on a link that loses none.
    pub fn resends_needlessly(&self) -> bool {
        let resent = self
            .get(Metric::Retransmissions)
            .is_some_and(|count| count.lower_median() > 0);
        let overflows = self.case.link.queue.is_some()
            && (self.get(Metric::PacketsLost)).is_some_and(|count| count.lower_median() > 0);
        // After a Retry the client must send its first flight again.
        let is_asked = self.case.handshake.carriage.address == Address::Retry;
        resent
            && !is_asked
            && self.has_emulated_link()
            && !self.case.link.loses_packets()
            && !overflows
    }

    /// The time in nanoseconds that the link's rates allow for the handshake's wire bytes.
    pub fn sending_time(&self) -> f64 {
        // Rows that lack the second are from links without an uplink.
        let [both, up] = [Metric::WireBytes, Metric::WireBytesToServer]
            .map(|metric| self.typical(metric).unwrap_or(0.0));
        // Scaled before the division, so that a whole number of nanoseconds is exact.
        let nanobytes = [up, (both - up).max(0.0)].map(|bytes| bytes * 1e9);
        self.case.link.sending_seconds(nanobytes).iter().sum()
    }
}

/// The cases, and then those of their baselines that are not among them.
pub(crate) fn with_baselines(cases: &[Summary]) -> impl Iterator<Item = &Summary> {
    let mut seen = HashSet::new();
    let baselines = cases.iter().filter_map(|it| it.baseline.as_deref());
    (cases.iter().chain(baselines)).filter(move |summary| seen.insert(&summary.case))
}

/// The algorithms in a handshake whose running time depends on the secret key. Rows without a
/// manifest can show only the built-in ones.
pub(super) fn variable_time_parts(handshake: &Handshake, manifests: &[Manifest]) -> Vec<String> {
    // Checking a scheme's parameters takes a while, so only those in use are checked, and once.
    static SCHEMES: LazyLock<Vec<(&str, OnceLock<bool>)>> =
        LazyLock::new(|| Vec::from_iter(Parameters::builtin_names().zip(repeat(OnceLock::new()))));
    let leaks = |name| Parameters::builtin(name).is_ok_and(|scheme| !scheme.is_constant_time());
    let parts = handshake.algorithms().filter_map(|part| {
        match SCHEMES.iter().find(|(name, _)| same_name(name, part)) {
            Some((name, known)) => known.get_or_init(|| leaks(name)).then_some(*name),
            None => (manifests.iter())
                .find_map(|run| run.experiment.variable_time.get(part))
                .map(String::as_str),
        }
    });
    parts.map(str::to_owned).collect()
}
