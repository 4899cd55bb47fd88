//! All that netbench knows of each protocol and each stack. Nothing else tells them apart.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use suites::Registry;

use super::text;

pub(crate) struct Descriptor {
    /// In files and flags.
    name: &'static str,
    /// In tables.
    title: &'static str,
    /// The handshake of both ends.
    handshake: fn() -> Arc<dyn tls_engine::Protocol>,
    pub proof: Proof,
    /// The only value of `cached` that it takes, and the message for the other.
    pub cached: Option<(bool, &'static str)>,
    /// Why it cannot authenticate the client.
    pub no_mutual: Option<&'static str>,
    /// From ClientHello until the server's Finished arrives: without and with `mutual`.
    pub round_trips: [u64; 2],
    /// The client's Finished goes out before the server's has come.
    pub client_finishes_first: bool,
}

/// How an end shows that it holds its certified key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Proof {
    Signature,
    /// A MAC in CertificateVerify, keyed by a NIKE with the peer's share.
    Nike,
    /// It opens a ciphertext. A NIKE's ciphertext is one more fresh key.
    Kem,
}

const TLS: Descriptor = Descriptor {
    name: "tls",
    title: "TLS",
    handshake: || Arc::new(tls_engine::SignedTls),
    proof: Proof::Signature,
    cached: None,
    no_mutual: None,
    round_trips: [1, 1],
    client_finishes_first: false,
};

const PROTOCOLS: &[Descriptor] = &[
    Descriptor {
        name: "optls",
        title: "OPTLS",
        handshake: || Arc::new(optls::Optls),
        proof: Proof::Nike,
        ..TLS
    },
    Descriptor {
        name: "kemtls",
        title: "KEMTLS",
        handshake: || Arc::new(kemtls_baseline::Kemtls),
        proof: Proof::Kem,
        cached: Some((false, "kemtls with a cached certificate is kemtls-pdk")),
        round_trips: [2, 3],
        client_finishes_first: true,
        ..TLS
    },
    Descriptor {
        name: "kemtls-pdk",
        title: "KEMTLS-PDK",
        handshake: || Arc::new(kemtls_baseline::KemtlsPdk),
        proof: Proof::Kem,
        cached: Some((
            true,
            "kemtls-pdk always holds the server's certificate; without it, use kemtls",
        )),
        no_mutual: Some("kemtls-pdk has no client authentication; use kemtls"),
        ..TLS
    },
    TLS,
];

/// What carries a handshake. Our engine carries every protocol; any other stack is a control.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum StackName {
    #[default]
    Engine,
    Rustls,
}

/// Each control, and the protocol that it carries.
const CONTROLS: [(StackName, &str); 1] = [(StackName::Rustls, TLS.name)];

const MAX_OUTSIDE_NAME: usize = 32;

/// The whole name of a protocol from another crate, in lower case and padded with zeros. Its first
/// part names a descriptor, so what it stored can be read without that crate.
type OutsideName = [u8; MAX_OUTSIDE_NAME];

/// A protocol on a stack, such as `tls` or `tls-rustls`, or one from outside, such as `tls/padded`.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Protocol {
    index: usize,
    pub stack: StackName,
    outside: Option<OutsideName>,
}

impl Protocol {
    fn all() -> impl Iterator<Item = Self> {
        PROTOCOLS.iter().enumerate().flat_map(|(index, protocol)| {
            let controls = (CONTROLS.into_iter()).filter(|(_, name)| *name == protocol.name);
            let stacks = [StackName::Engine].into_iter();
            (stacks.chain(controls.map(|(stack, _)| stack))).map(move |stack| Self {
                index,
                stack,
                outside: None,
            })
        })
    }

    /// What OpenSSL and the papers call them.
    pub const ALIASES: &[(&str, &str)] = &[
        ("TLS 1.3", TLS.name),
        ("TLSv1.3", TLS.name),
        ("PDK", "kemtls-pdk"),
        ("rustls", "tls-rustls"),
    ];

    pub fn names() -> Vec<String> {
        Self::all().map(String::from).collect()
    }

    /// Reads the names that [`names`](Self::names) lacks, which are those with a `/`.
    pub fn read_outside(typed: &str) -> Option<Result<String, String>> {
        Some(Self::outside(typed)?.map(String::from))
    }

