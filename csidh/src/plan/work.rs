//! Counts of field operations.

use std::iter::Sum;
use std::ops::{Add, Mul};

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

    pub fn zip(self, other: Self, combine: impl Fn(f64, f64) -> f64) -> Self {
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
