use fastrand::Rng;

use super::*;
use crate::analyse::results::tests::load;
use crate::analyse::stats::{Distribution, MEDIAN};
use crate::case::Metric::{self, *};
use crate::case::examples::row;

const TIME: Quantity = Quantity::Quantile(SfinRecvNs, MEDIAN);
const CPU: Quantity = Quantity::Quantile(ClientCpuNs, MEDIAN);

/// A case of these values and failures alone.
fn case(metric: Metric, values: impl IntoIterator<Item = u64>, timeouts: usize) -> Summary {
    thread_local!(static BLANK: Summary = load(&[row(1, 1)]).unwrap().cases.remove(0));
    let (mut summary, values) = (BLANK.with(Summary::clone), Vec::from_iter(values));
    (summary.succeeded, summary.timed_out) = (values.len() as u64, timeouts as u64);
    summary.failures = [("timeout".to_owned(), timeouts as u64)].into();
    summary.distributions.fill(None);
    summary.distributions[metric as usize] =
        Distribution::with_timeouts(values, vec![9000; timeouts]);
    summary
}

fn outcome(quantity: Quantity, new: &Summary, old: &Summary) -> Outcome {
    check(&[(new, old)], &[quantity], 0.05)[0].outcome
}

fn is_worse(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Worse(_))
}

/// In how many of 50 pairs of runs the gate fails, if the first of their cases slows down by `factor`.
fn alarms(
    cases: usize,
    samples: usize,
    factor: f64,
    limit: f64,
    draw: fn(&mut Rng) -> f64,
) -> usize {
    let fails = |seed: &u64| {
        let mut rng = Rng::with_seed(*seed);
        let mut one = |factor: f64| {
            let times = (0..samples).map(|_| (1e8 * factor * draw(&mut rng)) as u64);
            case(SfinRecvNs, times, 0)
        };
        let factors = (0..cases).map(|place| if place == 0 { factor } else { 1.0 });
        let runs = Vec::from_iter(factors.map(|factor| (one(factor), one(1.0))));
        let pairs = Vec::from_iter(runs.iter().map(|(new, old)| (new, old)));
        let checks = check(&pairs, &[TIME, Quantity::Mean(SfinRecvNs)], limit);
        assert!(
            !checks
                .iter()
                .any(|it| matches!(it.outcome, Outcome::Blind(_)))
        );
        checks.iter().any(|it| is_worse(it.outcome))
    };
    (0..50).filter(fails).count()
}

/// Up to 10% above the floor, and mostly near it.
fn skewed(rng: &mut Rng) -> f64 {
    1.0 + 0.1 * rng.f64().powi(3)
}

/// A fifth of the attempts wait for a timer.
fn lossy(rng: &mut Rng) -> f64 {
    skewed(rng) + if rng.f64() < 0.2 { 10.0 } else { 0.0 }
}

#[test]
fn equal_runs_pass_and_a_slowdown_of_15_percent_in_one_case_fails() {
    for (samples, draw) in [(30, skewed as fn(&mut Rng) -> f64), (200, lossy)] {
        assert!(alarms(6, samples, 1.0, 0.05, draw) <= 2);
        assert_eq!(alarms(6, samples, 1.15, 0.05, draw), 50);
        assert!(alarms(6, samples, 1.04, 0.05, draw) <= 2);
        assert_eq!(alarms(1, samples, 0.85, 0.05, draw), 0);
    }
}

#[test]
fn many_noisy_cases_raise_no_more_alarms_even_without_a_margin() {
    assert!(alarms(200, 40, 1.0, 0.0, |rng| -rng.f64().ln()) <= 2);
}

#[test]
fn intervals_widen_with_the_number_of_checks() {
    // Of 100 values, ranks 39 and 62 leave 1.25% on each side, and ranks 32 and 69 leave 0.0125%.
    let [old, new] = [100, 140].map(|least| case(SfinRecvNs, least + 1..=least + 100, 0));
    for (count, expected) in [
        (1, Outcome::Worse([179.0 / 162.0, 202.0 / 139.0])),
        (100, Outcome::Open([172.0 / 169.0, 209.0 / 132.0])),
    ] {
        assert_eq!(
            check(&vec![(&new, &old); count], &[TIME], 0.05)[0].outcome,
            expected
        );
    }
}

