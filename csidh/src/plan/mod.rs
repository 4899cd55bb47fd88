//! From a scheme's parameters and a back end's prices to the way that the core evaluates it.

pub(crate) mod chain;
pub(crate) mod isogeny;
pub(crate) mod work;

use std::ops::Range;

use csidh_sys::{CSIDH_SHAPES, csidh_chain as Chain, csidh_prime, csidh_shape as Shape};

use self::isogeny::IsogenyWork;
use self::work::{Prices, Work};
use crate::Parameters;
use crate::parameters::Batch;

/// All that `csidh_plan` points to, except the field and the strategy, which the core finds.
pub(crate) struct Blueprint {
    pub primes: Vec<csidh_prime>,
    pub cofactors: Vec<csidh_prime>,
    pub batches: Vec<BatchPlan>,
}

pub(crate) struct BatchPlan {
    pub batch: Batch,
    pub slots: Vec<Slot>,
    pub spares: Vec<Slot>,
    /// Cumulative, each in `key_count_limbs` limbs.
    pub key_counts: Vec<u64>,
    pub key_count_limbs: usize,
}

#[derive(Clone)]
pub(crate) struct Slot {
    pub primes: Range<usize>,
    pub chains: Vec<Chain>,
    /// The cheapest for each number of points pushed.
    pub shapes: [(Shape, IsogenyWork); CSIDH_SHAPES],
    /// In sixteenths of a product.
    pub multiply_cost: u32,
    pub push_cost: u32,
}

/// Multiplying one point by a chain.
pub(crate) fn chain_work(length: u32) -> Work {
    Work::POINT_STEP * (length as usize + 2)
}

fn with_chains(ells: impl IntoIterator<Item = u32>) -> Vec<csidh_prime> {
    Vec::from_iter(ells.into_iter().map(|ell| csidh_prime {
        ell,
        chain: chain::shortest(ell),
    }))
}

/// `count` overlapping runs of the batch, so that run u holds the u-th of any `count` primes.
pub(crate) fn slot_ranges(
    batch: &Range<usize>,
    count: usize,
) -> impl Iterator<Item = Range<usize>> {
    let Range { start, end } = *batch;
    (0..count).map(move |u| start + u..end + u + 1 - count)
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
        Self {
            multiply_cost: (16.0 * prices.cost(chain_work(longest).narrow())) as u32,
            // The slope over the numbers of points that strategies really push.
            push_cost: (16.0 * (cost(4) - cost(1)) / 3.0) as u32,
            primes,
            chains,
            shapes,
        }
    }
}

impl Blueprint {
    pub fn new(parameters: &Parameters, prices: &Prices) -> Self {
        let primes = with_chains(parameters.usable_primes().iter().copied());
        let skipped = parameters.small_primes()[..parameters.skip()]
            .iter()
            .copied();
        let cofactor = parameters.prime().cofactor_primes().unwrap_or_default();
        let dummy_free = parameters.is_dummy_free();
        let slots = |batch: &Batch, count| {
            let ranges = slot_ranges(&batch.primes, count);
            Vec::from_iter(ranges.map(|range| Slot::new(&primes, range, dummy_free, prices)))
        };
        let plan_batch = |batch: &Batch| {
            let size = batch.primes.len();
            let steps = if parameters.is_deterministic() {
                batch.bound
            } else {
                batch.bound.min(1)
            };
            let counts = parameters.key_space().cumulative_counts(size, batch.bound);
            let key_count_limbs = counts
                .last()
                .map_or(1, |total| total.iter_u64_digits().len());
            let padded = counts.iter().flat_map(|count| {
                count
                    .iter_u64_digits()
                    .chain(std::iter::repeat(0))
                    .take(key_count_limbs)
            });
            BatchPlan {
                batch: batch.clone(),
                slots: slots(batch, steps),
                spares: slots(
                    batch,
                    if dummy_free && steps > 0 {
                        size - steps
                    } else {
                        0
                    },
                ),
                key_counts: padded.collect(),
                key_count_limbs,
            }
        };
        let batches = parameters.batches().iter().map(plan_batch).collect();
        Self {
            cofactors: with_chains(cofactor.into_iter().chain(skipped)),
            primes,
            batches,
        }
    }
}
