//! The small primes that a search may use, and the p that goes with them.

use num_bigint::BigUint;

use super::SearchPrime;
use crate::parameters::{MAX_ELL, MAX_PRIME_BITS, Prime, is_probable_prime, is_small_odd_prime};
use crate::{Error, Result};

/// What a new p + 1 keeps for an odd cofactor that makes p prime, and in all with a power of two.
const COFACTOR_BITS: u32 = 12;
const RESERVED_BITS: f64 = 16.0;
const FEWEST_BITS: u32 = 64;

pub(crate) struct Ground {
    /// Of p.
    pub bits: u64,
    /// A named prime's, or as many of the first odd primes as fit.
    pub ells: Vec<u32>,
    /// The `prime` of a parameter file, and its meaning, if the search may not choose it.
    fixed: Option<(toml::Value, Prime)>,
}

fn log2_product(ells: &[u32]) -> f64 {
    ells.iter().map(|&ell| f64::from(ell).log2()).sum()
}

impl Ground {
    pub fn new(prime: &SearchPrime) -> Result<Self> {
        match *prime {
            SearchPrime::Named(ref name) => {
                Ok(Self::fixed(name.as_str().into(), Prime::builtin(name)?))
            }
            SearchPrime::Bits(size)
                if size < FEWEST_BITS || u64::from(size) > MAX_PRIME_BITS + 1 =>
            {
                let most = MAX_PRIME_BITS + 1;
                Err(Error::Parameters(format!(
                    "a new prime takes from {FEWEST_BITS} to {most} bits"
                )))
            }
            SearchPrime::Bits(size) => {
                let mut room = f64::from(size) - RESERVED_BITS;
                let fits = |&ell: &u32| {
                    room -= f64::from(ell).log2();
                    room > 0.0
                };
                let ells = (3..=MAX_ELL)
                    .filter(|&n| is_small_odd_prime(n))
                    .take_while(fits);
                Ok(Self {
                    bits: u64::from(size) - 1,
                    ells: ells.collect(),
                    fixed: None,
                })
            }
        }
    }

    pub fn fixed(written: toml::Value, prime: Prime) -> Self {
        Self {
            bits: prime.value().bits(),
            ells: prime.ells.clone(),
            fixed: Some((written, prime)),
        }
    }

    /// Whether a layout chooses how many of the ells p has.
    pub fn is_open_ended(&self) -> bool {
        self.fixed.is_none()
    }

    /// How many primes to start with.
    pub fn first_guess(&self, key_bits: f64) -> usize {
        match self.fixed {
            Some(_) => self.ells.len(),
            None => self.ells.len().min(key_bits as usize + 1),
        }
    }

    /// The power of two in p + 1 with so many primes; for a new prime, to within a few.
    pub fn two_adicity(&self, primes: usize) -> u32 {
        match &self.fixed {
            Some((_, prime)) => prime.two_adicity,
            None => (self.bits as f64 - log2_product(&self.ells[..primes])) as u32 - COFACTOR_BITS,
        }
    }

    /// Validation needs more than half of p + 1 outside the cofactor and the skipped primes.
    pub fn can_validate_without(&self, skipped: usize) -> bool {
        2.0 * (log2_product(&self.ells[..skipped]) + RESERVED_BITS) < self.bits as f64
    }

    /// The `prime` of a parameter file. A new one has the smallest odd cofactor that makes it prime.
    pub fn prime_with(&self, primes: usize) -> Result<toml::Value> {
        if let Some((written, _)) = &self.fixed {
            return Ok(written.clone());
        }
        let ells = &self.ells[..primes];
        let product: BigUint = ells.iter().product();
        let candidates = (1..1 << 16).step_by(2).filter_map(|odd_cofactor: u32| {
            let two_adicity = self.bits.checked_sub((&product * odd_cofactor).bits())?;
            let prime = Prime {
                two_adicity: two_adicity as u32,
                odd_cofactor,
                ells: ells.to_vec(),
            };
            (two_adicity >= 2 && prime.cofactor_primes().is_some()).then_some(prime)
        });
        let mut primes = candidates.filter(|prime| is_probable_prime(&prime.value()));
        let prime = primes
            .next()
            .and_then(|prime| toml::Value::try_from(prime).ok());
        prime.ok_or_else(|| {
            Error::Parameters(
                "no prime has the shape that the search chose; try another seed".into(),
            )
        })
    }
}
