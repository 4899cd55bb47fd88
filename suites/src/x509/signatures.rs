//! Signatures as authorities and logs make them: on certificates, SCTs and OCSP responses.

use tls_engine::{Algorithm, CertificateError, KeyPair};
use x509_cert::Certificate;
use x509_cert::der::asn1::BitString;
use x509_cert::der::{self, Any, Decode, Encode, Tag};
use x509_cert::spki::{AlgorithmIdentifierOwned, SubjectPublicKeyInfoOwned};

use super::contents;
use crate::Error;
use crate::algorithms::{SignatureSuite, verifiers};

/// The contents of the `AlgorithmIdentifier` of its signatures. A declared model has only one.
pub(super) fn signature_id(algorithm: &Algorithm) -> Result<&[u8], Error> {
    match SignatureSuite::of(algorithm) {
        Some(suite) => Ok(&suite.signature_id),
        None if algorithm.is_modelled() && algorithm.as_signature().is_ok() => {
            Ok(&algorithm.identifiers().key_algorithm)
        }
        None => Err(Error::Unsuitable(format!(
            "{algorithm} cannot sign certificates"
        ))),
    }
}

/// Signs as [`signature_id`] says.
pub(super) fn sign(key: &KeyPair, fields: &[u8]) -> Result<Vec<u8>, Error> {
    Ok(match SignatureSuite::of(key.algorithm()) {
        Some(suite) if !key.algorithm().is_modelled() => suite.sign_certificate(key, fields)?,
        _ => key.sign(fields)?,
    })
}

/// Checks what [`sign`] made, with a built-in algorithm or one of `models`.
pub(super) fn verify(
    models: &[Algorithm],
    signer: &SubjectPublicKeyInfoOwned,
    signature_id: &[u8],
    message: &[u8],
    signature: &[u8],
) -> Result<(), CertificateError> {
    let key_id = contents(&signer.algorithm).map_err(|_| CertificateError::Malformed)?;
    let key = (signer.subject_public_key.as_bytes()).ok_or(CertificateError::Malformed)?;
    // The models of RSA's sizes share their identifiers.
    let model = (models.iter())
        .filter(|model| model.identifiers().key_algorithm == key_id)
        .filter_map(|model| model.as_signature().ok())
        .find(|model| model.signature_len().contains(&signature.len()));
    let real = verifiers().iter().find(|real| {
        *real.public_key_alg_id() == key_id && *real.signature_alg_id() == *signature_id
    });
    let is_valid = match (model, real) {
        (Some(model), _) => model.verify(key, message, signature),
        (None, Some(real)) => real.verify_signature(key, message, signature).is_ok(),
        (None, None) => return Err(CertificateError::UnsupportedAlgorithm),
    };
    is_valid.then_some(()).ok_or(CertificateError::BadSignature)
}

/// Checks the signature on a certificate, and nothing else.
pub(super) fn verify_certificate(
    models: &[Algorithm],
    signer: &SubjectPublicKeyInfoOwned,
    certificate: &Certificate,
) -> Result<(), CertificateError> {
    let malformed = |_| CertificateError::Malformed;
    let signature_id = contents(&certificate.signature_algorithm).map_err(malformed)?;
    let message = certificate.tbs_certificate.to_der().map_err(malformed)?;
    let signature = certificate.signature.raw_bytes();
    verify(models, signer, &signature_id, &message, signature)?;
    (certificate.tbs_certificate.signature == certificate.signature_algorithm)
        .then_some(())
        .ok_or(CertificateError::BadSignature)
}

pub(super) fn key_info(key: &KeyPair) -> der::Result<SubjectPublicKeyInfoOwned> {
    Ok(SubjectPublicKeyInfoOwned {
        algorithm: algorithm_identifier(&key.algorithm().identifiers().key_algorithm)?,
        subject_public_key: BitString::from_bytes(key.public())?,
    })
}

pub(super) fn algorithm_identifier(contents: &[u8]) -> der::Result<AlgorithmIdentifierOwned> {
    AlgorithmIdentifierOwned::from_der(&Any::new(Tag::Sequence, contents)?.to_der()?)
}
