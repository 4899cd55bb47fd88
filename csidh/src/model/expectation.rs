//! The expected work of the algorithms that take rounds until no batch owes an isogeny.
//!
//! A batch's number of tries is negative binomial, and independent of the others' (section 6 of
//! "CTIDH: faster constant-time CSIDH"). Optimal strategies make a round's work nonlinear in who
//! takes part, so the expectation is taken over a fixed Latin hypercube of those numbers.

use std::collections::BTreeMap;

use super::Parts;
use super::route::Route;
use crate::parameters::{Algorithm, KeySpace};
use crate::plan::{BatchPlan, Blueprint, Work};

/// `csidh_pair_random`
const DRAW_POINTS: Work = Work {
    mul: 11.0,
    sqr: 3.0,
    add: 10.0,
    reductions: 14.0,
    gcds: 1.0,
    narrow: 14.0,
};

/// What one batch does in one action.
#[derive(Clone, Copy)]
struct Course {
    /// The original algorithm takes each sign in every other round.
    negative: bool,
    /// The chance that a try succeeds, other than the last, which does.
    chance: f64,
    tries: usize,
}

/// The number of tries for so many successes, at this quantile of its distribution.
fn tries_at(quantile: f64, successes: usize, failure_rate: f64) -> usize {
    let mut probability = (1.0 - failure_rate).powi(successes as i32);
    let (mut tries, mut below) = (successes, probability);
    while below < quantile {
        probability *= failure_rate * tries as f64 / (tries + 1 - successes) as f64;
        below += probability;
        tries += 1;
    }
    tries
}

fn course(blueprint: &Blueprint, plan: &BatchPlan, [of_key, of_luck]: [f64; 2]) -> Course {
    let (method, bound) = (blueprint.method, plan.batch.bound as f64);
    let exponent = match (method.algorithm, method.key_space) {
        (Algorithm::Original, KeySpace::Nonnegative) => (of_key * (bound + 1.0)).floor(),
        (Algorithm::Original, _) => (of_key * (2.0 * bound + 1.0)).floor() - bound,
        _ => bound,
    };
    let smallest = f64::from(blueprint.primes[plan.batch.primes.start].ell);
    let tries = tries_at(of_luck, exponent.abs() as usize, 1.0 / smallest);
    Course {
        negative: exponent < 0.0,
        chance: (exponent.abs() - 1.0) / (tries.max(2) - 1) as f64,
        tries,
    }
}

/// For each set of batches: the rounds that it makes up, and how each batch's tries there end.
type Tally = BTreeMap<Vec<u16>, (f64, Vec<[f64; 2]>)>;

fn tally_action(blueprint: &Blueprint, courses: &mut [Course], tally: &mut Tally) {
    let [prides, pride_rounds] = blueprint.method.simba.map(|count| count as usize);
    let mut members = Vec::new();
    for round in 0.. {
        let is_invited = |batch: usize| match blueprint.method.algorithm {
            Algorithm::Original => courses[batch].negative == (round % 2 == 1),
            _ => round >= prides * pride_rounds || batch % prides == round % prides,
        };
        let mut owing = (0..courses.len())
            .filter(|&batch| courses[batch].tries > 0)
            .peekable();
        if owing.peek().is_none() {
            return;
        }
        members.clear();
        members.extend(
            owing
                .filter(|&batch| is_invited(batch))
                .map(|batch| batch as u16),
        );
        if members.is_empty() {
            continue;
        }
        let fresh = || (0.0, vec![[0.0; 2]; members.len()]);
        let (rounds, outcomes) = tally.entry(members.clone()).or_insert_with(fresh);
        *rounds += 1.0;
        for (&batch, [done, failed]) in members.iter().zip(outcomes) {
            let course = &mut courses[usize::from(batch)];
            course.tries -= 1;
            let chance = if course.tries == 0 {
                1.0
            } else {
                course.chance
            };
            *done += chance;
            *failed += 1.0 - chance;
        }
    }
}

pub(super) fn rounds(blueprint: &Blueprint, samples: usize) -> Parts {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut shuffled_quantiles = || {
        let mut all = Vec::from_iter((0..samples).map(|i| (i as f64 + 0.5) / samples as f64));
        rng.shuffle(&mut all);
        all
    };
    let batches = &blueprint.batches;
    let quantiles = Vec::from_iter(
        batches
            .iter()
            .map(|_| [(); 2].map(|()| shuffled_quantiles())),
    );
    let mut tally = Tally::new();
    for sample in 0..samples {
        let courses = batches.iter().zip(&quantiles);
        let courses =
            courses.map(|(plan, [key, luck])| course(blueprint, plan, [key[sample], luck[sample]]));
        tally_action(blueprint, &mut Vec::from_iter(courses), &mut tally);
    }
    let (mut mean, share) = (Parts::default(), 1.0 / samples as f64);
    for (members, (rounds, outcomes)) in tally {
        let members = Vec::from_iter(members.iter().map(|&batch| &batches[usize::from(batch)]));
        let parts = Route::new(blueprint, &members).parts(&outcomes, rounds);
        mean.outer = mean.outer + parts.outer.scaled(share);
        mean.inner = mean.inner + parts.inner.scaled(share);
        mean.isogenies = mean.isogenies + parts.isogenies.scaled(share);
        mean.other = mean.other + DRAW_POINTS.scaled(rounds * share);
    }
    mean
}
