//! What a description must satisfy. The C core relies on all of it.

use csidh_sys::CSIDH_MAX_LIMBS;
use num_bigint::BigUint;

use super::{Algorithm, Batch, Description, KeySpace, Prime};
use crate::{Error, Result};

/// The limbs need one spare bit. The vector back ends' arrays have room for their own.
pub(crate) const MAX_PRIME_BITS: u64 = 64 * CSIDH_MAX_LIMBS as u64 - 1;
pub(crate) const MAX_ELL: u32 = 8191;
/// Exponents are signed bytes.
pub(crate) const MAX_BOUND: usize = 127;
/// Keeps planning quick: a batch has up to this many slots of this many primes.
pub(crate) const MAX_BATCH_SIZE: usize = 256;
const MAX_NAME_BYTES: usize = 64;

fn require(condition: bool, cause: impl FnOnce() -> String) -> Result<()> {
    condition
        .then_some(())
        .ok_or_else(|| Error::Parameters(cause()))
}

pub(crate) fn is_small_odd_prime(n: u32) -> bool {
    n > 2 && n <= MAX_ELL && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor))
}

impl Prime {
    pub fn value(&self) -> BigUint {
        ((self.ells.iter().product::<BigUint>() * self.odd_cofactor) << self.two_adicity) - 1u8
    }

    /// The prime factors of the odd cofactor, with repeats, unless one is over the limit.
    pub fn cofactor_primes(&self) -> Option<Vec<u32>> {
        let (mut rest, mut factors) = (self.odd_cofactor, Vec::new());
        for divisor in (3..=MAX_ELL).step_by(2) {
            while rest > 1 && rest.is_multiple_of(divisor) {
                rest /= divisor;
                factors.push(divisor);
            }
        }
        (rest == 1).then_some(factors)
    }
}

/// Returns p.
pub(super) fn prime_shape(prime: &Prime) -> Result<BigUint> {
    let too_large = || format!("p is over the limit of {MAX_PRIME_BITS} bits");
    require(prime.two_adicity >= 2, || {
        "two_adicity must be at least 2".into()
    })?;
    require(u64::from(prime.two_adicity) < MAX_PRIME_BITS, too_large)?;
    require(!prime.ells.is_empty(), || "ells is empty".into())?;
    require(prime.ells.is_sorted_by(|a, b| a < b), || {
        "ells must be ascending, without repeats; a repeat belongs in odd_cofactor".into()
    })?;
    for &ell in &prime.ells {
        require(is_small_odd_prime(ell), || {
            format!("{ell} in ells is not an odd prime of at most {MAX_ELL}")
        })?;
    }
    require(prime.cofactor_primes().is_some(), || {
        format!("odd_cofactor must be a product of odd primes of at most {MAX_ELL}")
    })?;
    let p = prime.value();
    require(p.bits() <= MAX_PRIME_BITS, too_large)?;
    Ok(p)
}

/// Miller and Rabin's test. The bases decide it up to 81 bits.
pub(crate) fn is_probable_prime(p: &BigUint) -> bool {
    const BASES: [u8; 13] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41];
    let (one, minus_one) = (BigUint::from(1u8), p - 1u8);
    let bases = BASES
        .iter()
        .take(if p.bits() <= 81 { BASES.len() } else { 4 });
    // p = 3 mod 4, so there are no squarings to follow the power.
    let mut powers = bases.map(|&base| BigUint::from(base).modpow(&(p >> 1), p));
    let passes = |power: BigUint| power == one || power == minus_one || power == BigUint::ZERO;
    powers.all(passes)
}

