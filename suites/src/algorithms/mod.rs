//! The built-in algorithms.

pub(crate) mod added;
mod classical;
pub(crate) mod composite;
mod diffie_hellman;
mod falcon;
mod hash_based;
pub(crate) mod hybrid;
pub(crate) mod isogeny;
mod issuer_checks;
mod issuers;
#[cfg(test)]
mod known_answers;
mod lattice_keys;
pub(crate) mod module_isogeny;
mod parsed;
mod parts;
mod pqclean;
pub(crate) mod private_keys;
mod rsa;

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};
use tls_engine::{Algorithm, CryptoError, Identifiers, KeyPair, Secret, Signature};

use self::composite::Composite;
pub(crate) use self::issuers::{Listing, issuer_name, verifiers};
use self::parsed::Parsing;
use crate::identifiers::{of_kem, of_nike, slot_oid, verify_code};

type KeyResult = Result<(Vec<u8>, Secret), CryptoError>;

/// The first byte of an uncompressed point.
const UNCOMPRESSED: u8 = 4;

/// All but CSIDH and MIKE. The numbers from 3 to 13 are slots: see [`crate::identifiers`].
pub(crate) fn standard() -> Vec<Algorithm> {
    // 1.3.101.110 (RFC 8410) and 2.16.840.1.101.3.4.4.level (NIST).
    let mut x25519 = of_nike("x25519", 3, &[0x06, 3, 0x2b, 101, 110]);
    x25519.group = Some(0x001d);
    let ml_kem = |name, level: u8| {
        let oid = [0x06, 9, 0x60, 0x86, 0x48, 1, 101, 3, 4, 4, level];
        of_kem(name, 5 + level, &oid, 0x01ff + u16::from(level))
    };
    let hybrid = of_kem("x25519mlkem768", 9, &slot_oid(9), 0x11ec);
    let p256_hybrid = of_kem("secp256r1mlkem768", 12, &slot_oid(12), 0x11eb);
    let p384_hybrid = of_kem("secp384r1mlkem1024", 13, &slot_oid(13), 0x11ed);
    // id-ecDH, 1.3.132.1.12 (RFC 5480), which tells these keys from ECDSA's on the same curve.
    let ecdh = |name, slot, group, curve: &[u8]| {
        let mut identifiers = of_nike(
            name,
            slot,
            &[&[0x06, 5, 0x2b, 0x81, 4, 1, 12], curve].concat(),
        );
        identifiers.group = Some(group);
        identifiers
    };
    // 1.2.840.10045.3.1.7 and 1.3.132.0.34.
    let p256 = ecdh(
        "secp256r1",
        10,
        0x0017,
        &[0x06, 8, 0x2a, 0x86, 0x48, 0xce, 0x3d, 3, 1, 7],
    );
    let p384 = ecdh("secp384r1", 11, 0x0018, &[0x06, 5, 0x2b, 0x81, 4, 0, 34]);
    let mut algorithms = vec![
        Algorithm::nike(x25519, diffie_hellman::X25519),
        Algorithm::nike(p256, diffie_hellman::P256),
        Algorithm::nike(p384, diffie_hellman::P384),
        Algorithm::kem(ml_kem("mlkem512", 1), pqclean::MlKem512),
        Algorithm::kem(ml_kem("mlkem768", 2), pqclean::MlKem768),
        Algorithm::kem(ml_kem("mlkem1024", 3), pqclean::MlKem1024),
        Algorithm::kem(hybrid, hybrid::X25519_MLKEM768),
        Algorithm::kem(p256_hybrid, hybrid::SECP256R1_MLKEM768),
        Algorithm::kem(p384_hybrid, hybrid::SECP384R1_MLKEM1024),
    ];
    algorithms.extend(SIGNATURES.iter().map(SignatureSuite::algorithm));
    algorithms
}

/// A signature algorithm with its names in TLS and X.509, for the engine, webpki and rustls alike.
pub(crate) struct SignatureSuite {
    pub(crate) name: &'static str,
    pub(crate) scheme: u16,
    pub(crate) key_id: AlgorithmIdentifier,
    pub(crate) signature_id: AlgorithmIdentifier,
    implementation: &'static dyn Signature,
}

const FALCON_512: AlgorithmIdentifier = AlgorithmIdentifier::from_slice(&slot_oid(4));
const FALCON_1024: AlgorithmIdentifier = AlgorithmIdentifier::from_slice(&slot_oid(5));
// 2.16.840.1.101.3.4.3.20 and .21 (RFC 9909).
const SLH_DSA_SHA2_128S: AlgorithmIdentifier =
    AlgorithmIdentifier::from_slice(&[0x06, 9, 0x60, 0x86, 0x48, 1, 101, 3, 4, 3, 20]);
