//! The parameter search.

mod common;

use std::num::NonZeroUsize;
use std::time::Duration;

use common::model::Curve;
use common::{exponents_of, seeded};
use csidh::{Backend, Family, Parameters, Scheme, Search, SearchPrime, probe};

fn search(family: Family, prime: SearchPrime, key_bits: u32) -> Search {
    let mut search = Search::new("found", family, prime, key_bits);
    search.backend = Some(Backend::Portable);
    search.restarts = Some(1);
    search
}

fn named(name: &str) -> SearchPrime {
    SearchPrime::Named(name.into())
}

#[test]
fn it_beats_the_published_parameters() {
    for (family, prime, key_bits, published) in [
        (Family::Ctidh, "p512", 256, "ctidh-512"),
        (Family::Dctidh, "p2048-194", 221, "dctidh-2048-194"),
    ] {
        let mut search = search(family, named(prime), key_bits);
        search.budget = Duration::MAX;
        let found = search.run().unwrap();
        let cost = |parameters: &Parameters| {
            let scheme = Scheme::new(parameters, search.backend).unwrap();
            scheme.predict_action().total.cost
        };
        assert!(found.log2_keys() >= key_bits.into());
        assert!(cost(&found) < cost(&Parameters::builtin(published).unwrap()));
    }
}

#[test]
fn each_family_finds_a_new_prime_and_a_file_that_acts_as_in_the_model() {
    for family in [Family::Ctidh, Family::Dctidh, Family::DctidhDummyFree] {
        let found = search(family, SearchPrime::Bits(64), 9).run().unwrap();
        let parameters = Parameters::from_toml(&found.to_toml()).unwrap();
        assert_eq!(parameters.prime_bits(), 63);
        assert_eq!(
            parameters.is_dummy_free(),
            family == Family::DctidhDummyFree
        );
        assert!(parameters.log2_keys() >= 9.0);

        let scheme = Scheme::new(&parameters, None).unwrap();
        let key = seeded(&scheme, 1).generate_secret_key().unwrap();
        let p = probe::prime(&scheme).try_into().unwrap();
        let ells = Vec::from_iter(parameters.small_primes().iter().map(|&ell| ell.into()));
        let expected = Curve { p, a: 0 }.act(&ells, &exponents_of(&key));
        let public = scheme
            .validate(key.public_key().unwrap().as_bytes())
            .unwrap();
        assert_eq!(public.as_bytes()[..8], expected.a.to_le_bytes());
    }
}

#[test]
fn a_seed_gives_one_result_on_any_number_of_threads() {
    let [one, three] = [1, 3].map(|threads| {
        let mut search = search(Family::Dctidh, named("p512"), 30);
        (search.restarts, search.threads) = (Some(3), NonZeroUsize::new(threads).unwrap());
        search.run().unwrap().to_toml()
    });
    assert_eq!(one, three);
}

#[test]
fn a_spent_budget_still_gives_parameters() {
    let mut search = search(Family::Ctidh, named("p512"), 256);
    (search.restarts, search.budget) = (None, Duration::ZERO);
    assert!(search.run().unwrap().log2_keys() >= 256.0);
}

#[test]
fn impossible_searches_get_their_cause() {
    for (search, cause) in [
        (search(Family::Dctidh, named("p512"), 118), "at most 117"),
        (search(Family::Ctidh, named("p512"), 0), "from 1"),
        (search(Family::Ctidh, named("p513"), 20), "unknown prime"),
        (
            search(Family::Ctidh, SearchPrime::Bits(10241), 20),
            "64 to 10240",
        ),
        (
            Search::new("ctidh-512", Family::Ctidh, named("p512"), 20),
            "built-in",
        ),
        (
            Search::new("a b", Family::Ctidh, named("p512"), 20),
            "name must",
        ),
    ] {
        let refusal = search.run().unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
