//! The NIST curves, RSA and SLH-DSA against keys and answers that OpenSSL made, and Falcon
//! against PQClean's.

use std::sync::LazyLock;

use aws_lc_rs::signature::EcdsaKeyPair;
use rustls::pki_types::{AlgorithmIdentifier, alg_id};
use serde_json::Value;
use tls_engine::handshake::fingerprint;
use tls_engine::{Algorithm, CryptoError, KeyPair, Secret};

use super::hash_based::{SHA2_128F, SHA2_128S, SlhDsa};
use super::{SignatureSuite, is_key_of, verifiers};
use crate::Registry;

const MESSAGE: &[u8] = b"netbench";
const RSA: [&str; 3] = ["rsa2048", "rsa3072", "rsa4096"];

fn known(name: &str, field: &str) -> Vec<u8> {
    static VECTORS: LazyLock<[Value; 2]> = LazyLock::new(|| {
        let files = [
            include_str!("../../tests/vectors/openssl.json"),
            include_str!("../../tests/vectors/pqclean.json"),
        ];
        files.map(|text| serde_json::from_str(text).unwrap())
    });
    let value = VECTORS.iter().find_map(|file| file[name][field].as_str());
    hex::decode(value.unwrap()).unwrap()
}

fn algorithm(name: &str) -> Algorithm {
    Registry::default().get(name).unwrap()
}

fn key(name: &str) -> KeyPair {
    let [public, secret] = ["public", "secret"].map(|field| known(name, field));
    KeyPair::new(algorithm(name), public, secret.into())
}

/// The signature holds for its own message and key, and not when anything is changed or cut.
fn assert_verifies_exactly(name: &str, signature: &[u8]) {
    let (algorithm, public) = (algorithm(name), known(name, "public"));
    let scheme = algorithm.as_signature().unwrap();
    assert!(scheme.verify(&public, MESSAGE, signature), "{name}");
    assert!(scheme.signature_len().contains(&signature.len()), "{name}");
    assert!(!scheme.verify(&public, b"another", signature), "{name}");
    for bad in spoilt(signature) {
        assert!(!scheme.verify(&public, MESSAGE, &bad), "{name}");
    }
    for bad in spoilt(&public) {
        assert!(!scheme.verify(&bad, MESSAGE, signature), "{name}");
    }
}

fn spoilt(bytes: &[u8]) -> [Vec<u8>; 4] {
    let mut flipped = bytes.to_vec();
    flipped[bytes.len() / 2] ^= 1;
    let (short, long) = (bytes[..bytes.len() - 1].to_vec(), [bytes, &[0]].concat());
    [flipped, short, long, Vec::new()]
}

#[test]
fn the_curves_derive_openssls_secrets() {
    for name in ["secp256r1", "secp384r1"] {
        let peer = algorithm(name).validate(&known(name, "peer")).unwrap();
        let shared = peer.derive(&known(name, "secret")).unwrap();
        assert_eq!(shared[..], known(name, "shared"), "{name}");
        let own = KeyPair::new(algorithm(name), Vec::new(), known(name, "secret").into());
        assert_eq!(peer.derive_parsed(own.secret()).unwrap(), shared, "{name}");
        let len = shared.len();
        for bad in [vec![0; len], vec![0xff; len], vec![1; len - 1]] {
            assert!(matches!(peer.derive(&bad), Err(CryptoError::Failed(_))));
        }
    }
}

#[test]
fn a_new_keys_bytes_and_parsed_form_are_one_key() {
    for name in ["x25519", "secp256r1", "secp384r1"] {
        let [own, other] = [(); 2].map(|()| algorithm(name).generate().unwrap());
        let peer = |key: &KeyPair| algorithm(name).validate(key.public()).unwrap();
        let shared = peer(&own).derive_parsed(other.secret()).unwrap();
        assert_eq!(peer(&other).derive(own.secret()), Ok(shared), "{name}");
    }
}

#[test]
fn the_curves_refuse_all_but_uncompressed_points_on_them() {
    for name in ["secp256r1", "secp384r1"] {
        let (nike, point) = (algorithm(name), known(name, "peer"));
        let parity = point[point.len() - 1] & 1;
        let other_forms = [
            vec![0],
            [&[4], &vec![0; point.len() - 1][..]].concat(),
            [&[2 + parity], &point[1..=point.len() / 2]].concat(),
            [&[6 + parity], &point[1..]].concat(),
        ];
        for bad in spoilt(&point).iter().chain(&other_forms) {
            let result = nike.as_nike().unwrap().validate(bad);
            assert!(matches!(result, Err(CryptoError::Refused(_))), "{bad:?}");
        }
    }
}

