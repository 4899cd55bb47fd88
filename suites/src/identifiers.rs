//! Code points and OIDs for algorithms that have no assigned ones.
//!
//! Stored certificates and other hosts depend on these values: never change one.

use tls_engine::handshake::fingerprint;
use tls_engine::{AlgorithmKind, Identifiers};

/// The schemes with a slot of their own, from [`FIRST_SCHEME_SLOT`] up. Append only.
const SCHEMES: &[&str] = &[
    "csidh-512",
    "mcr-512",
    "oayt-512",
    "csidh-df-512",
    "ctidh-512",
    "ctidh-512-220",
    "ctidh-1024",
    "ctidh-2048-231",
    "ctidh-2048",
    "ctidh-4096",
    "ctidh-5120",
    "ctidh-6144",
    "ctidh-8192",
    "ctidh-9216",
    "dcsidh-2048",
    "dcsidh-4096",
    "dcsidh-5120",
    "dcsidh-6144",
    "dcsidh-8192",
    "dcsidh-9216",
    "dctidh-2048-226",
    "dctidh-2048-205",
    "dctidh-2048-194",
    "dctidh-df-2048-205",
    "dctidh-df-2048-194",
    "ctidh-df-512",
    "ctidh-512-streamlined",
    "dctidh-2048",
    "dctidh-4096",
    "dctidh-5120",
    "ctidh-2048-180",
    "mike-1",
    "mike-3",
    "mike-5",
    "mike-rigorous-1",
    "mike-rigorous-3",
    "mike-rigorous-5",
];
const FIRST_SCHEME_SLOT: u8 = 0x10;
/// That of the first composite in the draft, whose OID ends in 37.
const FIRST_COMPOSITE_SLOT: u8 = 0x60;
const FIRST_HASHED_SLOT: u8 = 0x80;

/// The private `NamedGroup` of a slot, which is also its `SignatureScheme` in KEMTLS.
pub(crate) const fn kem_code(slot: u8) -> u16 {
    0xfe00 | slot as u16
}

/// The private `SignatureScheme` of a slot in CertificateVerify. rustls ignores slots 0 to 2.
pub(crate) const fn verify_code(slot: u8) -> u16 {
    0xff00 | slot as u16
}

/// The DER of 1.3.6.1.3.9999.1.`slot`, in the Internet's experimental arc. `slot` is under 128.
pub(crate) const fn slot_oid(slot: u8) -> [u8; 10] {
    [0x06, 8, 0x2b, 6, 1, 3, 0xce, 0x0f, 1, slot]
}

/// The identifiers of a built-in CSIDH or MIKE scheme.
pub(crate) fn of_scheme(name: &str) -> Identifiers {
    let mut slots = SCHEMES.iter().zip(FIRST_SCHEME_SLOT..);
    match slots.find(|(scheme, _)| **scheme == name) {
        Some((_, slot)) => of_nike(name, slot, &slot_oid(slot)),
        None => hashed(name, name.as_bytes()),
    }
}

/// Identifiers for a NIKE from the SHA-256 of its `definition`: a slot from the first byte, and
/// the OID 1.3.6.1.3.9999.2.a.b.c.d.e.f.g.h from the next eight, each without its top bit.
pub(crate) fn hashed(name: &str, definition: &[u8]) -> Identifiers {
    let hash = fingerprint(definition);
    let mut oid = vec![0x06, 15, 0x2b, 6, 1, 3, 0xce, 0x0f, 2];
    oid.extend(hash[1..9].iter().map(|byte| byte & 0x7f));
    of_nike(name, FIRST_HASHED_SLOT | hash[0], &oid)
}

/// As [`hashed`] from the name, with only the code points that its kind can use.
pub(crate) fn of_name(name: &str, kind: AlgorithmKind) -> Identifiers {
    let mut identifiers = hashed(name, name.as_bytes());
    match kind {
        AlgorithmKind::Nike => {}
        AlgorithmKind::Kem => identifiers.verify_scheme = None,
        AlgorithmKind::Signature => (identifiers.group, identifiers.kem_scheme) = (None, None),
    }
    identifiers
}

/// For two KEMs or NIKEs, as [`hashed`] from their OIDs.
pub(crate) fn of_hybrid(name: &str, oids: [&[u8]; 2]) -> Identifiers {
    hashed(name, &oids.concat())
}

/// The OID 1.3.6.1.5.5.7.6.`arc`. No TLS draft has a code point for it yet.
pub(crate) fn of_draft_composite(name: &str, arc: u8) -> Identifiers {
    let mut identifiers = Identifiers::new(name, &[0x06, 8, 0x2b, 6, 1, 5, 5, 7, 6, arc]);
    identifiers.verify_scheme = Some(verify_code(FIRST_COMPOSITE_SLOT + (arc - 37)));
    identifiers
}

/// For two other signatures, as [`hashed`] from the name, since RSA's sizes share an OID. The code
/// point is from the range that no single signature has, so a model's is never taken for it.
pub(crate) fn of_composite(name: &str) -> Identifiers {
    let hashed = hashed(name, name.as_bytes());
    let mut identifiers = Identifiers::new(name, &hashed.key_algorithm);
    identifiers.verify_scheme = hashed.kem_scheme;
    identifiers
}

pub(crate) fn of_nike(name: &str, slot: u8, oid: &[u8]) -> Identifiers {
    let mut identifiers = of_kem(name, slot, oid, kem_code(slot));
    identifiers.verify_scheme = Some(verify_code(slot));
    identifiers
}

pub(crate) fn of_kem(name: &str, slot: u8, oid: &[u8], group: u16) -> Identifiers {
    let mut identifiers = Identifiers::new(name, oid);
    identifiers.group = Some(group);
    identifiers.kem_scheme = Some(kem_code(slot));
    identifiers
}
