//! The columns that a table for people can have, and their cells.

use crate::analyse::change::Quantity;
use crate::analyse::compare::Counterpart;
use crate::analyse::criterion::Criterion;
use crate::analyse::stats::{Bound, Distribution, Estimate, MEDIAN};
use crate::analyse::summary::Summary;
use crate::case::{Metric, Nature};

/// The unit of the times in a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Unit {
    #[default]
    Ms,
    S,
}

impl Unit {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Ms => "ms",
            Self::S => "s",
        }
    }

    /// Rounds with `round` to the last digit shown.
    fn show(self, ns: f64, round: fn(f64) -> f64) -> String {
        match self {
            Self::Ms => decimal(ns / 1e5, 1, round),
            Self::S => decimal(ns / 1e6, 3, round),
        }
    }

    /// A bound is rounded so that it stays true.
    fn estimate(self, ns: Estimate) -> String {
        match ns.bound {
            Bound::Exact => self.time(ns.value),
            _ => ns.show(|ns| self.show(ns, f64::floor)),
        }
    }

    /// Only zero is shown as zero.
    fn time(self, ns: f64) -> String {
        let shown = self.show(ns, f64::round);
        if ns > 0.0 && shown == self.show(0.0, f64::round) {
            return format!("<{}", self.show(ns, f64::ceil));
        }
        shown
    }
}

/// `steps` of the last of so many decimals.
fn decimal(steps: f64, decimals: usize, round: fn(f64) -> f64) -> String {
    format!("{:.decimals$}", round(steps) / 10f64.powi(decimals as i32))
}

/// With three significant digits or more, down to 0.001.
fn ratio(value: f64, round: fn(f64) -> f64) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    let decimals = [100.0, 10.0, 1.0, 0.1, 0.01]
        .iter()
        .filter(|&&bound| value < bound)
        .count();
    decimal(value * 10f64.powi(decimals as i32), decimals, round)
}

