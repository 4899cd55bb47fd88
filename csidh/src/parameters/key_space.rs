//! Exact sizes of key spaces.

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

/// What the bound of a batch limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum KeySpace {
    /// The sum of |e|.
    Norm,
    /// The sum of e, with no e negative.
    Nonnegative,
    /// The sum of |e|, which has the parity of the bound.
    Parity,
    /// The number of nonzero e, each of which is 1 or -1.
    #[serde(rename = "weight-at-most")]
    AtMost,
    /// The same, with equality.
    #[serde(rename = "weight-exactly")]
    Exactly,
}

fn binomial(n: usize, k: usize) -> BigUint {
    (0..k).fold(BigUint::from(1u8), |so_far, i| {
        so_far * n.saturating_sub(i) / (i + 1)
    })
}

fn log2(value: &BigUint) -> f64 {
    let dropped = value.bits().saturating_sub(64);
    let top = (value >> dropped).iter_u64_digits().next().unwrap_or(0);
    (top as f64).log2() + dropped as f64
}

impl KeySpace {
    pub fn name(self) -> &'static str {
        match self {
            Self::Norm => "norm",
            Self::Nonnegative => "nonnegative",
            Self::Parity => "parity",
            Self::AtMost => "weight-at-most",
            Self::Exactly => "weight-exactly",
        }
    }

    /// For k = 0 ..= min(size, bound), the keys of a batch with at most k nonzero exponents. The
    /// sampler rejects the wrong parity afterwards, so that is left out here.
    fn cumulative_counts(self, size: usize, bound: usize) -> Vec<BigUint> {
        let mut total = BigUint::ZERO;
        let with_weight = |k: usize| match self {
            Self::Norm | Self::Parity => (binomial(size, k) * binomial(bound, k)) << k,
            Self::Nonnegative => binomial(size, k) * binomial(bound, k),
            Self::Exactly if k < bound => BigUint::ZERO,
            Self::AtMost | Self::Exactly => binomial(size, k) << k,
        };
        Vec::from_iter((0..=size.min(bound)).map(|k| {
            total += with_weight(k);
            total.clone()
        }))
    }

    /// The cumulative counts as the core reads them, and the number of limbs in each.
    pub fn count_limbs(self, size: usize, bound: usize) -> (Vec<u64>, usize) {
        let counts = self.cumulative_counts(size, bound);
        let limbs = counts
            .last()
            .map_or(1, |total| total.iter_u64_digits().len());
        let padded = counts.iter().flat_map(|count| {
            count
                .iter_u64_digits()
                .chain(std::iter::repeat(0))
                .take(limbs)
        });
        (padded.collect(), limbs)
    }

    /// The number of keys of a batch.
    pub fn size(self, size: usize, bound: usize) -> BigUint {
        let up_to = |bound| {
            self.cumulative_counts(size, bound)
                .pop()
                .unwrap_or_default()
        };
        match self {
            // Those within one bound have its parity or that of the bound below.
            Self::Parity => (0..=bound).fold(BigUint::ZERO, |other, bound| up_to(bound) - other),
            _ => up_to(bound),
        }
    }

    pub fn log2_size(self, size: usize, bound: usize) -> f64 {
        log2(&self.size(size, bound))
    }
}
