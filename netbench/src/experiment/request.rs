//! From the settings that a user gave to a handshake that can be made.

use suites::Registry;
use tls_engine::{Algorithm, AlgorithmKind};

use crate::case::{DEFAULT_SIGNATURE, Handshake, Keys, Protocol, Schedule};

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
        let signature = registry
            .get(DEFAULT_SIGNATURE)
            .map_err(|cause| ("ca", cause.to_string()))?;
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
