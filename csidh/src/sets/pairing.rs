//! Which public elements to pair. Nothing here is constant-time.

use super::split::Costs;
use crate::Scheme;

pub(super) struct Pair {
    pub members: [usize; 2],
    pub common: Vec<i8>,
}

pub(super) struct Stakes {
    costs: Costs,
    /// What a shared step saves, for each prime.
    steps: Vec<f64>,
}

impl Stakes {
    pub fn new(scheme: &Scheme) -> Self {
        let costs = Costs::new(scheme);
        let steps = Vec::from_iter(costs.primes.iter().map(|prime| prime.worth(costs.round)));
        Self { costs, steps }
    }

    /// The steps that both have, as far as they fill rounds that pay, and what they save.
    fn common_part(&self, a: &[i8], b: &[i8]) -> (f64, Vec<i8>) {
        let (mut saving, mut common) = (0.0, vec![0; a.len()]);
        for sign in [1, -1] {
            for depth in 1..=i8::MAX {
                let shared =
                    |&i: &usize| self.steps[i] > 0.0 && (a[i] * sign).min(b[i] * sign) >= depth;
                let steps = (0..a.len()).filter(shared);
                let gain = steps.clone().map(|i| self.steps[i]).sum::<f64>() - self.costs.round;
                if gain <= 0.0 {
                    break;
                }
                saving += gain;
                steps.for_each(|i| common[i] += sign);
            }
        }
        (saving, common)
    }

    /// Takes the pairs that save the most first.
    pub fn choose_pairs(&self, elements: &[Vec<i8>]) -> Vec<Pair> {
        let part = |[i, j]: [usize; 2]| self.common_part(&elements[i], &elements[j]);
        let all = (0..elements.len()).flat_map(|j| (0..j).map(move |i| [i, j]));
        let mut savings = Vec::from_iter(all.map(|members| (part(members).0, members)));
        savings.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut free, mut pairs) = (vec![true; elements.len()], Vec::new());
        for (saving, members @ [i, j]) in savings {
            if saving > 0.0 && free[i] && free[j] {
                (free[i], free[j]) = (false, false);
                pairs.push(Pair {
                    members,
                    common: self
                        .costs
                        .split(&elements[i], &elements[j], &part(members).1),
                });
            }
        }
        pairs
    }
}