#[test]
fn bytes_need_one_attempt_and_fail_from_the_limit_on() {
    let (bytes, old) = (Quantity::typical(WireBytes), case(WireBytes, [2000], 0));
    for (new, limit, fails) in [
        (2099, 0.05, false),
        (2100, 0.05, true),
        (2000, 0.0, false),
        (2001, 0.0, true),
    ] {
        let new = case(WireBytes, [new], 0);
        assert_eq!(
            is_worse(check(&[(&new, &old)], &[bytes], limit)[0].outcome),
            fails
        );
    }
}

#[test]
fn less_capacity_is_worse() {
    let [quick, slow] = [1000, 1150].map(|ns| case(ServerBurstNs, [ns; 9], 0));
    assert!(is_worse(outcome(Quantity::Capacity, &slow, &quick)));
    assert_eq!(outcome(Quantity::Capacity, &quick, &slow), Outcome::Within);
}

#[test]
fn computing_may_drift_as_far_as_it_varied_however_many_samples_there_are() {
    let [old, drifted, slower] = [900, 1000, 1200].map(|ns| case(ClientCpuNs, ns..ns + 200, 0));
    assert!(CPU.ratio(&drifted, &old).unwrap().ends()[0] > 1.05);
    assert!(matches!(outcome(CPU, &drifted, &old), Outcome::Open(_)));
    assert!(is_worse(outcome(CPU, &slower, &old)));
    // Of 100 runs, 38 may lie beyond each end.
    let [often_old, often_new] = [&old, &drifted].map(|it| Summary {
        runs: (0..100).map(|run| run.to_string()).collect(),
        ..it.clone()
    });
    assert_eq!(
        outcome(CPU, &often_new, &often_old),
        Outcome::Worse([1076.0 / 1023.0, 1123.0 / 976.0])
    );
    // A time that is all computing drifts too.
    let [old, drifted] = [old, drifted].map(|mut it| {
        it.distributions[SfinRecvNs as usize] = it.get(ClientCpuNs).cloned();
        it
    });
    assert!(matches!(outcome(TIME, &drifted, &old), Outcome::Open(_)));
}

#[test]
fn new_failures_count_whatever_the_columns() {
    let failing = |count| case(SfinRecvNs, vec![100; 50 - count], count);
    // Six failures all fall to one of two equal runs with a chance of 1 in 64, and five of 1 in 32.
    for (new, old, fails) in [(6, 0, true), (5, 0, false), (12, 10, false), (0, 10, false)] {
        let (new, old) = (failing(new), failing(old));
        let checks = check(&[(&new, &old)], &[TIME], 0.05);
        assert_eq!(checks[0].outcome, Outcome::Within);
        assert_eq!(is_worse(checks[1].outcome), fails);
    }
}

#[test]
fn what_could_never_fail_is_told_apart_from_a_pass() {
    let times = |count, timeouts| case(SfinRecvNs, vec![100; count], timeouts);
    let (tail, mean) = (
        Quantity::Quantile(SfinRecvNs, 95),
        Quantity::Mean(SfinRecvNs),
    );
    let (sound, other) = (times(100, 0), case(WireBytes, [1], 0));
    for (quantity, new, old, why) in [
        (TIME, &times(6, 0), &sound, Blindness::FewSamples),
        (tail, &sound, &times(85, 0), Blindness::FewSamples),
        (tail, &times(10, 0), &times(10, 0), Blindness::FewSamples),
        (tail, &sound, &times(90, 10), Blindness::Timeouts),
        (mean, &times(99, 1), &sound, Blindness::Timeouts),
        (TIME, &other, &sound, Blindness::EmptyInNew),
        (TIME, &sound, &other, Blindness::EmptyInOld),
    ] {
        assert_eq!(outcome(quantity, new, old), Outcome::Blind(why));
    }
    assert_eq!(outcome(TIME, &times(7, 0), &times(7, 0)), Outcome::Within);
    assert_eq!(
        outcome(tail, &times(80, 20), &sound),
        Outcome::Worse([90.0, f64::INFINITY])
    );
}
