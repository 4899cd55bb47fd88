//! Other figures to stand beside ours: the paper's, or another run's.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::change::Quantity;
use super::paper::{self, Published};
use super::stats::{Bound, Estimate};
use crate::analyse::summary::Summary;
use crate::analyse::warnings::Warning;
use crate::case::order::grouped;
use crate::case::text::listed;
use crate::case::{Case, Manifest, Metric};
use crate::{Result, Results};

pub(crate) enum Reference {
    Paper,
    Run {
        results: Results,
        /// Places in `results.cases`, by handshake and link settings, with and without the name.
        index: HashMap<Case, usize>,
        /// Those of the calibrated cases, each by the real case that it alone stands for.
        calibrated: HashMap<Case, usize>,
    },
}

/// The other side's figures for one of our cases.
pub(crate) enum Counterpart<'a> {
    Published(Published),
    Measured(&'a Summary),
}

/// A replayed handshake also pairs with the real one, which is how to check it.
fn nameless(case: &Case) -> Case {
    let mut handshake = case.handshake.clone();
    (handshake.label, handshake.compute.replayed) = (None, false);
    // A machine that was calibrated again pairs with its earlier self.
    let compute = &mut handshake.compute;
    (compute.client_calibration, compute.server_calibration) = (None, None);
    handshake.apart.machine.clear();
    handshake.apart.arithmetic.clear();
    // Format 2 stored none.
    (handshake.workload.http_status).take_if(|status| *status == 200);
    // A real network has no settings, so only its name identifies it.
    let link = match case.link.rtt_ns {
        Some(_) => case.link.normalised(),
        None => case.link.clone(),
    };
    Case { link, handshake }
}

fn uncalibrated(case: &Case) -> Case {
    let mut case = nameless(case);
    let compute = &mut case.handshake.compute;
    (compute.client_cpu, compute.server_cpu) = (None, None);
    case
}

impl Reference {
    /// `paper`, or anything that [`Results::load`] reads.
    pub fn load(typed: &Path) -> Result<Self> {
        if typed.as_os_str().eq_ignore_ascii_case("paper") {
            return Ok(Self::Paper);
        }
        Ok(Self::run(Results::load(&[typed])?))
    }

    pub fn run(results: Results) -> Self {
        let mut index = HashMap::new();
        for (place, summary) in results.cases.iter().enumerate() {
            index.insert(summary.case.clone(), place);
            index.entry(nameless(&summary.case)).or_insert(place);
        }
        let calibrated = (results.cases.iter().enumerate())
            .filter(|(_, it)| it.case.handshake.compute.cpus() != [None; 2])
            .map(|(place, it)| (uncalibrated(&it.case), place));
        let calibrated = (grouped(calibrated).into_iter())
            .filter_map(|(case, places)| (places.len() == 1).then(|| (case, places[0])))
            .collect();
        Self::Run {
            results,
            index,
            calibrated,
        }
    }

