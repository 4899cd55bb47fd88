use super::*;

fn ranks(n: u64) -> Distribution {
    Distribution::new((1..=n).rev().collect()).unwrap()
}

/// The ranks at the ends of an interval.
fn ends(n: u64, percent: usize) -> Option<(u64, u64)> {
    let [low, high] = ranks(n).interval(percent)?;
    Some((low as u64, high as u64))
}

#[test]
fn centre_and_spread_of_known_numbers() {
    let sample = Distribution::new(vec![9, 2, 4, 4, 4, 5, 5, 7]).unwrap();
    assert_eq!((sample.min().value, sample.max().value), (2.0, 9.0));
    assert_eq!((sample.median().value, sample.lower_median()), (4.5, 4));
    assert_eq!(sample.mean(), Some(5.0));
    assert_eq!(sample.deviation(), Some((32.0_f64 / 7.0).sqrt()));
}

#[test]
fn intervals_match_the_sign_test() {
    for (n, interval) in [
        (6, (1, 6)),
        (9, (2, 8)),
        (20, (6, 15)),
        (100, (40, 61)),
        (8000, (3912, 4089)),
        (1_000_000, (499_020, 500_981)),
    ] {
        assert_eq!(ends(n, MEDIAN), Some(interval), "n = {n}");
    }
}

#[test]
fn ranks_agree_with_exact_binomial_sums() {
    let mut pascal = vec![1_u128];
    for n in 1..=120 {
        pascal = Vec::from_iter((0..=n).map(|k| pascal[k.max(1) - 1..n.min(k + 1)].iter().sum()));
        let rare = |k: &usize| 40 * pascal[..*k].iter().sum::<u128>() <= 1 << n;
        let rank = (1..n).take_while(rare).last();
        let exact = rank.map(|k| (k as u64, (n + 1 - k) as u64));
        assert_eq!(ends(n as u64, MEDIAN), exact, "n = {n}");
    }
}

#[test]
fn intervals_cover_the_truth_of_a_skewed_distribution() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut exponential = |median: f64| {
        let draw = |_| (-(1.0 - random.f64()).log2() * median) as u64;
        Distribution::new((0..20).map(draw).collect()).unwrap()
    };
    let (mut medians, mut ratios) = (0, 0);
    for _ in 0..4000 {
        let (slow, fast) = (exponential(3e6), exponential(1e6));
        let [low, high] = fast.interval(MEDIAN).unwrap();
        medians += u32::from((low..=high).contains(&1e6));
        let [low, high] = slow.ratio_interval(&fast, MEDIAN).unwrap();
        ratios += u32::from((low..=high).contains(&3.0));
    }
    // Ranks 6 and 15 of 20 cover 95.86%: 3834 times, with a standard deviation of 13.
    assert!((3795..3875).contains(&medians), "{medians}");
    assert!(ratios >= 3800, "{ratios}");
}

/// The ranks are from exact sums of fractions.
#[test]
fn tail_intervals_have_the_binomial_ranks() {
    for (n, percent, interval) in [
        (71, 95, None),
        (72, 95, Some((64, 72))),
        (300, 95, Some((277, 293))),
        (367, 99, None),
        (368, 99, Some((360, 368))),
        (1000, 99, Some((983, 997))),
    ] {
        assert_eq!(ends(n, percent), interval, "p{percent} of {n}");
    }
}

#[test]
fn tail_intervals_cover_at_about_their_stated_rate() {
    const TRIALS: u32 = 2000;
    // Inverse distribution functions: uniform, exponential, Pareto, and 3% of timeouts.
    let shapes: [fn(f64) -> f64; 4] = [
        |u| u,
        |u| -(1.0 - u).ln(),
        |u| (1.0 - u).powf(-1.0 / 1.5),
        |u| if u < 0.97 { u } else { 1000.0 + u },
    ];
    let mut random = fastrand::Rng::with_seed(2);
    for (shape, quantile) in shapes
        .map(|shape| move |u| (shape(u) * 1e9) as u64)
        .iter()
        .enumerate()
    {
        for (percent, n) in [(95, 300), (99, 1000)] {
            let truth = quantile(percent as f64 / 100.0);
            let mut covers = || {
                let sample = Distribution::new((0..n).map(|_| quantile(random.f64())).collect());
                let [low, high] = sample.unwrap().interval(percent).unwrap();
                u32::from((low..=high).contains(&(truth as f64)))
            };
            let rate = f64::from((0..TRIALS).map(|_| covers()).sum::<u32>()) / f64::from(TRIALS);
            println!("shape {shape}, p{percent} of {n}: {rate}");
            // Ranks are whole, so the true rates are 96.7% and 97.6%. The standard error is 0.4%.
            assert!(
                (0.95..0.99).contains(&rate),
                "shape {shape}, p{percent}: {rate}"
            );
        }
    }
}

