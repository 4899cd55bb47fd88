//! Which signatures an end accepts in certificates, and which of them its hello lists.

use std::sync::{LazyLock, Mutex, PoisonError};

use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{SignatureVerificationAlgorithm, alg_id};
use tls_engine::Algorithm;

use super::issuer_checks::{Curve, Hash, IssuerCheck, RSA_PSS};
use super::rsa::{ISSUER_BITS, modulus_bits};
use super::{COMPOSITES, SIGNATURES, SignatureSuite, added};

type Check = &'static dyn SignatureVerificationAlgorithm;

/// How many of [`SIGNATURES`] every hello lists.
const ALWAYS_LISTED: usize = 7;

/// `rsa_pkcs1_sha256`, `_sha384` and `_sha512`, which TLS 1.3 allows only in certificates.
static PKCS1_SCHEMES: [(u16, Check); 3] = [
    (0x0401, &IssuerCheck::pkcs1(Hash::Sha256)),
    (0x0501, &IssuerCheck::pkcs1(Hash::Sha384)),
    (0x0601, &IssuerCheck::pkcs1(Hash::Sha512)),
];

/// `ecdsa_secp521r1_sha512`.
const ECDSA_SHA512: u16 = 0x0603;

/// What only [`Listing::Any`] has: ECDSA with SHA-512, `rsa_pss_rsae_*` and `rsa_pss_pss_*`.
static FOREIGN_SCHEMES: LazyLock<[(u16, Check); 6]> = LazyLock::new(|| {
    let pss_key = |hash: Hash| {
        let [_, unbound, _] = IssuerCheck::pss(hash, hash.len());
        keep(unbound)
    };
    [
        (
            ECDSA_SHA512,
            keep(IssuerCheck::ecdsa(Curve::P521, Hash::Sha512)),
        ),
        (0x0805, &const { IssuerCheck::pss_rsae(Hash::Sha384) }),
        (0x0806, &const { IssuerCheck::pss_rsae(Hash::Sha512) }),
        (0x0809, pss_key(Hash::Sha256)),
        (0x080a, pss_key(Hash::Sha384)),
        (0x080b, pss_key(Hash::Sha512)),
    ]
});

/// Those that may sign a certificate in any program. X.509 ties no hash to a curve.
static BUILT_IN_VERIFIERS: LazyLock<Vec<Check>> = LazyLock::new(|| {
    let listed = Listing::Any.schemes().into_iter().map(|(_, check)| check);
    let ecdsa = [
        IssuerCheck::ecdsa(Curve::P256, Hash::Sha384),
        IssuerCheck::ecdsa(Curve::P384, Hash::Sha256),
        IssuerCheck::ecdsa(Curve::P256, Hash::Sha512),
        IssuerCheck::ecdsa(Curve::P384, Hash::Sha512),
        IssuerCheck::ecdsa(Curve::P521, Hash::Sha256),
        IssuerCheck::ecdsa(Curve::P521, Hash::Sha384),
    ];
    let pss = Hash::ALL.into_iter().flat_map(|hash| {
        let salts = IssuerCheck::usual_salts(hash).into_iter();
        salts.flat_map(move |salt| IssuerCheck::pss(hash, salt))
    });
    let pkcs1 = Hash::ALL.map(IssuerCheck::bare_pkcs1);
    let unlisted = ecdsa.into_iter().chain(pkcs1).chain(pss).map(keep);
    let composites = COMPOSITES.iter().map(check);
    listed.chain(unlisted).chain(composites).collect()
});

/// All that may sign a certificate, as webpki takes them. The list is made anew when it has grown.
pub(crate) fn verifiers() -> &'static [Check] {
    static WITH_ADDED: Mutex<&[Check]> = Mutex::new(&[]);
    let added = added::suites();
    if added.len() == 0 {
        return &BUILT_IN_VERIFIERS;
    }
    let mut all = WITH_ADDED.lock().unwrap_or_else(PoisonError::into_inner);
    if all.len() < BUILT_IN_VERIFIERS.len() + added.len() {
        *all = Vec::from_iter(BUILT_IN_VERIFIERS.iter().copied().chain(added.map(check))).leak();
    }
    *all
}

fn keep(check: IssuerCheck) -> Check {
    Box::leak(Box::new(check))
}

/// The name of an authority's key, if its signatures can be verified. The registry lacks some.
pub(crate) fn issuer_name(key_id: &[u8], public: &[u8]) -> Option<String> {
    (verifiers().iter()).find(|check| *check.public_key_alg_id() == *key_id)?;
    if *key_id == *alg_id::ECDSA_P521 {
        Some("ecdsa-p521".to_owned())
    } else if *key_id == *alg_id::RSA_ENCRYPTION || key_id.starts_with(RSA_PSS) {
        let bits = modulus_bits(public).filter(|bits| ISSUER_BITS.contains(bits))?;
        Some(format!("rsa{bits}"))
    } else {
        Some(SignatureSuite::of_key(key_id, public)?.name.to_owned())
    }
}

