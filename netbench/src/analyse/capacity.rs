//! The connections per second that one core of the server has the time for.

use super::stats::{self, Bound, Distribution, Estimate, MEDIAN};
use super::summary::Summary;
use crate::case::Metric;

impl Summary {
    /// A simulation cannot tell, since it charges nothing for the kernel, hashing or records.
    pub fn server_capacity(&self) -> Option<Estimate> {
        if self.is_simulated() {
            return None;
        }
        let ahead = self.typical(Metric::ServerPregenNs).unwrap_or(0.0);
        let sources = [
            Metric::ServerBurstNs,
            Metric::ServerWarmNs,
            Metric::ServerCpuNs,
        ];
        let (source, own) = sources
            .into_iter()
            .find_map(|it| Some((it, self.get(it)?)))?;
        // Rows that have only `server_warm_ns` repeat one measurement.
        let has_interval = source != Metric::ServerWarmNs && own.interval(MEDIAN).is_some();
        let interval = || {
            let [least, most] = usual(own);
            let uses = self.case.handshake.keys.uses() as f64;
            let keys = self.paid(Metric::ServerPregenNs);
            let [low, high] = keys.map_or([0.0; 2], |it| usual(&it).map(|ns| ns / uses));
            Some([
                stats::ratio(1e9, most + high.max(ahead))?,
                stats::ratio(1e9, least + low.min(ahead))?,
            ])
        };
        Some(Estimate {
            value: stats::ratio(1e9, own.median().exact()? + ahead)?,
            bound: Bound::Exact,
            interval: has_interval.then(interval).flatten(),
        })
    }
}

/// From the 10th percentile to the 90th, which holds the median's 95% interval. That one would shrink
/// with more samples, as if they were independent, but a machine's drift does not average out.
pub(super) fn usual(times: &Distribution) -> [f64; 2] {
    let rank = times.count().div_ceil(10);
    [rank, times.count() + 1 - rank].map(|rank| times.nth(rank).value)
}

#[test]
fn the_usual_times_hold_the_median_s_interval_and_do_not_shrink() {
    for count in 6..300 {
        let times = Distribution::new(Vec::from_iter(1..=count)).unwrap();
        let ([low, high], [least, most]) = (times.interval(MEDIAN).unwrap(), usual(&times));
        assert!(least <= low && high <= most, "{count}");
        assert!(most - least + 1.0 >= 0.8 * count as f64, "{count}");
    }
}
