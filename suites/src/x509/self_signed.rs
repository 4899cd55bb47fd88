//! A root that is its own leaf, as `openssl req -x509` makes it. webpki refuses any leaf with CA:TRUE.

use rustls::pki_types::UnixTime;
use tls_engine::{CertificateError, Side};
use webpki::EndEntityCert;
use x509_cert::der::oid::db::rfc5280::{ID_KP_CLIENT_AUTH, ID_KP_SERVER_AUTH};
use x509_cert::der::{AnyRef, Decode, Reader, SliceReader};
use x509_cert::ext::pkix::ExtendedKeyUsage;

use super::{contents, parse};
use crate::algorithms::verifiers;

/// Checks the dates, purpose and signature of a leaf that is, byte for byte, a trusted root. The
/// signature adds no trust, but a row counts its cost.
pub(super) fn verify(
    leaf: &EndEntityCert<'_>,
    holder: Side,
    now: UnixTime,
) -> Result<(), CertificateError> {
    let malformed = |_| CertificateError::Malformed;
    let der = leaf.der();
    let certificate = parse(&der).map_err(malformed)?;
    let fields = &certificate.tbs_certificate;
    if now.as_secs() < fields.validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotYetValid);
    }
    if now.as_secs() > fields.validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired);
    }
    let purpose = match holder {
        Side::Server => ID_KP_SERVER_AUTH,
        Side::Client => ID_KP_CLIENT_AUTH,
    };
    let purposes = fields.get::<ExtendedKeyUsage>().map_err(malformed)?;
    if purposes.is_some_and(|(_, listed)| !listed.0.contains(&purpose)) {
        return Err(CertificateError::WrongUsage);
    }
    if fields.issuer != fields.subject {
        return Err(CertificateError::UnknownIssuer);
    }
    let signed = AnyRef::from_der(&der).and_then(|all| SliceReader::new(all.value())?.tlv_bytes());
    let (signed, signature) = (
        signed.map_err(malformed)?,
        certificate.signature.raw_bytes(),
    );
    let id = contents(&certificate.signature_algorithm).map_err(malformed)?;
    let checks = verifiers()
        .iter()
        .filter(|check| *check.signature_alg_id() == *id);
    let mut verdict = Err(CertificateError::UnsupportedAlgorithm);
    for check in checks {
        match leaf.verify_signature(*check, signed, signature) {
            Ok(()) => return Ok(()),
            Err(_) => verdict = Err(CertificateError::BadSignature),
        }
    }
    verdict
}
