//! From the names that a user typed to a handshake that can be made.

use suites::Registry;
use tls_engine::{Algorithm, AlgorithmKind};

use crate::case::{DEFAULT_SIGNATURE, Handshake, Keys, Protocol, Schedule};
use crate::text::{self, folded, quoted};

/// The names of drafts, and the standards that replaced them.
const SUPERSEDED: [(&str, &str); 9] = [
    ("x25519kyber", "x25519mlkem768"),
    ("kyber512", "mlkem512"),
    ("kyber768", "mlkem768"),
    ("kyber1024", "mlkem1024"),
    ("kyber", "mlkem512, mlkem768 or mlkem1024"),
    ("dilithium2", "mldsa44"),
    ("dilithium3", "mldsa65"),
    ("dilithium5", "mldsa87"),
    ("dilithium", "mldsa44, mldsa65 or mldsa87"),
];

/// Finds an algorithm, or a hybrid `a+b`, whatever the case and punctuation of its name.
pub(crate) fn algorithm(registry: &Registry, typed: &str) -> Result<Algorithm, String> {
    if let Ok(algorithm) = registry.get(typed) {
        return Ok(algorithm);
    }
    let names = registry.names();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let find = |part: &str| {
        let unknown = match text::choose("algorithm", part.trim(), &names) {
            Ok(index) => return Ok(names[index]),
            Err(unknown) => unknown,
        };
        let name = folded(part);
        Err(
            match SUPERSEDED.iter().find(|(old, _)| name.contains(old)) {
                Some((_, new)) => format!("{} is a superseded draft; use {new}", quoted(part)),
                None => unknown,
            },
        )
    };
    // Whole first: `X25519+ML-KEM-768` is one algorithm.
    let name = match find(typed) {
        Err(_) if typed.contains('+') => {
            let parts: Result<Vec<_>, _> = typed.split('+').map(find).collect();
            parts?.join("+")
        }
        found => found?.to_owned(),
    };
    registry.get(&name).map_err(|error| error.to_string())
}

/// A handshake's settings as given, in a file or on the command line.
#[derive(Clone, Default)]
pub(crate) struct Request {
    pub protocol: Option<Protocol>,
    pub kex: Option<Algorithm>,
    pub auth: Option<Algorithm>,
    pub ca: Option<Algorithm>,
    pub keys: Option<Keys>,
    pub schedule: Option<Schedule>,
    pub chain: bool,
    pub mutual: bool,
    pub cached: Option<bool>,
}

/// The setting at fault, and why.
pub(crate) type Conflict = (&'static str, String);

impl Request {
    /// Fills in the defaults, and refuses settings that do not fit together.
    pub fn complete(self, registry: &Registry) -> Result<Handshake, Conflict> {
        let missing = |key| (key, "is missing".to_owned());
        let protocol = self.protocol.ok_or_else(|| missing("protocol"))?;
        let kex = self.kex.ok_or_else(|| missing("kex"))?;
        let signed = matches!(protocol, Protocol::Tls | Protocol::TlsRustls);
        let signature = algorithm(registry, DEFAULT_SIGNATURE).map_err(|cause| ("ca", cause))?;
        let default_auth = if signed { &signature } else { &kex };
        let auth = self.auth.unwrap_or_else(|| default_auth.clone());
        let ca = self.ca.unwrap_or(signature);
        let pdk = protocol == Protocol::KemtlsPdk;
        let cached = self.cached.unwrap_or(pdk);

        let signs = |algorithm: &Algorithm| algorithm.kind() == AlgorithmKind::Signature;
        let conflict = |key, cause: &str| Err((key, cause.to_owned()));
        if signs(&kex) {
            return conflict("kex", &format!("{kex} is a signature, not a key exchange"));
        }
        if !signs(&ca) {
            return conflict("ca", &format!("{ca} cannot sign certificates"));
        }
        match protocol {
            Protocol::Optls if kex.kind() != AlgorithmKind::Nike => conflict(
                "kex",
                &format!("optls needs a NIKE, such as ctidh-2048 or x25519, and {kex} is a KEM"),
            ),
            Protocol::Optls if auth != kex => conflict(
                "auth",
                &format!("optls authenticates in the group of its kex, {kex}, not with {auth}"),
            ),
            _ if signed && !signs(&auth) => conflict(
                "auth",
                &format!("{protocol} needs a signature, and {auth} is not one"),
            ),
            _ if !signed && signs(&auth) => conflict(
                "auth",
                &format!("{protocol} needs a KEM or a NIKE, and {auth} is a signature"),
            ),
            Protocol::Kemtls if cached => {
                conflict("cached", "kemtls with a cached certificate is kemtls-pdk")
            }
            Protocol::TlsRustls if cached => {
                conflict("cached", "rustls cannot cache certificates; use tls")
            }
            Protocol::KemtlsPdk if !cached => conflict(
                "cached",
                "kemtls-pdk always holds the server's certificate; without it, use kemtls",
            ),
            Protocol::KemtlsPdk if self.mutual => conflict(
                "mutual",
                "kemtls-pdk has no client authentication; use kemtls",
            ),
            _ => Ok(Handshake {
                protocol,
                kex: kex.name().to_owned(),
                auth: auth.name().to_owned(),
                ca: ca.name().to_owned(),
                keys: self.keys.unwrap_or(Keys::Ephemeral),
                schedule: match protocol {
                    // rustls has only one order of work, and the row must say which.
                    Protocol::TlsRustls => Schedule::Serial,
                    _ => self.schedule.unwrap_or(Schedule::Pipelined),
                },
                chain: self.chain,
                mutual: self.mutual,
                cached,
            }),
        }
    }
}
