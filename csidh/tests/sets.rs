//! Action sets, against the naive model and against single actions.

mod common;

use common::model::Curve;
use common::toy::{P419, P12011, Toy, WIDE};
use common::{exponents_of, seeded};
use csidh::{Error, Evaluator, Scheme, SecretKey, SharedSecret};

fn keys(evaluator: &mut Evaluator<'_>, count: usize) -> Vec<SecretKey> {
    Vec::from_iter((0..count).map(|_| evaluator.generate_secret_key().unwrap()))
}

fn assert_as_in_model(toy: &Toy, elements: &[SecretKey], curves: &[SharedSecret], lines: &str) {
    let in_model = |key| Curve { p: toy.p, a: 0 }.act(toy.ells, &exponents_of(key));
    assert_eq!(
        Vec::from_iter(curves.iter().map(|curve| curve.as_bytes().to_vec())),
        Vec::from_iter(elements.iter().map(|key| toy.encode(in_model(key).a))),
        "{lines}"
    );
}

/// The products of the set, and of its actions one by one, which must give the same curves.
fn products(name: &str, count: usize) -> [u64; 2] {
    let scheme = Scheme::named(name).unwrap();
    let mut evaluator = seeded(&scheme, 1);
    let elements = keys(&mut evaluator, count + 1);
    let (start, elements) = elements.split_first().unwrap();
    let from = evaluator.public_key(start).unwrap();
    evaluator.take_counters();
    let curves = match scheme.parameters().is_constant_time() {
        true => evaluator.act_on_private_set(elements, Some(&from)),
        false => evaluator.act_on_public_set_var(elements, Some(&from)),
    };
    let (curves, together) = (curves.unwrap(), evaluator.take_counters());
    assert_eq!(curves.len(), count);
    for (element, curve) in elements.iter().zip(curves) {
        assert_eq!(
            evaluator.derive(element, &from).unwrap().as_bytes(),
            curve.as_bytes()
        );
    }
    [together, evaluator.take_counters()].map(|work| work.mul + work.sqr)
}

#[test]
fn a_public_set_gives_the_same_curves_for_less() {
    let [together, apart] = products("csidh-512", 50);
    assert!(100 * together <= 86 * apart, "{together} of {apart}");
}

#[test]
fn public_sets_act_as_in_the_model() {
    for keys_of in [
        "key_space = 'norm'; each_bound = 3",
        "key_space = 'nonnegative'; each_bound = 4",
        "key_space = 'norm'; skip = 2; bounds = [127, 0, 1, 9, 2, 5, 1]",
    ] {
        let lines = format!("algorithm = 'original'; {keys_of}");
        let scheme = Scheme::new(&WIDE.with(&lines), None).unwrap();
        let mut evaluator = seeded(&scheme, 1);
        let elements = keys(&mut evaluator, 13);
        let curves = evaluator.act_on_public_set_var(&elements, None).unwrap();
        assert_as_in_model(&WIDE, &elements, &curves, &lines);
    }
}

/// Sharing the first element's 11-isogeny would spare it a round, but leave the second with -2.
#[test]
fn a_public_pair_keeps_its_rests_in_the_key_space() {
    let lines = "algorithm = 'original'; key_space = 'norm'; bounds = [1, 1, 1, 1, 1, 1, 1, 5, 1]";
    let scheme = Scheme::new(&WIDE.with(lines), None).unwrap();
    let elements = [[0, 0, 1, 0, 0, 0, 0, 0, 1], [0, 0, -1, 0, 0, 0, 0, -5, 1]]
        .map(|exponents| common::key_from(&scheme, &exponents).unwrap());
    let curves = seeded(&scheme, 1).act_on_public_set_var(&elements, None);
    assert_as_in_model(&WIDE, &elements, &curves.unwrap(), lines);
}

#[test]
fn a_private_set_gives_the_same_curves_for_less_than_the_papers() {
    for name in ["ctidh-512", "ctidh-512-streamlined"] {
        assert!(products(name, 4)[0] <= 2_077_144);
    }
}

/// Small primes fail often, and small keys often have nothing in common or nothing left.
#[test]
fn private_sets_act_as_in_the_model() {
    for (toy, batches) in [
        (P12011, "sizes = [4]; bounds = [1]"),
        (P12011, "sizes = [4]; bounds = [6]"),
        (P12011, "sizes = [1, 2, 1]; bounds = [2, 2, 0]"),
        (WIDE, "sizes = [4, 5]; bounds = [6, 8]"),
    ] {
        for algorithm in ["ctidh", "streamlined"] {
            let lines = format!("algorithm = '{algorithm}'; key_space = 'norm'; {batches}");
            let mut evaluator = seeded(&Scheme::new(&toy.with(&lines), None).unwrap(), 1);
            let elements = keys(&mut evaluator, if toy.p == WIDE.p { 15 } else { 201 });
            let curves = evaluator.act_on_private_set(&elements, None).unwrap();
            assert_as_in_model(&toy, &elements, &curves, &lines);
        }
    }
}

#[test]
fn a_private_pair_shares_a_step_only_in_a_batch_that_usually_has_one() {
    for (bound, other, isogenies) in [(9, 1, 17), (9, -1, 18), (8, 1, 16)] {
        let lines = format!(
            "algorithm = 'ctidh'; key_space = 'norm'; skip = 3; sizes = [6]; bounds = [{bound}]"
        );
        let scheme = Scheme::new(&WIDE.with(&lines), None).unwrap();
        let key = |last| common::key_from(&scheme, &[0, 0, 0, 0, 0, 0, 0, 0, last]).unwrap();
        let mut evaluator = seeded(&scheme, 1);
        evaluator
            .act_on_private_set(&[key(2), key(other)], None)
            .unwrap();
        assert_eq!(evaluator.take_counters().isogenies, isogenies);
    }
}

#[test]
fn sets_refuse_what_they_cannot_take() {
    let scheme = Scheme::new(&P419.ctidh(), None).unwrap();
    let mut evaluator = seeded(&scheme, 1);
    let many = keys(&mut evaluator, Evaluator::MAX_SET + 1);
    assert!(matches!(
        evaluator.act_on_private_set(&many, None),
        Err(Error::Set(_))
    ));
    assert!(matches!(
        evaluator.act_on_public_set_var(&many[..2], None),
        Err(Error::Set(_))
    ));
    assert!(evaluator.act_on_private_set(&[], None).unwrap().is_empty());
    let foreign = keys(
        &mut seeded(&Scheme::new(&P12011.ctidh(), None).unwrap(), 1),
        2,
    );
    assert_eq!(
        evaluator.act_on_private_set(&foreign, None).unwrap_err(),
        Error::SchemeMismatch
    );
}
