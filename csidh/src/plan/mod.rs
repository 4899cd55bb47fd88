//! From a scheme's parameters and a back end's prices to the way that the core evaluates it.

pub(crate) mod chain;
pub(crate) mod isogeny;
mod prices;
mod slot;
mod work;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use csidh_sys::csidh_prime;

pub(crate) use self::prices::Prices;
pub(crate) use self::slot::Slot;
pub(crate) use self::work::Work;
use crate::Parameters;
use crate::parameters::{Batch, Method};

/// All that `csidh_plan` points to, except what follows from the field and the key space.
#[derive(Clone)]
pub(crate) struct Blueprint {
    pub method: Method,
    pub two_adicity: u32,
    pub primes: Vec<csidh_prime>,
    pub cofactors: Vec<csidh_prime>,
    pub batches: Vec<BatchPlan>,
}

#[derive(Clone)]
pub(crate) struct BatchPlan {
    pub batch: Batch,
    pub slots: Vec<Arc<Slot>>,
    /// For the primes that a dummy-free plan leaves unused.
    pub spares: Vec<Arc<Slot>>,
}

impl Blueprint {
    pub fn new(parameters: &Parameters, prices: Prices) -> Self {
        let mut planner = Planner::new(parameters.usable_primes(), parameters.method(), prices);
        let batches = parameters.batches().iter();
        let batches = batches.map(|batch| planner.batch(batch.clone())).collect();
        let mut cofactors = parameters.prime().cofactor_primes().unwrap_or_default();
        cofactors.extend(&parameters.small_primes()[..parameters.skip()]);
        Self {
            method: parameters.method(),
            two_adicity: parameters.prime().two_adicity,
            primes: planner.primes,
            cofactors: with_chains(&cofactors),
            batches,
        }
    }

    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        let slots = self.batches.iter().flat_map(|batch| &batch.slots);
        slots.map(Arc::as_ref)
    }
}

fn with_chains(ells: &[u32]) -> Vec<csidh_prime> {
    Vec::from_iter(ells.iter().map(|&ell| csidh_prime {
        ell,
        chain: chain::shortest(ell),
    }))
}

/// Plans batches of one list of primes. It remembers their slots, which a search meets again.
pub(crate) struct Planner {
    pub primes: Vec<csidh_prime>,
    method: Method,
    prices: Prices,
    slots: HashMap<Range<usize>, Arc<Slot>>,
}

impl Planner {
    pub fn new(ells: &[u32], method: Method, prices: Prices) -> Self {
        Self {
            primes: with_chains(ells),
            method,
            prices,
            slots: HashMap::new(),
        }
    }

    pub fn batch(&mut self, batch: Batch) -> BatchPlan {
        let steps = match self.method.is_deterministic() {
            true => batch.bound,
            false => batch.bound.min(1),
        };
        let spares = match self.method.is_dummy_free() && steps > 0 {
            true => batch.primes.len() - steps,
            false => 0,
        };
        BatchPlan {
            slots: self.overlapping(&batch.primes, steps),
            spares: self.overlapping(&batch.primes, spares),
            batch,
        }
    }

    /// `count` overlapping runs of the batch, so that run u holds the u-th of any `count` primes.
    fn overlapping(&mut self, batch: &Range<usize>, count: usize) -> Vec<Arc<Slot>> {
        let dummy_free = self.method.is_dummy_free();
        Vec::from_iter((0..count).map(|u| {
            let run = batch.start + u..batch.end + u + 1 - count;
            let plan = || {
                Arc::new(Slot::new(
                    &self.primes,
                    run.clone(),
                    dummy_free,
                    &self.prices,
                ))
            };
            self.slots.entry(run.clone()).or_insert_with(plan).clone()
        }))
    }
}
