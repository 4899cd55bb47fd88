//! The chains and isogeny shapes of a run of primes that must look alike.

use std::ops::Range;

use csidh_sys::{CSIDH_SHAPES, csidh_chain as Chain, csidh_prime, csidh_shape as Shape};

use super::isogeny::{self, IsogenyWork};
use super::{Prices, Work, chain};

#[derive(Clone)]
pub(crate) struct Slot {
    pub primes: Range<usize>,
    pub chains: Vec<Chain>,
    /// The length to which the chains are padded.
    pub longest: u32,
    /// The cheapest for each number of points pushed.
    pub shapes: [(Shape, IsogenyWork); CSIDH_SHAPES],
    /// In sixteenths of the prices' unit.
    pub multiply_cost: u32,
    pub push_cost: u32,
}

impl Slot {
    pub fn new(
        all: &[csidh_prime],
        primes: Range<usize>,
        dummy_free: bool,
        prices: &Prices,
    ) -> Self {
        let (ells, mut chains): (Vec<_>, Vec<_>) = all[primes.clone()]
            .iter()
            .map(|prime| (prime.ell, prime.chain))
            .unzip();
        if dummy_free && let Some(equal) = chain::of_equal_length(&ells, &chains) {
            chains = equal;
        }
        let options = isogeny::shapes(&ells, dummy_free);
        let costs = Vec::from_iter(
            options
                .iter()
                .map(|(_, work)| (prices.cost(work.curve), prices.cost(work.point))),
        );
        let shapes: [_; CSIDH_SHAPES] = std::array::from_fn(|points| {
            let cost = |option: &usize| costs[*option].0 + costs[*option].1 * points as f64;
            options[(0..options.len())
                .min_by(|a, b| cost(a).total_cmp(&cost(b)))
                .unwrap_or(0)]
        });
        let cost = |points: usize| prices.cost(shapes[points].1.with_points(points));
        let longest = chains.iter().map(|chain| chain.length).max().unwrap_or(0);
        let multiply = Work::POINT_STEP * chain::steps(longest);
        Self {
            multiply_cost: (16.0 * prices.cost(multiply.narrow())) as u32,
            // The slope over the numbers of points that strategies really push.
            push_cost: (16.0 * (cost(4) - cost(1)) / 3.0) as u32,
            primes,
            chains,
            longest,
            shapes,
        }
    }

    /// The doublings and additions that multiply one point by the secret prime.
    pub fn steps(&self) -> usize {
        chain::steps(self.longest)
    }

    pub fn pads_a_chain(&self) -> bool {
        self.chains.iter().any(|chain| chain.length < self.longest)
    }

    /// The work of the isogeny, with so many points pushed through it.
    pub fn isogeny(&self, points: usize) -> Work {
        self.shapes[points.min(CSIDH_SHAPES - 1)]
            .1
            .with_points(points)
    }
}
