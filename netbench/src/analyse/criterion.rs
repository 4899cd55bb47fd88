//! The time by which cases are compared: a quantile of the time to one milestone.

use super::stats::{Estimate, MEDIAN};
use super::summary::Summary;
use crate::case::order::places;
use crate::case::{Goal, Metric};

/// Loss leaves the median alone long after it has wrecked the tail.
pub(crate) const TAIL: usize = 95;

/// A key that orders times from the least up, and puts a missing one last.
pub(crate) fn rank(time: Option<Estimate>) -> u64 {
    // The bits of a float that is not negative are in the order of its value.
    time.map_or(u64::MAX, |it| it.value.to_bits())
}

/// What the user or the experiment chose to compare. The cases decide the rest.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Chosen {
    pub goal: Option<Goal>,
    pub percent: Option<usize>,
}

impl Chosen {
    pub fn main(self) -> Criterion {
        Criterion {
            goal: self.goal.unwrap_or_default().metric(),
            percent: self.percent.unwrap_or(MEDIAN),
        }
    }

    /// The main one first. Unless they were chosen, a workload adds the last byte, and loss or a recording the tail.
    pub fn all<'a>(self, cases: impl Iterator<Item = &'a Summary> + Clone) -> Vec<Criterion> {
        let has_workload = cases.clone().any(|it| it.case.handshake.has_workload());
        let has_tail =
            (cases.clone()).any(|it| it.case.link.loss_ppm > Some(0) || it.case.link.is_recorded());
        let main = self.main();
        let goals = [main.goal, Metric::LastByteNs];
        let goals = &goals[..=usize::from(has_workload && self.goal.is_none())];
        let percents = &[main.percent, TAIL][..=usize::from(has_tail && self.percent.is_none())];
        let all = |&goal| {
            percents
                .iter()
                .map(move |&percent| Criterion { goal, percent })
        };
        goals.iter().flat_map(all).collect()
    }

    /// The milestones of [`all`](Self::all).
    pub fn goals<'a>(self, cases: impl Iterator<Item = &'a Summary> + Clone) -> Vec<Metric> {
        let percent = Some(MEDIAN);
        Vec::from_iter(Self { percent, ..self }.all(cases).iter().map(|it| it.goal))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Criterion {
    pub goal: Metric,
    pub percent: usize,
}

impl Criterion {
    /// In milliseconds.
    pub fn of(self, summary: &Summary) -> Option<Estimate> {
        let ns = summary.get(self.goal)?.estimate(self.percent)?;
        Some(ns.map(|ns| ns / 1e6))
    }

    /// Its interval in nanoseconds, or with too few samples for one, the range.
    pub fn bounds(self, summary: &Summary) -> Option<[f64; 2]> {
        Some(summary.get(self.goal)?.bounds(self.percent))
    }

    /// `ours` over `theirs`, if both times start at the same point.
    pub fn ratio(self, ours: &Summary, theirs: &Summary) -> Option<Estimate> {
        if self.goal == Metric::HandshakeNs && ours.is_quic() != theirs.is_quic() {
            return None;
        }
        (ours.get(self.goal)?).over(theirs.get(self.goal)?, self.percent)
    }

    /// The baseline's own is exactly 1.
    pub fn over_baseline(self, summary: &Summary) -> Option<Estimate> {
        let mut ratio = self.ratio(summary, summary.baseline.as_ref()?)?;
        if summary.is_baseline() {
            ratio.interval = Some([1.0; 2]);
        }
        Some(ratio)
    }

    /// Link by link, fastest first, with those that have no time at the end.
    pub fn sort(self, cases: &mut [Summary]) {
        let links = places(cases.iter().map(|it| it.case.link.clone()));
        cases.sort_by_cached_key(|it| (links[&it.case.link], rank(self.of(it))));
    }

    /// Whether the first is faster, with no overlap of the intervals.
    pub fn clearly_ahead(self, first: &Summary, second: &Summary) -> bool {
        (self.bounds(first).zip(self.bounds(second))).is_some_and(|(a, b)| a[1] < b[0])
    }

    /// "Median" or "p95".
    pub fn statistic(self) -> String {
        match self.percent {
            MEDIAN => "Median".to_owned(),
            percent => format!("p{percent}"),
        }
    }

    /// "Median time to the server's Finished"
    pub fn title(self) -> String {
        match (self.percent, self.goal.goal()) {
            (MEDIAN, goal) => format!("Median time to {goal}"),
            (percent, goal) => format!("{percent}th percentile of the time to {goal}"),
        }
    }

    /// "the server's Finished", or "the server's Finished, at p95"
    pub fn target(self) -> String {
        match self.percent {
            MEDIAN => self.goal.goal().to_owned(),
            percent => format!("{}, at p{percent}", self.goal.goal()),
        }
    }
}