#[test]
fn ratios_are_finite_or_absent() {
    assert_eq!(ranks(20).ratio_interval(&ranks(6), MEDIAN), None);
    assert_eq!(
        ranks(20).ratio_interval(&ranks(7), MEDIAN),
        Some([5.0 / 7.0, 16.0])
    );
    let zeros = Distribution::new(vec![0; 20]).unwrap();
    assert_eq!(ratio(0.0, 0.0), None);
    assert_eq!(ranks(20).ratio_interval(&zeros, MEDIAN), None);
}

#[test]
fn small_samples_claim_nothing() {
    assert!(Distribution::new(Vec::new()).is_none());
    assert_eq!(ranks(1).deviation(), None);
    assert_eq!(ranks(5).interval(MEDIAN), None);
    let percentile = |n, percent| ranks(n).estimate(percent).map(|it| it.value);
    assert_eq!([percentile(19, 95), percentile(20, 95)], [None, Some(19.0)]);
    assert_eq!(
        [percentile(99, 99), percentile(100, 99)],
        [None, Some(99.0)]
    );
}

fn cut_off(all: &[u64], limit: u64) -> Distribution {
    let (done, late): (Vec<u64>, Vec<u64>) = all.iter().partition(|&&it| it <= limit);
    Distribution::with_timeouts(done, vec![limit; late.len()]).unwrap()
}

/// The uncut sample, which a run never sees, is the independent answer.
#[test]
fn a_timeout_leaves_each_quantile_as_it_was_or_makes_it_a_true_bound() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut seen = [0; 2];
    for _ in 0..2000 {
        let mut draw = |n| Vec::from_iter((0..n).map(|_| (1e6 / (1.0 - random.f64())) as u64));
        let samples = [draw(101), draw(450)];
        let limit = (1e6 * 300f64.powf(random.f64())) as u64;
        let [whole, other_whole] = samples.clone().map(|it| Distribution::new(it).unwrap());
        let [cut, other_cut] = samples.map(|it| cut_off(&it, limit));
        for percent in [MEDIAN, 95, 99] {
            let pairs = [
                (other_cut.estimate(percent), other_whole.estimate(percent)),
                (
                    cut.over(&other_cut, percent),
                    whole.over(&other_whole, percent),
                ),
            ];
            for (ours, truth) in pairs.into_iter().filter_map(|(a, b)| a.zip(b)) {
                seen[usize::from(ours.bound == Bound::Exact)] += 1;
                assert!(match ours.bound {
                    Bound::Exact => truth.value == ours.value,
                    Bound::Above => truth.value > ours.value,
                    Bound::Below => truth.value < ours.value,
                });
                if let Some(([low, high], [true_low, true_high])) =
                    ours.interval.zip(truth.interval)
                {
                    assert!(low <= true_low && true_high <= high);
                }
            }
        }
    }
    assert!(seen.iter().all(|&count| count > 2000), "{seen:?}");
}

#[test]
fn timeouts_count_in_every_rank_and_leave_no_mean() {
    let times = cut_off(&Vec::from_iter(1..=400), 357);
    let shown = |percent| times.estimate(percent).unwrap().show(|it| it.to_string());
    assert_eq!([MEDIAN, 95, 99].map(shown), ["200.5", "> 357", "> 357"]);
    assert_eq!(times.interval(MEDIAN), Some([180.0, 221.0]));
    assert_eq!(times.interval(99), Some([357.0, f64::INFINITY]));
    assert_eq!((times.mean(), times.deviation()), (None, None));
    assert_eq!(times.over(&times, 99), None);
}

#[test]
fn intervals_of_shares_have_their_closed_forms() {
    let near = |a: f64, b: f64| assert!((a - b).abs() < 1e-9, "{a} {b}");
    near(most_share(0, 30, 0.025), 1.0 - 0.025_f64.powf(1.0 / 30.0));
    near(most_share(29, 30, 0.025), 0.975_f64.powf(1.0 / 30.0));
    let ([low, high], share) = (
        rate_ratio_interval([(8, 50), (0, 100)], 0.05),
        0.025_f64.powf(0.125),
    );
    near(low, 2.0 * share / (1.0 - share));
    assert!(high.is_infinite());
}

#[test]
fn the_interval_of_a_mean_holds_student_s() {
    for (n, t) in [(7, 2.447), (31, 2.042), (121, 1.980)] {
        let values = Distribution::new(Vec::from_iter(1..=n)).unwrap();
        let error = ((n + 1) as f64 / 12.0).sqrt();
        let margin = values.mean_interval(0.05).unwrap()[1] - (n + 1) as f64 / 2.0;
        assert!((1.0..1.35).contains(&(margin / (t * error))), "{n}");
    }
}
