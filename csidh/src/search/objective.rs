//! What a layout costs, and how many keys it has.

use std::collections::HashMap;

use super::layout::{Layout, Run};
use super::prime::Ground;
use crate::Backend;
use crate::model::{self, validation::Order};
use crate::parameters::{MAX_BATCH_SIZE, MAX_BOUND, Method};
use crate::plan::{Blueprint, Planner, Prices, Slot};

/// Keys can be made in advance, so their search for points counts for little beside a derivation.
const SIEVE_WEIGHT: f64 = 0.05;

pub(super) struct Objective<'a> {
    pub ground: &'a Ground,
    pub method: Method,
    pub key_bits: f64,
    backend: Backend,
    planner: Planner,
    bits_of: HashMap<Run, f64>,
}

impl<'a> Objective<'a> {
    pub fn new(ground: &'a Ground, method: Method, backend: Backend, key_bits: u32) -> Self {
        // Shapes hardly depend on the power of two, so one guess of it serves all layouts.
        let typical = ground.two_adicity(ground.first_guess(key_bits.into()));
        let prices = Prices::of(backend, ground.bits, typical);
        Self {
            ground,
            method,
            key_bits: key_bits.into(),
            backend,
            planner: Planner::new(&ground.ells, method, prices),
            bits_of: HashMap::new(),
        }
    }

    pub fn most_key_bits(&self) -> f64 {
        let space = self.method.key_space;
        (self.ground.ells.len() as f64 * space.log2_size(1, self.largest_bound(1))).floor()
    }

    pub fn largest_bound(&self, size: usize) -> usize {
        match self.method.is_deterministic() {
            true => size.min(MAX_BOUND),
            false => MAX_BOUND,
        }
    }

    pub fn log2_keys(&mut self, layout: &Layout) -> f64 {
        let space = self.method.key_space;
        let bits = |run: &Run| {
            let count = || space.log2_size(run.size, run.bound);
            *self.bits_of.entry(*run).or_insert_with(count)
        };
        layout.0.iter().map(bits).sum()
    }

    pub fn allows(&self, layout: &Layout) -> bool {
        let fits =
            |run: &Run| run.size <= MAX_BATCH_SIZE && run.bound <= self.largest_bound(run.size);
        layout.0.iter().all(fits)
            && layout.0.iter().any(|run| run.bound > 0)
            && layout.primes() <= self.ground.ells.len()
            && self.ground.can_validate_without(self.skipped(layout))
    }

    fn skipped(&self, layout: &Layout) -> usize {
        let idle = &layout.0[..layout.idle_at_start(self.method)];
        idle.iter().map(|run| run.size).sum()
    }

    /// Rough for a randomised scheme, and quick. It is infinite where a dummy-free one would have
    /// to pad.
    pub fn cost(&mut self, layout: &Layout) -> f64 {
        self.derive_cost(layout, 16)
    }

    pub fn final_cost(&mut self, layout: &Layout) -> f64 {
        self.derive_cost(layout, 1024)
    }

    fn derive_cost(&mut self, layout: &Layout, samples: usize) -> f64 {
        let (count, bits) = (layout.primes(), self.ground.bits);
        let blueprint = Blueprint {
            method: self.method,
            two_adicity: self.ground.two_adicity(count),
            batches: layout
                .batches()
                .map(|batch| self.planner.batch(batch))
                .collect(),
            primes: self.planner.primes[..count].to_vec(),
            cofactors: Vec::new(),
        };
        let ells = &self.ground.ells;
        let too_wide = |slot: &Slot| ells[slot.primes.end - 1] >= 2 * ells[slot.primes.start];
        let mut spares = blueprint.batches.iter().flat_map(|batch| &batch.spares);
        if self.method.is_dummy_free()
            && (blueprint
                .slots()
                .any(|slot| too_wide(slot) || slot.pads_a_chain())
                || spares.any(|slot| slot.pads_a_chain()))
        {
            return f64::INFINITY;
        }
        let order = Order {
            bits,
            two_adicity: blueprint.two_adicity,
            primes: &blueprint.primes[self.skipped(layout)..],
        };
        let public = match self.method.is_deterministic() {
            true => order.check_points() + order.sieve().scaled(SIEVE_WEIGHT),
            false => order.check_curve(),
        };
        let prices = Prices::of(self.backend, bits, blueprint.two_adicity);
        prices.cost(model::action(&blueprint, samples).total() + public)
    }
}
