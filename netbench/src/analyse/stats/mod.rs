//! Statistics that appear only when the sample supports them. Where a timeout hides one, it is a bound.

mod values;

use csidh_lab::sorted;

pub(crate) use self::values::Values;

/// As a percentile.
pub(crate) const MEDIAN: usize = 50;

/// How the truth stands to a figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bound {
    Exact,
    Above,
    Below,
}

impl Bound {
    /// What stands before the figure.
    pub fn sign(self) -> &'static str {
        match self {
            Self::Exact => "",
            Self::Above => "> ",
            Self::Below => "< ",
        }
    }
}

/// A value, and its 95% confidence interval where the samples support one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub value: f64,
    pub bound: Bound,
    /// Its upper end is infinite where that falls among timeouts.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    pub fn map(self, convert: fn(f64) -> f64) -> Self {
        Self {
            value: convert(self.value),
            interval: self.interval.map(|ends| ends.map(convert)),
            ..self
        }
    }

    /// The interval, or the value alone.
    pub fn ends(self) -> [f64; 2] {
        self.interval.unwrap_or([self.value; 2])
    }

    /// The value and the finite ends, which an axis must hold.
    pub fn span(self) -> impl Iterator<Item = f64> {
        let all = self.ends().into_iter().chain([self.value]);
        all.filter(|it| it.is_finite())
    }

    /// Without an interval. It is unknown where both are bounds.
    pub fn over(self, other: Self) -> Option<Self> {
        Some(Self {
            value: ratio(self.value, other.value)?,
            bound: match (self.bound, other.bound) {
                (bound, Bound::Exact) => bound,
                (Bound::Exact, _) => Bound::Below,
                _ => return None,
            },
            interval: None,
        })
    }

    /// `None` for a bound.
    pub fn exact(self) -> Option<f64> {
        (self.bound == Bound::Exact).then_some(self.value)
    }

    pub fn show(self, digits: impl Fn(f64) -> String) -> String {
        format!("{}{}", self.bound.sign(), digits(self.value))
    }
}

/// A sample that is sorted and not empty.
#[derive(Clone, Debug)]
pub(crate) struct Distribution {
    /// What was observed, and then a lower bound for each timeout.
    ranked: Values,
    observed: usize,
}

impl Distribution {
    pub fn new(values: Vec<u64>) -> Option<Self> {
        Self::with_timeouts(values, Vec::new())
    }

    /// Each timeout ranks above every value, and is known to have lasted as long as it says.
    pub fn with_timeouts(values: impl Into<Values>, timeouts: Vec<u64>) -> Option<Self> {
        let mut ranked = values.into();
        let (observed, slowest) = (ranked.len(), ranked.iter().max().unwrap_or(0));
        ranked.extend(timeouts.into_iter().map(|least| least.max(slowest)));
        ranked.sort();
        (!ranked.is_empty()).then_some(Self { ranked, observed })
    }

    /// Those that were observed, in ascending order.
    pub fn values(&self) -> impl Iterator<Item = u64> + Clone {
        self.ranked.iter().take(self.observed)
    }

    /// How many those are.
    pub fn observed(&self) -> usize {
        self.observed
    }

    /// With the timeouts.
    pub fn count(&self) -> usize {
        self.ranked.len()
    }

    /// The value of this rank, counted from 1.
    pub fn nth(&self, rank: usize) -> Estimate {
        Estimate {
            value: self.ranked.at(rank - 1) as f64,
            bound: match rank > self.observed {
                true => Bound::Above,
                false => Bound::Exact,
            },
            interval: None,
        }
    }

    pub fn min(&self) -> Estimate {
        self.nth(1)
    }

    pub fn max(&self) -> Estimate {
        self.nth(self.count())
    }

    /// The median that was really observed, for counts.
    pub fn lower_median(&self) -> u64 {
        self.ranked.at((self.count() - 1) / 2)
    }

    pub fn median(&self) -> Estimate {
        let upper = self.nth(self.count() / 2 + 1);
        let value = sorted::median(self.count(), |index| self.ranked.at(index));
        Estimate { value, ..upper }
    }

    /// One timeout leaves it unknown.
    pub fn mean(&self) -> Option<f64> {
        (self.observed == self.count()).then(|| sorted::mean(self.values()))
    }

    /// The sample standard deviation, from two values on.
    pub fn deviation(&self) -> Option<f64> {
        self.mean().and_then(|_| sorted::deviation(self.values()))
    }

    /// The median, or a nearest-rank percentile once some value lies beyond it: 20 values for the 95th.
    pub fn estimate(&self, percent: usize) -> Option<Estimate> {
        let estimate = match (percent, (self.count() * percent).div_ceil(100)) {
            (MEDIAN, _) => self.median(),
            (_, rank) if rank < self.count() => self.nth(rank),
            _ => return None,
        };
        Some(Estimate {
            interval: self.interval(percent),
            ..estimate
        })
    }

    /// An interval that holds the true percentile with probability 95% or more. The median needs
    /// 6 values, the 95th 72, and the 99th 368.
    pub fn interval(&self, percent: usize) -> Option<[f64; 2]> {
        self.interval_missing(percent, 0.05)
    }

