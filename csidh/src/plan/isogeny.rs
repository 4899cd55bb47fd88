//! The exact work of an isogeny. It follows `csidh-sys/c/isogeny/`, and a test holds it to that.

use std::sync::LazyLock;

use csidh_sys::{CSIDH_MAX_BABY_STEPS, csidh_shape as Shape};

use super::Work;

/// The work with no point pushed, and for each point.
#[derive(Clone, Copy, Debug)]
pub(crate) struct IsogenyWork {
    pub curve: Work,
    pub point: Work,
}

impl IsogenyWork {
    pub fn with_points(&self, points: usize) -> Work {
        self.curve + self.point * points
    }
}

/// As in `layout.h`.
struct Layout {
    baby_steps: usize,
    rows: usize,
    leftovers: usize,
    fixed_rows: bool,
    descending: bool,
}

impl Layout {
    fn new(ells: &[u32], baby_steps: usize, dummy_free: bool) -> Self {
        let (smallest, row) = (ells[0] as usize, 2 * baby_steps);
        let fixed_rows = dummy_free && ells.len() > 1;
        let (mut rows, mut leftovers) = (0, 0);
        for half in ells.iter().map(|&ell| ell as usize / 2) {
            let covered = if fixed_rows {
                smallest / 2 - 1
            } else {
                half + baby_steps
            };
            rows = covered.checked_div(row).unwrap_or(0);
            let left = half
                .checked_sub(rows * row)
                .unwrap_or_else(|| rows * row - half - 1);
            leftovers = leftovers.max(left);
        }
        let descending = fixed_rows && leftovers < smallest;
        Self {
            baby_steps,
            rows,
            leftovers,
            fixed_rows,
            descending,
        }
    }

    fn multiples(&self) -> Work {
        let Self {
            baby_steps: b,
            rows,
            leftovers,
            ..
        } = *self;
        let mut work = Work::ADD * (2 * (b + rows + leftovers));
        if b > 0 {
            let last_even = b.max(if self.fixed_rows { 0 } else { 2 * leftovers });
            let giants = if rows > 2 { rows + 1 } else { 2 * (rows - 1) };
            work = work + Work::POINT_STEP * (b + last_even / 2 + giants);
        }
        if self.descending {
            let ladder = 1 + 2 * (leftovers - 1).ilog2() as usize;
            work + (Work::POINT_STEP * (ladder + leftovers - 2)).narrow()
        } else if b == 0 || self.fixed_rows {
            work + Work::POINT_STEP * (leftovers - 1)
        } else {
            work
        }
    }

    fn evaluation(&self, degree: usize) -> Work {
        let (pairs, odd) = (self.baby_steps / 2, degree % 2 * (self.baby_steps % 2));
        let row = Work::sum_of(pairs + odd) + Work::ADD * (2 * pairs + odd + 2);
        Work::sum_of(pairs) + Work::ADD + row * self.rows
    }

    fn square_root_part(&self) -> IsogenyWork {
        let Self {
            baby_steps: b,
            rows,
            ..
        } = *self;
        if b == 0 {
            return IsogenyWork {
                curve: Work::NONE,
                point: Work::NONE,
            };
        }
        let constants = (Work::SQR * 3 + Work::MUL * 4 + Work::ADD * 5) * b + Work::ADD;
        let affine = Work::INVERSION + Work::MUL * (4 * rows - 3);
        let powers = Work::SQR * (1 + b / 2) + Work::MUL * ((b - 1) / 2) + Work::sum_of(b / 2);
        let quadratics = (Work::sum_of(2) * 2 + Work::MUL) * b;
        IsogenyWork {
            curve: constants + affine + powers * rows + (tree(b, 1) + self.evaluation(b)) * 2,
            point: quadratics
                + tree(b, 2)
                + self.evaluation(b)
                + self.evaluation(b - 1)
                + (Work::MUL + Work::ADD * 2) * rows,
        }
    }

    fn linear_part(&self, chunk: usize) -> IsogenyWork {
        let chunks = self.leftovers.div_ceil(chunk);
        let doublings = [2, 4].into_iter().filter(|&have| have < chunk);
        let monomials: Work = doublings
            .map(|have| Work::SQR * (have + 1) + Work::MUL * have)
            .sum();
        let forms = (Work::SQR * 2 + Work::MUL) * usize::from(self.rows > 0 || chunk > 1);
        let sums = Work::sum_of(chunk / 2 + 1) + Work::sum_of(chunk.div_ceil(2)) + Work::ADD * 2;
        let runs = Work::MUL * (2 * (self.rows + chunks - 1));
        IsogenyWork {
            curve: tree(chunk, 1) * chunks + runs,
            point: forms
                + monomials
                + sums * chunks
                + runs
                + (Work::SQR + Work::MUL + Work::ADD) * 2,
        }
    }
}

fn polynomial_product(longer: usize, shorter: usize) -> Work {
    let pairs = shorter * (shorter - 1) / 2;
    let terms = pairs + (longer - shorter) * shorter;
    let without_pairs = 1 + usize::from(longer == shorter);
    let sums = longer + shorter - 1 - without_pairs;
    let diagonal_adds = (2 * shorter - 3) + (2 * shorter - 1 - without_pairs);
    Work::MUL * (shorter + sums)
        + Work {
            mul: 1.0,
            add: 1.0,
            ..Work::NONE
        } * (terms - sums)
        + Work::ADD * (2 * pairs + diagonal_adds)
}

/// The product of `count` polynomials of degree 1 or 2.
fn tree(count: usize, degree: usize) -> Work {
    fn balanced(count: usize, degree: usize) -> Work {
        if count < 2 {
            return Work::NONE;
        }
        let (more, fewer) = (count.div_ceil(2), count / 2);
        let join = polynomial_product(more * degree + 1, fewer * degree + 1);
        balanced(more, degree) + balanced(fewer, degree) + join
    }
    static TREES: LazyLock<[[Work; CSIDH_MAX_BABY_STEPS + 1]; 2]> =
        LazyLock::new(|| [1, 2].map(|degree| std::array::from_fn(|count| balanced(count, degree))));
    TREES[degree - 1][count]
}

/// a^ell and d^ell, with the kernel's factor.
fn curve_powers(ells: &[u32]) -> Work {
    let possible = ells.iter().fold(0, |bits, ell| bits | ell);
    let top = (possible | 8).ilog2();
    let products = (possible & ((1 << top) - 1)).count_ones() + 1;
    ((Work::SQR * top as usize + Work::MUL * products as usize) * 2).narrow()
}

/// Every shape that can serve a slot of these primes, with its work.
pub(crate) fn shapes(ells: &[u32], dummy_free: bool) -> Vec<(Shape, IsogenyWork)> {
    let powers = curve_powers(ells);
    let mut found = Vec::new();
    for baby_steps in [0].into_iter().chain(2..=CSIDH_MAX_BABY_STEPS) {
        let layout = Layout::new(ells, baby_steps, dummy_free);
        if baby_steps > 0 && layout.rows == 0 {
            break;
        }
        let (shared, square_root) = (layout.multiples() + powers, layout.square_root_part());
        for chunk in [1, 2, 4, 8] {
            let linear = layout.linear_part(chunk.into());
            let work = IsogenyWork {
                curve: shared + square_root.curve + linear.curve,
                point: square_root.point + linear.point,
            };
            found.push((
                Shape {
                    baby_steps: baby_steps as u8,
                    chunk,
                },
                work,
            ));
        }
    }
    found
}
