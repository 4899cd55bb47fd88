//! Counts of field operations, and what they cost on each back end.

use std::iter::Sum;
use std::ops::{Add, Mul};

use crate::Backend;

/// Field operations, counted as the core counts them. Expectations can be fractions.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Work {
    pub mul: f64,
    pub sqr: f64,
    pub add: f64,
    pub reductions: f64,
    pub gcds: f64,
    /// The products and squares that run in batches of two, which leave half the lanes idle.
    pub narrow: f64,
}

impl Work {
    pub const NONE: Self = Self {
        mul: 0.0,
        sqr: 0.0,
        add: 0.0,
        reductions: 0.0,
        gcds: 0.0,
        narrow: 0.0,
    };
    pub const MUL: Self = Self {
        mul: 1.0,
        reductions: 1.0,
        ..Self::NONE
    };
    pub const SQR: Self = Self {
        sqr: 1.0,
        reductions: 1.0,
        ..Self::NONE
    };
    pub const ADD: Self = Self {
        add: 1.0,
        ..Self::NONE
    };
    /// With the products that leave and enter Montgomery form.
    pub const INVERSION: Self = Self {
        mul: 2.0,
        reductions: 2.0,
        gcds: 1.0,
        ..Self::NONE
    };
    /// A doubling or a differential addition.
    pub const POINT_STEP: Self = Self {
        mul: 4.0,
        sqr: 2.0,
        add: 6.0,
        reductions: 6.0,
        ..Self::NONE
    };

    /// A sum of products with one reduction.
    pub fn sum_of(terms: usize) -> Self {
        Self {
            mul: terms as f64,
            add: terms as f64 - 1.0,
            reductions: 1.0,
            ..Self::NONE
        }
    }

    pub fn narrow(self) -> Self {
        Self {
            narrow: self.mul + self.sqr,
            ..self
        }
    }

    pub fn scaled(self, factor: f64) -> Self {
        self.zip(self, |count, _| count * factor)
    }

    fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
        Self {
            mul: combine(self.mul, other.mul),
            sqr: combine(self.sqr, other.sqr),
            add: combine(self.add, other.add),
            reductions: combine(self.reductions, other.reductions),
            gcds: combine(self.gcds, other.gcds),
            narrow: combine(self.narrow, other.narrow),
        }
    }
}

impl Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }
}

impl Mul<usize> for Work {
    type Output = Self;

    fn mul(self, times: usize) -> Self {
        self.scaled(times as f64)
    }
}

impl Sum for Work {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::NONE, Add::add)
    }
}

/// The time of each operation, where a product with its reduction is 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Prices(Work);

impl Prices {
    /// Ratios from `cargo bench -p csidh -- field`. They are fixed, not measured at run time, so
    /// that a plan and its operation counts are the same on every machine.
    pub fn of(backend: Backend, prime_bits: u64) -> Self {
        let blocks = prime_bits.div_ceil(512) as f64;
        let (mul, sqr, add, gcds, narrow) = match backend {
            Backend::Avx2 => (0.5, 0.36, 0.05 / blocks, 70.0, 0.3),
            _ => (0.46, 0.38, 0.02 + 0.06 / blocks, 45.0, 0.0),
        };
        Self(Work {
            mul,
            sqr,
            add,
            reductions: 1.0 - mul,
            gcds,
            narrow,
        })
    }

    pub fn cost(&self, work: Work) -> f64 {
        let parts = self.0.zip(work, |price, count| price * count);
        parts.mul + parts.sqr + parts.add + parts.reductions + parts.gcds + parts.narrow
    }
}
