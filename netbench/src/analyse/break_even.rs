//! How fast a declared NIKE must derive for the subject to be faster than a rival.

use super::axis::{Axis, Curve};
use super::criterion::Criterion;
use super::stats::{Bound, Estimate};
use super::summary::{Role, Summary};
use super::verdict::{Lead, Verdict};
use super::warnings::is_marked;
use crate::case::Handshake;

pub(crate) struct BreakEven<'a> {
    /// Without its time to derive.
    pub subject: Handshake,
    pub rival: &'a Handshake,
    /// A time to derive, in milliseconds, under which the subject is faster. It is interpolated between a
    /// time that wins and one that does not, or is a bound where all clear results agree.
    pub limit: Option<Estimate>,
    /// A warning bears on the rival, or on a time next to the limit.
    pub is_marked: bool,
}

/// For each sweep of `derive` among the cases of one link, and each of its fair rivals.
pub(crate) fn of<'a>(cases: &[&'a Summary], by: Criterion) -> Vec<BreakEven<'a>> {
    let mut found = Vec::new();
    let axes = Axis::of_handshakes(cases).into_iter();
    for sweep in axes
        .filter(|it| it.key().name == "derive")
        .flat_map(|it| it.sweeps(cases))
    {
        let is_swept = |it: &&Curve| it.points.len() > 1 && it.points[0].1.role != Role::Bystander;
        for curve in sweep.curves.iter().filter(is_swept) {
            let rivals = sweep.others.iter().filter(|rival| {
                // Only the swept one has a time to derive, so here the two may change places.
                let is_opponent = ![Role::Bystander, curve.points[0].1.role].contains(&rival.role);
                is_opponent && curve.rest.terms() == rival.case.handshake.terms()
            });
            found.extend(rivals.map(|rival| against(curve, rival, by)));
        }
    }
    found
}

fn against<'a>(curve: &Curve<'_>, rival: &'a Summary, by: Criterion) -> BreakEven<'a> {
    // Latency is linear in the inverse of a speed, as it is in that of a link's rate.
    let lead = |&(ms, ours): &(f64, _)| Lead::new(ms.recip(), ours, rival, by);
    let leads = Vec::from_iter(curve.points.iter().rev().filter_map(lead));
    let limit = match Verdict::measured(&leads) {
        Some(Verdict::Above(speed)) => Some((speed, Bound::Exact)),
        Some(Verdict::Within(true, [slowest, _])) => Some((slowest, Bound::Above)),
        Some(Verdict::Within(false, [_, fastest])) => Some((fastest, Bound::Below)),
        _ => None,
    };
    let limit = limit.map(|(speed, bound)| Estimate {
        value: speed.recip(),
        bound,
        interval: None,
    });
    let is_under = |(time, _): &(f64, _)| limit.is_some_and(|ms| *time < ms.value);
    let next = curve.points.partition_point(is_under);
    let mut neighbours = curve.points.iter().skip(next.saturating_sub(1)).take(2);
    BreakEven {
        subject: curve.rest.clone(),
        rival: &rival.case.handshake,
        limit,
        is_marked: is_marked(rival) || neighbours.any(|(_, summary)| is_marked(summary)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analyse::results::tests::load;
    use crate::case::examples::{changed, row};

    /// OPTLS takes 100 ms and two derivations.
    fn limit(derive_ms: &[u64], rival_ms: u64) -> (Bound, f64) {
        let optls = derive_ms.iter().map(|ms| {
            changed(row(1, (100 + 2 * ms) * 1_000_000), |series| {
                let models = format!("n: nike, public_key 80 B, derive {ms} ms");
                series.case.handshake.compute.models = models.try_into().unwrap();
                series.case.handshake.protocol = "optls".parse().unwrap();
                series.number = ms + 2;
            })
        });
        let rival = changed(row(1, rival_ms * 1_000_000), |series| {
            series.case.handshake.protocol = "tls".parse().unwrap();
            series.number = 1;
        });
        let results = load(&Vec::from_iter(optls.chain([rival]))).unwrap();
        let found = of(&Vec::from_iter(&results.cases), results.chosen.main());
        assert_eq!(found.len(), 1);
        found[0].limit.map(|ms| (ms.bound, ms.value)).unwrap()
    }

    #[test]
    fn the_limit_is_where_the_lines_cross_and_is_never_extrapolated() {
        assert!(matches!(
            limit(&[1, 10, 100], 150),
            (Bound::Exact, 24.999..25.001)
        ));
        assert!(matches!(limit(&[0, 10], 105), (Bound::Exact, 2.499..2.501)));
        assert_eq!(limit(&[1, 8], 150), (Bound::Above, 8.0));
        assert_eq!(limit(&[32, 100], 150), (Bound::Below, 32.0));
    }
}