/// Shows numbers down to the leading digit of an estimate's margin, with at most three significant
/// digits of its value. Without an interval it gets two.
fn borne(estimate: Estimate) -> impl Fn(f64, fn(f64) -> f64) -> String {
    let place = |number: f64| number.log10().floor() as i32;
    let first = place(estimate.value);
    let last = (estimate.interval).map_or(first - 1, |[low, high]| {
        place((high - low) / 2.0).clamp(first - 2, first)
    });
    let (step, decimals) = (10f64.powi(last), (-last).max(0) as usize);
    move |value, round| format!("{:.decimals$}", round(value / step) * step)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Statistic {
    Median,
    /// Of this percentile, or of the median just before it.
    Margin(Option<usize>),
    Interval(usize),
    Mean,
    Deviation,
    Min,
    Max,
    Percentile(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Column {
    Succeeded,
    Failed,
    Capacity,
    CapacityInterval,
    Time(Metric, Statistic),
    /// The lower median.
    Count(Metric),
    /// For rare events, whose median is zero.
    MeanCount(Metric),
    /// Another run's time over ours.
    SpeedUp(Quantity),
    /// Any other figure of another run, or the paper's, over ours.
    OverOurs(Quantity),
    /// Of either.
    ComparedInterval(Quantity),
    /// Our time over the baseline's.
    Relative(Criterion),
    RelativeInterval(Criterion),
}

impl Column {
    pub fn of(metric: Metric) -> Self {
        Self::showing(Quantity::typical(metric))
    }

    pub fn showing(quantity: Quantity) -> Self {
        match quantity {
            Quantity::Quantile(metric, _) if !quantity.is_time() => Self::Count(metric),
            Quantity::Mean(metric) if !quantity.is_time() => Self::MeanCount(metric),
            Quantity::Quantile(metric, percent) => Self::Time(metric, Statistic::at(percent)),
            Quantity::Mean(metric) => Self::Time(metric, Statistic::Mean),
            Quantity::Deviation(metric) => Self::Time(metric, Statistic::Deviation),
            Quantity::Min(metric) => Self::Time(metric, Statistic::Min),
            Quantity::Max(metric) => Self::Time(metric, Statistic::Max),
            Quantity::Capacity => Self::Capacity,
            Quantity::Failures | Quantity::Fallbacks => Self::Failed,
        }
    }

    /// What it shows, if that can be set against another run's.
    pub fn quantity(self) -> Option<Quantity> {
        Some(match self {
            Self::Time(metric, Statistic::Median) | Self::Count(metric) => {
                Quantity::Quantile(metric, MEDIAN)
            }
            Self::Time(metric, Statistic::Percentile(percent)) => {
                Quantity::Quantile(metric, percent)
            }
            Self::Time(metric, Statistic::Mean) | Self::MeanCount(metric) => Quantity::Mean(metric),
            Self::Time(metric, Statistic::Deviation) => Quantity::Deviation(metric),
            Self::Time(metric, Statistic::Min) => Quantity::Min(metric),
            Self::Time(metric, Statistic::Max) => Quantity::Max(metric),
            Self::Capacity => Quantity::Capacity,
            Self::Failed => Quantity::Failures,
            _ => return None,
        })
    }

    /// What it sets against the reference's.
    fn compared(self) -> Option<Quantity> {
        match self {
            Self::SpeedUp(it) | Self::OverOurs(it) | Self::ComparedInterval(it) => Some(it),
            _ => None,
        }
    }

    /// Whether it belongs to the handshake, whatever the link.
    pub fn is_shared(self) -> bool {
        let metric = self
            .quantity()
            .or(self.compared())
            .and_then(Quantity::metric);
        metric.is_some_and(|it| it.nature() == Nature::Size)
    }

    /// Whether a doubt about its case bears on it.
    pub fn is_timed(self) -> bool {
        matches!(self, Self::Time(..))
            || self.compared().is_some_and(Quantity::is_time)
            || self.is_relative()
    }

    pub fn is_relative(self) -> bool {
        matches!(self, Self::Relative(_) | Self::RelativeInterval(_))
    }

    /// What it shows, if that is the median or a percentile of a milestone.
    pub fn criterion(self) -> Option<Criterion> {
        let (goal, percent) = match self {
            Self::Time(goal, Statistic::Percentile(percent)) => (goal, percent),
            other => (other.milestone()?, MEDIAN),
        };
        Some(Criterion { goal, percent })
    }

    /// The metric, if this is the median time to a milestone.
    pub fn milestone(self) -> Option<Metric> {
        match self {
            Self::Time(metric, Statistic::Median) if metric.nature() == Nature::Milestone => {
                Some(metric)
            }
            _ => None,
        }
    }

    pub fn heading(self) -> [String; 2] {
        let own = |metric: Metric| metric.shown().map_or(["", metric.into()], |it| it.heading);
        // "SFIN recv" is known by its first word, but "First byte" is not.
        let of = |metric, what: &str| match own(metric) {
            [name, "byte"] => [format!("{name} byte"), what.to_owned()],
            [name, _] => [name, what].map(str::to_owned),
        };
        let compared = |by: Criterion, what| match by.percent {
            MEDIAN => of(by.goal, what),
            percent => of(by.goal, &format!("p{percent} {what}")),
        };
        let against = |quantity, what: &str| match Self::showing(quantity) {
            Self::Time(goal, Statistic::Median) if goal.nature() == Nature::Milestone => {
                of(goal, what)
            }
            other => match other.heading() {
                [none, name] if none.is_empty() => [name, what.to_owned()],
                [name, detail] => [name, format!("{detail} {what}")],
            },
        };
        let lines = match self {
            Self::Succeeded => ["", "n"],
            Self::Failed => ["", "Failed"],
            Self::Capacity => ["Server", "per s"],
            Self::CapacityInterval => ["Server", "range"],
            Self::Time(metric, statistic) if self != Self::of(metric) => {
                return of(metric, &statistic.heading());
            }
            Self::Count(metric) | Self::MeanCount(metric) | Self::Time(metric, _) => own(metric),
            Self::SpeedUp(it) => return against(it, "speed-up"),
            Self::OverOurs(it) => return against(it, "over ours"),
            Self::Relative(by) => return compared(by, "ratio"),
            Self::ComparedInterval(it) if it.is_time() => ["Speed-up", "95% CI"],
            Self::ComparedInterval(Quantity::Capacity) => ["Over ours", "range"],
            Self::ComparedInterval(_) => ["Over ours", "95% CI"],
            Self::RelativeInterval(_) => ["Ratio", "95% CI"],
        };
        lines.map(str::to_owned)
    }

    pub fn note(self, has_quic: bool) -> Option<&'static str> {
        match self {
            Self::Succeeded | Self::SpeedUp(_) | Self::ComparedInterval(_) | Self::OverOurs(_) => {
                None
            }
            Self::Relative(_) | Self::RelativeInterval(_) => None,
            Self::Failed => Some(
                "Failed attempts are not in n. Timeouts rank above every success, and > marks a time among them; other failures are left out.",
            ),
            Self::Capacity => Some(
                "Server per s: the connections that one core could serve, keys made ahead included.",
            ),
            Self::CapacityInterval => Some(
                "Server range: the same at the 90th and 10th percentiles of its cost through the run.",
            ),
            Self::Time(_, Statistic::Margin(_)) => {
                Some("±: the 95% confidence interval lies within this distance.")
            }
            Self::Time(_, Statistic::Interval(_)) => {
                Some("CI: 95% confidence interval, from order statistics.")
            }
            Self::Time(metric, _) | Self::Count(metric) | Self::MeanCount(metric) => {
                (metric.shown()).map(|it| if has_quic { it.note } else { it.tcp_note })
            }
        }
    }

    /// `None` where the rows do not support a value.
    pub fn cell(self, summary: &Summary, unit: Unit) -> Option<String> {
        match self {
            Self::Succeeded => Some(summary.succeeded.to_string()),
            Self::Failed => Some(summary.failed().to_string()),
            Self::Capacity => summary
                .server_capacity()
                .map(|it| borne(it)(it.value, f64::round)),
            Self::CapacityInterval => {
                let capacity = summary.server_capacity()?;
                Some(interval(capacity.interval?, borne(capacity)))
            }
            Self::Time(metric, Statistic::Mean) if metric.nature() == Nature::Amortised => {
                Some(unit.time(summary.typical(metric)?))
            }
            Self::Time(metric, statistic) => statistic.of(summary.get(metric)?, unit),
            Self::Count(metric) => Some(summary.get(metric)?.lower_median().to_string()),
            Self::MeanCount(metric) => Some(match summary.get(metric)?.mean()? {
                rare if 0.0 < rare && rare < 0.005 => "<0.01".to_owned(),
                mean => format!("{mean:.2}"),
            }),
            Self::SpeedUp(_) | Self::ComparedInterval(_) | Self::OverOurs(_) => None,
            Self::Relative(of) => of.over_baseline(summary).map(estimated_ratio),
            Self::RelativeInterval(_) if summary.is_baseline() => None,
            Self::RelativeInterval(of) => {
                Some(ratio_interval(of.over_baseline(summary)?.interval?))
            }
        }
    }

    /// The cell for the reference's side of the table.
    pub fn their_cell(self, theirs: &Counterpart, ours: &Summary, unit: Unit) -> Option<String> {
        match (self, theirs) {
            (Self::SpeedUp(by) | Self::OverOurs(by), _) => {
                theirs.ratio(ours, by).map(estimated_ratio)
            }
            (Self::ComparedInterval(by), _) => theirs.ratio(ours, by)?.interval.map(ratio_interval),
            (_, Counterpart::Measured(summary)) => self.cell(summary, unit),
            (Self::Count(metric), _) => Some(theirs.count(metric)?.to_string()),
            // The paper gives whole milliseconds.
            (Self::Time(metric, Statistic::Mean), _) => theirs.time(metric).map(|ns| match unit {
                Unit::Ms => format!("{:.0}", ns / 1e6),
                Unit::S => unit.time(ns),
            }),
            _ => None,
        }
    }
}

fn estimated_ratio(estimate: Estimate) -> String {
    let round = match estimate.bound {
        Bound::Exact => f64::round,
        Bound::Above => f64::floor,
        Bound::Below => f64::ceil,
    };
    estimate.show(|value| ratio(value, round))
}

fn ratio_interval(ends: [f64; 2]) -> String {
    interval(ends, ratio)
}

/// Rounded outwards, so that it keeps its promise.
fn interval([low, high]: [f64; 2], show: impl Fn(f64, fn(f64) -> f64) -> String) -> String {
    match high.is_finite() {
        true => format!("{}–{}", show(low, f64::floor), show(high, f64::ceil)),
        false => format!("> {}", show(low, f64::floor)),
    }
}

impl Statistic {
    pub(super) fn at(percent: usize) -> Self {
        match percent {
            MEDIAN => Self::Median,
            _ => Self::Percentile(percent),
        }
    }

    /// An interval belongs to a percentile just before it, and otherwise to the median.
    pub(super) fn after(self, previous: Option<&Column>) -> Self {
        let (percent, follows_median) = match previous {
            Some(&Column::Time(_, Self::Percentile(percent) | Self::Interval(percent))) => {
                (percent, false)
            }
            other => (
                MEDIAN,
                other.is_some_and(|column| column.milestone().is_some()),
            ),
        };
        match self {
            Self::Margin(_) => Self::Margin((!follows_median).then_some(percent)),
            Self::Interval(_) => Self::Interval(percent),
            other => other,
        }
    }

    fn heading(self) -> String {
        match self {
            Self::Median | Self::Percentile(MEDIAN) => "median".to_owned(),
            Self::Margin(None) => "±".to_owned(),
            Self::Margin(Some(percent)) => Self::Percentile(percent).heading() + " ±",
            Self::Interval(percent) => Self::Percentile(percent).heading() + " CI",
            Self::Percentile(percent) => format!("p{percent}"),
            Self::Deviation => "SD".to_owned(),
            Self::Mean | Self::Min | Self::Max => format!("{self:?}").to_lowercase(),
        }
    }

    fn of(self, times: &Distribution, unit: Unit) -> Option<String> {
        Some(match self {
            Self::Median => unit.estimate(times.median()),
            Self::Margin(percent) => {
                let time = times.estimate(percent.unwrap_or(MEDIAN))?;
                let [low, high] = time.interval.filter(|it| it[1].is_finite())?;
                unit.show((time.value - low).max(high - time.value), f64::ceil)
            }
            Self::Interval(percent) => {
                interval(times.interval(percent)?, |ns, round| unit.show(ns, round))
            }
            Self::Mean => unit.time(times.mean()?),
            Self::Deviation => unit.time(times.deviation()?),
            Self::Min => unit.estimate(times.min()),
            Self::Max => unit.estimate(times.max()),
            Self::Percentile(percent) => unit.estimate(times.estimate(percent)?),
        })
    }
}

#[test]
fn a_capacity_has_the_digits_that_its_interval_bears() {
    for (value, ends, expected) in [
        (7349.0, Some([6912.0, 7688.0]), "7300 6900–7700"),
        (7349.0, Some([5120.0, 8200.0]), "7000 5000–9000"),
        (7349.0, Some([7349.0, 7349.0]), "7350 7340–7350"),
        (10.64, Some([10.31, 10.82]), "10.6 10.3–10.9"),
        (3549.0, None, "3500"),
        (0.2468, None, "0.25"),
    ] {
        let show = borne(Estimate {
            value,
            bound: Bound::Exact,
            interval: ends,
        });
        let range = ends.map_or_else(String::new, |ends| format!(" {}", interval(ends, &show)));
        assert_eq!(show(value, f64::round) + &range, expected);
    }
}
