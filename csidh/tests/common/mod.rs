//! What the tests share.
#![allow(dead_code)]

pub mod model;
pub mod toy;

use csidh::{Backend, Evaluator, Parameters, Scheme, SecretKey};

pub fn on_each_backend(parameters: &Parameters) -> impl Iterator<Item = Scheme> {
    let backends = Backend::ALL.iter().filter(|backend| backend.is_available());
    backends.map(|&backend| Scheme::new(parameters, Some(backend)).unwrap())
}

pub fn seeded(scheme: &Scheme, seed: u64) -> Evaluator<'static> {
    let mut rng = fastrand::Rng::with_seed(seed);
    scheme.evaluator().with_randomness(move |buffer| {
        rng.fill(buffer);
        true
    })
}

pub fn key_from(scheme: &Scheme, exponents: &[i8]) -> csidh::Result<SecretKey> {
    scheme.secret_key_from_bytes(&Vec::from_iter(exponents.iter().map(|&e| e as u8)))
}

pub fn exponents_of(key: &SecretKey) -> Vec<i8> {
    key.to_bytes().iter().map(|&e| e as i8).collect()
}
