//! Runs key generation and derivation with every secret marked, for `scripts/check-constant-time`.
//!
//! Usage, under Valgrind and with the `valgrind` feature: `constant_time PART`, where PART is
//! `algorithms`, `threads`, `kernels`, a scheme, or one of the controls in `main`.
//!
//! `constant_time shapes` needs neither, and lists the built-in primes for `ifma_timing.c`.
//!
//! All randomness counts as secret, so the keys, the points and every curve after the first do too.

use std::error::Error;

use csidh::{Backend, Evaluator, KeyFault, Parameters, Scheme, SecretKey, probe};

/// Small, but with slots that need masked rows and slots that need none.
const PRIME: &str = "prime = { two_adicity = 2, odd_cofactor = 7, \
                     ells = [5, 7, 11, 97, 101, 211, 223, 401, 587] }";

const ALGORITHMS: [&str; 9] = [
    "algorithm = 'simba'; simba = [2, 1]; key_space = 'nonnegative'; each_bound = 2",
    "algorithm = 'simba'; simba = [2, 1]; key_space = 'norm'; each_bound = 1",
    "algorithm = 'simba'; simba = [1, 0]; key_space = 'parity'; each_bound = 2",
    "algorithm = 'ctidh'; key_space = 'norm'; sizes = [3, 2, 4]; bounds = [6, 1, 2]",
    "algorithm = 'streamlined'; key_space = 'norm'; sizes = [3, 2, 4]; bounds = [6, 1, 2]",
    "algorithm = 'ctidh'; key_space = 'parity'; sizes = [2, 3, 4]; bounds = [12, 2, 1]",
    "algorithm = 'deterministic'; key_space = 'weight-exactly'; each_bound = 1",
    "algorithm = 'deterministic'; key_space = 'weight-at-most'; sizes = [3, 6]; bounds = [2, 3]",
    "algorithm = 'deterministic'; key_space = 'weight-exactly'; sizes = [3, 6]; bounds = [2, 3]",
];

const VARIABLE_TIME: &str = "algorithm = 'original'; key_space = 'norm'; each_bound = 1";

fn reduced(lines: &str, backend: Backend) -> Result<Scheme, Box<dyn Error>> {
    let points = if lines.contains("deterministic") {
        "base_points = [4, 2]"
    } else {
        ""
    };
    let text = format!(
        "name = 'reduced'\n{}\n{points}\n{PRIME}",
        lines.replace("; ", "\n")
    );
    Ok(Scheme::new(&Parameters::from_toml(&text)?, Some(backend))?)
}

/// In key spaces this small, a key now and then leads to the base curve, which a peer refuses.
fn usable_key(scheme: &Scheme) -> Result<SecretKey, Box<dyn Error>> {
    loop {
        let key = scheme.generate_secret_key()?;
        match scheme.validate(key.public_key()?.as_bytes()) {
            Err(csidh::Error::PublicKey(KeyFault::BaseCurve)) => {}
            outcome => return Ok(outcome.map(|_| key)?),
        }
    }
}

fn exchange(lines: &str, backend: Backend) -> Result<(), Box<dyn Error>> {
    let scheme = reduced(lines, backend)?;
    let (alice, bob) = (usable_key(&scheme)?, usable_key(&scheme)?);
    let bob = scheme.secret_key_from_bytes(&bob.to_bytes())?;
    let at_alice = alice.derive(&scheme.validate(bob.public_key()?.as_bytes())?)?;
    scheme.prepare_base_curve();
    let from_alice = scheme.validate(alice.public_key()?.as_bytes())?;
    let at_bob = bob.derive_prepared(&scheme.prepare(&from_alice)?)?;
    // The comparison is this check's own, not the library's.
    probe::mark_public(at_alice.as_bytes());
    probe::mark_public(at_bob.as_bytes());
    assert_eq!(at_alice.as_bytes(), at_bob.as_bytes());
    if lines.contains("'norm'; sizes") {
        let set = (0..8).map(|_| scheme.generate_secret_key());
        let set = set.collect::<Result<Vec<_>, _>>()?;
        scheme.evaluator().act_on_private_set(&set, None)?;
    }
    Ok(())
}

/// Branches on a prepared derivation's result. The table is public, so that is flagged only if the
/// key's marks pass through the look-ups.
fn prepared_control(backend: Backend) -> Result<(), Box<dyn Error>> {
    let scheme = reduced(ALGORITHMS[7], backend)?;
    let key = usable_key(&scheme)?;
    let shared = key.derive_prepared(&scheme.prepare(&key.public_key()?)?)?;
    std::hint::black_box(format!("{:x?}", shared.as_bytes()));
    Ok(())
}

