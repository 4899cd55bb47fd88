//! What can be compared between two runs of one case, and how far it may have changed.

use std::borrow::Cow;

use super::capacity::usual;
use super::stats::{self, Bound, Distribution, Estimate, MEDIAN};
use super::summary::Summary;
use crate::case::{Metric, Nature};

/// What one column of a table shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Quantity {
    Quantile(Metric, usize),
    Mean(Metric),
    Deviation(Metric),
    Min(Metric),
    Max(Metric),
    Capacity,
    /// The share of attempts that failed or timed out.
    Failures,
    /// The share whose ticket or early data was refused, and which stand in a row of their own.
    Fallbacks,
}

/// What an interval must allow for.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    /// That it misses, half on each side.
    pub chance: f64,
    /// That computing differs between the runs as far as it did within each.
    pub drift: bool,
}

impl Allowance {
    /// That of tables.
    pub const PLAIN: Self = Self {
        chance: 0.05,
        drift: false,
    };
}

impl Quantity {
    /// The statistic that stands for a metric.
    pub fn typical(metric: Metric) -> Self {
        match metric.nature() {
            Nature::Amortised | Nature::Rare => Self::Mean(metric),
            _ => Self::Quantile(metric, MEDIAN),
        }
    }

    pub fn metric(self) -> Option<Metric> {
        match self {
            Self::Quantile(it, _) | Self::Mean(it) | Self::Deviation(it) => Some(it),
            Self::Min(it) | Self::Max(it) => Some(it),
            Self::Capacity | Self::Failures | Self::Fallbacks => None,
        }
    }

    pub fn is_time(self) -> bool {
        (self.metric()).is_some_and(|it| <&str>::from(it).ends_with("_ns"))
    }

    pub fn is_more_better(self) -> bool {
        matches!(
            self,
            Self::Capacity | Self::Mean(Metric::Resumed | Metric::EarlyDataAccepted)
        )
    }

    /// Whether enough samples give it one.
    pub fn has_interval(self) -> bool {
        !matches!(self, Self::Deviation(_) | Self::Min(_) | Self::Max(_))
    }

    /// The sample behind it, and the handshakes that share each value.
    fn sample(metric: Metric, summary: &Summary) -> Option<(Cow<'_, Distribution>, f64)> {
        Some(match metric.nature() {
            Nature::Amortised => (
                Cow::Owned(summary.paid(metric)?),
                summary.case.handshake.keys.uses() as f64,
            ),
            _ => (Cow::Borrowed(summary.get(metric)?), 1.0),
        })
    }

    /// Whether the rows have what it is drawn from, if perhaps too little of it.
    pub fn is_measured(self, summary: &Summary) -> bool {
        match self.metric() {
            Some(metric) => Self::sample(metric, summary).is_some(),
            None if self == Self::Fallbacks => summary.fell_back > 0,
            None => self.of(summary).is_some(),
        }
    }

    /// For a share of the attempts: how many, and of how many.
    pub fn events(self, summary: &Summary) -> Option<(u64, u64)> {
        let attempts = summary.succeeded + summary.failed() + summary.fell_back;
        match self {
            Self::Failures => Some((summary.failed(), attempts)),
            Self::Fallbacks => Some((summary.fell_back, attempts)),
            _ => None,
        }
    }

    /// A time is in nanoseconds.
    pub fn of(self, summary: &Summary) -> Option<Estimate> {
        let value = match self {
            Self::Quantile(metric, percent) if self.is_time() => {
                return summary.get(metric)?.estimate(percent);
            }
            Self::Quantile(metric, _) => summary.get(metric)?.lower_median() as f64,
            Self::Mean(metric) => {
                let (values, uses) = Self::sample(metric, summary)?;
                values.mean()? / uses
            }
            Self::Deviation(metric) => summary.get(metric)?.deviation()?,
            Self::Min(metric) => return Some(summary.get(metric)?.min()),
            Self::Max(metric) => return Some(summary.get(metric)?.max()),
            Self::Capacity => return summary.server_capacity(),
            Self::Failures | Self::Fallbacks => {
                let (events, attempts) = self.events(summary)?;
                stats::ratio(events as f64, attempts as f64)?
            }
        };
        Some(Estimate {
            value,
            bound: Bound::Exact,
            interval: None,
        })
    }

    /// The first over the second, with a 95% interval.
    pub fn ratio(self, first: &Summary, second: &Summary) -> Option<Estimate> {
        Some(Estimate {
            interval: self.ratio_interval(first, second, Allowance::PLAIN),
            ..self.of(first)?.over(self.of(second)?)?
        })
    }

    /// It misses only if one of two intervals does, so each gets half of the chance.
    pub fn ratio_interval(
        self,
        first: &Summary,
        second: &Summary,
        allowance: Allowance,
    ) -> Option<[f64; 2]> {
        if let Some(counts) = self.events(first).zip(self.events(second)) {
            return Some(stats::rate_ratio_interval(counts.into(), allowance.chance));
        }
        let chance = allowance.chance / 2.0;
        let ends = |it| {
            self.interval(
                it,
                Allowance {
                    chance,
                    ..allowance
                },
            )
        };
        let ([low, high], [other_low, other_high]) = (ends(first)?, ends(second)?);
        // Nothing against nothing is no change.
        let over = |a: f64, b: f64| if a == b { 1.0 } else { a / b };
        Some([over(low, other_high), over(high, other_low)])
    }

    pub fn interval(self, summary: &Summary, allowance: Allowance) -> Option<[f64; 2]> {
        let Some(metric) = self.metric() else {
            return self.of(summary)?.interval;
        };
        let (values, uses) = Self::sample(metric, summary)?;
        let [low, high] = match self {
            // The handshake's bytes are no draw, so one attempt tells them.
            Self::Quantile(..) if metric.stem().ends_with("_bytes") => {
                (values.wide_interval(MEDIAN, allowance.chance)).unwrap_or(values.bounds(MEDIAN))
            }
            Self::Quantile(_, percent) => values.wide_interval(percent, allowance.chance)?,
            Self::Mean(_) if metric.nature() == Nature::Rare && values.max().value == 0.0 => [
                0.0,
                stats::most_share(0, values.count(), allowance.chance / 2.0),
            ],
            Self::Mean(_) => (values.mean_interval(allowance.chance)?).map(|it| it / uses),
            _ => return None,
        };
        if !allowance.drift || summary.case.handshake.compute.is_calibrated() {
            return Some([low, high]);
        }
        let (value, [down, up]) = (
            self.of(summary)?.value,
            drift(metric, summary, allowance.chance),
        );
        Some([low.min(value - down).max(0.0), high.max(value + up)])
    }
}

/// How far down and up the computing in a time usually strayed from its median. More samples do not
/// shrink this, as they do not average out a machine's moods. More runs do.
fn drift(metric: Metric, summary: &Summary, chance: f64) -> [f64; 2] {
    let sources = match metric.nature() {
        Nature::Milestone if metric != Metric::ConnectNs => {
            vec![Metric::ClientCpuNs, Metric::ServerCpuNs]
        }
        Nature::Duration | Nature::Amortised => vec![metric],
        _ => Vec::new(),
    };
    let samples = (sources.into_iter()).filter_map(|it| Quantity::sample(it, summary));
    samples.fold([0.0; 2], |[down, up], (times, uses)| {
        let ([least, most], median) = (usual(&times), times.median().value);
        let [low, high] = times.clustered_interval(summary.runs.len(), chance);
        let (least, most) = (least.max(low), most.min(high));
        [down + (median - least) / uses, up + (most - median) / uses]
    })
}