    pub(crate) fn find(&self, case: &Case) -> Option<Counterpart<'_>> {
        match self {
            Self::Paper => paper::find(case).map(Counterpart::Published),
            Self::Run {
                results,
                index,
                calibrated,
            } => {
                let place = (index.get(case))
                    .or_else(|| index.get(&nameless(case)))
                    .or_else(|| index.get(&uncalibrated(case)))
                    .or_else(|| calibrated.get(&nameless(case)))?;
                Some(Counterpart::Measured(&results.cases[*place]))
            }
        }
    }

    pub fn measured(&self, case: &Case) -> Option<&Summary> {
        self.find(case)?.measured()
    }

    /// The other run's cases that none of ours is paired with.
    pub fn unpaired(&self, ours: &Results) -> impl Iterator<Item = &Summary> {
        let paired = (ours.cases.iter()).filter_map(|it| self.measured(&it.case));
        let paired = HashSet::<_>::from_iter(paired.map(|it| &it.case));
        let all = match self {
            Self::Paper => &[][..],
            Self::Run { results, .. } => &results.cases,
        };
        all.iter().filter(move |it| !paired.contains(&it.case))
    }

    /// How the two runs differ in more than what a gate is to judge.
    pub fn mismatches(&self, ours: &Results) -> Vec<String> {
        let Self::Run { results, .. } = self else {
            return Vec::new();
        };
        let differing = |what: &str, get: fn(&Manifest) -> String| {
            let [new, old] =
                [ours, results].map(|it| BTreeSet::from_iter(it.manifests.iter().map(get)));
            (new != old && !new.is_empty() && !old.is_empty()).then(|| {
                let [new, old] = [new, old].map(|it| listed(it, " and "));
                format!(
                    "the {what} went from {old} to {new}, which alone can make or hide a change"
                )
            })
        };
        let pairs = (ours.cases.iter()).filter_map(|it| Some((it, self.measured(&it.case)?)));
        let any = |words: &str, holds: fn(&Summary, &Summary) -> bool| {
            (pairs.clone().any(|(new, old)| holds(new, old))).then(|| words.to_owned())
        };
        let is_unknown = self.other_hardware(ours).is_none();
        let all = [
            differing("CPU", |it| it.cpu.clone()),
            differing("number of cores", |it| it.cores.to_string()),
            differing("build", |it| {
                if it.debug_build { "debug" } else { "release" }.to_owned()
            }),
            is_unknown.then(|| "a run has no manifest, so the machines may differ".to_owned()),
            any(
                "the field arithmetic differs, which alone can make or hide a change",
                |new, old| new.backends != old.backends,
            ),
            any(
                "only one run replays its computing, which alone can make or hide a change",
                |new, old| {
                    let [new, old] = [new, old].map(|it| &it.case.handshake.compute);
                    new.is_replayed() != old.is_replayed()
                },
            ),
            any(
                "the same attempts are on both sides, which hides a change",
                |new, old| !new.runs.is_disjoint(&old.runs),
            ),
        ];
        all.into_iter().flatten().collect()
    }

    /// Whether its figures come from another CPU than `ours`, if that is known.
    pub(crate) fn other_hardware(&self, ours: &Results) -> Option<bool> {
        match self {
            Self::Paper => Some(true),
            Self::Run { results, .. } => Some(results.cpus()? != ours.cpus()?),
        }
    }

    /// Whether any case and its counterpart ran on different emulators.
    pub fn other_network(&self, ours: &Results) -> bool {
        ours.cases
            .iter()
            .any(|summary| match self.find(&summary.case) {
                Some(Counterpart::Measured(theirs)) => theirs.network != summary.network,
                _ => false,
            })
    }

    /// The other run's own warnings in the words of `say`, and what could not be paired.
    pub fn warnings(&self, ours: &Results, say: fn(&Warning) -> String) -> Vec<String> {
        let paired = (ours.cases.iter()).filter(|summary| self.find(&summary.case).is_some());
        let (paired, all) = (paired.count(), ours.cases.len());
        let mut warnings = Vec::new();
        if paired < all {
            let (name, rule) = match self {
                Self::Paper => ("the paper", "the same protocol, algorithms, keys and link"),
                Self::Run { .. } => ("the other run", "the same handshake and link settings"),
            };
            warnings.push(format!(
                "only {paired} of {all} cases have a counterpart in {name}, which needs {rule}"
            ));
        }
        if self.other_network(ours) {
            warnings.push(
                "the other run has another network back end, which alone can move a ratio"
                    .to_owned(),
            );
        }
        if let Self::Run { results, .. } = self {
            warnings
                .extend((results.warnings.iter()).map(|w| format!("in the other run: {}", say(w))));
        }
        warnings
    }
}

impl<'a> Counterpart<'a> {
    /// A time in nanoseconds.
    pub fn time(&self, metric: Metric) -> Option<f64> {
        match (self, metric) {
            (Self::Measured(summary), _) => summary.typical(metric),
            (Self::Published(row), Metric::SfinRecvNs) => Some(row.sfin_recv_ms as f64 * 1e6),
            (Self::Published(row), Metric::CfinSentNs) => Some(row.cfin_sent_ms as f64 * 1e6),
            (Self::Published(_), _) => None,
        }
    }

    pub fn count(&self, metric: Metric) -> Option<u64> {
        match (self, metric) {
            (Self::Measured(summary), _) => Some(summary.get(metric)?.lower_median()),
            (Self::Published(row), Metric::KexBytes) => Some(row.kex_bytes),
            (Self::Published(row), Metric::AuthBytes) => Some(row.auth_bytes),
            (Self::Published(_), _) => None,
        }
    }

    pub fn measured(&self) -> Option<&'a Summary> {
        match *self {
            Self::Measured(summary) => Some(summary),
            Self::Published(_) => None,
        }
    }

    /// The paper's times are means, and have no interval.
    pub fn figure(&self, quantity: Quantity) -> Option<Estimate> {
        let value = match (self, quantity) {
            (Self::Measured(theirs), _) => return quantity.of(theirs),
            (_, Quantity::Mean(metric)) => self.time(metric)?,
            (_, Quantity::Quantile(metric, _)) => self.count(metric)? as f64,
            _ => return None,
        };
        Some(Estimate {
            value,
            bound: Bound::Exact,
            interval: None,
        })
    }

    /// Its figure over ours.
    pub fn ratio(&self, ours: &Summary, quantity: Quantity) -> Option<Estimate> {
        match self {
            Self::Measured(theirs) => quantity.ratio(theirs, ours),
            Self::Published(_) => self.figure(quantity)?.over(quantity.of(ours)?),
        }
    }
}