#[test]
fn the_nist_hybrids_are_the_curve_and_then_ml_kem() {
    for (curve, lattice) in [("secp256r1", "mlkem768"), ("secp384r1", "mlkem1024")] {
        let join = |first, second| [known(curve, first), known(lattice, second)].concat();
        let (secret, ciphertext) = (join("secret", "secret"), join("peer", "ciphertext"));
        let hybrid = algorithm(&format!("{curve}{lattice}"));
        let kem = hybrid.as_kem().unwrap();
        let shared = kem.decapsulate(&secret, &ciphertext).unwrap();
        assert_eq!(shared[..], join("shared", "shared"));
        let parsed = kem.parse_secret(secret[..].into());
        assert_eq!(kem.decapsulate_parsed(&parsed, &ciphertext), Ok(shared));
        let point_len = known(curve, "peer").len();
        for len in [0, point_len - 1, point_len, ciphertext.len() - 1] {
            let cut = &ciphertext[..len];
            for result in [
                kem.decapsulate(&secret, cut).err(),
                kem.encapsulate(cut).err(),
            ] {
                assert!(matches!(result, Some(CryptoError::Refused(_))), "{len}");
            }
        }
    }
}

#[test]
fn falcon_takes_pqcleans_signatures_and_keys() {
    for name in ["falcon512", "falcon1024"] {
        assert_verifies_exactly(name, &known(name, "signature"));
        assert_verifies_exactly(name, &key(name).sign(MESSAGE).unwrap());
    }
    let (small, large) = (algorithm("falcon512"), known("falcon1024", "public"));
    let signature = known("falcon1024", "signature");
    assert!(!(small.as_signature().unwrap()).verify(&large, MESSAGE, &signature));
}

#[test]
fn a_parsed_key_serves_only_its_own_algorithm() {
    for (name, owner) in [
        ("ecdsa-p256", "ecdsa-p384"),
        ("rsa2048", "rsa3072"),
        ("falcon512", "falcon1024"),
        ("ed25519", "ecdsa-p256"),
    ] {
        let key = KeyPair::new(algorithm(name), Vec::new(), key(owner).secret().clone());
        assert!(
            matches!(key.sign(MESSAGE), Err(CryptoError::Failed(_))),
            "{name}"
        );
    }
}

/// Clones share the parsed form, and signing needs nothing else.
#[test]
fn a_stored_key_is_parsed_once() {
    let stored = key("ecdsa-p256");
    let parsed = stored.secret().parsed::<EcdsaKeyPair>().unwrap();
    let copy = stored.clone();
    assert!(std::ptr::eq(parsed, copy.secret().parsed().unwrap()));

    let parsed = EcdsaKeyPair::from_pkcs8(parsed.algorithm(), stored.secret()).unwrap();
    let secret = Secret::from(Vec::new()).with_parsed(parsed);
    let key = KeyPair::new(algorithm("ecdsa-p256"), Vec::new(), secret);
    assert_verifies_exactly("ecdsa-p256", &key.sign(MESSAGE).unwrap());
}

#[test]
fn a_signers_key_has_one_form() {
    for name in ["ecdsa-p256", "ecdsa-p384", "ed25519", "rsa2048"] {
        let key = match name {
            "ed25519" => algorithm(name).generate().unwrap(),
            _ => key(name),
        };
        let (public, suite) = (key.public(), SignatureSuite::of(key.algorithm()).unwrap());
        let mut forms = vec![rustls::sign::public_key_to_spki(&suite.key_id, public).to_vec()];
        if name.starts_with("ecdsa") {
            let parity = public[public.len() - 1] & 1;
            forms.push([&[2 + parity], &public[1..=public.len() / 2]].concat());
            forms.push([&[6 + parity], &public[1..]].concat());
        }
        let signatures = [key.sign(MESSAGE), suite.sign_certificate(&key, MESSAGE)];
        for signature in signatures.map(Result::unwrap) {
            let passes = |public: &[u8]| {
                let mut checks = verifiers().iter();
                checks.any(|check| check.verify_signature(public, MESSAGE, &signature).is_ok())
            };
            assert!(passes(public), "{name}");
            assert!(!forms.iter().any(|form| passes(form)), "{name}");
        }
    }
}

