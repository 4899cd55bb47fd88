//! The work of one pass of isogenies, which depends only on the batches that take part.

use std::sync::Arc;

use csidh_sys::csidh_prime;

use super::Parts;
use crate::ffi::strategy;
use crate::parameters::Algorithm;
use crate::plan::{BatchPlan, Blueprint, Slot, Work, chain};

pub(super) struct Route<'a> {
    slots: Vec<&'a Slot>,
    dummy_free: bool,
    outer: Work,
    inner: Work,
    /// For each step, the points that wait while it is taken.
    waiting: Vec<usize>,
}

pub(super) fn public_steps(primes: &[csidh_prime]) -> usize {
    let steps = primes.iter().map(|prime| chain::steps(prime.chain.length));
    steps.sum()
}

fn secret_steps(slots: &[Arc<Slot>]) -> usize {
    slots.iter().map(|slot| slot.steps()).sum()
}

/// So many doublings and additions on each of `points` points at once.
fn multiplications(steps: usize, points: usize) -> Work {
    match points {
        1 => (Work::POINT_STEP * steps).narrow(),
        _ => Work::POINT_STEP * (steps * points),
    }
}

impl<'a> Route<'a> {
    pub fn new(blueprint: &Blueprint, batches: &[&'a BatchPlan]) -> Self {
        let method = blueprint.method;
        let batches = batches.iter().filter(|batch| !batch.slots.is_empty());
        let slots = batches.clone().flat_map(|batch| &batch.slots);
        let slots = Vec::from_iter(slots.map(Arc::as_ref));
        let sum = |steps: &dyn Fn(&BatchPlan) -> usize| -> usize {
            batches.clone().map(|batch| steps(batch)).sum()
        };
        let covered = sum(&|batch| public_steps(&blueprint.primes[batch.batch.primes.clone()]));
        let idle = blueprint.two_adicity as usize
            + public_steps(&blueprint.cofactors)
            + (public_steps(&blueprint.primes) - covered);
        let mut route = Self {
            waiting: vec![0; slots.len()],
            slots,
            dummy_free: method.is_dummy_free(),
            outer: Work::NONE,
            inner: Work::NONE,
        };
        if method.algorithm == Algorithm::Streamlined {
            let others = sum(&|batch| (batch.batch.primes.len() - 1) * secret_steps(&batch.slots));
            route.outer = multiplications(idle, 2) + multiplications(covered + others, 1);
            route.walk_downwards();
            return route;
        }
        let lone = route.slots.len() == 1 && !method.is_deterministic();
        let sides = if lone { 1 } else { method.sides() };
        route.outer = if route.dummy_free {
            multiplications(idle + sum(&|batch| secret_steps(&batch.spares)), sides)
                + multiplications((sides - 1) * sum(&|batch| secret_steps(&batch.slots)), 1)
        } else {
            multiplications(idle + covered, sides)
        };
        let mut splits = strategy(route.slots.iter().copied(), sides).into_iter();
        let steps = route.walk(&mut splits, [0, route.slots.len()], sides, 0);
        route.inner = multiplications(steps, 1);
        route
    }

    /// As `walk.c`. Returns the doublings and additions.
    fn walk(
        &mut self,
        splits: &mut impl Iterator<Item = u16>,
        [at, end]: [usize; 2],
        sides: usize,
        waiting: usize,
    ) -> usize {
        if end - at == 1 {
            self.waiting[at] = waiting;
            return 0;
        }
        let split = splits.next().expect("each node has a split").into();
        let steps: usize = self.slots[split..end].iter().map(|slot| slot.steps()).sum();
        let kept = if end - split == 1 { 1 } else { sides };
        steps
            + self.walk(splits, [at, split], sides, waiting + kept)
            + self.walk(splits, [split, end], sides, waiting)
    }

    /// As `streamlined.c`.
    fn walk_downwards(&mut self) {
        let last = self.slots.len() - 1;
        let times = |step: usize| {
            if step == last {
                last.min(1)
            } else {
                last - step
            }
        };
        let steps = self.slots.iter().enumerate();
        self.inner = multiplications(steps.map(|(i, slot)| times(i) * slot.steps()).sum(), 1);
        self.waiting[1..].fill(2);
    }

    /// The work of so many `passes`, in which each step is done and fails as often as given.
    pub fn parts(&self, outcomes: &[[f64; 2]], passes: f64) -> Parts {
        let mut parts = Parts {
            outer: self.outer.scaled(passes),
            inner: self.inner.scaled(passes),
            ..Parts::default()
        };
        for ((slot, &waiting), [done, failed]) in self.slots.iter().zip(&self.waiting).zip(outcomes)
        {
            parts.isogenies = parts.isogenies + slot.isogeny(waiting).scaled(*done);
            if self.dummy_free && slot.primes.len() > 1 {
                parts.inner = parts.inner + multiplications(slot.steps(), waiting).scaled(*failed);
            }
        }
        parts
    }
}
