//! Distributions, with fixed seeds. Each bound is 4.5 standard deviations.

mod common;

use std::collections::{BTreeSet, HashMap};

use common::toy::{P419, P12011};
use common::{exponents_of, key_from, seeded};
use csidh::{Parameters, Scheme};

const DEVIATIONS: f64 = 4.5;

#[test]
fn keys_are_uniform_on_small_key_spaces() {
    for parameters in P419.variants().into_iter().chain([P12011.ctidh()]) {
        let mut evaluator = seeded(&Scheme::new(&parameters, None).unwrap(), 1);
        let (keys, each) = (parameters.log2_keys().exp2().round(), 200.0);
        let mut seen = HashMap::<_, f64>::new();
        for _ in 0..(keys * each) as usize {
            let key = evaluator.generate_secret_key().unwrap();
            *seen.entry(exponents_of(&key)).or_default() += 1.0;
        }
        assert_eq!(seen.len(), keys as usize);
        let chi_squared: f64 = seen.values().map(|n| (n - each).powi(2) / each).sum();
        let limit = keys - 1.0 + DEVIATIONS * (2.0 * (keys - 1.0)).sqrt();
        assert!(
            chi_squared < limit,
            "{chi_squared}: {}",
            parameters.to_toml()
        );
    }
}

#[test]
fn keys_reach_every_prime_of_every_batch_with_each_sign() {
    for name in Parameters::builtin_names() {
        let scheme = Scheme::named(name).unwrap();
        let description: toml::Table = scheme.parameters().to_toml().parse().unwrap();
        let numbers = |key: &str| {
            let list = description.get(key)?.as_array()?.iter();
            Some(Vec::from_iter(
                list.map(|n| n.as_integer().unwrap() as usize),
            ))
        };
        let all = scheme.parameters().small_primes().len();
        let skip = description["skip"].as_integer().unwrap() as usize;
        let sizes = numbers("sizes").unwrap_or(vec![1; all - skip]);
        let bounds = numbers("bounds").unwrap_or(vec![1; sizes.len()]);
        let used = sizes
            .iter()
            .zip(bounds)
            .flat_map(|(&size, bound)| vec![bound > 0; size]);
        let signs: &[i8] = if name == "mcr-512" { &[1] } else { &[-1, 1] };
        let used = (skip..).zip(used).filter(|(_, used)| *used);
        let expected =
            BTreeSet::from_iter(used.flat_map(|(i, _)| signs.iter().map(move |&sign| (i, sign))));

        let (mut evaluator, mut seen) = (seeded(&scheme, 1), BTreeSet::new());
        for _ in 0..500 {
            let exponents = exponents_of(&evaluator.generate_secret_key().unwrap());
            seen.extend(
                exponents
                    .iter()
                    .map(|e| e.signum())
                    .enumerate()
                    .filter(|(_, sign)| *sign != 0),
            );
        }
        assert_eq!(seen, expected, "{name}");
    }
}

/// Left alone, the primes 7, 11 and 13 would fail at their own rates, and a dummy never.
#[test]
fn a_batch_fails_at_the_rate_of_its_smallest_prime_whatever_the_key() {
    for variant in [
        "'ctidh'; key_space = 'norm'",
        "'ctidh'; key_space = 'parity'",
        "'streamlined'; key_space = 'norm'",
    ] {
        let lines = format!("algorithm = {variant}; skip = 1; sizes = [3]; bounds = [40]");
        let scheme = Scheme::new(&P12011.with(&lines), None).unwrap();
        let keys = [[0, 40, 0, 0], [0, 0, -40, 0], [0, 0, 0, 40], [0; 4]];
        for (seed, exponents) in (1..).zip(keys) {
            let (key, mut evaluator) = (
                key_from(&scheme, &exponents).unwrap(),
                seeded(&scheme, seed),
            );
            (0..100).for_each(|_| drop(evaluator.public_key(&key).unwrap()));
            let counters = evaluator.take_counters();
            assert_eq!(counters.isogenies, 4000);
            let (tries, rate) = (counters.rounds as f64, 1.0 / 7.0);
            let error = counters.failures as f64 - tries * rate;
            let limit = DEVIATIONS * (tries * rate * (1.0 - rate)).sqrt();
            assert!(
                error.abs() < limit,
                "{variant}, {exponents:?}: {counters:?}"
            );
        }
    }
}