const SLH_DSA_SHA2_128F: AlgorithmIdentifier =
    AlgorithmIdentifier::from_slice(&[0x06, 9, 0x60, 0x86, 0x48, 1, 101, 3, 4, 3, 21]);

/// Append only: hellos list them in this order. See [`Listing`].
pub(crate) static SIGNATURES: [SignatureSuite; 13] = [
    SignatureSuite::new("falcon512", verify_code(4), FALCON_512, &falcon::FALCON_512),
    SignatureSuite::new(
        "falcon1024",
        verify_code(5),
        FALCON_1024,
        &falcon::FALCON_1024,
    ),
    SignatureSuite::new("mldsa44", 0x0904, alg_id::ML_DSA_44, &pqclean::MlDsa44),
    SignatureSuite::new("mldsa65", 0x0905, alg_id::ML_DSA_65, &pqclean::MlDsa65),
    SignatureSuite::new("mldsa87", 0x0906, alg_id::ML_DSA_87, &pqclean::MlDsa87),
    SignatureSuite {
        signature_id: alg_id::ECDSA_SHA256,
        ..SignatureSuite::new(
            "ecdsa-p256",
            0x0403,
            alg_id::ECDSA_P256,
            &classical::ECDSA_P256,
        )
    },
    SignatureSuite::new(
        "ed25519",
        0x0807,
        alg_id::ED25519,
        &Parsing(classical::Ed25519),
    ),
    SignatureSuite {
        signature_id: alg_id::ECDSA_SHA384,
        ..SignatureSuite::new(
            "ecdsa-p384",
            0x0503,
            alg_id::ECDSA_P384,
            &classical::ECDSA_P384,
        )
    },
    SignatureSuite::rsa("rsa2048", &rsa::RSA_2048),
    SignatureSuite::rsa("rsa3072", &rsa::RSA_3072),
    SignatureSuite::rsa("rsa4096", &rsa::RSA_4096),
    // The code points of draft-reddy-tls-slhdsa.
    SignatureSuite::new(
        "slhdsa-sha2-128s",
        0x0911,
        SLH_DSA_SHA2_128S,
        &hash_based::SHA2_128S,
    ),
    SignatureSuite::new(
        "slhdsa-sha2-128f",
        0x0912,
        SLH_DSA_SHA2_128F,
        &hash_based::SHA2_128F,
    ),
];

/// Every pair of [`SIGNATURES`], since webpki must know beforehand what may sign a certificate.
static COMPOSITES: LazyLock<Vec<SignatureSuite>> = LazyLock::new(|| {
    let singles = Vec::from_iter(SIGNATURES.iter().map(SignatureSuite::algorithm));
    let pairs =
        (singles.iter()).flat_map(|first| singles.iter().map(move |second| [first, second]));
    let pairs = pairs.filter(|[first, second]| !composite::is_reversed(first, second));
    let suite = |parts: [&Algorithm; 2]| SignatureSuite::composite(parts.map(Algorithm::clone));
    pairs.filter_map(suite).collect()
});

/// Whether a certified key is one of `algorithm`. An identifier does not give the size of RSA's.
pub(crate) fn is_key_of(algorithm: &Algorithm, key_id: &[u8], public: &[u8]) -> bool {
    let has_size = || {
        let suite = SignatureSuite::of_key(key_id, public);
        suite.is_some_and(|suite| suite.name == algorithm.name())
    };
    algorithm.identifiers().key_algorithm == key_id
        && (!needs_size(key_id) || algorithm.is_modelled() || has_size())
}

/// Whether several algorithms, which differ in size, share this identifier of keys.
pub(crate) fn needs_size(key_id: &[u8]) -> bool {
    *key_id == *alg_id::RSA_ENCRYPTION
}

impl SignatureSuite {
    const fn new(
        name: &'static str,
        scheme: u16,
        id: AlgorithmIdentifier,
        implementation: &'static dyn Signature,
    ) -> Self {
        Self {
            name,
            scheme,
            key_id: id,
            signature_id: id,
            implementation,
        }
    }

    /// `rsa_pss_rsae_sha256` in CertificateVerify, and `sha256WithRSAEncryption` in certificates.
    const fn rsa(name: &'static str, implementation: &'static dyn Signature) -> Self {
        Self {
            signature_id: alg_id::RSA_PKCS1_SHA256,
            ..Self::new(name, 0x0804, alg_id::RSA_ENCRYPTION, implementation)
        }
    }

    fn leak(identifiers: Identifiers, implementation: &'static dyn Signature) -> Option<Self> {
        Some(Self::new(
            identifiers.name.leak(),
            identifiers.verify_scheme?,
            AlgorithmIdentifier::from_slice(identifiers.key_algorithm.leak()),
            implementation,
        ))
    }

