//! Estimates of the work on public keys, good enough to choose a prime by. They follow
//! `csidh-sys/c/validation/`.

use csidh_sys::csidh_prime;

use super::route::public_steps;
use crate::plan::Work;

/// The primes that keys use, in a p + 1 with this power of two.
pub(crate) struct Order<'a> {
    pub bits: u64,
    pub two_adicity: u32,
    pub primes: &'a [csidh_prime],
}

impl Order<'_> {
    fn odd_bits(&self) -> f64 {
        self.bits as f64 - f64::from(self.two_adicity)
    }

    fn ladder(bits: f64) -> Work {
        (Work::MUL * 4 + Work::SQR * 4 + Work::ADD * 8 + (Work::MUL * 2).narrow()).scaled(bits)
    }

    /// One point times p + 1.
    pub fn check_curve(&self) -> Work {
        Self::ladder(self.odd_bits()) + (Work::POINT_STEP * self.two_adicity as usize).narrow()
    }

    /// Without the clearing of the cofactor, which it only takes over from the action.
    pub fn check_points(&self) -> Work {
        let used_bits: f64 = self
            .primes
            .iter()
            .map(|prime| f64::from(prime.ell).log2())
            .sum();
        // A lone product takes a whole vector, which is as bad as two batches of two.
        let alone = |work: Work| Work {
            narrow: 3.0 * (work.mul + work.sqr),
            ..work
        };
        let root =
            alone(Work::SQR.scaled(self.bits as f64)) + Work::MUL.scaled(self.odd_bits() / 2.0);
        // The pairing also covers the factors 2 that the proof of the order needs.
        let twos = (self.bits as f64 / 2.0 - used_bits).max(0.0);
        let paired = used_bits + twos;
        let pairing = Self::ladder(paired) + (Work::MUL * 11 + Work::ADD * 12).scaled(paired);
        let levels = (self.primes.len() as f64).log2();
        let order = (Work::MUL + Work::ADD).scaled(levels * public_steps(self.primes) as f64)
            + alone(Work::SQR * self.two_adicity as usize);
        Self::ladder(self.odd_bits() - used_bits) + root + pairing + order
    }

    /// The sieve's share of the search for points.
    pub fn sieve(&self) -> Work {
        let passing = self
            .primes
            .iter()
            .map(|prime| 1.0 - 1.0 / f64::from(prime.ell));
        let steps = public_steps(self.primes) + self.two_adicity as usize;
        (Work::POINT_STEP * steps).scaled(2.0 / passing.product::<f64>())
    }
}