    fn outside(typed: &str) -> Option<Result<Self, String>> {
        let (base, own) = typed.split_once('/')?;
        // Punctuation does not count in names, so `kemtls/pdk` is a built-in one.
        if text::position(typed, &Self::names()).is_some() && !own.is_empty() {
            return None;
        }
        let bases = Vec::from_iter(PROTOCOLS.iter().map(|it| it.name));
        Some(text::choose("protocol", base, &bases).and_then(|index| {
            let name = format!("{}/{}", bases[index], own.to_ascii_lowercase());
            let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
            if own.is_empty() || name.len() > MAX_OUTSIDE_NAME || !own.bytes().all(allowed) {
                return Err(format!(
                    "a protocol's name has up to {MAX_OUTSIDE_NAME} characters, and after its `/` \
                     ASCII letters, digits, `-`, `_` and `.`"
                ));
            }
            let mut outside = OutsideName::default();
            outside[..name.len()].copy_from_slice(name.as_bytes());
            Ok(Self {
                index,
                stack: StackName::Engine,
                outside: Some(outside),
            })
        }))
    }

    /// Refuses a protocol that was registered under a name that cannot stand for it.
    pub fn check_registered(registry: &Registry) -> Result<(), suites::Error> {
        let mut taken = Self::names();
        for (name, implementation) in registry.protocols() {
            let refuse = |reason| suites::Error::BadProtocolName {
                name: name.to_owned(),
                reason,
            };
            if let Some(place) = text::position(name, &taken) {
                let cause = format!("without case and punctuation, it is {}", taken[place]);
                return Err(refuse(cause));
            }
            let (base, real) = (
                name.parse::<Self>().map_err(refuse)?.name,
                implementation.name(),
            );
            if base != real && PROTOCOLS.iter().any(|it| it.name == real) {
                return Err(refuse(format!(
                    "it builds on {real}, so start it with {real}/"
                )));
            }
            taken.push(name.to_owned());
        }
        Ok(())
    }

    pub fn is_outside(self) -> bool {
        self.outside.is_some()
    }

    /// The handshake of both ends, if this program has it.
    pub fn implementation(
        self,
        registry: &Registry,
    ) -> Result<Arc<dyn tls_engine::Protocol>, String> {
        if !self.is_outside() {
            return Ok((self.handshake)());
        }
        let found = (registry.protocols()).find(|(name, _)| name.parse() == Ok(self));
        found.map(|(_, it)| Arc::clone(it)).ok_or_else(|| {
            let added = text::listed(registry.protocols().map(|(name, _)| name), ", ");
            let choice = if added.is_empty() { "" } else { ", or choose from " };
            format!("this program lacks the protocol {self}; use the one that registers it{choice}{added}")
        })
    }

    /// A control is unmodified: it has one schedule, caches no certificate, and reports no message.
    pub fn is_control(self) -> bool {
        self.stack != StackName::Engine
    }

    pub fn on_engine(self) -> Self {
        let stack = StackName::Engine;
        Self { stack, ..self }
    }

    /// The protocol's own name, whatever carries it.
    pub fn bare_name(&self) -> &str {
        let outside = self.outside.as_ref().and_then(|it| str::from_utf8(it).ok());
        outside.map_or(self.name, |name| name.trim_end_matches('\0'))
    }

    pub fn title(self) -> String {
        match self.is_control() {
            true => format!("{} on {}", self.title, self.stack),
            false => self.title.to_owned() + &self.bare_name()[self.name.len()..],
        }
    }

    pub fn is_always_cached(self) -> bool {
        matches!(self.cached, Some((true, _)))
    }
}

impl Deref for Protocol {
    type Target = Descriptor;

    fn deref(&self) -> &Descriptor {
        &PROTOCOLS[self.index]
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_control() {
            true => write!(f, "{}-{}", self.name, self.stack),
            false => f.write_str(self.bare_name()),
        }
    }
}

impl FromStr for Protocol {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if let Some(outside) = Self::outside(name) {
            return outside;
        }
        let index = text::choose("protocol", name, &Self::names())?;
        Ok(Vec::from_iter(Self::all())[index])
    }
}

impl TryFrom<String> for Protocol {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<Protocol> for String {
    fn from(protocol: Protocol) -> Self {
        protocol.to_string()
    }
}