pub(super) fn batches(description: &Description, prime: &Prime) -> Result<Vec<Batch>> {
    let (all, skip) = (prime.ells.len(), description.skip);
    require(skip < all, || {
        format!("skip = {skip} leaves none of the {all} primes")
    })?;
    // Validation must be able to see an order above 2 sqrt(p) without the primes that it clears.
    let usable = prime.ells[skip..].iter().product::<BigUint>() << prime.two_adicity;
    let cleared = prime.ells[..skip].iter().product::<BigUint>() * prime.odd_cofactor;
    require(
        usable.bits() >= (&usable * cleared).bits().div_ceil(2) + 2,
        || "odd_cofactor and the skipped primes leave too little of p + 1 to validate keys".into(),
    )?;

    let sizes = description
        .sizes
        .clone()
        .unwrap_or_else(|| vec![1; all - skip]);
    require(
        sizes.iter().all(|size| (1..=MAX_BATCH_SIZE).contains(size)),
        || format!("each of sizes must be from 1 to {MAX_BATCH_SIZE}"),
    )?;
    let covered: usize = sizes.iter().sum();
    require(covered == all - skip, || {
        format!(
            "the batches cover {covered} primes, but there are {} after skip",
            all - skip
        )
    })?;
    let bounds = match (&description.bounds, description.each_bound) {
        (Some(bounds), None) => bounds.clone(),
        (None, Some(bound)) => vec![bound; sizes.len()],
        _ => return Err(Error::Parameters("give either bounds or each_bound".into())),
    };
    require(bounds.len() == sizes.len(), || {
        format!(
            "there are {} batches but {} bounds",
            sizes.len(),
            bounds.len()
        )
    })?;
    require(bounds.iter().all(|&bound| bound <= MAX_BOUND), || {
        format!("a bound is over the limit of {MAX_BOUND}")
    })?;
    require(bounds.iter().any(|&bound| bound > 0), || {
        "all bounds are 0".into()
    })?;
    let mut end = 0;
    Ok(Vec::from_iter(sizes.into_iter().zip(bounds).map(
        |(size, bound)| {
            end += size;
            Batch {
                primes: end - size..end,
                bound,
            }
        },
    )))
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    require(
        (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_plain),
        || {
            format!(
                "name must be 1 to {MAX_NAME_BYTES} letters, digits, dots, dashes or underscores"
            )
        },
    )
}

pub(super) fn algorithm(description: &Description, batches: &[Batch]) -> Result<()> {
    use KeySpace::{AtMost, Exactly, Nonnegative, Norm, Parity};
    let Description {
        name,
        algorithm,
        key_space,
        ..
    } = description;
    check_name(name)?;
    let allowed: &[KeySpace] = match algorithm {
        Algorithm::Original => &[Norm, Nonnegative],
        Algorithm::Simba => &[Norm, Nonnegative, Parity],
        Algorithm::Ctidh => &[Norm, Parity],
        Algorithm::Streamlined => &[Norm],
        Algorithm::Deterministic => &[AtMost, Exactly],
    };
    require(allowed.contains(key_space), || {
        let names = Vec::from_iter(allowed.iter().map(|space| space.name()));
        format!("this algorithm's key_space must be {}", names.join(" or "))
    })?;
    let has_batches = !matches!(algorithm, Algorithm::Original | Algorithm::Simba);
    require(
        has_batches || batches.iter().all(|batch| batch.primes.len() == 1),
        || "this algorithm has a bound for each prime, so leave out sizes".into(),
    )?;
    let deterministic = *algorithm == Algorithm::Deterministic;
    require(
        !deterministic
            || batches
                .iter()
                .all(|batch| batch.bound <= batch.primes.len()),
        || "a bound is larger than its batch".into(),
    )?;
    require(deterministic == description.base_points.is_some(), || {
        "the deterministic algorithm needs base_points, and no other takes them".into()
    })?;
    let is_sound = |[prides, rounds]: [u32; 2]| (1..=16).contains(&prides) && rounds <= 256;
    require(
        description.simba.map(is_sound) == (*algorithm == Algorithm::Simba).then_some(true),
        || {
            "simba = [prides (1 to 16), rounds (0 to 256)] goes with the simba algorithm alone"
                .into()
        },
    )
}
