//! The signatures that a program adds, as issuers of certificates.
//!
//! webpki and rustls must know for the life of the process what may sign a certificate. So this list
//! is the process's and only grows, while each registry has its own names.

use std::any::TypeId;
use std::sync::{PoisonError, RwLock};

use tls_engine::{Algorithm, Signature};

use super::{SIGNATURES, SignatureSuite};
use crate::Error;

struct Added {
    /// Each with the type that implements it.
    singles: Vec<(Algorithm, TypeId)>,
    /// Those, and their composites.
    suites: &'static [&'static SignatureSuite],
}

static ADDED: RwLock<Added> = RwLock::new(Added {
    singles: Vec::new(),
    suites: &[],
});

pub(super) fn suites() -> impl ExactSizeIterator<Item = &'static SignatureSuite> {
    let added = ADDED.read().unwrap_or_else(PoisonError::into_inner);
    added.suites.iter().copied()
}

/// Lets `algorithm`, which wraps an `S`, sign certificates, alone and in composites.
pub(crate) fn add<S: Signature>(algorithm: &Algorithm) -> Result<(), Error> {
    let mut added = ADDED.write().unwrap_or_else(PoisonError::into_inner);
    let mut singles = added.singles.iter();
    match singles.find(|(known, _)| known.name() == algorithm.name()) {
        Some((_, code)) if *code == TypeId::of::<S>() => return Ok(()),
        Some(_) => {
            return Err(Error::BadName {
                name: algorithm.name().to_owned(),
                reason: "another registry of this process has another signature of that name",
            });
        }
        None => {}
    }
    let implementation = Box::leak(Box::new(algorithm.clone())).as_signature()?;
    let single = SignatureSuite::leak(algorithm.identifiers().clone(), implementation);
    let others = (SIGNATURES.iter().map(SignatureSuite::algorithm))
        .chain(added.singles.iter().map(|(it, _)| it.clone()));
    let pairs = others.flat_map(|it| [[algorithm.clone(), it.clone()], [it, algorithm.clone()]]);
    let pairs = pairs.chain([[algorithm.clone(), algorithm.clone()]]);
    let new = (single.into_iter()).chain(pairs.filter_map(SignatureSuite::composite));
    let new: &[SignatureSuite] = Vec::from_iter(new).leak();

    added.singles.push((algorithm.clone(), TypeId::of::<S>()));
    added.suites = Vec::from_iter(added.suites.iter().copied().chain(new)).leak();
    Ok(())
}

/// Refuses an added signature as a composite's first half unless its lengths tell where it ends.
pub(crate) fn check_first_half(first: &Algorithm) -> Result<(), Error> {
    let signature = first.as_signature()?;
    let lengths = signature.signature_len();
    let is_fixed = signature.public_key_len().is_some() && lengths.start() == lengths.end();
    match is_fixed || suites().all(|suite| suite.name != first.name()) {
        true => Ok(()),
        false => Err(Error::Unsuitable(format!(
            "{first} states no fixed public_key_len and signature_len, so put it second in a hybrid"
        ))),
    }
}