    /// That interval, or with too few samples for it, the range.
    pub fn bounds(&self, percent: usize) -> [f64; 2] {
        (self.interval(percent)).unwrap_or(self.between(1, self.count()))
    }

    /// This percentile over `other`'s. It is unknown where timeouts hide both.
    pub fn over(&self, other: &Self, percent: usize) -> Option<Estimate> {
        Some(Estimate {
            interval: self.ratio_interval(other, percent),
            ..self.estimate(percent)?.over(other.estimate(percent)?)?
        })
    }

    /// An interval that holds this true percentile over `other`'s with probability 95% or more; for
    /// medians, from seven values each on. It fails only if one of two 97.5% intervals does (Bonferroni).
    fn ratio_interval(&self, other: &Self, percent: usize) -> Option<[f64; 2]> {
        let [low, high] = self.interval_missing(percent, 0.025)?;
        let [other_low, other_high] = other.interval_missing(percent, 0.025)?;
        (other_low > 0.0).then(|| [low / other_high, high / other_low])
    }

    /// An interval that misses the true percentile with probability `chance` at most, half on each side.
    ///
    /// It assumes no shape of distribution: the number of values under the percentile is binomial.
    fn interval_missing(&self, percent: usize, chance: f64) -> Option<[f64; 2]> {
        let [low, high] = self.safe_ranks(percent, chance);
        (low > 0 && high > 0).then(|| self.between(low, self.count() + 1 - high))
    }

    /// A ratio's 97.5% interval, widened until it misses with `chance`, or holds the whole sample.
    pub fn wide_interval(&self, percent: usize, chance: f64) -> Option<[f64; 2]> {
        self.interval_missing(percent, 0.025)?;
        let [low, high] = self.safe_ranks(percent, chance).map(|rank| rank.max(1));
        Some(self.between(low, self.count() + 1 - high))
    }

    /// The median's interval if the values came in so many clusters, each worth only one.
    pub fn clustered_interval(&self, clusters: usize, chance: f64) -> [f64; 2] {
        let outside = safe_rank(clusters, 0.5, chance / 2.0).saturating_sub(1);
        let rank = outside * self.count() / clusters.max(1) + 1;
        self.between(rank, self.count() + 1 - rank)
    }

    /// Counted from below, and from above.
    fn safe_ranks(&self, percent: usize, chance: f64) -> [usize; 2] {
        [percent, 100 - percent]
            .map(|side| safe_rank(self.count(), side as f64 / 100.0, chance / 2.0))
    }

    /// Student's interval of the mean, from seven values on. It is a little wide, since it takes t from the
    /// bound P(|T| > t) <= (1 + t²/ν)^(-ν/2). Unlike the others, it trusts the sample to show the tail.
    pub fn mean_interval(&self, chance: f64) -> Option<[f64; 2]> {
        let (mean, n) = (self.mean()?, self.count() as f64);
        let t = ((n - 1.0) * (chance.powf(-2.0 / (n - 1.0)) - 1.0)).sqrt();
        let margin = t * self.deviation()? / n.sqrt();
        (n >= 7.0).then_some([(mean - margin).max(0.0), mean + margin])
    }

    fn between(&self, low_rank: usize, high_rank: usize) -> [f64; 2] {
        let high = self.nth(high_rank).exact().unwrap_or(f64::INFINITY);
        [self.nth(low_rank).value, high]
    }
}

/// The largest k with P(Binomial(n, p) < k) <= `chance`.
fn safe_rank(n: usize, p: f64, chance: f64) -> usize {
    // In logarithms, since (1 - p)^n underflows.
    let mut log_term = n as f64 * (1.0 - p).ln();
    let (mut tail, mut k) = (log_term.exp(), 0);
    while tail <= chance {
        k += 1;
        log_term += ((n - k + 1) as f64 / k as f64 * p / (1.0 - p)).ln();
        tail += log_term.exp();
    }
    k
}

/// The share of events beyond which so few of `n` have no more than this `chance` (Clopper and Pearson).
pub(crate) fn most_share(events: usize, n: usize, chance: f64) -> f64 {
    if events == n {
        return 1.0;
    }
    let halve = |[low, high]: [f64; 2], _| match (low + high) / 2.0 {
        middle if safe_rank(n, middle, chance) > events => [low, middle],
        middle => [middle, high],
    };
    (0..40).fold([0.0, 1.0], halve)[1]
}

/// The first rate over the second, each given as events and trials. It misses with `chance`:
/// of all the events, the number that fall to the first is binomial.
pub(crate) fn rate_ratio_interval([first, second]: [(u64, u64); 2], chance: f64) -> [f64; 2] {
    let most_odds = |events: u64| {
        let share = most_share(events as usize, (first.0 + second.0) as usize, chance / 2.0);
        share / (1.0 - share)
    };
    [1.0 / most_odds(second.0), most_odds(first.0)]
        .map(|odds| odds * second.1 as f64 / first.1 as f64)
}

pub(crate) fn ratio(numerator: f64, denominator: f64) -> Option<f64> {
    Some(numerator / denominator).filter(|ratio| ratio.is_finite())
}

#[cfg(test)]
mod tests;
