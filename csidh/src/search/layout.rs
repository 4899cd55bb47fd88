//! Batch sizes and bounds, and the moves between them.

use fastrand::Rng;
use num_bigint::BigUint;

use crate::parameters::{Batch, KeySpace, Method};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Run {
    pub size: usize,
    pub bound: usize,
}

/// Runs that cover the first primes, in order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Layout(pub Vec<Run>);

impl Layout {
    pub fn primes(&self) -> usize {
        self.0.iter().map(|run| run.size).sum()
    }

    pub fn batches(&self) -> impl Iterator<Item = Batch> {
        self.0.iter().scan(0, |end, run| {
            *end += run.size;
            Some(Batch {
                primes: *end - run.size..*end,
                bound: run.bound,
            })
        })
    }

    pub fn keys(&self, space: KeySpace) -> BigUint {
        self.0
            .iter()
            .map(|run| space.size(run.size, run.bound))
            .product()
    }

    /// The unused runs that a deterministic scheme skips, so that its points need not have them.
    pub fn idle_at_start(&self, method: Method) -> usize {
        let idle = self.0.iter().take_while(|run| run.bound == 0);
        if method.is_deterministic() {
            idle.count()
        } else {
            0
        }
    }

    /// A random neighbour, which may break any limit. Only if `open_ended` can it have more or fewer
    /// primes.
    pub fn neighbour(&self, rng: &mut Rng, open_ended: bool) -> Option<Self> {
        let mut runs = self.0.clone();
        let (i, j) = (rng.usize(..runs.len()), rng.usize(..runs.len()));
        let beside = if rng.bool() { i + 1 } else { i.wrapping_sub(1) };
        let lower = |value: &mut usize| value.checked_sub(1).map(|less| *value = less);
        match rng.u32(..if open_ended { 22 } else { 20 }) {
            0..2 => runs[i].bound += 1,
            2..4 => lower(&mut runs[i].bound)?,
            4..7 => {
                lower(&mut runs[i].bound)?;
                runs[j].bound += 1;
            }
            kind @ 7..17 => {
                let to = if kind % 2 == 0 { j } else { beside };
                runs[i].size -= 1;
                runs.get_mut(to)?.size += 1;
                if kind >= 14 {
                    lower(&mut runs[i].bound)?;
                    runs[to].bound += 1;
                }
            }
            17 => {
                let gone = *runs.get(beside)?;
                runs[i].size += gone.size;
                runs[i].bound = (runs[i].bound + gone.bound).saturating_sub(rng.usize(..4));
                runs.remove(beside);
            }
            18 => {
                let size = rng.usize(1..=runs[i].size);
                let bound = (runs[i].bound * size + rng.usize(..2 * runs[i].size)) / runs[i].size;
                runs[i].size -= size;
                runs[i].bound = (runs[i].bound + rng.usize(..3)).saturating_sub(bound);
                runs.insert(i, Run { size, bound });
            }
            19 => {
                runs[i].size -= 1;
                runs.insert(
                    if rng.bool() { 0 } else { runs.len() },
                    Run { size: 1, bound: 0 },
                );
            }
            20 => runs[i].size += 1,
            _ => runs[i].size -= 1,
        }
        runs.retain(|run| run.size > 0);
        runs.dedup_by(|run, before| {
            let both_idle = run.bound == 0 && before.bound == 0;
            before.size += if both_idle { run.size } else { 0 };
            both_idle
        });
        (!runs.is_empty() && runs != self.0).then_some(Self(runs))
    }
}
