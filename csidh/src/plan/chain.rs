//! Differential addition chains; `csidh.h` has their encoding.

use csidh_sys::csidh_chain as Chain;

const MAX_LENGTH: u32 = 32;

/// The chain that ends in (a, target - a, target), found backwards by Euclid's algorithm. It has at
/// most `longest` steps, and no difference that `ell` divides.
fn through(a: u32, target: u32, longest: u32, ell: Option<u32>) -> Option<Chain> {
    let (mut a, mut b) = (a, target - a);
    let mut chain = Chain {
        swaps: 0,
        length: 0,
    };
    while (a, b) != (1, 2) {
        let difference = b - a;
        if difference == 0
            || chain.length == longest
            || ell.is_some_and(|ell| difference.is_multiple_of(ell))
        {
            return None;
        }
        chain.swaps = chain.swaps << 1 | u32::from(a < difference);
        chain.length += 1;
        (a, b) = (a.min(difference), a.max(difference));
    }
    Some(chain)
}

/// The doublings and additions of a chain of this length, with the two that reach (1, 2, 3).
pub(crate) fn steps(length: u32) -> usize {
    length as usize + 2
}

/// A shortest chain for an odd prime.
pub(crate) fn shortest(ell: u32) -> Chain {
    let mut best = Chain {
        swaps: 0,
        length: MAX_LENGTH + 1,
    };
    // The golden section is the best first guess, and cuts the other tries short.
    let golden = (f64::from(ell) * 0.382) as u32;
    for a in (golden..=ell / 2).chain(1..golden) {
        if best.length > 0 {
            best = through(a, ell, best.length - 1, None).unwrap_or(best);
        }
    }
    best
}

/// A chain of exactly this length for `ell` times a power of two, which acts alike on odd orders.
fn of_length(ell: u32, length: u32) -> Option<Chain> {
    (0..4).map(|doublings| ell << doublings).find_map(|target| {
        (1..target.div_ceil(2))
            .filter_map(|a| through(a, target, length, Some(ell)))
            .find(|chain| chain.length == length)
    })
}

/// Chains that need no dummy steps to look alike, if there are any. There are none for 3.
pub(crate) fn of_equal_length(ells: &[u32], shortest: &[Chain]) -> Option<Vec<Chain>> {
    let least = shortest.iter().map(|chain| chain.length).max()?;
    (least..least + 4).find_map(|length| {
        let primes = ells.iter().zip(shortest);
        let stretch = |(&ell, &chain): (_, &Chain)| match chain.length == length {
            true => Some(chain),
            false => of_length(ell, length),
        };
        primes.map(stretch).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Parameters;

    fn value(chain: Chain) -> u32 {
        let (a, b) = (0..chain.length).fold((1, 2), |(a, b), step| match chain.swaps >> step & 1 {
            0 => (b, a + b),
            _ => (a, a + b),
        });
        a + b
    }

    #[test]
    fn shortest_chains_reach_their_prime_and_none_is_shorter() {
        let mut fewest = std::collections::HashMap::new();
        for length in (0..=17).rev() {
            for swaps in 0..1 << length {
                fewest.insert(value(Chain { swaps, length }), length);
            }
        }
        for &ell in Parameters::builtin("ctidh-9216").unwrap().small_primes() {
            let chain = shortest(ell);
            assert_eq!((value(chain), chain.length), (ell, fewest[&ell]));
        }
    }

    #[test]
    fn equal_chains_reach_their_prime_times_a_power_of_two() {
        let ells = [11, 13, 17, 19, 23];
        let chains = of_equal_length(&ells, &ells.map(shortest)).unwrap();
        for (ell, chain) in ells.iter().zip(&chains) {
            assert_eq!(value(*chain) >> value(*chain).trailing_zeros(), *ell);
            assert_eq!(chain.length, chains[0].length);
        }
        assert!(of_equal_length(&[3, 5], &[3, 5].map(shortest)).is_none());
    }

    #[test]
    fn no_builtin_dummy_free_scheme_pads_a_chain() {
        for name in ["ctidh-df-512", "dctidh-df-2048-194", "dctidh-df-2048-205"] {
            let scheme = crate::Scheme::named(name).unwrap();
            let batches = scheme.plan().blueprint.batches.iter();
            for slot in batches.flat_map(|batch| batch.slots.iter().chain(&batch.spares)) {
                assert!(!slot.pads_a_chain(), "{name}, {:?}", slot.primes);
            }
        }
    }
}