#[test]
fn ecdsa_takes_openssls_signatures_and_keys() {
    for (name, hash) in [("ecdsa-p256", "sha256"), ("ecdsa-p384", "sha384")] {
        assert_verifies_exactly(name, &known(name, hash));
        assert_verifies_exactly(name, &key(name).sign(MESSAGE).unwrap());
    }
}

#[test]
fn rsa_has_pss_in_handshakes_and_pkcs1_in_certificates() {
    for name in RSA {
        let key = key(name);
        assert_verifies_exactly(name, &known(name, "pss"));
        assert_verifies_exactly(name, &key.sign(MESSAGE).unwrap());
        let suite = SignatureSuite::of(key.algorithm()).unwrap();
        let pkcs1 = suite.sign_certificate(&key, MESSAGE).unwrap();
        assert_eq!(pkcs1, known(name, "sha256"), "{name}");
        let scheme = key.algorithm().as_signature().unwrap();
        assert!(!scheme.verify(key.public(), MESSAGE, &pkcs1), "{name}");
    }
}

#[test]
fn an_rsa_key_belongs_to_one_size() {
    for (name, owner) in RSA.iter().flat_map(|name| RSA.map(|owner| (*name, owner))) {
        let (size, key) = (algorithm(name), key(owner));
        let scheme = size.as_signature().unwrap();
        let answers = [
            size == *key.algorithm(),
            is_key_of(&size, &alg_id::RSA_ENCRYPTION, key.public()),
            scheme.verify(key.public(), MESSAGE, &known(owner, "pss")),
            scheme.sign(key.secret(), MESSAGE).is_ok(),
        ];
        assert_eq!(answers, [name == owner; 4], "{name} with a key of {owner}");
    }
}

#[test]
fn certificates_may_have_the_webs_other_hashes() {
    let cases: [(&str, &str, AlgorithmIdentifier); 10] = [
        ("ecdsa-p256", "sha256", alg_id::ECDSA_SHA256),
        ("ecdsa-p256", "sha384", alg_id::ECDSA_SHA384),
        ("ecdsa-p384", "sha256", alg_id::ECDSA_SHA256),
        ("ecdsa-p384", "sha384", alg_id::ECDSA_SHA384),
        ("rsa2048", "sha256", alg_id::RSA_PKCS1_SHA256),
        ("rsa2048", "sha384", alg_id::RSA_PKCS1_SHA384),
        ("rsa2048", "sha512", alg_id::RSA_PKCS1_SHA512),
        ("rsa2048", "pss", alg_id::RSA_PSS_SHA256),
        ("rsa3072", "sha256", alg_id::RSA_PKCS1_SHA256),
        ("rsa4096", "sha256", alg_id::RSA_PKCS1_SHA256),
    ];
    for (name, field, signature_id) in cases {
        let (key, signature) = (key(name), known(name, field));
        let check = verifiers().iter().find(|check| {
            check.signature_alg_id() == signature_id
                && *check.public_key_alg_id() == key.algorithm().identifiers().key_algorithm
        });
        let result = (check.unwrap()).verify_signature(key.public(), MESSAGE, &signature);
        assert!(result.is_ok(), "{name} {field}");
        let signer = SignatureSuite::of_signature(&signature_id, signature.len());
        assert_eq!(signer.unwrap().name, name);
    }
}

#[test]
fn slh_dsa_makes_openssls_keys_and_signatures() {
    fn check<P: slh_dsa::ParameterSet>(name: &str, scheme: &SlhDsa<P>) {
        let (public, secret) = scheme.keys_from(&known(name, "secret")[..48]).unwrap();
        assert_eq!(public, known(name, "public"));
        assert_eq!(secret[..], known(name, "secret"));
        let signature = scheme.sign_with(&secret, MESSAGE, None).unwrap();
        let expected = known(name, "sha256_of_deterministic_signature");
        assert_eq!(fingerprint(&signature)[..], expected);
        assert_verifies_exactly(name, &signature);
    }
    check("slhdsa-sha2-128s", &SHA2_128S);
    check("slhdsa-sha2-128f", &SHA2_128F);

    let key = key("slhdsa-sha2-128f");
    assert_ne!(key.sign(MESSAGE), key.sign(MESSAGE), "signing is hedged");
}