/// The schemes that a hello lists.
#[derive(Clone, Debug)]
pub(crate) enum Listing {
    /// Leaves out P-384, RSA and SLH-DSA. A handshake that uses none of them thus keeps the size
    /// that stored runs have.
    Short,
    /// All that our own authorities sign with.
    Own,
    /// Also what other people's do. OpenSSL sends no chain with a signature that is not listed.
    Any,
    /// One of those, and the composites and added signatures in use. There are too many to list them all.
    With(Box<Self>, Vec<&'static SignatureSuite>),
}

impl Listing {
    /// For an end that trusts roots, and accepts leaves, of these algorithms.
    pub(crate) fn of(roots: impl Iterator<Item = &'static str>, leaves: &[Algorithm]) -> Self {
        let mut names = Vec::from_iter(leaves.iter().map(Algorithm::name));
        names.extend(roots.map(|name| -> &str { name }));
        let rest = &SIGNATURES[ALWAYS_LISTED..];
        let listing = match rest.iter().any(|suite| names.contains(&suite.name)) {
            true => Self::Own,
            false => Self::Short,
        };
        let composite =
            |name: &&str| SignatureSuite::occasional().find(|suite| suite.name == *name);
        names.iter().filter_map(composite).fold(listing, Self::with)
    }

    /// If two have one code point, the first keeps it.
    fn with(self, composite: &'static SignatureSuite) -> Self {
        let (base, mut composites) = match self {
            Self::With(base, composites) => (base, composites),
            base => (Box::new(base), Vec::new()),
        };
        if composites.iter().all(|it| it.scheme != composite.scheme) {
            composites.push(composite);
        }
        Self::With(base, composites)
    }

    /// The longer of this one and that from which a verifier's `schemes` come.
    pub(crate) fn at_least(self, schemes: &[u16]) -> Self {
        let composites = SignatureSuite::occasional().filter(|it| schemes.contains(&it.scheme));
        composites.fold(self.widened(schemes), Self::with)
    }

    fn widened(self, schemes: &[u16]) -> Self {
        match self {
            Self::With(base, composites) => Self::With(Box::new(base.widened(schemes)), composites),
            _ if schemes.contains(&ECDSA_SHA512) => Self::Any,
            Self::Short if schemes.contains(&PKCS1_SCHEMES[0].0) => Self::Own,
            _ => self,
        }
    }

    /// Each `SignatureScheme` once, with what verifies it.
    pub(crate) fn schemes(&self) -> Vec<(u16, Check)> {
        let (suites, rest) = match self {
            Self::With(base, composites) => {
                let composites = composites.iter().map(|suite| (suite.scheme, check(suite)));
                return base.schemes().into_iter().chain(composites).collect();
            }
            Self::Short => (&SIGNATURES[..ALWAYS_LISTED], Vec::new()),
            Self::Own => (&SIGNATURES[..], PKCS1_SCHEMES.to_vec()),
            Self::Any => (
                &SIGNATURES[..],
                [&PKCS1_SCHEMES[..], &*FOREIGN_SCHEMES].concat(),
            ),
        };
        let mut schemes = Vec::from_iter(suites.iter().map(|suite| (suite.scheme, check(suite))));
        schemes.dedup_by_key(|(scheme, _)| *scheme);
        [schemes, rest].concat()
    }

    /// The same, as a provider of rustls takes them. A list with composites is leaked at each call.
    pub(crate) fn for_rustls(&self) -> WebPkiSupportedAlgorithms {
        static FIXED: LazyLock<[WebPkiSupportedAlgorithms; 3]> =
            LazyLock::new(|| [Listing::Short, Listing::Own, Listing::Any].map(|it| it.leak()));
        match self {
            Self::Short => FIXED[0],
            Self::Own => FIXED[1],
            Self::Any => FIXED[2],
            Self::With(..) => self.leak(),
        }
    }

    fn leak(&self) -> WebPkiSupportedAlgorithms {
        let schemes = self.schemes().into_iter();
        let mapping = schemes.map(|(code, check)| (code.into(), &*vec![check].leak()));
        WebPkiSupportedAlgorithms {
            all: verifiers(),
            mapping: Vec::from_iter(mapping).leak(),
        }
    }
}

fn check(suite: &'static SignatureSuite) -> Check {
    match suite.is_rsa() {
        // One scheme covers every size.
        true => &const { IssuerCheck::pss_rsae(Hash::Sha256) },
        false => suite,
    }
}