/// Its helper runs every part but the first, and asks `stay` between them.
fn helped(scheme: &Scheme, stay: impl Fn() -> bool + Clone + Send + 'static) -> Evaluator<'static> {
    scheme.evaluator().with_helper(move |mut helper| {
        probe::leave_parts_to(&helper);
        let stay = stay.clone();
        std::thread::spawn(move || helper.run(stay));
    })
}

/// Some of the damaged keys reach the pairing, while the secret walks from them.
fn exchange_with_help(lines: &str, backend: Backend) -> Result<(), Box<dyn Error>> {
    let scheme = reduced(lines, backend)?;
    let (mut evaluator, key) = (helped(&scheme, || true), usable_key(&scheme)?);
    let public = evaluator.public_key(&key)?;
    evaluator.validate_and_derive(&key, public.as_bytes())?;
    evaluator.derive_prepared(&key, &scheme.prepare(&public)?)?;
    if scheme.parameters().is_deterministic() {
        for place in [0, scheme.parameters().shared_secret_len()] {
            let refusals = (1..12).filter(|&change| {
                let mut bytes = public.as_bytes().to_vec();
                bytes[place] = bytes[place].wrapping_add(change);
                evaluator.validate_and_derive(&key, &bytes).is_err()
            });
            assert!(refusals.count() > 0);
        }
    }
    Ok(())
}

/// Branches on the result of a derivation beside its validation.
fn overlap_control(backend: Backend) -> Result<(), Box<dyn Error>> {
    let scheme = reduced(ALGORITHMS[7], backend)?;
    let key = usable_key(&scheme)?;
    let shared =
        helped(&scheme, || true).validate_and_derive(&key, key.public_key()?.as_bytes())?;
    std::hint::black_box(format!("{:x?}", shared.as_bytes()));
    Ok(())
}

/// Branches on the key on the helper's thread alone.
fn helper_control(backend: Backend) -> Result<(), Box<dyn Error>> {
    let scheme = reduced(ALGORITHMS[7], backend)?;
    let key = usable_key(&scheme)?;
    let bytes = key.to_bytes().to_vec();
    helped(&scheme, move || {
        !std::hint::black_box(format!("{bytes:?}")).is_empty()
    })
    .public_key(&key)?;
    Ok(())
}

fn kernels(parameters: &Parameters, backend: Backend) -> Result<(), Box<dyn Error>> {
    let scheme = Scheme::new(parameters, Some(backend))?;
    let value = probe::prime(&scheme) / 3u8;
    let terms = vec![[(); 4].map(|()| value.clone()); 8];
    for lengths in [&[1, 0, 1, 3, 0, 0][..], &[0, 0, 0, 0, 1, 0, 0, 0]] {
        probe::products(&scheme, &terms, lengths, false, 1);
    }
    probe::gcd(&scheme, &value);
    Ok(())
}

/// One action of a built-in scheme.
fn full_size(name: &str, backend: Backend) -> Result<(), Box<dyn Error>> {
    let scheme = Scheme::new(&Parameters::builtin(name)?, Some(backend))?;
    let base = vec![0; scheme.parameters().shared_secret_len()];
    let key = scheme.generate_secret_key()?;
    scheme.evaluator().act_on_curve(&key, &base)?;
    Ok(())
}

fn print_shapes() -> Result<(), Box<dyn Error>> {
    for parameters in probe::one_scheme_for_each_prime() {
        let p = probe::prime(&Scheme::new(&parameters, Some(Backend::Portable))?);
        println!("{}:{}", p.bits(), p.trailing_ones());
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let part = std::env::args().nth(1).unwrap_or_default();
    if part == "shapes" {
        return print_shapes();
    }
    if !probe::is_under_valgrind() {
        return Err("this needs Valgrind and the `valgrind` feature".into());
    }
    // A back end that cannot run is an error, so that none goes unchecked. Valgrind has no AVX-512.
    for &backend in Backend::ALL.iter().filter(|&&other| other != Backend::Ifma) {
        match part.as_str() {
            name if Parameters::builtin(name).is_ok() && backend != Backend::Mulx => continue,
            name if Parameters::builtin(name).is_ok() => full_size(name, backend)?,
            "algorithms" => ALGORITHMS
                .iter()
                .try_for_each(|lines| exchange(lines, backend))?,
            "threads" => ALGORITHMS
                .iter()
                .try_for_each(|lines| exchange_with_help(lines, backend))?,
            "kernels" => probe::one_scheme_for_each_prime()
                .iter()
                .try_for_each(|parameters| kernels(parameters, backend))?,
            "control" => return exchange(VARIABLE_TIME, backend),
            "prepared-control" => return prepared_control(backend),
            "overlap-control" => return overlap_control(backend),
            "helper-control" => return helper_control(backend),
            _ => return Err("say algorithms, threads, kernels, a scheme or a control".into()),
        }
        println!("{part} on {backend}: done");
    }
    Ok(())
}
