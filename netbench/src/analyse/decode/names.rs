//! The names behind code points and OIDs.

use suites::Registry;
use tls_engine::HandshakeType;

use crate::case::nike::is_scheme;
use crate::case::trace::{Algorithm, Message, Trace};

/// These stand for no one algorithm of ours, and so keep the names of RFC 8446.
const OTHER_SCHEMES: [(usize, &str); 10] = [
    (0x0401, "rsa_pkcs1_sha256"),
    (0x0501, "rsa_pkcs1_sha384"),
    (0x0601, "rsa_pkcs1_sha512"),
    (0x0603, "ecdsa_secp521r1_sha512"),
    (0x0804, "rsa_pss_rsae_sha256"),
    (0x0805, "rsa_pss_rsae_sha384"),
    (0x0806, "rsa_pss_rsae_sha512"),
    (0x0809, "rsa_pss_pss_sha256"),
    (0x080a, "rsa_pss_pss_sha384"),
    (0x080b, "rsa_pss_pss_sha512"),
];

#[derive(Default)]
pub(crate) struct Names {
    own: Vec<Algorithm>,
    standard: Vec<Algorithm>,
    /// CertificateVerify holds a MAC, and no signature.
    pub(super) proves_by_mac: bool,
    /// The protocol is from outside, so a message may end in fields of its own.
    pub(super) is_outside: bool,
    /// The messages that such a protocol has added or rewritten.
    own_messages: Vec<Message>,
}

impl Names {
    /// The trace's own algorithms, and the standard ones that a hello lists beside them.
    pub fn of(trace: &Trace) -> Self {
        let registry = Registry::default();
        let standard = (registry.names().into_iter())
            .filter(|name| !is_scheme(name))
            .filter_map(|name| Some(Algorithm::of(&registry.get(&name).ok()?)));
        let is_outside = trace.handshake.protocol.is_outside();
        let is_standard = |name| (0..=u8::MAX).any(|code| HandshakeType(code).name() == Some(name));
        let own_messages =
            (trace.messages.iter()).filter(|it| is_outside && !is_standard(&*it.name));
        Self {
            is_outside,
            own_messages: own_messages.cloned().collect(),
            own: trace.algorithms.clone(),
            standard: standard.collect(),
            proves_by_mac: trace.handshake.protocol.proof == crate::case::Proof::Nike,
        }
    }

    pub(super) fn own_message(&self, bytes: &[u8]) -> Option<&str> {
        let found = self.own_messages.iter().find(|it| *it.hex == *bytes);
        found.map(|it| &*it.name)
    }

    pub(super) fn group(&self, code: usize) -> Option<String> {
        self.find(|algorithm| algorithm.group.map(usize::from) == Some(code))
    }

    pub(super) fn scheme(&self, code: usize) -> Option<String> {
        if let Some((_, name)) = OTHER_SCHEMES.iter().find(|(scheme, _)| *scheme == code) {
            return Some((*name).to_owned());
        }
        self.find(|algorithm| {
            let mut schemes = algorithm
                .verify_scheme
                .into_iter()
                .chain(algorithm.kem_scheme);
            schemes.any(|scheme| usize::from(scheme) == code)
        })
    }

    /// By the contents of a DER `AlgorithmIdentifier`, unless it stands for several sizes.
    pub(super) fn algorithm(&self, identifier: &[u8]) -> Option<String> {
        let has_it = |algorithm: &Algorithm| *algorithm.key_algorithm == *identifier;
        let sizes = self.standard.iter().filter(|known| has_it(known)).count();
        self.find(has_it).filter(|_| sizes <= 1)
    }

    fn find(&self, wanted: impl Fn(&Algorithm) -> bool) -> Option<String> {
        let mut algorithms = self.own.iter().chain(&self.standard);
        let algorithm = algorithms.find(|algorithm| wanted(algorithm))?;
        let mark = if algorithm.constant_time {
            ""
        } else {
            ", variable-time"
        };
        Some(format!("{}{mark}", algorithm.name))
    }
}