    fn composite(parts: [Algorithm; 2]) -> Option<Self> {
        let (identifiers, composite) = Composite::new(parts);
        Self::leak(identifiers, Box::leak(Box::new(composite)))
    }

    fn all() -> impl Iterator<Item = &'static Self> {
        SIGNATURES.iter().chain(Self::occasional())
    }

    /// Those that a hello lists only where they are in use.
    fn occasional() -> impl Iterator<Item = &'static Self> {
        COMPOSITES.iter().chain(added::suites())
    }

    fn is_rsa(&self) -> bool {
        self.key_id == alg_id::RSA_ENCRYPTION
    }

    /// The suite by which `algorithm` signs certificates. RSA's sizes all sign them alike.
    pub(crate) fn of(algorithm: &Algorithm) -> Option<&'static Self> {
        let id = &algorithm.identifiers().key_algorithm;
        Self::all().find(|suite| suite.key_id.as_ref() == id)
    }

    /// The suite of a certified key.
    pub(crate) fn of_key(key_id: &[u8], public: &[u8]) -> Option<&'static Self> {
        let has_size = |suite: &Self| {
            rsa::modulus_bits(public) == Some(8 * suite.implementation.signature_len().end())
        };
        let mut suites = Self::all().filter(|suite| *suite.key_id == *key_id);
        suites.find(|suite| !suite.is_rsa() || has_size(suite))
    }

    /// The suite of the key that signed a certificate. The identifiers of ECDSA and RSA name only
    /// a hash, so the signature's length tells the curve or the size.
    pub(crate) fn of_signature(signature_id: &[u8], len: usize) -> Option<&'static Self> {
        let checks = verifiers().iter();
        let checks = checks.filter(|check| *check.signature_alg_id() == *signature_id);
        let key_ids = Vec::from_iter(checks.map(|check| check.public_key_alg_id()));
        Self::all().find(|suite| {
            key_ids.contains(&suite.key_id) && suite.implementation.signature_len().contains(&len)
        })
    }

    /// Signs as [`signature_id`](Self::signature_id) says.
    pub(crate) fn sign_certificate(
        &self,
        key: &KeyPair,
        fields: &[u8],
    ) -> Result<Vec<u8>, CryptoError> {
        match self.is_rsa() {
            true => rsa::sign_certificate(key.secret(), fields),
            false => key.sign(fields),
        }
    }

    fn algorithm(&'static self) -> Algorithm {
        let mut identifiers = Identifiers::new(self.name, &self.key_id);
        identifiers.verify_scheme = Some(self.scheme);
        Algorithm::signature(identifiers, self)
    }
}

impl Signature for &'static SignatureSuite {
    fn generate(&self) -> KeyResult {
        self.implementation.generate()
    }

    fn sign(&self, secret: &[u8], message: &[u8]) -> Result<Vec<u8>, CryptoError> {
        self.implementation.sign(secret, message)
    }

    fn parse_secret(&self, secret: Secret) -> Secret {
        self.implementation.parse_secret(secret)
    }

    fn sign_parsed(&self, secret: &Secret, message: &[u8]) -> Result<Vec<u8>, CryptoError> {
        self.implementation.sign_parsed(secret, message)
    }

    fn public_key_len(&self) -> Option<usize> {
        self.implementation.public_key_len()
    }

    fn signature_len(&self) -> RangeInclusive<usize> {
        self.implementation.signature_len()
    }

    fn verify(&self, public: &[u8], message: &[u8], signature: &[u8]) -> bool {
        self.implementation.verify(public, message, signature)
    }
}

impl SignatureVerificationAlgorithm for SignatureSuite {
    fn verify_signature(
        &self,
        public: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let valid = self.implementation.verify(public, message, signature);
        valid.then_some(()).ok_or(InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.key_id
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.signature_id
    }
}

impl std::fmt::Debug for SignatureSuite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

fn bad_secret_key<E>(_: E) -> CryptoError {
    CryptoError::Failed("the secret key is malformed".to_owned())
}

fn wrong_length(what: &str) -> CryptoError {
    CryptoError::Refused(format!("the {what} has the wrong length"))
}

pub(crate) fn random_secret(len: usize) -> Result<Secret, CryptoError> {
    use ring::rand::{SecureRandom, SystemRandom};
    let mut bytes = vec![0; len];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(no_randomness)?;
    Ok(bytes.into())
}

/// AWS-LC seeds its generator at first use, which can take milliseconds. Done in `prepare`, or
/// when a signing key is parsed, that falls outside any timed handshake.
fn start_generator() -> Result<(), CryptoError> {
    aws_lc_rs::rand::fill(&mut [0]).map_err(no_randomness)
}

fn no_randomness<E>(_: E) -> CryptoError {
    CryptoError::Failed("the system's random source failed".to_owned())
}
